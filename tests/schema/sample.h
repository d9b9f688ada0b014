/* A trace of any size whose rows are known without reading it. */
#pragma once

#include "schema/trace.h"
#include "schema/writer.h"

/* Op `id` is a kernel named "k<id % 3>" on stream 1 + id % 2, from 100 * id for 10 + id % 7 ns. */
struct frs_op_row frs_sample_op(struct frs_writer *writer, int64_t id);
void frs_write_sample(const char *path, int64_t op_count);

struct frs_trace *frs_must_open(const char *path);
/* Fails the test unless the ops are those with ids 1 to op_count. */
void frs_assert_sample(struct frs_trace *trace, int64_t op_count);

/* Runs SQL on the file itself. */
void frs_tamper(const char *path, const char *sql);
