#include "tests/sketch/sketch.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"

static int64_t ns_of(int64_t us)
{
    return us == FRS_NULL ? FRS_NULL : us * FRS_NS_PER_US;
}

struct frs_sketch *frs_sketch_begin(const char *path)
{
    struct frs_sketch *sketch = frs_test_keep(calloc(1, sizeof *sketch));
    sketch->path = path;
    unlink(path);
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "freshet", &sketch->writer));
    return sketch;
}

struct frs_stream_row *frs_sketch_stream(struct frs_sketch *sketch, int64_t id)
{
    /* A passing ck_assert() writes to a file, which is too slow for every row. */
    if (id <= 0 || id >= (int64_t)FRS_COUNT(sketch->streams))
        ck_abort_msg("a sketch has no room for stream %ld", (long)id);
    struct frs_stream_row *stream = &sketch->streams[id];
    if (!stream->id) {
        *stream = frs_null_stream;
        stream->id = stream->native_id = id;
        stream->process_id = stream->device_id = stream->context_id = 1;
        stream->priority = 0;
        stream->kind = FRS_STREAM_KIND_NONBLOCKING;
    }
    return stream;
}

struct frs_call_row *frs_sketch_call(struct frs_sketch *sketch, enum frs_action action,
                                     int64_t stream_id, int64_t start_us, int64_t end_us)
{
    struct frs_call_row *call = frs_test_keep(malloc(sizeof *call));
    if (frs_vec_push(&sketch->calls, call))
        abort();
    *call = frs_null_call;
    call->id = (int64_t)sketch->calls.count;
    call->process_id = call->thread_id = 1;
    if (stream_id != FRS_NULL)
        call->process_id = call->thread_id = frs_sketch_stream(sketch, stream_id)->process_id;
    call->api =
        frs_writer_text(sketch->writer, frs_test_format("frs_%s", frs_word(&frs_actions, action)));
    call->action = action;
    call->stream_id = stream_id;
    call->start_ns = ns_of(start_us);
    call->end_ns = ns_of(end_us);
    call->result = end_us == FRS_NULL ? FRS_NULL : FRS_RESULT_SUCCESS;
    call->flags = 0;
    if (frs_action_kind(action) == FRS_CALL_SYNCHRONIZE)
        call->blocking = 1;
    return call;
}

struct frs_op_row *frs_sketch_op(struct frs_sketch *sketch, const struct frs_call_row *call,
                                 int64_t stream_id, int64_t start_us, int64_t end_us)
{
    struct frs_op_row *op = frs_test_keep(malloc(sizeof *op));
    if (frs_vec_push(&sketch->ops, op))
        abort();
    *op = frs_null_op;
    op->id = (int64_t)sketch->ops.count;
    op->call_id = call ? call->id : FRS_NULL;
    op->device_id = frs_sketch_stream(sketch, stream_id)->device_id;
    op->stream_id = stream_id;
    op->kind = FRS_OP_KERNEL;
    op->name = frs_writer_text(sketch->writer, "kernel");
    op->start_ns = ns_of(start_us);
    op->end_ns = ns_of(end_us);
    op->grid_x = op->grid_y = op->grid_z = op->block_y = op->block_z = 1;
    op->block_x = 32;
    return op;
}

struct frs_op_row *frs_sketch_kernel(struct frs_sketch *sketch, int64_t stream_id, int64_t call_us,
                                     int64_t start_us, int64_t end_us)
{
    struct frs_call_row *call =
        frs_sketch_call(sketch, FRS_ACTION_LAUNCH, stream_id, call_us, call_us + 1);
    return frs_sketch_op(sketch, call, stream_id, start_us, end_us);
}

struct frs_op_row *frs_sketch_named(struct frs_sketch *sketch, const char *name, int64_t stream_id,
                                    int64_t call_us, int64_t start_us, int64_t end_us)
{
    struct frs_op_row *op = frs_sketch_kernel(sketch, stream_id, call_us, start_us, end_us);
    op->name = frs_writer_text(sketch->writer, name);
    return op;
}

void frs_sketch_copy(struct frs_op_row *op, enum frs_memory_kind from, enum frs_memory_kind to)
{
    op->kind = FRS_OP_MEMCPY;
    op->direction = to == FRS_MEMORY_KIND_DEVICE ? FRS_DIRECTION_HTOD : FRS_DIRECTION_DTOH;
    op->src_kind = from;
    op->dst_kind = to;
    op->bytes = 1 << 20;
}

void frs_sketch_range(struct frs_sketch *sketch, const char *name, int64_t thread_id,
                      int64_t start_us, int64_t end_us)
{
    struct frs_range_row range = frs_null_range;
    range.id = ++sketch->last_ids[FRS_TABLE_RANGES];
    range.process_id = 1;
    range.thread_id = thread_id;
    range.name = frs_writer_label(sketch->writer, name);
    range.start_ns = ns_of(start_us);
    range.end_ns = ns_of(end_us);
    range.kind = FRS_RANGE_ANNOTATION;
    frs_assert_ok(frs_writer_add(sketch->writer, FRS_TABLE_RANGES, &range));
}

void frs_sketch_stall(struct frs_sketch *sketch, enum frs_stall_kind kind, int64_t start_us,
                      int64_t end_us)
{
    struct frs_stall_row stall = frs_null_stall;
    stall.id = ++sketch->last_ids[FRS_TABLE_STALLS];
    stall.process_id = stall.thread_id = 1;
    stall.kind = kind;
    stall.start_ns = ns_of(start_us);
    stall.end_ns = ns_of(end_us);
    frs_assert_ok(frs_writer_add(sketch->writer, FRS_TABLE_STALLS, &stall));
}

void frs_sketch_event(struct frs_sketch *sketch, int64_t id, int64_t flags)
{
    struct frs_event_row event = {.id = id, .process_id = 1, .flags = flags};
    frs_assert_ok(frs_writer_add(sketch->writer, FRS_TABLE_EVENTS, &event));
}

void frs_sketch_setting(struct frs_sketch *sketch, const char *name, const char *value)
{
    struct frs_setting_row setting = {++sketch->last_ids[FRS_TABLE_SETTINGS], 1,
                                      frs_writer_text(sketch->writer, name),
                                      frs_writer_text(sketch->writer, value)};
    frs_assert_ok(frs_writer_add(sketch->writer, FRS_TABLE_SETTINGS, &setting));
}

static void write_stream(const struct frs_sketch *sketch, const struct frs_stream_row *stream)
{
    struct frs_writer *writer = sketch->writer;
    struct frs_process_row process = frs_null_process;
    process.id = stream->process_id;
    process.pid = process.id + sketch->pid_offset;
    process.rank = sketch->first_rank == FRS_NULL ? FRS_NULL : sketch->first_rank + process.id - 1;
    struct frs_device_row device = frs_null_device;
    device.id = stream->device_id;
    device.process_id = process.id;
    device.type = frs_writer_text(writer, "cuda");
    device.ordinal = device.id - process.id;
    device.sm_count = 100;
    frs_writer_add(writer, FRS_TABLE_PROCESSES, &process);
    frs_writer_add(writer, FRS_TABLE_DEVICES, &device);
    frs_writer_add(writer, FRS_TABLE_STREAMS, stream);
}

void frs_sketch_write(struct frs_sketch *sketch)
{
    for (size_t i = 0; i < FRS_COUNT(sketch->streams); i++)
        if (sketch->streams[i].id)
            write_stream(sketch, &sketch->streams[i]);
    for (size_t i = 0; i < sketch->calls.count; i++) {
        const struct frs_call_row *call = sketch->calls.items[i];
        struct frs_thread_row thread = frs_null_thread;
        thread.id = thread.tid = call->thread_id;
        thread.process_id = call->process_id;
        if (thread.id > 0)
            frs_writer_add(sketch->writer, FRS_TABLE_THREADS, &thread);
        frs_writer_add(sketch->writer, FRS_TABLE_CALLS, call);
    }
    for (size_t i = 0; i < sketch->ops.count; i++)
        frs_writer_add(sketch->writer, FRS_TABLE_OPS, sketch->ops.items[i]);
    frs_vec_free(&sketch->calls);
    frs_vec_free(&sketch->ops);
    frs_assert_ok(frs_writer_finish(sketch->writer, true));
}
