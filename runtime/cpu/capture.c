#include "runtime/cpu/capture.h"

#include <pthread.h>

struct frs_capture {
    uint64_t id;
    enum frs_capture_mode mode;
    pthread_t thread;
    bool is_invalid;
    struct frs_cpu_graph *graph;
    FRS_VEC(struct frs_queue *) queues; /* the first began it */
    LIST_ENTRY(frs_capture) link;
};

static LIST_HEAD(, frs_capture) captures;
static uint64_t last_id;

static int invalidate(struct frs_capture *capture, enum frs_status status, const char *why)
{
    capture->is_invalid = true;
    return frs_fail(status, "%s", why);
}

static int fail_invalidated(void)
{
    return frs_fail(FRS_STATUS_CAPTURE_INVALIDATED, "an earlier error invalidated the capture");
}

int frs_capture_refuse(struct frs_queue *queue, const char *what)
{
    queue->capture->is_invalid = true;
    return frs_fail(FRS_STATUS_CAPTURE_UNSUPPORTED, "%s cannot be captured", what);
}

/* The default stream would have to wait for such a capture. */
static struct frs_capture *capture_of_blocking_stream(void)
{
    for (struct frs_capture *capture = captures.lh_first; capture;
         capture = capture->link.le_next) {
        frs_vec_each(queue, &capture->queues) {
            if ((*queue)->is_blocking)
                return capture;
        }
    }
    return NULL;
}

static const char default_is_barred[] =
    "the default stream is barred while a blocking stream captures";

int frs_capture_check_use(const struct frs_queue *queue)
{
    if (queue->capture && queue->capture->is_invalid)
        return fail_invalidated();
    struct frs_capture *capture = frs_queue_is_default(queue) ? capture_of_blocking_stream() : NULL;
    return capture ? invalidate(capture, FRS_STATUS_CAPTURE_IMPLICIT, default_is_barred) : 0;
}

/* NULL once it has ended. */
static struct frs_capture *capture_of_event(const struct frs_cpu_event *event)
{
    for (struct frs_capture *capture = captures.lh_first; capture;
         capture = capture->link.le_next) {
        if (capture->id == event->capture_id)
            return capture;
    }
    return NULL;
}

int frs_capture_check_event(const struct frs_cpu_event *event)
{
    if (!event->capture_id)
        return 0;
    struct frs_capture *capture = capture_of_event(event);
    if (capture)
        capture->is_invalid = true;
    return frs_fail(FRS_STATUS_CAPTURED_EVENT, "the event's latest record was captured");
}

int frs_capture_check_device_sync(void)
{
    int status = 0;
    for (struct frs_capture *capture = captures.lh_first; capture; capture = capture->link.le_next)
        status = invalidate(capture, FRS_STATUS_CAPTURE_UNSUPPORTED,
                            "a device cannot be synchronised while one of its streams captures");
    return status;
}

int frs_capture_check_unsafe_call(void)
{
    int status = 0;
    for (struct frs_capture *capture = captures.lh_first; capture;
         capture = capture->link.le_next) {
        bool is_ours = pthread_equal(capture->thread, pthread_self());
        if (capture->mode == FRS_CAPTURE_GLOBAL ||
            (capture->mode == FRS_CAPTURE_THREAD_LOCAL && is_ours))
            status = invalidate(capture, FRS_STATUS_CAPTURE_UNSUPPORTED,
                                "the mode of a capture that is under way bars this call");
    }
    return status;
}

static int join(struct frs_capture *capture, struct frs_queue *queue)
{
    int err = frs_vec_push(&capture->queues, queue);
    if (!err)
        queue->capture = capture;
    return err;
}

static void leave(struct frs_queue *queue)
{
    queue->capture = NULL;
    frs_vec_free(&queue->frontier);
}

static void discard(struct frs_capture *capture)
{
    frs_vec_each(queue, &capture->queues)
        leave(*queue);
    frs_vec_free(&capture->queues);
    frs_cpu_graph_release(capture->graph);
    LIST_REMOVE(capture, link);
    free(capture);
}

int frs_capture_start(struct frs_queue *queue, enum frs_capture_mode mode)
{
    if (frs_queue_is_default(queue))
        return frs_fail(FRS_STATUS_CAPTURE_UNSUPPORTED, "the default stream cannot capture");
    if (queue->capture)
        return frs_fail(FRS_STATUS_ILLEGAL_STATE, "it is already capturing");
    struct frs_capture *capture = malloc(sizeof *capture);
    if (!capture)
        return frs_fail_memory();
    *capture = (struct frs_capture){
        .id = ++last_id, .mode = mode, .thread = pthread_self(), .graph = frs_cpu_graph_new()};
    LIST_INSERT_HEAD(&captures, capture, link);
    int err = capture->graph ? join(capture, queue) : frs_fail_memory();
    if (err)
        discard(capture);
    return err;
}

int frs_capture_state_of(const struct frs_queue *queue, enum frs_capture_state *state)
{
    if (frs_queue_is_default(queue) && capture_of_blocking_stream())
        return frs_fail(FRS_STATUS_CAPTURE_IMPLICIT, "%s", default_is_barred);
    if (!queue->capture)
        *state = FRS_CAPTURE_NONE;
    else
        *state = queue->capture->is_invalid ? FRS_CAPTURE_INVALIDATED : FRS_CAPTURE_ACTIVE;
    return 0;
}

static bool holds_node(const frs_node_list *list, uint32_t node)
{
    frs_vec_each(item, list) {
        if (*item == node)
            return true;
    }
    return false;
}

/* Whether the first stream's next work would wait for every node. */
static bool is_joined(const struct frs_capture *capture)
{
    for (uint32_t node = 0; node < capture->graph->nodes.count; node++) {
        if (!capture->graph->nodes.items[node].has_waiter &&
            !holds_node(&capture->queues.items[0]->frontier, node))
            return false;
    }
    return true;
}

int frs_capture_finish(struct frs_queue *queue, struct frs_cpu_graph **graph)
{
    struct frs_capture *capture = queue->capture;
    if (!capture)
        return frs_fail(FRS_STATUS_ILLEGAL_STATE, "it is not capturing");
    if (queue != capture->queues.items[0])
        return invalidate(capture, FRS_STATUS_CAPTURE_UNMATCHED,
                          "another stream began the capture");
    if (capture->mode != FRS_CAPTURE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        return invalidate(capture, FRS_STATUS_CAPTURE_WRONG_THREAD,
                          "another thread began the capture");

    int status = 0;
    if (capture->is_invalid)
        status = fail_invalidated();
    else if (!is_joined(capture))
        status = frs_fail(FRS_STATUS_CAPTURE_UNJOINED,
                          "a stream that joined the capture was not waited for");
    else
        *graph = frs_cpu_graph_hold(capture->graph);
    discard(capture);
    return status;
}

void frs_capture_abandon(struct frs_queue *queue)
{
    struct frs_capture *capture = queue->capture;
    if (!capture)
        return;
    if (queue == capture->queues.items[0]) {
        discard(capture);
        return;
    }
    size_t position = 0;
    while (capture->queues.items[position] != queue)
        position++;
    capture->queues.items[position] = capture->queues.items[--capture->queues.count];
    leave(queue);
}

int frs_capture_add(struct frs_queue *queue, struct frs_cpu_op *work,
                    const struct frs_observed_op *op)
{
    struct frs_cpu_graph *graph = queue->capture->graph;
    if (frs_vec_reserve(&queue->frontier, 1) ||
        frs_cpu_graph_add(graph, work, op, &queue->frontier))
        return invalidate(queue->capture, FRS_STATUS_OUT_OF_MEMORY, "out of memory");
    queue->frontier.items[0] = graph->nodes.count - 1;
    queue->frontier.count = 1;
    return 0;
}

static int merge(struct frs_capture *capture, frs_node_list *into, const frs_node_list *from)
{
    frs_vec_each(node, from) {
        if (!holds_node(into, *node) && frs_vec_push(into, *node))
            return invalidate(capture, FRS_STATUS_OUT_OF_MEMORY, "out of memory");
    }
    return 0;
}

int frs_capture_record(struct frs_queue *queue, struct frs_cpu_event *event)
{
    event->capture_id = queue->capture->id;
    event->frontier.count = 0;
    return merge(queue->capture, &event->frontier, &queue->frontier);
}

int frs_capture_wait(struct frs_queue *queue, const struct frs_cpu_event *event)
{
    if (!event->capture_id && !event->record)
        return 0;
    if (!event->capture_id)
        return invalidate(queue->capture, FRS_STATUS_CAPTURE_ISOLATION,
                          "a capture cannot wait for work outside it");
    struct frs_capture *capture = capture_of_event(event);
    if (!capture)
        return frs_capture_check_event(event);
    if (frs_queue_is_default(queue))
        return invalidate(capture, FRS_STATUS_CAPTURE_IMPLICIT,
                          "the default stream cannot join a capture");
    if (queue->capture && queue->capture != capture) {
        capture->is_invalid = true;
        return invalidate(queue->capture, FRS_STATUS_CAPTURE_MERGE,
                          "two captures cannot be merged");
    }
    int err = queue->capture ? 0 : join(capture, queue);
    return err ? err : merge(capture, &queue->frontier, &event->frontier);
}
