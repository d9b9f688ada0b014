#include "tests/analysis/scene.h"

#include <string.h>

#include "tests/support/test.h"

static struct frs_writer *writer;
static int64_t last_id[FRS_TABLE_COUNT];

static int64_t add(enum frs_table table, void *row)
{
    *(int64_t *)row = ++last_id[table];
    frs_writer_add(writer, table, row);
    return last_id[table];
}

static int64_t ns_of(int64_t us)
{
    return us == FRS_NULL ? us : 1000 * us;
}

static int64_t device_of(int64_t stream)
{
    return stream == 4 ? 2 : 1;
}

void scene_begin(void)
{
    static const int kinds[] = {FRS_STREAM_KIND_LEGACY, FRS_STREAM_KIND_BLOCKING,
                                FRS_STREAM_KIND_NONBLOCKING, FRS_STREAM_KIND_NONBLOCKING};
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    struct frs_process_row process = frs_null_process;
    struct frs_thread_row thread = frs_null_thread;
    struct frs_device_row device = frs_null_device;
    struct frs_stream_row stream = frs_null_stream;
    thread.process_id = device.process_id = stream.process_id = add(FRS_TABLE_PROCESSES, &process);
    add(FRS_TABLE_THREADS, &thread);
    device.type = frs_writer_text(writer, "cuda");
    for (device.ordinal = 0; device.ordinal < 2; device.ordinal++)
        add(FRS_TABLE_DEVICES, &device);
    for (stream.native_id = 1; stream.native_id <= 4; stream.native_id++) {
        stream.device_id = stream.context_id = device_of(stream.native_id);
        stream.kind = kinds[stream.native_id - 1];
        add(FRS_TABLE_STREAMS, &stream);
    }
}

void scene_end(void)
{
    frs_assert_ok(frs_writer_finish(writer, true));
}

int64_t scene_call(enum frs_action action, int64_t stream, int64_t record, struct scene_time time)
{
    struct frs_call_row call = frs_null_call;
    call.process_id = call.thread_id = 1;
    call.api = frs_writer_text(writer, frs_word(&frs_actions, action));
    call.action = action;
    call.stream_id = stream ? stream : FRS_NULL;
    call.record_call_id = record ? record : FRS_NULL;
    call.event_id = record || action == FRS_ACTION_EVENT_RECORD ? 1 : FRS_NULL;
    call.blocking = frs_action_kind(action) == FRS_CALL_SYNCHRONIZE;
    call.result = time.end_us == FRS_NULL ? FRS_NULL : FRS_RESULT_SUCCESS;
    call.start_ns = ns_of(time.start_us);
    call.end_ns = ns_of(time.end_us);
    return add(FRS_TABLE_CALLS, &call);
}

void scene_launch(int64_t call_us, const char *name, int64_t stream, struct scene_time ran)
{
    bool is_copy = strcmp(name, "copy") == 0;
    struct frs_op_row op = frs_null_op;
    op.call_id = scene_call(is_copy ? FRS_ACTION_MEMCPY : FRS_ACTION_LAUNCH, stream, 0,
                            AT(call_us, call_us + 1));
    op.kind = is_copy ? FRS_OP_MEMCPY : FRS_OP_KERNEL;
    op.name = frs_writer_text(writer, name);
    op.stream_id = stream;
    op.device_id = device_of(stream);
    op.start_ns = ns_of(ran.start_us);
    op.end_ns = ns_of(ran.end_us);
    add(FRS_TABLE_OPS, &op);
}

void scene_range(const char *name, struct scene_time time)
{
    struct frs_range_row range = frs_null_range;
    range.process_id = range.thread_id = 1;
    range.name = frs_writer_label(writer, name);
    range.kind = FRS_RANGE_ANNOTATION;
    range.start_ns = ns_of(time.start_us);
    range.end_ns = ns_of(time.end_us);
    add(FRS_TABLE_RANGES, &range);
}

void scene_stall(enum frs_stall_kind kind, struct scene_time time)
{
    struct frs_stall_row stall = frs_null_stall;
    stall.process_id = stall.thread_id = 1;
    stall.kind = kind;
    stall.start_ns = ns_of(time.start_us);
    stall.end_ns = ns_of(time.end_us);
    add(FRS_TABLE_STALLS, &stall);
}
