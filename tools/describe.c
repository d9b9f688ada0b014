/* Writes the man page and the shell completion, at build time, from the table behind --help. */
#include <string.h>

#include "config.h"
#include "tools/cli/help.h"

static void put_roff(const char *text)
{
    for (const char *next = text; *next; next++) {
        if (next == text || next[-1] == '\n')
            fputs("\\&", stdout);
        if (*next == '-')
            fputs("\\-", stdout);
        else if (*next == '\\')
            fputs("\\e", stdout);
        else if (*next == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*next);
    }
    putchar('\n');
}

static void describe_in_roff(const struct frs_command *command)
{
    printf(".SS freshet %s [OPTION]... %s\n", command->name,
           command->operands ? command->operands : "");
    put_roff(command->summary);
    if (command->description) {
        puts(".PP");
        put_roff(command->description);
    }
    for (const struct frs_option *option = command->options; option && option->name; option++) {
        char form[80] = "";
        if (option->letter)
            snprintf(form, sizeof form, "-%c, ", option->letter);
        size_t used = strlen(form);
        snprintf(form + used, sizeof form - used, "--%s %s", option->name,
                 option->value ? option->value : "");
        puts(".TP\n.B");
        put_roff(form);
        put_roff(option->help);
    }
}

static void print_man_page(void)
{
    puts(".TH FRESHET 1 \"\" \"Freshet " FRS_VERSION "\"\n"
         ".SH NAME\nfreshet \\- record, query and replay what a program does on its CUDA streams\n"
         ".SH SYNOPSIS\n.B freshet\nCOMMAND [OPTION]... [ARGUMENT]...\n.SH COMMANDS");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            describe_in_roff(frs_commands[i]);
    }
    puts(
        ".SH OUTPUT NAMES\n%p is the process id, %h the host, %r the rank, %q{NAME} a variable and "
        "%% a percent sign.\n"
        ".SH EXIT STATUS\n0 is fine, 1 is a finding, and 2 is an error or a trace that cannot "
        "tell.\n"
        ".B record\nexits with the program's status.\n"
        ".SH SEE ALSO\nThe manual, in share/doc/freshet.");
}

static void print_completion(void)
{
    printf("# Completion for freshet, in bash, or in zsh after bashcompinit.\n"
           "_freshet() {\n    local words word=${COMP_WORDS[COMP_CWORD]}\n    case "
           "${COMP_WORDS[1]} in\n");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (frs_commands[i]->is_hidden)
            continue;
        printf("    %s) words='--help", frs_commands[i]->name);
        for (const struct frs_option *option = frs_commands[i]->options; option && option->name;
             option++)
            printf(" --%s", option->name);
        puts("' ;;");
    }
    printf("    esac\n    if [ \"$COMP_CWORD\" -eq 1 ]; then\n        words='--help --version");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            printf(" %s", frs_commands[i]->name);
    }
    puts("'\n    elif [[ $word != -* ]]; then\n        return\n    fi\n"
         "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
         "complete -o default -F _freshet freshet");
}

static int run(const struct frs_args *args)
{
    if (strcmp(args->operands[0], "man") == 0)
        print_man_page();
    else if (strcmp(args->operands[0], "bash") == 0)
        print_completion();
    else
        return frs_fail(-EINVAL, "describe takes man or bash, not '%s'", args->operands[0]);
    return FRS_EXIT_OK;
}

const struct frs_command frs_command_describe = {
    .name = "describe",
    .operands = "man|bash",
    .summary = "Write the man page or the shell completion",
    .min_operands = 1,
    .max_operands = 1,
    .is_hidden = true,
    .run = run,
};
