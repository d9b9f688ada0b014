#include "tools/launch/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    VARIABLE_BYTES = 64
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
    static const char *const stack_modes[] = {[FRS_STACKS_NONE] = "none",
                                              [FRS_STACKS_SYNC] = "sync",
                                              [FRS_STACKS_ALL] = "all",
                                              [FRS_STACKS_FULL] = "full",
                                              NULL};
    struct frs_capture_rules *rules = &out->rules;
    int err;
    if ((err = frs_args_duration(args, "delay", &out->delay_ns)) ||
        (err = read_span(args, "duration", &rules->duration_ns)) ||
        (err = read_span(args, "last", &out->last_ns)) ||
        (err = read_span(args, "dump-on-stall", &out->stall_ns)) ||
        (err = read_span(args, "linger", &out->linger_ns)) ||
        (err = frs_args_choice(args, "stacks", stack_modes, &rules->stacks)))
        return err;
    out->spool_folder = frs_args_text(args, "spool", out->spool_folder);
    rules->follows_profiler |= frs_args_has(args, "cuda-profiler");
    rules->omits_operators |= frs_args_has(args, "no-operators");
    rules->records_accesses |= frs_args_has(args, "accesses");
    rules->records_accesses &= !frs_args_has(args, "no-accesses");
    rules->keeps_arguments |= frs_args_has(args, "keep-arguments");
    const char *range = frs_args_text(args, "range", NULL);
    if (range && (!range[0] || strlen(range) >= sizeof rules->range))
        return frs_fail(-EINVAL, "--range takes 1 to %zu bytes", sizeof rules->range - 1);
    if (range)
        snprintf(rules->range, sizeof rules->range, "%s", range);
    return 0;
}

int frs_read_recording_options(const struct frs_args *args, struct frs_recording_options *out)
{
    static const struct frs_option options[] = {FRS_OPTIONS_RECORDING};
    *out = (struct frs_recording_options){.rules.stacks = FRS_STACKS_SYNC,
                                          .rules.records_accesses = frs_args_has(args, "no-gpu")};
    for (size_t i = 0; i < FRS_COUNT(options); i++) {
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

const char *frs_default_output(void)
{
    const char *output = getenv(FRS_OUTPUT_VARIABLE);
    return output && output[0] ? output : FRS_DEFAULT_OUTPUT;
}
