/* A trace in memory, to be changed and written again. */
#pragma once

#include "common/vec.h"
#include "schema/trace.h"
#include "tests/support/test.h"

/* A row whose id is FRS_NULL is left out. Times are stretched, to make room for new calls. */
struct edit {
    struct frs_trace *trace;
    FRS_VEC(struct frs_call_row) calls;
    FRS_VEC(struct frs_op_row) ops;
    FRS_VEC(struct frs_range_row) ranges;
    FRS_VEC(struct frs_stream_row) streams;
    FRS_VEC(const char *) texts; /* numbered after the trace's own */
    int64_t last_id;             /* of any table */
    bool reverses_processes;
};

struct edit edit_begin(struct frs_trace *trace);
/* Also frees it. */
void edit_write(struct edit *edit, const char *path);

int64_t edit_text(struct edit *edit, const char *text);

/*
 * A call on the same thread, just after another. Calls after the same one come in the order of
 * their `slot`, from 1 to 7. The row is good until the next is added.
 */
struct frs_call_row *edit_add_call(struct edit *edit, struct frs_call_row after, int slot,
                                   enum frs_action action, int64_t stream_id);
/* An op of the latest call that was added, at the end of another op. */
struct frs_op_row *edit_add_op(struct edit *edit, struct frs_op_row after, enum frs_op_kind kind);
