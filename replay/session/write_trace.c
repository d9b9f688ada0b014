#include "replay/session/write_trace.h"

#include <string.h>

#include "replay/plan/plan.h"
#include "replay/session/move_ranges.h"

struct output {
    const struct frs_schedule *schedule;
    struct frs_writer *writer;
    struct frs_trace *trace; /* that is being copied */
    enum frs_table table;
    const struct frs_times *times; /* of a simulation */
    int64_t last_call_id;
    bool is_on_cpu;
};

/* Copies a row of a trace, with its texts numbered for the writer. */
static void translate(struct frs_writer *writer, const struct frs_trace *trace,
                      enum frs_table table, const void *row, void *copy)
{
    const struct frs_table_info *info = &frs_tables[table];
    int64_t fields[FRS_MAX_COLUMNS];
    memcpy(fields, row, info->column_count * sizeof *fields);
    for (int i = 0; i < info->column_count; i++) {
        if (info->columns[i].is_text && fields[i] != FRS_NULL)
            fields[i] = frs_writer_text(writer, frs_trace_text(trace, fields[i]));
    }
    memcpy(copy, fields, info->column_count * sizeof *fields);
}

static int copy_row(const void *row, void *context)
{
    const struct output *output = context;
    int64_t copy[FRS_MAX_COLUMNS];
    translate(output->writer, output->trace, output->table, row, copy);
    return frs_writer_add(output->writer, output->table, copy);
}

static int copy_note(const void *row, void *context)
{
    const struct frs_note_row *note = row;
    const struct output *output = context;
    const char *message = frs_trace_text(output->trace, note->message);
    if (!message || !frs_word(&frs_note_kinds, note->kind))
        return 0;
    return frs_writer_note(output->writer, note->process_id, note->kind, FRS_MAX(note->count, 0),
                           message);
}

/* Those that a simulation and an execution both have. */
static int copy_tables(struct output *output, frs_row_visitor *const special[FRS_TABLE_COUNT])
{
    static const enum frs_table tables[] = {
        FRS_TABLE_PROCESSES, FRS_TABLE_SETTINGS, FRS_TABLE_THREADS,
        FRS_TABLE_DEVICES,   FRS_TABLE_STREAMS,  FRS_TABLE_GRAPH_EDGES,
        FRS_TABLE_EVENTS,    FRS_TABLE_CALLS,    FRS_TABLE_OPS};
    int err = frs_trace_scan(output->trace, FRS_TABLE_NOTES, copy_note, output);
    for (size_t i = 0; i < FRS_COUNT(tables) && !err; i++) {
        output->table = tables[i];
        err = frs_trace_scan(output->trace, tables[i],
                             special[tables[i]] ? special[tables[i]] : copy_row, output);
    }
    return err;
}

static int simulated_device(const void *row, void *context)
{
    const struct output *output = context;
    struct frs_device_row device;
    translate(output->writer, output->trace, FRS_TABLE_DEVICES, row, &device);
    device.type = frs_writer_text(output->writer, "sim");
    return frs_writer_add(output->writer, FRS_TABLE_DEVICES, &device);
}

/* A what-if may have changed a stream, and added others after the last. */
static int simulated_stream(const void *row, void *context)
{
    const struct frs_schedule *schedule = ((const struct output *)context)->schedule;
    uint32_t number = frs_schedule_find_stream(schedule, ((const struct frs_stream_row *)row)->id);
    return copy_row(number == FRS_NONE ? row : &schedule->streams[number], context);
}

/* Calls that a what-if added come after all others. */
static int64_t call_id(const struct output *output, uint32_t number)
{
    int64_t id = frs_schedule_call(output->schedule, number).id;
    return id == FRS_NULL ? output->last_call_id + 1 + number : id;
}

static int write_call(struct output *output, uint32_t number, struct frs_call_row row)
{
    const struct frs_schedule *schedule = output->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, number);
    struct frs_interval interval = frs_times_of_call(schedule, output->times, number);
    if (row.action != call.shape->action) /* it stands for the calls that were captured */
        row = *call.shape;
    row.id = call_id(output, number);
    row.source_id = call.id;
    row.start_ns = interval.start_ns;
    row.end_ns = call.is_unreturned ? FRS_NULL : interval.end_ns;
    if (call.stream != FRS_NONE && row.stream_id != FRS_NULL)
        row.stream_id = schedule->streams[call.stream].id;
    if (call.source != FRS_NONE && !schedule->list.calls.items[number].source_is_op &&
        (row.record_call_id != FRS_NULL || call.id == FRS_NULL))
        row.record_call_id = call_id(output, frs_schedule_node(schedule, call.source).call);
    if (call.op_count && !call.has_return && row.blocking == 1) {
        row.blocking = 0;
        row.flags = row.flags == FRS_NULL ? FRS_NULL : row.flags & ~FRS_CALL_FLAG_SYNCHRONOUS;
    }
    return copy_row(&row, output);
}

static int simulated_call(const void *row, void *context)
{
    struct output *output = context;
    const struct frs_call_row *call = row;
    uint32_t number = frs_schedule_find_call(output->schedule, call->id);
    const struct frs_listed_call *listed =
        number == FRS_NONE ? NULL : &output->schedule->list.calls.items[number];
    return !listed || listed->is_removed || listed->is_outside ? 0
                                                               : write_call(output, number, *call);
}

static int simulated_op(const void *row, void *context)
{
    const struct output *output = context;
    const struct frs_op_row *recorded = row;
    uint32_t number = frs_schedule_find_op(output->schedule, recorded->id);
    if (number == FRS_NONE || frs_schedule_op(output->schedule, number).is_outside)
        return 0;
    struct frs_scheduled_op scheduled = frs_schedule_op(output->schedule, number);
    struct frs_interval interval = frs_times_get(output->times, scheduled.node);
    struct frs_op_row op = *recorded;
    op.source_id = op.id;
    op.start_ns = interval.start_ns;
    op.end_ns = interval.end_ns;
    op.access_set_id = FRS_NULL;
    op.src_kind = scheduled.shape->src_kind;
    op.dst_kind = scheduled.shape->dst_kind;
    if (scheduled.call != FRS_NONE)
        op.call_id = call_id(output, scheduled.call);
    if (scheduled.stream != FRS_NONE && op.stream_id != FRS_NULL)
        op.stream_id = output->schedule->streams[scheduled.stream].id;
    return copy_row(&op, context);
}

/* Those that stand for the host's spins and for an outside source are no calls of the program. */
static int write_additions(struct output *output)
{
    const struct frs_schedule *schedule = output->schedule;
    int err = 0;
    output->table = FRS_TABLE_STREAMS;
    for (uint32_t i = schedule->original->stream_count; !err && i < schedule->stream_count; i++)
        err = copy_row(&schedule->streams[i], output);
    output->table = FRS_TABLE_CALLS;
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        if (call.id == FRS_NULL && call.stream != FRS_NONE)
            err = write_call(output, i, *call.shape);
    }
    return err;
}

int frs_write_simulation(const struct frs_schedule *schedule, const struct frs_times *times,
                         struct frs_writer *writer)
{
    struct output output = {
        .schedule = schedule, .writer = writer, .trace = schedule->trace, .times = times};
    frs_vec_each(call, &schedule->original->list.calls)
        output.last_call_id = FRS_MAX(output.last_call_id, call->id);
    int err = copy_tables(&output, (frs_row_visitor *const[FRS_TABLE_COUNT]){
                                       [FRS_TABLE_DEVICES] = simulated_device,
                                       [FRS_TABLE_STREAMS] = simulated_stream,
                                       [FRS_TABLE_CALLS] = simulated_call,
                                       [FRS_TABLE_OPS] = simulated_op,
                                   });
    err = err ? err : write_additions(&output);
    output.table = FRS_TABLE_STACKS;
    err = err ? err : frs_trace_scan(output.trace, output.table, copy_row, &output);
    output.table = FRS_TABLE_RANGES;
    return err ? err : frs_move_ranges(schedule, times, copy_row, &output);
}

static int executed_call(const void *row, void *context)
{
    struct frs_call_row call = *(const struct frs_call_row *)row;
    if (call.source_id == FRS_NULL)
        return 0;
    call.source_id = call.source_id == FRS_NO_SOURCE_CALL ? FRS_NULL : call.source_id;
    call.stack_id = FRS_NULL;
    return copy_row(&call, context);
}

static int executed_op(const void *row, void *context)
{
    const struct output *output = context;
    const struct frs_schedule *schedule = output->schedule;
    uint32_t number = frs_schedule_find_op(schedule, ((const struct frs_op_row *)row)->source_id);
    if (number == FRS_NONE || frs_schedule_op(schedule, number).is_outside)
        return 0;
    struct frs_op_row op, source;
    translate(output->writer, output->trace, FRS_TABLE_OPS, row, &op);
    translate(output->writer, schedule->trace, FRS_TABLE_OPS,
              frs_schedule_op(schedule, number).shape, &source);
    op.name = source.name;
    /* All copies share a few buffers, whose addresses would look like races. */
    op.src_address = op.dst_address = FRS_NULL;
    if (output->is_on_cpu) {
        op.kind = source.kind;
        /* These columns are next to each other. */
        size_t first = offsetof(struct frs_op_row, bytes);
        memcpy((char *)&op + first, (const char *)&source + first,
               offsetof(struct frs_op_row, graph_id) - first);
    }
    return frs_writer_add(output->writer, FRS_TABLE_OPS, &op);
}

int frs_write_execution(const struct frs_schedule *schedule, struct frs_trace *measured,
                        bool is_on_cpu, struct frs_writer *writer)
{
    struct output output = {
        .schedule = schedule, .writer = writer, .trace = measured, .is_on_cpu = is_on_cpu};
    return copy_tables(&output, (frs_row_visitor *const[FRS_TABLE_COUNT]){
                                    [FRS_TABLE_CALLS] = executed_call,
                                    [FRS_TABLE_OPS] = executed_op,
                                });
}
