/* Reads a trace's calls and ops into compact rows, and puts the calls in their total order. */
#include "schedule/graph/build.h"
#include "schedule/graph/collectives.h"

/* A call has at most four nodes that are not ops, so node numbers then fit in 32 bits. */
#define MAX_ROWS (UINT32_C(1) << FRS_ROW_BITS)

int frs_link_add(struct frs_schedule_store *store, int64_t object, uint32_t *link)
{
    *link = store->links.count;
    return frs_vec_push(
        &store->links,
        (struct frs_link){.object = object, .source = FRS_NONE, .handover = FRS_NONE});
}

/* Defines name(): the number of the row with an id, which is made up if the trace lacks it. */
#define DEFINE_INTERN(name, row, list)                                                            \
    static int name(struct frs_schedule *schedule, int64_t id, int64_t process_id, uint32_t *out) \
    {                                                                                             \
        struct frs_schedule_store *store = schedule->store;                                       \
        *out = frs_map_get(&store->row##_by_id, id, FRS_NONE);                                    \
        if (*out != FRS_NONE || id == FRS_NULL)                                                   \
            return 0;                                                                             \
        struct frs_##row##_row made = frs_null_##row;                                             \
        made.id = id;                                                                             \
        made.process_id = process_id;                                                             \
        *out = store->list.count;                                                                 \
        int err = frs_vec_push(&store->list, made);                                               \
        return err ? err : frs_map_put(&store->row##_by_id, id, *out);                            \
    }
DEFINE_INTERN(intern_thread, thread, threads)
DEFINE_INTERN(intern_stream, stream, streams)
DEFINE_INTERN(intern_device, device, devices)

static int load_plain_tables(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    struct frs_trace *trace = schedule->trace;
    const struct frs_thread_row *threads = frs_trace_rows(trace, FRS_TABLE_THREADS);
    const struct frs_device_row *devices = frs_trace_rows(trace, FRS_TABLE_DEVICES);
    const struct frs_stream_row *streams = frs_trace_rows(trace, FRS_TABLE_STREAMS);
    int err = 0;
    for (size_t i = 0; !err && i < frs_trace_count(trace, FRS_TABLE_THREADS); i++) {
        err = frs_vec_push(&store->threads, threads[i]);
        err = err ? err : frs_map_put(&store->thread_by_id, threads[i].id, i);
    }
    for (size_t i = 0; !err && i < frs_trace_count(trace, FRS_TABLE_DEVICES); i++) {
        err = frs_vec_push(&store->devices, devices[i]);
        err = err ? err : frs_map_put(&store->device_by_id, devices[i].id, i);
    }
    for (size_t i = 0; !err && i < frs_trace_count(trace, FRS_TABLE_STREAMS); i++) {
        err = frs_vec_push(&store->streams, streams[i]);
        err = err ? err : frs_map_put(&store->stream_by_id, streams[i].id, i);
    }
    return err;
}

static int add_call_shape(struct frs_schedule *schedule, const struct frs_call_row *row)
{
    struct frs_call_shape shape = {.row = row};
    int64_t process = row->process_id;
    shape.launches_block = row->action == FRS_ACTION_LAUNCH &&
                           frs_schedule_setting(schedule, process, "CUDA_LAUNCH_BLOCKING") == 1;
    /* Calls on no known thread count as one thread. Real ids count from 1. */
    int64_t thread = row->thread_id == FRS_NULL ? 0 : row->thread_id;
    int err = intern_thread(schedule, thread, process, &shape.thread);
    int64_t caller = row->caller_thread_id == thread ? FRS_NULL : row->caller_thread_id;
    err = err ? err : intern_thread(schedule, caller, process, &shape.caller);
    err = err ? err : intern_stream(schedule, row->stream_id, process, &shape.stream);
    err = err ? err : intern_stream(schedule, row->source_stream_id, process, &shape.source_stream);
    err = err ? err : intern_device(schedule, row->device_id, process, &shape.device);
    return err ? err : frs_vec_push(&schedule->store->call_shapes, shape);
}

static int add_op_shape(struct frs_schedule *schedule, const struct frs_op_row *row)
{
    struct frs_schedule_store *store = schedule->store;
    struct frs_op_shape shape = {.row = row, .factor = 1, .unseen_factor = 1};
    int err = intern_stream(schedule, row->stream_id, FRS_NULL, &shape.stream);
    if (err)
        return err;
    int64_t device_id = row->device_id;
    int64_t process_id = FRS_NULL;
    if (shape.stream != FRS_NONE) {
        struct frs_stream_row *stream = &store->streams.items[shape.stream];
        if (stream->device_id == FRS_NULL)
            stream->device_id = device_id;
        if (device_id == FRS_NULL)
            device_id = stream->device_id;
        process_id = stream->process_id;
    }
    err = intern_device(schedule, device_id, process_id, &shape.device);
    if (err)
        return err;
    shape.is_on_cpu = frs_device_is_cpu(schedule, shape.device);
    shape.is_collective = frs_op_is_collective(schedule->trace, row);
    return frs_vec_push(&store->op_shapes, shape);
}

struct loader {
    struct frs_schedule *schedule;
    struct frs_load *load;
};

static int pack_row(struct frs_schedule_store *store, struct frs_id_index *ids, int64_t id,
                    struct frs_interval time, struct frs_loaded *out)
{
    if (ids->count++ == 0)
        ids->base = id > INT32_MAX ? id - INT32_MAX : 0;
    if (ids->count > MAX_ROWS)
        return frs_fail(-EFBIG, "a schedule holds at most %u calls and as many ops", MAX_ROWS);
    if (id < ids->base || id - ids->base > UINT32_MAX)
        return frs_fail(-EBADMSG, "the ids of calls or ops are negative or too far apart");
    out->id_offset = id - ids->base;
    out->start_ns = time.start_ns;
    bool is_timed = time.start_ns != FRS_NULL && time.end_ns != FRS_NULL;
    return frs_length_pack(&store->lengths, is_timed ? time.end_ns - time.start_ns : FRS_NULL,
                           &out->length);
}

static int keep_arguments(struct loader *loader, const struct frs_call_row *row, uint32_t *link)
{
    bool is_value = frs_takes_address(row->action);
    int64_t object = is_value ? row->address : row->event_id;
    int64_t argument = is_value ? row->value : row->record_call_id;
    if (object == FRS_NULL && argument == FRS_NULL)
        return 0;
    int err = frs_vec_push(&loader->load->arguments, argument);
    return err ? err : frs_link_add(loader->schedule->store, object, link);
}

static int visit_call(const void *visited, void *context)
{
    struct loader *loader = context;
    struct frs_schedule_store *store = loader->schedule->store;
    struct frs_call_row row = *(const struct frs_call_row *)visited;
    if (row.start_ns == FRS_NULL) /* so it has no place in the order; its ops find their own */
        return 0;
    struct frs_loaded call = {.link = FRS_NONE};
    struct frs_interval time = {row.start_ns, row.end_ns};
    int err = pack_row(store, &store->call_ids, row.id, time, &call);
    err = err ? err : keep_arguments(loader, &row, &call.link);
    if (err)
        return err;
    row.id = row.start_ns = row.end_ns = row.event_id = row.record_call_id = FRS_NULL;
    row.address = row.bytes = row.value = row.source_id = FRS_NULL;
    int64_t shape = frs_dictionary_add(&store->call_rows, &row, sizeof row);
    if (shape < 0)
        return shape;
    if ((size_t)shape == store->call_shapes.count)
        err = add_call_shape(loader->schedule, (void *)store->call_rows.words.items[shape].bytes);
    call.shape = shape;
    return err ? err : frs_vec_push(&loader->load->calls, call);
}

static int visit_op(const void *visited, void *context)
{
    struct loader *loader = context;
    struct frs_schedule_store *store = loader->schedule->store;
    struct frs_op_row row = *(const struct frs_op_row *)visited;
    uint32_t call = frs_index_find(&store->call_ids, row.call_id);
    struct frs_loaded op = {.place = call == FRS_NONE ? 0 : 2 * call + 1};
    struct frs_interval time = {row.start_ns, row.end_ns};
    int err = pack_row(store, &store->op_ids, row.id, time, &op);
    if (err)
        return err;
    row.id = row.call_id = row.start_ns = row.end_ns = FRS_NULL;
    row.src_address = row.dst_address = row.source_id = FRS_NULL;
    int64_t shape = frs_dictionary_add(&store->op_rows, &row, sizeof row);
    if (shape < 0)
        return shape;
    if ((size_t)shape == store->op_shapes.count)
        err = add_op_shape(loader->schedule, (void *)store->op_rows.words.items[shape].bytes);
    op.shape = shape;
    return err ? err : frs_vec_push(&loader->load->ops, op);
}

static int compare_calls(const void *left, const void *right)
{
    const struct frs_loaded *a = left;
    const struct frs_loaded *b = right;
    int order = FRS_COMPARE(a->start_ns, b->start_ns);
    return order ? order : FRS_COMPARE(a->id_offset, b->id_offset);
}

static void sort_calls(struct frs_load *load)
{
    for (size_t i = 1; i < load->calls.count; i++) {
        if (compare_calls(&load->calls.items[i - 1], &load->calls.items[i]) > 0) {
            frs_vec_sort(&load->calls, compare_calls);
            return;
        }
    }
}

static int publish_tables(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    size_t count = store->streams.count;
    store->stream_devices = frs_nones(count);
    store->stream_moves = frs_nones(count);
    store->changed_streams = calloc(count + 1, sizeof *store->changed_streams);
    if (!store->stream_devices || !store->stream_moves || !store->changed_streams)
        return frs_fail_memory();
    for (size_t i = 0; i < count; i++) {
        const struct frs_stream_row *row = &store->streams.items[i];
        int err =
            intern_device(schedule, row->device_id, row->process_id, &store->stream_devices[i]);
        if (err)
            return err;
        store->stream_moves[i] = i;
        store->changed_streams[i] = *row;
    }
    schedule->threads = store->threads.items;
    schedule->thread_count = store->threads.count;
    schedule->streams = store->changed_streams;
    schedule->recorded_streams = store->streams.items;
    schedule->stream_count = count;
    schedule->devices = store->devices.items;
    schedule->device_count = store->devices.count;
    return 0;
}

static int find_first_threads(struct frs_schedule_store *store)
{
    struct frs_map by_process = {0};
    store->first_threads = frs_nones(store->threads.count);
    int err = store->first_threads ? 0 : -ENOMEM;
    for (uint32_t i = 0; !err && i < store->threads.count; i++) {
        int64_t process = store->threads.items[i].process_id;
        store->first_threads[i] = frs_map_get(&by_process, process, i);
        err = frs_map_put(&by_process, process, store->first_threads[i]);
    }
    frs_map_free(&by_process);
    return err;
}

int frs_schedule_load(struct frs_schedule *schedule, struct frs_load *load)
{
    struct loader loader = {schedule, load};
    int err = load_plain_tables(schedule);
    err = err ? err : frs_trace_scan(schedule->trace, FRS_TABLE_CALLS, visit_call, &loader);
    if (err)
        return err;
    sort_calls(load);
    err = frs_index_ids(&schedule->store->call_ids, load->calls.items, load->calls.count);
    err = err ? err : frs_trace_scan(schedule->trace, FRS_TABLE_OPS, visit_op, &loader);
    err = err ? err : find_first_threads(schedule->store);
    return err ? err : publish_tables(schedule);
}
