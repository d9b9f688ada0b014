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

int64_t frs_made_text_number(struct frs_analysis *analysis, frs_text_maker *make,
                             const void *source)
{
    uint64_t hash = frs_hash_mix(frs_hash_mix(1, (uintptr_t)make), (uintptr_t)source);
    int64_t number = frs_map_get(&analysis->text_numbers, hash, -1);
    if (number >= 0)
        return number;
    char *text = make(analysis, source);
    number = text ? frs_dictionary_add(&analysis->texts, text, strlen(text)) : -1;
    free(text);
    if (number >= 0 && frs_map_put(&analysis->text_numbers, hash, number) == 0)
        return number;
    analysis->err = analysis->err ? analysis->err : frs_fail_memory();
    return FRS_NULL;
}

const char *frs_made_text(struct frs_analysis *analysis, frs_text_maker *make, const void *source)
{
    int64_t number = frs_made_text_number(analysis, make, source);
    return number == FRS_NULL ? "?" : analysis->texts.words.items[number].bytes;
}

/* A hash stands for the template arguments and parameters, which can run to kilobytes. */
static char *name_kernel(const char *raw)
{
    enum {
        KEPT_BYTES = 160
    };
    char *full = frs_demangle(raw), *brief = frs_short_name(raw), *name = NULL;
    if (full && brief) {
        bool is_cut = strlen(brief) > KEPT_BYTES || (strchr(full, '<') && strcmp(full, brief) != 0);
        if (asprintf(&name, is_cut ? "%.*s<%06" PRIx64 ">" : "%.*s", KEPT_BYTES, brief,
                     frs_hash_bytes(full, strlen(full)) & 0xffffff) < 0)
            name = NULL;
    }
    free(full);
    free(brief);
    return name;
}

static char *name_op(struct frs_analysis *analysis, const void *source)
{
    const struct frs_op_row *shape = source;
    const char *raw = frs_trace_text(analysis->trace, shape->name);
    const char *kind = known(frs_word(&frs_op_kinds, shape->kind));
    const char *direction = frs_word(&frs_directions, shape->direction);
    /* A copy keeps its name when its memory turns from pinned to pageable. */
    bool is_transfer = shape->kind == FRS_OP_MEMCPY || shape->kind == FRS_OP_MEMSET;
    if (raw && *raw && !(is_transfer && strncasecmp(raw, kind, strlen(kind)) == 0))
        return name_kernel(raw);
    char name[32];
    snprintf(name, sizeof name, "%s%s%s", kind, direction ? " " : "", direction ? direction : "");
    return strdup(name);
}

const char *frs_op_name(struct frs_analysis *analysis, uint32_t op)
{
    return frs_made_text(analysis, name_op, frs_schedule_op(analysis->schedule, op).shape);
}

static char *name_op_briefly(struct frs_analysis *analysis, const void *source)
{
    const struct frs_op_row *shape = source;
    const char *raw = frs_trace_text(analysis->trace, shape->name);
    return shape->kind == FRS_OP_KERNEL && raw && *raw ? frs_short_name(raw)
                                                       : name_op(analysis, shape);
}

const char *frs_short_op_name(struct frs_analysis *analysis, uint32_t op)
{
    return frs_made_text(analysis, name_op_briefly, frs_schedule_op(analysis->schedule, op).shape);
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

int64_t frs_rank_of_call(const struct frs_analysis *analysis, uint32_t call)
{
    int64_t id = frs_schedule_call(analysis->schedule, call).shape->process_id;
    const struct frs_process_row *process = frs_trace_row(analysis->trace, FRS_TABLE_PROCESSES, id);
    return process ? process->rank : FRS_NULL;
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
