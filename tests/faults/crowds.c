/*
 * Traces with very many of something, under a cap of 1 GB of memory. With FRESHET_TEST_FULL=1,
 * work that grew with the square of that number would meet the harness's time limit.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/schema/sample.h"
#include "tests/support/test.h"

enum crowd {
    THREADS = 1,
    STREAMS = 2,
    PROCESSES = 4, /* each with its device and its note */
    NAMES = 8,
    LEGACY = 16, /* every other launch is on the legacy stream */
    SYNCS = 32,  /* a device sync after each launch */
    EVENTS = 64, /* each stream waits for the one before */
};

enum {
    DESCRIBED = 10000
};

static const int crowds[] = {THREADS, STREAMS | LEGACY, STREAMS | EVENTS, NAMES};

static const char *const commands[][6] = {
    {"report", "t.db"},
    {"query", "t.db", "SELECT count(*) FROM deps"},
    {"replay", "t.db", "--device=sim"},
    {"timeline", "t.db"},
    {"check", "t.db"},
    {"diff", "t.db", "t.db"},
    {"export", "t.db", "--to=chrome", "-fo", "out"},
    {"report", "t.db", "-fo", "out.html"},
    {"view", "t.db", "-fo", "out"},
    {"import", "t.db", "-fo", "out"},
};

static void add_objects(struct frs_writer *writer, const struct frs_call_row *call, bool is_legacy)
{
    struct frs_process_row process = frs_null_process;
    struct frs_thread_row thread = {call->thread_id, call->process_id, call->thread_id, FRS_NULL};
    struct frs_device_row device = frs_null_device;
    struct frs_stream_row stream = frs_null_stream;
    process.id = device.id = device.process_id = call->process_id;
    stream.id = call->stream_id;
    stream.process_id = stream.device_id = call->process_id;
    stream.kind = is_legacy ? FRS_STREAM_KIND_LEGACY : FRS_STREAM_KIND_BLOCKING;
    frs_writer_add(writer, FRS_TABLE_PROCESSES, &process);
    frs_writer_add(writer, FRS_TABLE_THREADS, &thread);
    frs_writer_add(writer, FRS_TABLE_DEVICES, &device);
    frs_writer_add(writer, FRS_TABLE_STREAMS, &stream);
    frs_writer_note(writer, call->process_id, FRS_NOTE_INFO, 1, "a note");
}

static void add_call(struct frs_writer *writer, struct frs_call_row *call, enum frs_action action)
{
    call->id++;
    call->action = action;
    call->blocking = action == FRS_ACTION_DEVICE_SYNC;
    call->start_ns = call->end_ns + 10;
    call->end_ns = call->start_ns + 100;
    frs_writer_add(writer, FRS_TABLE_CALLS, call);
}

static void write_crowd(int crowd, int64_t count)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    struct frs_call_row call = frs_null_call;
    call.id = call.end_ns = call.result = 0;
    for (int64_t id = 1; id <= count; id++) {
        bool is_legacy = crowd & LEGACY && id % 2;
        call.process_id = call.device_id = crowd & PROCESSES ? id : 1;
        call.thread_id = crowd & THREADS ? id : 1;
        call.stream_id = crowd & STREAMS && !is_legacy ? id : 1;
        /* Past that many, they are only named, as in a trace that is made to be small. */
        if (id <= DESCRIBED)
            add_objects(writer, &call, is_legacy);
        if (crowd & EVENTS) {
            call.event_id = 1;
            call.record_call_id = call.id;
            add_call(writer, &call, FRS_ACTION_STREAM_WAIT);
        }
        add_call(writer, &call, FRS_ACTION_LAUNCH);
        struct frs_op_row op = frs_sample_op(writer, id);
        op.call_id = call.id;
        op.device_id = call.device_id;
        op.stream_id = call.stream_id;
        op.start_ns = call.end_ns;
        op.end_ns = op.start_ns + 50;
        if (crowd & NAMES) {
            op.name = frs_writer_text(writer, frs_test_format("name%" PRId64, id));
            frs_writer_add(writer, FRS_TABLE_RANGES,
                           &(struct frs_range_row){id, 1, 1, op.name, call.start_ns, call.end_ns,
                                                   .domain = FRS_NULL, FRS_NULL, FRS_NULL});
        }
        frs_writer_add(writer, FRS_TABLE_OPS, &op);
        if (crowd & (SYNCS | EVENTS))
            add_call(writer, &call,
                     crowd & SYNCS ? FRS_ACTION_DEVICE_SYNC : FRS_ACTION_EVENT_RECORD);
    }
    frs_assert_ok(frs_writer_finish(writer, true));
}

static struct frs_run run_capped(const char *const *words)
{
    return RUN("prlimit", "--as=1000000000", frs_built("freshet"), words[0], words[1], words[2],
               words[3], words[4]);
}

FRS_TEST_LOOP(every_command_copes_with_a_crowd, FRS_COUNT(crowds))
{
    write_crowd(crowds[_i], frs_test_is_full() ? 250000 : 5000);
    for (size_t i = 0; i < FRS_COUNT(commands); i++) {
        struct frs_run run = run_capped(commands[i]);
        ck_assert_msg(run.status < 2, "%s: %s", commands[i][0], run.err);
    }
}

static const struct {
    int crowd;
    int64_t count;
    const char *cause;
} refusals[] = {
    {THREADS, 262145, "262145 threads"},
    {STREAMS, 262145, "262145 streams"},
    {THREADS | STREAMS | PROCESSES, 8193, "8193 devices"},
    {THREADS | STREAMS | SYNCS, 8000, "synchronises too many streams"},
};

FRS_TEST_LOOP(a_crowd_past_a_limit_is_refused_and_its_tables_stay_readable, FRS_COUNT(refusals))
{
    write_crowd(refusals[_i].crowd, refusals[_i].count);
    /* The views take one process at a time, and a timeline takes all. */
    const char *const query[5] = {"query", "t.db", "SELECT count(*) FROM deps"};
    const char *const timeline[5] = {"timeline", "t.db"};
    frs_assert_refused(run_capped(refusals[_i].crowd & PROCESSES ? timeline : query),
                       refusals[_i].cause);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ops"), refusals[_i].count);
}
