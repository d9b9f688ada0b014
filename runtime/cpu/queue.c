#include "runtime/cpu/queue.h"

#include <pthread.h>

#include "runtime/cpu/capture.h"

static struct frs_queue default_queue = {.is_blocking = true};
static LIST_HEAD(, frs_queue) busy_queues;
static frs_task_list awaited; /* scratch */

static pthread_key_t per_thread_key;
static bool has_per_thread_key;

struct frs_queue *frs_queue_new(bool is_blocking)
{
    struct frs_queue *queue = calloc(1, sizeof *queue);
    if (queue)
        queue->is_blocking = is_blocking;
    else
        frs_error_set("out of memory");
    return queue;
}

void frs_queue_destroy(struct frs_queue *queue)
{
    frs_capture_abandon(queue);
    queue->is_destroyed = true;
    if (!queue->tail)
        free(queue);
}

static void on_thread_exit(void *queue)
{
    frs_cpu_lock();
    frs_queue_destroy(queue);
    frs_cpu_unlock();
}

static int find_per_thread(struct frs_queue **queue)
{
    if (!has_per_thread_key && pthread_key_create(&per_thread_key, on_thread_exit))
        return frs_fail_memory();
    has_per_thread_key = true;
    *queue = pthread_getspecific(per_thread_key);
    if (*queue)
        return 0;
    *queue = frs_queue_new(true);
    if (*queue && pthread_setspecific(per_thread_key, *queue) == 0)
        return 0;
    free(*queue);
    return frs_fail_memory();
}

int frs_queue_find(void *stream, struct frs_queue **queue)
{
    if (stream == FRS_NATIVE_PER_THREAD)
        return find_per_thread(queue);
    *queue = stream == FRS_NATIVE_LEGACY ? &default_queue : stream;
    return 0;
}

bool frs_queue_is_default(const struct frs_queue *queue)
{
    return queue == &default_queue;
}

/* As frs_queue_find(), for a call that acts on the stream. */
static int use(void *stream, struct frs_queue **queue)
{
    int status = frs_queue_find(stream, queue);
    return status ? status : frs_capture_check_use(*queue);
}

/* Fills `awaited` with the queue's work so far, or every queue's if it is NULL. */
static int gather(struct frs_queue *queue)
{
    awaited.count = 0;
    if (queue && queue != &default_queue)
        return frs_task_list_add(&awaited, queue->tail);
    int err = 0;
    for (struct frs_queue *other = busy_queues.lh_first; other && !err;
         other = other->busy.le_next) {
        if (!queue || (other->is_blocking && !other->is_behind_default))
            err = frs_task_list_add(&awaited, other->tail);
    }
    return err;
}

struct frs_task *frs_queue_next_task(struct frs_queue *queue, struct frs_cpu_op *work,
                                     struct frs_task *also)
{
    if (gather(queue) || frs_task_list_add(&awaited, also) ||
        (queue->is_blocking && frs_task_list_add(&awaited, default_queue.tail)))
        return NULL;
    return frs_task_new(work, &awaited);
}

static void on_idle(void *owner)
{
    struct frs_queue *queue = owner;
    LIST_REMOVE(queue, busy);
    frs_task_release(queue->tail);
    queue->tail = NULL;
    if (queue->is_destroyed)
        free(queue);
}

void frs_queue_set_tail(struct frs_queue *queue, struct frs_task *task)
{
    if (queue == &default_queue) {
        for (struct frs_queue *other = busy_queues.lh_first; other; other = other->busy.le_next)
            other->is_behind_default = true;
    }
    if (queue->tail)
        queue->tail->on_done = NULL;
    else
        LIST_INSERT_HEAD(&busy_queues, queue, busy);
    frs_task_release(queue->tail);
    queue->tail = frs_task_hold(task);
    queue->is_behind_default = false;
    task->on_done = on_idle;
    task->owner = queue;
}

/* The caller holds the task, and starts it. */
static struct frs_task *append(struct frs_queue *queue, struct frs_cpu_op *work,
                               struct frs_task *also)
{
    struct frs_task *task = frs_queue_next_task(queue, work, also);
    if (task)
        frs_queue_set_tail(queue, task);
    return task;
}

int frs_queue_submit(const struct frs_request *request, struct frs_cpu_op *work, bool waits)
{
    struct frs_queue *queue;
    int status = use(request->stream, &queue);
    if (status)
        return status;
    if (queue->capture && request->flags & FRS_CALL_FLAG_SYNCHRONOUS)
        return frs_capture_refuse(queue, "a synchronous call");
    if (queue->capture)
        return frs_capture_add(queue, work, request->op);

    struct frs_task *task = append(queue, work, NULL);
    if (!task)
        return -ENOMEM;
    task->token = request->token;
    frs_task_start(task);
    if (waits)
        frs_task_await(task, queue->policy);
    frs_task_release(task);
    return 0;
}

int frs_queue_record(void *stream, struct frs_cpu_event *event)
{
    struct frs_queue *queue;
    int status = use(stream, &queue);
    if (status)
        return status;
    struct frs_task *task = NULL;
    if (queue->capture)
        status = frs_capture_record(queue, event);
    else if (!(task = append(queue, NULL, NULL)))
        status = -ENOMEM;
    if (status)
        return status;

    frs_task_release(event->record);
    event->record = task;
    if (task) {
        event->capture_id = 0;
        task->is_timed = event->is_timed;
        frs_task_start(task);
    }
    return 0;
}

int frs_queue_wait(void *stream, const struct frs_cpu_event *event)
{
    struct frs_queue *queue;
    int status = use(stream, &queue);
    if (status)
        return status;
    if (queue->capture || event->capture_id)
        return frs_capture_wait(queue, event);
    struct frs_task *task = append(queue, NULL, event->record);
    if (!task)
        return -ENOMEM;
    frs_task_start(task);
    frs_task_release(task);
    return 0;
}

static int await_gathered(enum frs_wait_policy policy)
{
    if (awaited.count == 0)
        return 0;
    /* It is no stream's tail, so waiting adds no order between streams. */
    struct frs_task *task = frs_task_new(NULL, &awaited);
    if (!task)
        return -ENOMEM;
    frs_task_start(task);
    frs_task_await(task, policy);
    frs_task_release(task);
    return 0;
}

int frs_queue_drain(void *stream, bool waits)
{
    struct frs_queue *queue;
    int status = use(stream, &queue);
    if (!status && queue->capture)
        status = frs_capture_refuse(queue, "a query or a synchronisation");
    if (status || (status = gather(queue)))
        return status;
    if (!waits && awaited.count)
        return frs_fail(FRS_RESULT_NOT_READY, "its work is not done yet");
    return await_gathered(queue->policy);
}

int frs_queue_await_all(void)
{
    int err = gather(NULL);
    return err ? err : await_gathered(FRS_WAIT_AUTO);
}
