/* freshet record: traces a process tree into one file. */
#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tools/launch.h"

static const struct frs_option options[] = {
    {"delay", 0, "SECONDS", "begin to record after this long"},
    {"duration", 0, "SECONDS", "record for this long; the program runs on"},
    {"range", 0, "GLOB", "record only while a range of this name is open"},
    {"cuda-profiler", 0, NULL, "record only between cudaProfilerStart and cudaProfilerStop"},
    {"last", 0, "SECONDS", "flight recorder: keep only this much, in memory"},
    {"dump-on-stall", 0, "SECONDS", "write the trace when pending work stops moving"},
    {"stacks", 0, "sync|all", "keep the call sites of calls that block, or of all"},
    {"spool", 0, "FOLDER", "write there, and copy the trace to FILE when it is whole"},
    {"output", 'o', "FILE", "the trace (default: " FRS_DEFAULT_OUTPUT ")"},
    FRS_OPTION_FORCE,
    FRS_OPTION_IDLE_FORMAT,
    {0},
};

enum {
    /* The options before --output say what to record. */
    RECORDING_OPTIONS = 8,
    VARIABLE_BYTES = 64,
};

/* --dump-on-stall is FRESHET_DUMP_ON_STALL. */
static void name_variable(const struct frs_option *option, char name[VARIABLE_BYTES])
{
    snprintf(name, VARIABLE_BYTES, "FRESHET_%s", option->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
}

/* Returns NULL if it is not given, and otherwise leaves the variable's name or "" in `variable`. */
static const char *find_value(const struct frs_args *args, const struct frs_option *option,
                              char variable[VARIABLE_BYTES])
{
    const char *value = frs_args_text(args, option->name, NULL);
    variable[0] = '\0';
    if (value)
        return value;
    name_variable(option, variable);
    value = getenv(variable);
    return value && value[0] && (option->value || strcmp(value, "0") != 0) ? value : NULL;
}

static int read_span(const struct frs_args *args, const char *name, int64_t *ns)
{
    int err = frs_args_duration(args, name, ns);
    if (!err && frs_args_has(args, name) && !*ns)
        return frs_fail(-EINVAL, "--%s must be more than 0", name);
    return err;
}

static int read_given(const struct frs_args *args, struct frs_recording_options *out)
{
    static const char *const stack_modes[] = {
        [FRS_STACKS_NONE] = "none", [FRS_STACKS_SYNC] = "sync", [FRS_STACKS_ALL] = "all", NULL};
    struct frs_capture_rules *rules = &out->rules;
    int err;
    if ((err = frs_args_duration(args, "delay", &out->delay_ns)) ||
        (err = read_span(args, "duration", &rules->duration_ns)) ||
        (err = read_span(args, "last", &out->last_ns)) ||
        (err = read_span(args, "dump-on-stall", &out->stall_ns)) ||
        (err = frs_args_choice(args, "stacks", stack_modes, &rules->stacks)))
        return err;
    out->spool_folder = frs_args_text(args, "spool", out->spool_folder);
    rules->follows_profiler |= frs_args_has(args, "cuda-profiler");
    const char *range = frs_args_text(args, "range", NULL);
    if (range && (!range[0] || strlen(range) >= sizeof rules->range))
        return frs_fail(-EINVAL, "--range takes 1 to %zu bytes", sizeof rules->range - 1);
    if (range)
        snprintf(rules->range, sizeof rules->range, "%s", range);
    return 0;
}

int frs_read_recording_options(const struct frs_args *args, struct frs_recording_options *out)
{
    *out = (struct frs_recording_options){0};
    for (size_t i = 0; i < RECORDING_OPTIONS; i++) {
        char variable[VARIABLE_BYTES];
        struct frs_given_option given = {&options[i], find_value(args, &options[i], variable)};
        int err = read_given(
            &(struct frs_args){.given = &given, .given_count = given.value != NULL}, out);
        if (err && variable[0])
            frs_error_prefix("%s", variable);
        if (err)
            return err;
    }
    if (out->last_ns && out->rules.duration_ns)
        return frs_fail(-EINVAL, "--last keeps the end of a run, so it cannot go with --duration");
    return 0;
}

static void warn_of_remote_launcher(const char *program)
{
    static const char *const launchers[] = {"srun", "sbatch", "salloc", "aprun", "jsrun", "ssh"};
    for (size_t i = 0; i < FRS_COUNT(launchers); i++) {
        if (strcmp(basename(program), launchers[i]) == 0)
            frs_say("%s starts its tasks outside this process tree, where they are not traced; run "
                    "'%s ... freshet record -o trace-%%h-%%r.db -- PROGRAM' instead",
                    launchers[i], launchers[i]);
    }
}

/* So that whoever waits for us sees what they would have seen of the program. */
static int die_of(int number)
{
    /* The program has left its core file, and ours would replace it. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    /* Process 1 is immune. */
    return 128 + number;
}

static int run(const struct frs_args *args)
{
    struct frs_recording_options recording;
    enum frs_format unused;
    int err = frs_args_format(args, &unused);
    if (!err)
        err = frs_read_recording_options(args, &recording);
    if (err)
        return err;
    const char *output = getenv(FRS_OUTPUT_VARIABLE);
    struct frs_launch launch = {
        .argv = args->operands,
        .output = frs_args_text(args, "output", output && output[0] ? output : FRS_DEFAULT_OUTPUT),
        .overwrite = frs_args_has(args, "force"),
        .options = &recording,
        .summarize = true,
    };
    warn_of_remote_launcher(args->operands[0]);
    int status;
    err = frs_launch(&launch, &status);
    if (status < 0)
        return err;
    if (err)
        frs_say("%s", frs_error_message());
    return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}

const struct frs_command frs_command_record = {
    .name = "record",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .summary = "Trace a program and its children into one file",
    .description =
        "Exits with the program's status. The trace can be queried while it is written.\n"
        "FILE may hold %p (pid), %h (host), %r (rank) and %q{VARIABLE}.\n"
        "Each option but -f and --format is also read from a variable, as --dump-on-stall is\n"
        "from FRESHET_DUMP_ON_STALL. That is how they are given with no launcher:\n"
        "  LD_PRELOAD=libfreshet-trace.so FRESHET_OUTPUT=FILE PROGRAM",
    .options = options,
    .min_operands = 1,
    .max_operands = -1,
    .operands_end_options = true,
    .run = run,
};
