#include "analysis/context/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "schema/names.h"

static const char *known(const char *text)
{
    return text ? text : "?";
}

const char *frs_call_name(const struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_call_row *shape = frs_schedule_call(analysis->schedule, call).shape;
    const char *api = frs_trace_text(analysis->trace, shape->api);
    return known(api ? api : frs_word(&frs_actions, shape->action));
}

const char *frs_range_name(const struct frs_analysis *analysis,
                           const struct frs_nested_range *range)
{
    return known(range->name < 0 ? NULL : frs_trace_text(analysis->trace, range->name));
}

const char *frs_analysis_remember(struct frs_analysis *analysis, struct frs_map *cache,
                                  uint64_t key, const char *text)
{
    int64_t number = frs_dictionary_add(&analysis->texts, text, strlen(text));
    if (number < 0 || frs_map_put(cache, key, number)) {
        analysis->err = frs_fail_memory();
        return "?";
    }
    return analysis->texts.words.items[number].bytes;
}

/* A hash stands for the template arguments and parameters, which can run to kilobytes. */
static int name_kernel(const char *raw, struct frs_name *name)
{
    enum {
        KEPT_BYTES = 160
    };
    char *full = frs_demangle(raw);
    char *brief = frs_short_name(raw);
    int err = full && brief ? 0 : frs_fail_memory();
    if (!err) {
        int length = snprintf(name->text, sizeof name->text, "%.*s", KEPT_BYTES, brief);
        if (strlen(brief) > KEPT_BYTES || (strchr(full, '<') && strcmp(full, brief) != 0))
            sprintf(name->text + length, "<%06" PRIx64 ">",
                    frs_hash_bytes(full, strlen(full)) & 0xffffff);
    }
    free(full);
    free(brief);
    return err;
}

const char *frs_op_name(struct frs_analysis *analysis, uint32_t op)
{
    const struct frs_op_row *shape = frs_schedule_op(analysis->schedule, op).shape;
    int64_t number = frs_map_get(&analysis->op_names, (uintptr_t)shape, -1);
    if (number >= 0)
        return analysis->texts.words.items[number].bytes;

    const char *raw = frs_trace_text(analysis->trace, shape->name);
    const char *kind = known(frs_word(&frs_op_kinds, shape->kind));
    const char *direction = frs_word(&frs_directions, shape->direction);
    struct frs_name name = {""};
    /* A copy keeps its name when its memory turns from pinned to pageable. */
    bool is_transfer = shape->kind == FRS_OP_MEMCPY || shape->kind == FRS_OP_MEMSET;
    if (!raw || !*raw || (is_transfer && strncasecmp(raw, kind, strlen(kind)) == 0))
        snprintf(name.text, sizeof name.text, "%s%s%s", kind, direction ? " " : "",
                 direction ? direction : "");
    else if (name_kernel(raw, &name))
        analysis->err = -ENOMEM;
    return frs_analysis_remember(analysis, &analysis->op_names, (uintptr_t)shape, name.text);
}

struct frs_name frs_stream_name(const struct frs_analysis *analysis, uint32_t stream)
{
    struct frs_name name = {"an unknown stream"};
    if (stream == FRS_NONE)
        return name;
    const struct frs_stream_row *row = &analysis->schedule->streams[stream];
    const char *given = frs_trace_text(analysis->trace, row->name);
    if (row->kind == FRS_STREAM_KIND_LEGACY)
        snprintf(name.text, sizeof name.text, "the default stream");
    else if (given)
        snprintf(name.text, sizeof name.text, "stream '%.200s'", given);
    else
        snprintf(name.text, sizeof name.text, "stream id %" PRId64, row->id);
    return name;
}

struct frs_name frs_thread_name(const struct frs_analysis *analysis, uint32_t thread)
{
    const struct frs_thread_row *row = &analysis->schedule->threads[thread];
    const char *given = frs_trace_text(analysis->trace, row->name);
    struct frs_name name;
    if (given || row->tid == FRS_NULL)
        snprintf(name.text, sizeof name.text, "%s", known(given));
    else
        snprintf(name.text, sizeof name.text, "%" PRId64, row->tid);
    return name;
}
