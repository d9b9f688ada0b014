/*
 * Writes a small trace row by row. Times are given in microseconds. Each function returns its row,
 * which can be changed until the trace is written; ids count from 1. Processes, threads, devices
 * and streams are made as rows name them: device n is process n's, and all else is process 1's.
 */
#pragma once

#include "schema/writer.h"
#include "tests/support/test.h"

struct frs_sketch {
    const char *path;
    struct frs_writer *writer;
    struct frs_call_row calls[4096];
    struct frs_op_row ops[4096];
    struct frs_stream_row streams[1024]; /* by id */
    size_t call_count, op_count;
    int64_t range_count;
};

/* Replaces any file at `path`. */
struct frs_sketch *frs_sketch_begin(const char *path);
void frs_sketch_write(struct frs_sketch *sketch);

/* Non-blocking at first. */
struct frs_stream_row *frs_sketch_stream(struct frs_sketch *sketch, int64_t id);
/* A successful one, on thread 1. */
struct frs_call_row *frs_sketch_call(struct frs_sketch *sketch, enum frs_action action,
                                     int64_t stream_id, int64_t start_us, int64_t end_us);
/* A kernel of one block. `call` may be NULL. */
struct frs_op_row *frs_sketch_op(struct frs_sketch *sketch, const struct frs_call_row *call,
                                 int64_t stream_id, int64_t start_us, int64_t end_us);
/* A launch of 1 us at `call_us`, and its kernel. */
struct frs_op_row *frs_sketch_kernel(struct frs_sketch *sketch, int64_t stream_id, int64_t call_us,
                                     int64_t start_us, int64_t end_us);
/* Turns an op into a copy of 1 MiB between the host and the device. */
void frs_sketch_copy(struct frs_op_row *op, enum frs_memory_kind from, enum frs_memory_kind to);
void frs_sketch_range(struct frs_sketch *sketch, const char *name, int64_t thread_id,
                      int64_t start_us, int64_t end_us);
/* Process 1's only CUDA_* variable. */
void frs_sketch_setting(struct frs_sketch *sketch, const char *name, const char *value);
