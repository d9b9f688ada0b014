/* The device, streams, events and graphs of the CPU backend. */
#include "runtime/cpu/backend.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* Priorities are only reported. This is the range of recent GPUs, so that a replay keeps them. */
enum {
    GREATEST_PRIORITY = -5
};

/* Stands for a module or a memory pool, neither of which needs any state here. */
static char placeholder;

int frs_cpu_submit(const struct frs_request *request, struct frs_cpu_op *work, bool waits)
{
    int status = work ? FRS_LOCKED(frs_queue_submit(request, work, waits)) : -ENOMEM;
    frs_work_release(work);
    return status;
}

int frs_cpu_mark(void *stream)
{
    return FRS_LOCKED(frs_queue_submit(&(struct frs_request){.stream = stream}, NULL, false));
}

static int unsupported(const char *what)
{
    return frs_fail(FRS_STATUS_NOT_SUPPORTED, "%s are unsupported on the CPU", what);
}

static int do_nothing(void *unused)
{
    (void)unused;
    return 0;
}

static int device_count(int32_t *count)
{
    *count = 1;
    return 0;
}

static uint64_t pages_in_bytes(int name)
{
    return (uint64_t)sysconf(name) * sysconf(_SC_PAGESIZE);
}

static int device_open(int32_t index, void **context, struct frs_device_info *info)
{
    (void)index;
    *context = NULL;
    cpu_set_t cores;
    *info = (struct frs_device_info){
        .name = "CPU",
        .memory_bytes = pages_in_bytes(_SC_PHYS_PAGES),
        .sm_count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores),
        .threads_per_block = FRS_CPU_MAX_BLOCK_THREADS,
        .shared_bytes_per_block = FRS_CPU_MAX_SHARED_BYTES,
        .greatest_priority = GREATEST_PRIORITY,
        .can_flush_remote_writes = true,
    };
    return FRS_LOCKED(frs_scheduler_start());
}

static int stream_inspect(void *stream, struct frs_foreign_stream *found)
{
    (void)stream;
    (void)found;
    return unsupported("native handles");
}

/* Every call comes through here, so this is where one from inside a stream is refused. */
static int context_enter(void *context, bool *switched)
{
    (void)context;
    *switched = false;
    if (frs_scheduler_is_worker())
        return frs_fail(FRS_STATUS_NOT_PERMITTED, "not allowed inside a host function or kernel");
    return 0;
}

static void context_leave(void)
{
}

static int context_device(int32_t *index)
{
    *index = 0;
    return unsupported("contexts");
}

static int device_free_bytes(uint64_t *bytes)
{
    *bytes = pages_in_bytes(_SC_AVPHYS_PAGES);
    return 0;
}

static int device_synchronize(void)
{
    frs_cpu_lock();
    int status = frs_capture_check_device_sync();
    return frs_cpu_unlock_with(status ? status : frs_queue_await_all());
}

static int stream_create(bool is_blocking, int32_t priority, void **stream)
{
    (void)priority;
    *stream = frs_queue_new(is_blocking);
    return *stream ? 0 : -ENOMEM;
}

static int stream_destroy(void *stream)
{
    frs_cpu_lock();
    frs_queue_destroy(stream);
    return frs_cpu_unlock_with(0);
}

static int stream_query(void *stream)
{
    return FRS_LOCKED(frs_queue_drain(stream, false));
}

static int stream_synchronize(void *stream)
{
    return FRS_LOCKED(frs_queue_drain(stream, true));
}

/* Takes the lock, whether or not it fails. */
static int lock_queue(void *stream, struct frs_queue **queue)
{
    frs_cpu_lock();
    return frs_queue_find(stream, queue);
}

static int stream_get_policy(void *stream, enum frs_wait_policy *policy)
{
    struct frs_queue *queue;
    int status = lock_queue(stream, &queue);
    if (!status)
        *policy = queue->policy;
    return frs_cpu_unlock_with(status);
}

static int stream_set_policy(void *stream, enum frs_wait_policy policy)
{
    struct frs_queue *queue;
    int status = lock_queue(stream, &queue);
    if (!status)
        queue->policy = policy;
    return frs_cpu_unlock_with(status);
}

static int stream_copy_attributes(void *to, void *from)
{
    enum frs_wait_policy policy;
    int status = stream_get_policy(from, &policy);
    return status ? status : stream_set_policy(to, policy);
}

static int stream_wait(void *stream, void *event)
{
    return FRS_LOCKED(frs_queue_wait(stream, event));
}

static int event_create(uint32_t flags, void **event)
{
    struct frs_cpu_event *made = calloc(1, sizeof *made);
    if (!made)
        return frs_fail_memory();
    made->is_timed = !(flags & FRS_EVENT_FLAG_DISABLE_TIMING);
    *event = made;
    return 0;
}

static int event_destroy(void *native)
{
    struct frs_cpu_event *event = native;
    frs_cpu_lock();
    frs_task_release(event->record);
    frs_cpu_unlock();
    frs_vec_free(&event->frontier);
    free(event);
    return 0;
}

static int event_record(void *event, void *stream)
{
    return FRS_LOCKED(frs_queue_record(stream, event));
}

static int check_done(const struct frs_cpu_event *event)
{
    if (event->record && !event->record->is_done)
        return frs_fail(FRS_RESULT_NOT_READY, "the event is not done yet");
    return frs_capture_check_event(event);
}

static int event_query(void *event)
{
    return FRS_LOCKED(check_done(event));
}

static int event_synchronize(void *native)
{
    struct frs_cpu_event *event = native;
    frs_cpu_lock();
    int status = frs_capture_check_event(event);
    struct frs_task *record = frs_task_hold(event->record);
    if (record)
        frs_task_await(record, FRS_WAIT_BLOCK);
    frs_task_release(record);
    return frs_cpu_unlock_with(status);
}

static int measure(const struct frs_cpu_event *start, const struct frs_cpu_event *end, int64_t *ns)
{
    int status;
    if ((status = check_done(start)) || (status = check_done(end)))
        return status;
    if (!start->record || !end->record)
        return frs_fail(FRS_STATUS_INVALID_HANDLE, "an event was never recorded");
    *ns = end->record->done_ns - start->record->done_ns;
    return 0;
}

static int event_elapsed(void *start, void *end, int64_t *ns)
{
    return FRS_LOCKED(measure(start, end, ns));
}

static int event_export(void *event, struct frs_event_ticket *ticket)
{
    (void)event;
    (void)ticket;
    return unsupported("events shared between processes");
}

static int event_import(const struct frs_event_ticket *ticket, void **event)
{
    (void)ticket;
    (void)event;
    return unsupported("events shared between processes");
}

static int module_load(const void *image, void **module)
{
    (void)image;
    *module = &placeholder;
    return 0;
}

static int pool_create(int32_t device_index, uint64_t keep_bytes, void **pool)
{
    (void)device_index;
    (void)keep_bytes;
    *pool = &placeholder;
    return 0;
}

static int capture_begin(void *stream, enum frs_capture_mode mode)
{
    struct frs_queue *queue;
    int status = lock_queue(stream, &queue);
    return frs_cpu_unlock_with(status ? status : frs_capture_start(queue, mode));
}

static int capture_state(void *stream, enum frs_capture_state *state)
{
    struct frs_queue *queue;
    int status = lock_queue(stream, &queue);
    return frs_cpu_unlock_with(status ? status : frs_capture_state_of(queue, state));
}

static int capture_end(void *stream, void **graph)
{
    struct frs_queue *queue;
    struct frs_cpu_graph *made = NULL;
    int status = lock_queue(stream, &queue);
    if (!status)
        status = frs_capture_finish(queue, &made);
    *graph = made;
    return frs_cpu_unlock_with(status);
}

static int graph_destroy(void *graph)
{
    frs_cpu_lock();
    frs_cpu_graph_release(graph);
    return frs_cpu_unlock_with(0);
}

static int graph_instantiate(void *graph, uint32_t flags, uint64_t traced_as, void **exec)
{
    (void)flags;
    struct frs_cpu_exec *made = calloc(1, sizeof *made);
    if (!made)
        return frs_fail_memory();
    if (traced_as)
        frs_cpu_graph_describe(graph, traced_as);
    *exec = made;
    frs_cpu_lock();
    made->graph = frs_cpu_graph_hold(graph);
    return frs_cpu_unlock_with(0);
}

static int graph_upload(void *exec, void *stream)
{
    (void)exec;
    return frs_cpu_mark(stream);
}

static int graph_launch(const struct frs_request *request, void *exec)
{
    struct frs_queue *queue;
    int status = lock_queue(request->stream, &queue);
    if (!status && !(status = frs_capture_check_use(queue)))
        status = queue->capture ? frs_capture_refuse(queue, "a graph launch")
                                : frs_cpu_graph_launch(exec, queue, request->token);
    return frs_cpu_unlock_with(status);
}

static int graph_exec_destroy(void *native)
{
    struct frs_cpu_exec *exec = native;
    frs_cpu_lock();
    frs_task_release(exec->last_launch);
    frs_cpu_graph_release(exec->graph);
    free(exec);
    return frs_cpu_unlock_with(0);
}

const struct frs_backend frs_backend_cpu = {
    .device_count = device_count,
    .device_open = device_open,
    .stream_inspect = stream_inspect,
    .context_bind = do_nothing,
    .context_enter = context_enter,
    .context_leave = context_leave,
    .context_device = context_device,
    .device_free_bytes = device_free_bytes,
    .device_synchronize = device_synchronize,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_query = stream_query,
    .stream_synchronize = stream_synchronize,
    .stream_get_policy = stream_get_policy,
    .stream_set_policy = stream_set_policy,
    .stream_copy_attributes = stream_copy_attributes,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_query = event_query,
    .event_synchronize = event_synchronize,
    .event_elapsed = event_elapsed,
    .event_export = event_export,
    .event_import = event_import,
    .module_load = module_load,
    .module_unload = do_nothing,
    .kernel_create = frs_cpu_kernel_create,
    .kernel_destroy = free,
    .kernel_get = frs_cpu_kernel_get,
    .kernel_set = frs_cpu_kernel_set,
    .kernel_resident_blocks = frs_cpu_kernel_resident_blocks,
    .kernel_occupancy = frs_cpu_kernel_occupancy,
    .launch = frs_cpu_launch,
    .copy = frs_cpu_copy,
    .set = frs_cpu_set,
    .host_call = frs_cpu_host_call,
    .value_ops = frs_cpu_value_ops,
    .memory_kind = frs_cpu_memory_kind,
    .alloc = frs_cpu_alloc,
    .free = frs_cpu_free,
    .pool_create = pool_create,
    .pool_destroy = do_nothing,
    .alloc_async = frs_cpu_alloc_async,
    .free_async = frs_cpu_free_async,
    .attach = frs_cpu_attach,
    .capture_begin = capture_begin,
    .capture_state = capture_state,
    .capture_end = capture_end,
    .graph_destroy = graph_destroy,
    .graph_instantiate = graph_instantiate,
    .graph_upload = graph_upload,
    .graph_launch = graph_launch,
    .graph_exec_destroy = graph_exec_destroy,
};
