#include "tests/export/traces.h"

#include "tests/schema/sample.h"

const char *frs_ranks_trace(void)
{
    frs_write_text("0.json", frs_sample_profile(0, 1711964646000000001));
    frs_write_text("1.json", frs_sample_profile(1, 1711964646000000008));
    frs_assert_status(FRESHET("import", "0.json", "1.json", "-o", "ranks.db"), 0);
    return "ranks.db";
}

static void add_host_rows(struct frs_writer *writer)
{
    struct frs_call_row call = frs_null_call;
    call.id = call.process_id = call.thread_id = 1;
    call.api = frs_writer_text(writer, "cuCtxSynchronize");
    call.action = FRS_ACTION_DEVICE_SYNC;
    call.start_ns = 7;
    frs_writer_add(writer, FRS_TABLE_CALLS, &call);
    struct frs_range_row range = frs_null_range;
    range.id = range.process_id = range.thread_id = 1;
    range.name = frs_writer_label(writer, FRS_AWKWARD_NAME);
    range.kind = FRS_RANGE_ANNOTATION;
    range.start_ns = -1500;
    frs_writer_add(writer, FRS_TABLE_RANGES, &range);
    frs_writer_note(writer, FRS_NULL, FRS_NOTE_DROPPED, 3, "a full ring");
}

const char *frs_odd_trace(const char *extra_name)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("odd.db", FRS_WRITE_WHOLE, "freshet", &writer));
    const char *names[] = {"_Z5scalePf", NULL, FRS_AWKWARD_NAME, extra_name};
    for (size_t i = 0; i < FRS_COUNT(names); i++) {
        struct frs_op_row op = frs_null_op;
        op.id = (int64_t)i + 1;
        op.device_id = op.stream_id = 1;
        op.kind = FRS_OP_KERNEL;
        op.name = frs_writer_text(writer, names[i]);
        op.src_address = INT64_MAX - op.id;
        if (i < 3) {
            op.start_ns = 100 * op.id;
            op.end_ns = op.start_ns + 150;
        }
        frs_writer_add(writer, FRS_TABLE_OPS, &op);
    }
    add_host_rows(writer);
    frs_assert_ok(frs_writer_finish(writer, false));
    return "odd.db";
}

const char *frs_damaged_trace(void)
{
    const char *trace = frs_ranks_trace();
    frs_tamper(trace,
               "UPDATE chunks SET data = zeroblob(length(data)) WHERE table_name = 'ranges'");
    return trace;
}
