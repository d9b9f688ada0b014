#include "replay/session/result.h"

#include <stdarg.h>
#include <stdio.h>

#define NAMES(symbol, name, label) {name, label},
static const struct {
    const char *name, *label;
} figures[] = {FRS_FIGURES(NAMES)};

const char *frs_figure_name(enum frs_figure figure)
{
    return figures[figure].name;
}

const char *frs_figure_label(enum frs_figure figure)
{
    return figures[figure].label;
}

void frs_add_finding(struct frs_replay_result *result, enum frs_severity severity, const char *rule,
                     const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (severity == FRS_SEVERITY_WARNING && result->warn)
        result->warn("%s", message);
    struct frs_finding finding = {.rule = rule, .severity = severity, .saved_ns = FRS_NULL};
    finding.message = frs_dictionary_keep(&result->messages, message);
    if (!finding.message || frs_vec_push(&result->findings, finding))
        result->err = frs_fail_memory();
}

const struct frs_replay_side *frs_reference_side(const struct frs_replay_result *result)
{
    return result->baseline.times ? &result->baseline : &result->recorded;
}

void frs_replay_result_free(struct frs_replay_result *result)
{
    frs_vec_free(&result->findings);
    frs_dictionary_free(&result->messages);
}
