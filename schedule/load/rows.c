#include "schedule/load/rows.h"

#include "common/sort.h"
#include "schedule/communication/kernels.h"
#include "schedule/list/ids.h"

#define MAX_ROWS ((UINT32_C(1) << FRS_ROW_BITS) - 1)
/* In place of the kind of a call that is not loaded. */
#define OTHER_PROCESS (FRS_NONE - 1)

/* What the calls of one shape in a chunk share. */
struct call_kind {
    uint32_t shape, stream;
};

struct reader {
    struct frs_call_list *list;
    int64_t process_id;
    struct frs_call_arguments *arguments;
    struct frs_map threads, streams, devices; /* from ids to numbers */
    struct frs_id_index calls; /* filled as they are read, while they come in order */
    bool is_unsorted;
    FRS_VEC(struct call_kind) call_kinds;
};

/* Defines name(): the number of the row with an id, which is made up if the trace lacks it. Ids
 * mostly count up, and then need no search. */
#define DEFINE_INTERN(name, row, rows)                                                    \
    static int name(struct reader *reader, int64_t id, int64_t process_id, uint32_t *out) \
    {                                                                                     \
        size_t count = reader->list->rows.count;                                          \
        *out = count ? (uint64_t)id - (uint64_t)reader->list->rows.items[0].id : 0;       \
        if (*out < count && reader->list->rows.items[*out].id == id)                      \
            return 0;                                                                     \
        *out = id == FRS_NULL ? FRS_NONE : frs_map_get(&reader->rows, id, FRS_NONE);      \
        if (*out != FRS_NONE || id == FRS_NULL)                                           \
            return 0;                                                                     \
        struct frs_##row##_row made = frs_null_##row;                                     \
        made.id = id;                                                                     \
        made.process_id = process_id;                                                     \
        *out = count;                                                                     \
        int err = frs_vec_push(&reader->list->rows, made);                                \
        return err ? err : frs_map_put(&reader->rows, id, *out);                          \
    }
DEFINE_INTERN(intern_thread, thread, threads)
DEFINE_INTERN(intern_stream, stream, streams)
DEFINE_INTERN(intern_device, device, devices)

static int read_plain_tables(struct reader *reader)
{
    struct frs_call_list *list = reader->list;
    const struct frs_thread_row *threads = frs_trace_rows(list->trace, FRS_TABLE_THREADS);
    const struct frs_device_row *devices = frs_trace_rows(list->trace, FRS_TABLE_DEVICES);
    const struct frs_stream_row *streams = frs_trace_rows(list->trace, FRS_TABLE_STREAMS);
    int err = 0;
    for (size_t i = 0; !err && i < frs_trace_count(list->trace, FRS_TABLE_THREADS); i++) {
        err = frs_vec_push(&list->threads, threads[i]);
        err = err ? err : frs_map_put(&reader->threads, threads[i].id, i);
    }
    for (size_t i = 0; !err && i < frs_trace_count(list->trace, FRS_TABLE_DEVICES); i++) {
        err = frs_vec_push(&list->devices, devices[i]);
        err = err ? err : frs_map_put(&reader->devices, devices[i].id, i);
    }
    for (size_t i = 0; !err && i < frs_trace_count(list->trace, FRS_TABLE_STREAMS); i++) {
        err = frs_vec_push(&list->streams, streams[i]);
        err = err ? err : frs_map_put(&reader->streams, streams[i].id, i);
    }
    return err;
}

static bool fits_id(int64_t id)
{
    return id >= 0 && id < FRS_NONE;
}

static int check_row(int64_t id, size_t count)
{
    if (count == MAX_ROWS)
        return frs_fail(-EFBIG, "a schedule holds at most %u calls and as many ops", MAX_ROWS);
    return fits_id(id) ? 0
                       : frs_fail(-EBADMSG, "the id of a call or an op is negative or too large");
}

static struct frs_interval interval_of(int64_t start_ns, int64_t end_ns)
{
    bool is_timed = start_ns != FRS_NULL && end_ns != FRS_NULL;
    return (struct frs_interval){start_ns, is_timed ? FRS_MAX(start_ns, end_ns) : FRS_NULL};
}

static int keep_argument(struct frs_map *map, int64_t id, int64_t value)
{
    return value == FRS_NULL ? 0 : frs_map_put(map, id, value);
}

static int keep_arguments(struct frs_call_arguments *arguments, int64_t action,
                          const struct frs_call_row *row)
{
    if (action != FRS_ACTION_WRITE_VALUE && action != FRS_ACTION_WAIT_VALUE &&
        action != FRS_ACTION_FREE && action != FRS_ACTION_FREE_HOST)
        return keep_argument(&arguments->record_ids, row->id, row->record_call_id);
    int err = keep_argument(&arguments->addresses, row->id, row->address);
    return err ? err : keep_argument(&arguments->values, row->id, row->value);
}

static int read_call_shape(struct reader *reader, struct frs_call_row row, uint32_t *out)
{
    int64_t process = row.process_id;
    if (reader->process_id && process != reader->process_id) {
        *out = OTHER_PROCESS;
        return 0;
    }
    struct frs_listed_call call = {0};
    struct frs_call_shape shape = {.row = &row};
    /* Calls on no known thread count as one thread. Real ids count from 1. */
    int64_t thread = row.thread_id == FRS_NULL ? 0 : row.thread_id;
    int64_t caller = row.caller_thread_id == thread ? FRS_NULL : row.caller_thread_id;
    int err = intern_thread(reader, thread, process, &shape.thread);
    err = err ? err : intern_thread(reader, caller, process, &shape.parent_thread);
    err = err ? err : intern_stream(reader, row.stream_id, process, &call.stream);
    err = err ? err : intern_stream(reader, row.source_stream_id, process, &shape.source_stream);
    err = err ? err : intern_device(reader, row.device_id, process, &shape.device);
    row.id = row.start_ns = row.end_ns = row.event_id = row.record_call_id = FRS_NULL;
    row.address = row.bytes = row.value = row.source_id = FRS_NULL;
    row.stream_id = row.stream_id == FRS_NULL ? FRS_NULL : FRS_SOME_STREAM;
    err = err ? err : frs_set_call_shape(reader->list, &call, shape);
    *out = reader->call_kinds.count;
    return err ? err
               : frs_vec_push(&reader->call_kinds, (struct call_kind){call.shape, call.stream});
}

static int compare_calls(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct frs_listed_call *a = left;
    const struct frs_listed_call *b = right;
    int order = FRS_COMPARE(a->recorded.start_ns, b->recorded.start_ns);
    return order ? order : FRS_COMPARE(a->id, b->id);
}

static int visit_call(const void *visited, uint32_t *kind, void *context)
{
    struct reader *reader = context;
    const struct frs_call_row *row = visited;
    /* With no start it has no place in the order; its ops find their own. */
    if (row->start_ns == FRS_NULL)
        return 0;
    int err = *kind == FRS_NONE ? read_call_shape(reader, *row, kind) : 0;
    if (err || *kind == OTHER_PROCESS)
        return err;
    struct frs_call_list *list = reader->list;
    struct frs_listed_call call = {.id = row->id,
                                   .shape = reader->call_kinds.items[*kind].shape,
                                   .stream = reader->call_kinds.items[*kind].stream,
                                   .event_id = fits_id(row->event_id) ? row->event_id : FRS_NONE,
                                   .source = FRS_NONE,
                                   .recorded = interval_of(row->start_ns, row->end_ns)};
    err = check_row(row->id, list->calls.count);
    err = err ? err
              : keep_arguments(reader->arguments, frs_call_shape(list, &call)->row->action, row);
    if (err || (err = frs_vec_push(&list->calls, call)))
        return err;
    size_t number = list->calls.count - 1;
    reader->is_unsorted |= number && compare_calls(&list->calls.items[number - 1], &call, NULL) > 0;
    return reader->is_unsorted ? 0 : frs_index_put(&reader->calls, call.id, number);
}

/* An op and its stream each tell the other's device. */
static int locate_op(struct reader *reader, struct frs_op_shape *shape)
{
    int err = intern_stream(reader, shape->row->stream_id, FRS_NULL, &shape->stream);
    int64_t device_id = shape->row->device_id;
    int64_t process_id = FRS_NULL;
    if (!err && shape->stream != FRS_NONE) {
        struct frs_stream_row *stream = &reader->list->streams.items[shape->stream];
        if (stream->device_id == FRS_NULL)
            stream->device_id = device_id;
        if (device_id == FRS_NULL)
            device_id = stream->device_id;
        process_id = stream->process_id;
    }
    return err ? err : intern_device(reader, device_id, process_id, &shape->device);
}

static bool is_on_own_device(const struct reader *reader, const struct frs_op_shape *shape)
{
    return !reader->process_id ||
           (shape->device != FRS_NONE &&
            reader->list->devices.items[shape->device].process_id == reader->process_id);
}

/* Leaves *out as it is for an op that has no call here and is another process's. */
static int read_op_shape(struct reader *reader, struct frs_op_row row, bool has_call, uint32_t *out)
{
    struct frs_op_shape shape = {.row = &row};
    struct frs_listed_op op = {0};
    int err = locate_op(reader, &shape);
    if (err || (!has_call && !is_on_own_device(reader, &shape)))
        return err;
    row.id = row.call_id = row.stream_id = row.device_id = row.start_ns = row.end_ns = FRS_NULL;
    row.src_address = row.dst_address = row.source_id = row.sequence = row.access_set_id = FRS_NULL;
    err = frs_set_op_shape(reader->list, &op, shape);
    *out = op.shape;
    return err;
}

static int visit_op(const void *visited, uint32_t *shape, void *context)
{
    struct reader *reader = context;
    struct frs_call_list *list = reader->list;
    const struct frs_op_row *row = visited;
    uint32_t call = frs_index_find(&reader->calls, row->call_id);
    int err = *shape == FRS_NONE ? read_op_shape(reader, *row, call != FRS_NONE, shape) : 0;
    if (err || *shape == FRS_NONE ||
        (call == FRS_NONE && !is_on_own_device(reader, &list->op_shapes.items[*shape])))
        return err;
    struct frs_listed_op op = {.id = row->id,
                               .shape = *shape,
                               .stream = list->op_shapes.items[*shape].stream,
                               .call = call == FRS_NONE ? 0 : call,
                               .has_call = call != FRS_NONE,
                               .recorded = interval_of(row->start_ns, row->end_ns)};
    op.is_untimed = op.recorded.end_ns == FRS_NULL;
    err = check_row(row->id, list->ops.count);
    return err ? err : frs_vec_push(&list->ops, op);
}

static int read_calls(struct reader *reader)
{
    struct frs_call_list *list = reader->list;
    int err = frs_trace_scan_shaped(list->trace, FRS_TABLE_CALLS, visit_call, reader);
    if (err || !reader->is_unsorted)
        return err;
    frs_index_free(&reader->calls);
    reader->calls = (struct frs_id_index){0};
    err = frs_sort(list->calls.items, list->calls.count, sizeof *list->calls.items, compare_calls,
                   NULL);
    for (size_t i = 0; !err && i < list->calls.count; i++)
        err = frs_index_put(&reader->calls, list->calls.items[i].id, i);
    return err;
}

static int mark_communication(struct frs_call_list *list)
{
    struct frs_communication_names names = {0};
    int answer = 0;
    for (size_t i = 0; answer >= 0 && i < list->op_shapes.count; i++) {
        answer = frs_op_communicates(&names, list->trace, list->op_shapes.items[i].row);
        list->op_shapes.items[i].is_collective = answer > 0;
    }
    frs_map_free(&names.answers);
    return FRS_MIN(answer, 0);
}

/* Each has state in every analysis. */
static int check_limits(const struct frs_call_list *list)
{
    const struct {
        const char *what;
        size_t count, limit;
    } limits[] = {{"threads", list->threads.count, 1 << 18},
                  {"streams", list->streams.count, 1 << 18},
                  {"devices", list->devices.count, 1 << 13}};
    for (size_t i = 0; i < FRS_COUNT(limits); i++) {
        if (limits[i].count > limits[i].limit)
            return frs_fail(-E2BIG, "%s has %zu %s, and the limit is %zu",
                            frs_trace_name(list->trace), limits[i].count, limits[i].what,
                            limits[i].limit);
    }
    return 0;
}

int frs_read_rows(struct frs_call_list *list, int64_t process_id,
                  struct frs_call_arguments *arguments)
{
    struct reader reader = {list, process_id, .arguments = arguments};
    int err = read_plain_tables(&reader);
    /* Of one process among others, it would be too much. */
    if (!err && !process_id)
        err = frs_vec_reserve(&list->calls, frs_trace_count(list->trace, FRS_TABLE_CALLS))
                  ?: frs_vec_reserve(&list->ops, frs_trace_count(list->trace, FRS_TABLE_OPS));
    err = err ? err : read_calls(&reader);
    err = err ? err : frs_trace_scan_shaped(list->trace, FRS_TABLE_OPS, visit_op, &reader);
    err = err ? err : mark_communication(list);
    frs_vec_each(stream, &list->streams) {
        uint32_t device;
        err = err ? err : intern_device(&reader, stream->device_id, stream->process_id, &device);
        err = err ? err : frs_vec_push(&list->stream_devices, device);
    }
    frs_map_free(&reader.threads);
    frs_map_free(&reader.streams);
    frs_map_free(&reader.devices);
    frs_index_free(&reader.calls);
    frs_vec_free(&reader.call_kinds);
    return err ? err : check_limits(list);
}

void frs_call_arguments_free(struct frs_call_arguments *arguments)
{
    frs_map_free(&arguments->record_ids);
    frs_map_free(&arguments->addresses);
    frs_map_free(&arguments->values);
}
