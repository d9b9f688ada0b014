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

static void add_remark(struct frs_replay_result *result, struct frs_remark remark,
                       const char *format, va_list args)
{
    if (vasprintf(&remark.text, format, args) < 0) {
        result->err = frs_fail_memory();
        return;
    }
    if (remark.kind == FRS_REMARK_WARNING && result->warn)
        result->warn("%s", remark.text);
    if (frs_vec_push(&result->remarks, remark)) {
        free(remark.text);
        result->err = frs_fail_memory();
    }
}

#define ADD_REMARK(...)                                                 \
    va_list args;                                                       \
    va_start(args, format);                                             \
    add_remark(result, (struct frs_remark){__VA_ARGS__}, format, args); \
    va_end(args)

void frs_warn(struct frs_replay_result *result, const char *format, ...)
{
    ADD_REMARK(.kind = FRS_REMARK_WARNING);
}

void frs_note(struct frs_replay_result *result, const char *format, ...)
{
    ADD_REMARK(.kind = FRS_REMARK_NOTE);
}

void frs_add_finding(struct frs_replay_result *result, const char *rule, const char *format, ...)
{
    ADD_REMARK(.kind = FRS_REMARK_FINDING, .rule = rule);
}

const struct frs_replay_side *frs_reference_side(const struct frs_replay_result *result)
{
    return result->baseline.times ? &result->baseline : &result->recorded;
}

void frs_replay_result_free(struct frs_replay_result *result)
{
    frs_vec_each(remark, &result->remarks)
        free(remark->text);
    frs_vec_free(&result->remarks);
}
