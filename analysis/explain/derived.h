/* Tables that are worked out from a trace when a query first reads them. */
#pragma once

#include "analysis/explain/explain.h"

/* The rows of one table as they are made. A failure sticks in `err`. */
struct frs_derivation {
    struct frs_analysis *analysis;
    int width;
    FRS_VEC(int64_t) cells;
    struct frs_map groups;
    int32_t *activities; /* see activities.h */
    int err;
};

struct frs_derived_table {
    const char *name;
    /* Text is a number in the analysis's `texts`. */
    const struct frs_column *columns;
    int column_count;
    int (*derive)(struct frs_derivation *out);
};

/* Ends with NULL. */
extern const struct frs_derived_table *const frs_derived_tables[];

/* Leaves the rows in out->cells, which the caller frees, also on failure. */
int frs_derive(struct frs_analysis *analysis, const struct frs_derived_table *table,
               struct frs_derivation *out);

/* The rest is for those who define a table. */

/* clang-format off */
#define FRS_INT(column) {.name = #column}
#define FRS_TEXT(column) {.name = #column, .is_text = true}
#define FRS_WORD(column, list) {.name = #column, .vocabulary = &list}
/* clang-format on */

/* Defines frs_table_NAME, whose rows derive_NAME() makes. */
#define FRS_DERIVED_TABLE(name, ...)                                          \
    static const struct frs_column name##_columns[] = {__VA_ARGS__};          \
    const struct frs_derived_table frs_table_##name = {#name, name##_columns, \
                                                       FRS_COUNT(name##_columns), derive_##name}

/* Adds a row of these values, and returns out->err. */
#define frs_emit(out, ...) frs_emit_row(out, (const int64_t[FRS_MAX_COLUMNS]){__VA_ARGS__})
int frs_emit_row(struct frs_derivation *out, const int64_t *row);

/*
 * The cells after the first `key_width` of the row that starts with `key`. A new row has zeros
 * there. Good until the next row is added; NULL if memory ran out.
 */
int64_t *frs_group(struct frs_derivation *out, const int64_t *key, int key_width);

/* A trace's text as a cell; FRS_NULL for a number that has no text. */
int64_t frs_derived_text(struct frs_derivation *out, int64_t trace_text);
/* Any other text; FRS_NULL for an empty one. */
int64_t frs_derived_string(struct frs_derivation *out, const char *text);
/* An op's short name as a cell, or its kind if it has no name. */
int64_t frs_derived_op_name(struct frs_derivation *out, const struct frs_op_row *op);

/* Row ids from numbers in the schedule; FRS_NULL from FRS_NONE. */
static inline int64_t frs_op_id(const struct frs_derivation *out, uint32_t op)
{
    return op == FRS_NONE ? FRS_NULL : frs_schedule_op(out->analysis->schedule, op).id;
}

static inline int64_t frs_call_id(const struct frs_derivation *out, uint32_t call)
{
    return call == FRS_NONE ? FRS_NULL : frs_schedule_call(out->analysis->schedule, call).id;
}

static inline int64_t frs_device_id(const struct frs_derivation *out, uint32_t device)
{
    return device == FRS_NONE ? FRS_NULL : out->analysis->schedule->devices[device].id;
}

static inline int64_t frs_stream_id(const struct frs_derivation *out, uint32_t stream)
{
    return stream == FRS_NONE ? FRS_NULL : out->analysis->schedule->streams[stream].id;
}
