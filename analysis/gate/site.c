/* Picks the frame of a call's stack that a finding leads with. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/gate/place.h"
#include "schema/names.h"

struct site_search {
    const struct frs_trace *trace;
    struct frs_frame_row best;
    int merit;
};

static bool is_installed(const char *path)
{
    static const char *const marks[] = {
        "site-packages", "dist-packages", "/lib/python", "/lib64/python", "<frozen ", "libfreshet",
        "libcuda",       "libcupti",      "libcublas",   "libcudnn",      "libnccl",  "libc.so"};
    for (size_t i = 0; path && i < FRS_COUNT(marks); i++) {
        if (strstr(path, marks[i]))
            return true;
    }
    /* PyTorch's profiler cuts the package folder off its paths. */
    return !path || strncmp(path, "torch/", 6) == 0;
}

/* Under Python, the native frames that are not installed are mostly the interpreter's. */
static int weigh_frame(const void *row, void *context)
{
    const struct frs_frame_row *frame = row;
    struct site_search *search = context;
    const char *language = frs_trace_text(search->trace, frame->language);
    bool is_python = language && strcmp(language, "python") == 0;
    const char *path = frs_trace_text(search->trace, is_python ? frame->file : frame->module);
    int merit = 1 + 2 * is_python + !is_installed(path);
    if (merit > search->merit && (path || !is_python)) {
        search->best = *frame;
        search->merit = merit;
    }
    return 0;
}

static struct frs_name describe_frame(struct frs_subject *subject,
                                      const struct frs_frame_row *frame)
{
    const struct frs_trace *trace = subject->trace;
    const char *file = frs_trace_text(trace, frame->file);
    const char *place = file ? file : frs_trace_text(trace, frame->module);
    const char *function = frs_trace_text(trace, frame->function);
    char line[24] = "";
    if (file && frame->line != FRS_NULL)
        snprintf(line, sizeof line, ":%" PRId64, frame->line);
    char *brief = function ? frs_short_name(function) : NULL;
    if (function && !brief)
        subject->err = frs_fail_memory();
    struct frs_name name;
    snprintf(name.text, sizeof name.text, "%.300s%s%s%.160s", place ? place : "", line,
             place && brief ? " in " : "", brief ? brief : "");
    free(brief);
    return name;
}

const char *frs_call_site(struct frs_subject *subject, uint32_t call)
{
    int64_t stack_id = frs_shape_of_call(subject->schedule, call)->stack_id;
    if (stack_id == FRS_NULL)
        return NULL;
    int64_t number = frs_map_get(&subject->sites, stack_id, -1);
    const char *site = number < 0 ? NULL : subject->texts.words.items[number].bytes;
    if (!site) {
        struct site_search search = {subject->trace, frs_null_frame, 0};
        int err = frs_trace_scan_ids(subject->trace, FRS_TABLE_STACKS, stack_id, stack_id,
                                     weigh_frame, &search);
        subject->err = err ? err : subject->err;
        site = frs_subject_remember(subject, &subject->sites, stack_id,
                                    describe_frame(subject, &search.best).text);
    }
    return *site ? site : NULL;
}
