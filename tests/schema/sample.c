#include "tests/schema/sample.h"

#include <sqlite3.h>

#include "tests/support/test.h"

static const char *const names[] = {"k0", "k1", "k2"};

struct frs_op_row frs_sample_op(struct frs_writer *writer, int64_t id)
{
    struct frs_op_row op = frs_null_op;
    op.id = id;
    op.kind = FRS_OP_KERNEL;
    op.name = frs_writer_text(writer, names[id % 3]);
    op.stream_id = 1 + id % 2;
    op.start_ns = 100 * id;
    op.end_ns = op.start_ns + 10 + id % 7;
    return op;
}

void frs_write_sample(const char *path, int64_t op_count)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "test", &writer));
    for (int64_t id = 1; id <= op_count; id++) {
        struct frs_op_row op = frs_sample_op(writer, id);
        frs_writer_add(writer, FRS_TABLE_OPS, &op);
    }
    frs_assert_ok(frs_writer_finish(writer, true));
}

struct frs_trace *frs_must_open(const char *path)
{
    struct frs_trace *trace = NULL;
    frs_assert_ok(frs_trace_open(path, &trace));
    return trace;
}

static int expect_next(const void *row, void *last_id)
{
    const struct frs_op_row *op = row;
    int64_t id = ++*(int64_t *)last_id;
    return op->id != id || op->end_ns != 100 * id + 10 + id % 7;
}

void frs_assert_sample(struct frs_trace *trace, int64_t op_count)
{
    int64_t last_id = 0;
    frs_assert_ok(frs_trace_scan(trace, FRS_TABLE_OPS, expect_next, &last_id));
    ck_assert_int_eq(last_id, op_count);
    ck_assert_uint_eq(frs_trace_count(trace, FRS_TABLE_OPS), op_count);
}

void frs_tamper(const char *path, const char *sql)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
    ck_assert_msg(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}
