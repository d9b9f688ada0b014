/*
 * Writes a small trace row by row. Times are given in microseconds, or as FRS_NULL. A row that is
 * returned can be changed until the trace is written; ids count from 1. Processes, threads, devices
 * and streams are made as rows name them; all is process 1's unless its stream says otherwise.
 */
#pragma once

#include "common/vec.h"
#include "schema/writer.h"
#include "tests/support/test.h"

struct frs_sketch {
    const char *path;
    struct frs_writer *writer;
    FRS_VEC(struct frs_call_row *) calls;
    FRS_VEC(struct frs_op_row *) ops;
    struct frs_stream_row streams[1024]; /* by id */
    int64_t first_rank; /* of process 1, and the others follow; FRS_NULL for no ranks */
    int64_t pid_offset;
    int64_t last_ids[FRS_TABLE_COUNT];
};

/* Replaces any file at `path`. */
struct frs_sketch *frs_sketch_begin(const char *path);
void frs_sketch_write(struct frs_sketch *sketch);

/* Non-blocking at first. */
struct frs_stream_row *frs_sketch_stream(struct frs_sketch *sketch, int64_t id);
/* On the one thread of its stream's process. Successful, if it has an end. */
struct frs_call_row *frs_sketch_call(struct frs_sketch *sketch, enum frs_action action,
                                     int64_t stream_id, int64_t start_us, int64_t end_us);
/* A kernel of one block. `call` may be NULL. */
struct frs_op_row *frs_sketch_op(struct frs_sketch *sketch, const struct frs_call_row *call,
                                 int64_t stream_id, int64_t start_us, int64_t end_us);
/* A launch of 1 us at `call_us`, and its kernel. */
struct frs_op_row *frs_sketch_kernel(struct frs_sketch *sketch, int64_t stream_id, int64_t call_us,
                                     int64_t start_us, int64_t end_us);
/* The same, with a name. */
struct frs_op_row *frs_sketch_named(struct frs_sketch *sketch, const char *name, int64_t stream_id,
                                    int64_t call_us, int64_t start_us, int64_t end_us);
/* Turns an op into a copy of 1 MiB between the host and the device. */
void frs_sketch_copy(struct frs_op_row *op, enum frs_memory_kind from, enum frs_memory_kind to);
void frs_sketch_range(struct frs_sketch *sketch, const char *name, int64_t thread_id,
                      int64_t start_us, int64_t end_us);
void frs_sketch_stall(struct frs_sketch *sketch, enum frs_stall_kind kind, int64_t start_us,
                      int64_t end_us);
void frs_sketch_event(struct frs_sketch *sketch, int64_t id, int64_t flags);
/* A variable of the environment. */
void frs_sketch_setting(struct frs_sketch *sketch, const char *name, const char *value);
