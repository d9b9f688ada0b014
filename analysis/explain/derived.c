#include "analysis/explain/derived.h"

#include <string.h>

#include "schema/names.h"

#define TABLES(X)      \
    X(deps)            \
    X(op_ranges)       \
    X(collectives)     \
    X(in_flight)       \
    X(device_time)     \
    X(stream_time)     \
    X(kernel_time)     \
    X(range_time)      \
    X(steps)           \
    X(idle)            \
    X(idle_causes)     \
    X(critical_path)   \
    X(critical_totals) \
    X(blocking_calls)  \
    X(launch_bound)

#define DECLARE(name) extern const struct frs_derived_table frs_table_##name;
#define ADDRESS(name) &frs_table_##name,
TABLES(DECLARE)
const struct frs_derived_table *const frs_derived_tables[] = {TABLES(ADDRESS) NULL};

int frs_derive(struct frs_analysis *analysis, const struct frs_derived_table *table,
               struct frs_derivation *out)
{
    *out = (struct frs_derivation){.analysis = analysis, .width = table->column_count};
    int err = frs_analysis_open(analysis);
    if (!err)
        err = table->derive(out);
    frs_map_free(&out->groups);
    return err ? err : out->err;
}

int frs_emit_row(struct frs_derivation *out, const int64_t *row)
{
    if (!out->err)
        out->err = frs_vec_reserve(&out->cells, out->cells.count + out->width);
    if (out->err)
        return out->err;
    memcpy(out->cells.items + out->cells.count, row, out->width * sizeof *row);
    out->cells.count += out->width;
    return 0;
}

int64_t *frs_group(struct frs_derivation *out, const int64_t *key, int key_width)
{
    size_t key_bytes = key_width * sizeof *key;
    uint64_t hash = frs_hash_bytes(key, key_bytes);
    for (const int64_t *first; (first = frs_map_find(&out->groups, hash)); hash++) {
        if (memcmp(out->cells.items + *first, key, key_bytes) == 0)
            return out->cells.items + *first + key_width;
    }
    int64_t row[FRS_MAX_COLUMNS] = {0};
    memcpy(row, key, key_bytes);
    int64_t first = (int64_t)out->cells.count;
    if (frs_emit_row(out, row) == 0)
        out->err = frs_map_put(&out->groups, hash, first);
    return out->err ? NULL : out->cells.items + first + key_width;
}

/* `known` remembers the result for `key`. */
static int64_t number_text(struct frs_derivation *out, struct frs_map *known, int64_t key,
                           const char *text, char *(*rewrite)(const char *text))
{
    int64_t number = frs_map_get(known, key, FRS_NULL);
    if (!text || number != FRS_NULL)
        return number;
    char *copy = rewrite(text);
    number = copy ? frs_dictionary_add(&out->analysis->texts, copy, strlen(copy)) : -ENOMEM;
    free(copy);
    if (number >= 0 && frs_map_put(known, key, number) == 0)
        return number;
    out->err = frs_fail_memory();
    return FRS_NULL;
}

int64_t frs_derived_text(struct frs_derivation *out, int64_t trace_text)
{
    const char *text = frs_trace_text(out->analysis->trace, trace_text);
    return number_text(out, &out->analysis->full_texts, trace_text, text, strdup);
}

int64_t frs_derived_op_name(struct frs_derivation *out, const struct frs_op_row *op)
{
    const char *name = frs_trace_text(out->analysis->trace, op->name);
    const char *kind = frs_word(&frs_op_kinds, op->kind);
    if (!name && !kind)
        return FRS_NULL;
    return number_text(out, &out->analysis->short_texts, name ? op->name : -1 - op->kind,
                       name ? name : kind, frs_short_name);
}

int64_t frs_op_id(const struct frs_derivation *out, uint32_t op)
{
    return op == FRS_NONE ? FRS_NULL : frs_schedule_op(out->analysis->schedule, op).id;
}

int64_t frs_call_id(const struct frs_derivation *out, uint32_t call)
{
    return call == FRS_NONE ? FRS_NULL : frs_schedule_call(out->analysis->schedule, call).id;
}

int64_t frs_device_id(const struct frs_derivation *out, uint32_t device)
{
    return device == FRS_NONE ? FRS_NULL : out->analysis->schedule->devices[device].id;
}

int64_t frs_stream_id(const struct frs_derivation *out, uint32_t stream)
{
    return stream == FRS_NONE ? FRS_NULL : out->analysis->schedule->streams[stream].id;
}
