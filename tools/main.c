/* The freshet command: finds the subcommand, parses its options and prints errors. */
#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/output/text.h"
#include "common/jobs.h"
#include "config.h"
#include "tools/cli/help.h"
#include "tools/cli/progress.h"
#include "tools/subcommands.h"

#define DECLARE(name) extern const struct frs_command frs_command_##name;
#define ADDRESS(name) &frs_command_##name,
FRS_SUBCOMMANDS(DECLARE)
const struct frs_command *const frs_commands[] = {FRS_SUBCOMMANDS(ADDRESS) NULL};

enum {
    MAX_OPTIONS = 40,
    MOST_JOBS = 1024,
    FIRST_LONG_CODE = 256,
    HELP_WANTED = 1
};

void frs_say(const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    char *safe = frs_text_escape(FRS_TEXT_TERMINAL, line);
    fprintf(stderr, "freshet: %s\n", safe ? safe : "out of memory");
    free(safe);
}

/* A command's options as getopt_long() wants them. */
struct grammar {
    const struct frs_option *options[MAX_OPTIONS];
    struct option long_forms[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    int count;
};

static void add_option(struct grammar *grammar, const struct frs_option *option)
{
    int index = grammar->count++;
    grammar->options[index] = option;
    grammar->long_forms[index] = (struct option){
        .name = option->name,
        .has_arg = !option->value                  ? no_argument
                   : frs_value_is_optional(option) ? optional_argument
                                                   : required_argument,
        .val = option->letter ? option->letter : FIRST_LONG_CODE + index,
    };
    if (option->letter)
        sprintf(strchr(grammar->letters, '\0'), "%c%s", option->letter, option->value ? ":" : "");
}

static const struct frs_option *option_with_code(const struct grammar *grammar, int code)
{
    for (int i = 0; i < grammar->count; i++) {
        if (grammar->long_forms[i].val == code)
            return grammar->options[i];
    }
    return NULL;
}

static int check_operands(const struct frs_command *command, const struct frs_args *args)
{
    if (args->operand_count < command->min_operands)
        return frs_fail(-EINVAL, "%s needs %s", command->name, command->operands);
    if (command->max_operands >= 0 && args->operand_count > command->max_operands)
        return frs_fail(-EINVAL, "%s does not expect '%s'", command->name,
                        args->operands[command->max_operands]);
    return 0;
}

/* `given` has room for every option that argv can hold. Returns 0, HELP_WANTED or an error. */
static int parse(const struct frs_command *command, int argc, char **argv,
                 struct frs_given_option *given, struct frs_args *args)
{
    struct grammar grammar = {0};
    snprintf(grammar.letters, sizeof grammar.letters, command->operands_end_options ? "+:" : ":");
    add_option(&grammar, &frs_help_option);
    for (const struct frs_option *option = command->options; option && option->name; option++)
        add_option(&grammar, option);

    *args = (struct frs_args){.given = given};
    for (int code;
         (code = getopt_long(argc, argv, grammar.letters, grammar.long_forms, NULL)) != -1;) {
        const struct frs_option *option = option_with_code(&grammar, code);
        if (code == ':')
            return frs_fail(-EINVAL, "%s needs a value", argv[optind - 1]);
        if (!option && optopt > 0 && !option_with_code(&grammar, optopt))
            return frs_fail(-EINVAL, "%s has no option -%c", command->name, optopt);
        /* As SQL does that starts with a comment. */
        if (!option && strncmp(argv[optind - 1], "-- ", 3) == 0)
            return frs_fail(-EINVAL, "put -- before an argument that starts with a dash");
        if (!option)
            return frs_fail(-EINVAL, "%s has no option %s", command->name, argv[optind - 1]);
        if (option == &frs_help_option)
            return HELP_WANTED;
        given[args->given_count++] = (struct frs_given_option){option, optarg};
    }
    args->operands = (const char *const *)argv + optind;
    args->operand_count = argc - optind;
    return check_operands(command, args);
}

static int run_with_jobs(const struct frs_command *command, const struct frs_args *args)
{
    int64_t count = 0;
    int err = frs_args_int(args, "jobs", 1, MOST_JOBS, &count);
    frs_jobs.count = (int)count;
    if (isatty(STDERR_FILENO))
        frs_jobs.watcher.step = frs_show_analysis;
    return err ? err : command->run(args);
}

static int run(const struct frs_command *command, int argc, char **argv)
{
    /* Short options can be run together, so each character may be one. */
    size_t most_options = 1;
    for (int i = 0; i < argc; i++)
        most_options += strlen(argv[i]);
    struct frs_given_option *given = calloc(most_options, sizeof *given);
    if (!given)
        return frs_fail_memory();

    struct frs_args args;
    int status = parse(command, argc, argv, given, &args);
    if (status == HELP_WANTED) {
        frs_print_help(command);
        status = FRS_EXIT_OK;
    } else if (status < 0) {
        frs_error_set("%s; see 'freshet %s --help'", frs_error_message(), command->name);
    } else {
        status = run_with_jobs(command, &args);
    }
    free(given);
    return status;
}

static int run_named(int argc, char **argv)
{
    for (size_t i = 0; frs_commands[i]; i++) {
        if (strcmp(frs_commands[i]->name, argv[0]) == 0)
            return run(frs_commands[i], argc, argv);
    }
    return frs_fail(-EINVAL, "there is no command '%s'; see 'freshet --help'", argv[0]);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        frs_print_overview(stderr);
        return FRS_EXIT_ERROR;
    }
    if (argc > 2 && strcmp(argv[1], "help") == 0)
        return run_named(2, (char *[]){argv[2], "--help", NULL});
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        frs_print_overview(stdout);
        return FRS_EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts(FRS_HAVE_CUDA ? "freshet " FRS_VERSION : "freshet " FRS_VERSION " (without CUDA)");
        return FRS_EXIT_OK;
    }
    return run_named(argc - 1, argv + 1);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    /* A write past `ulimit -f` then fails like any other. Children would inherit SIG_IGN. */
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
    /* All text is UTF-8, and numbers are written the same way everywhere. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Left alone, glibc raises this at each large free, and growing arrays then leave holes. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    /* What one process's analysis frees, the next would otherwise fault in again. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    /* Counting its memory would have all threads take one lock for each allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    int status = dispatch(argc, argv);
    if (status >= 0 && (fflush(stdout) || ferror(stdout)))
        status = frs_fail_errno("cannot write the results");
    if (status >= 0)
        return status;
    frs_say("%s", frs_error_message());
    return FRS_EXIT_ERROR;
}
