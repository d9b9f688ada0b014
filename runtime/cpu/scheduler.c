#include "runtime/cpu/scheduler.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/clock.h"

enum {
    STACK_BYTES = 1 << 20,
    MAX_SPARE_WORKERS = 64,
    /* A plain store by the host wakes nobody, so failed waits are retried, ever less often. */
    FIRST_POLL_NS = 20000,
    LAST_POLL_NS = 1000000,
};

struct task_queue {
    struct frs_task *first;
    struct frs_task *last;
    size_t count;
};

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t task_done = PTHREAD_COND_INITIALIZER;

static struct task_queue released; /* by those they waited for, and not yet looked at */
static struct task_queue ready;    /* ops that need a worker */
static struct task_queue stalled;  /* value waits whose test failed */

static size_t spare_workers; /* not running an op: each looks at `ready` before it sleeps */
static bool has_poller;
static int64_t poll_ns;
static _Thread_local bool is_worker;

void frs_cpu_lock(void)
{
    pthread_mutex_lock(&lock);
}

void frs_cpu_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool frs_scheduler_is_worker(void)
{
    return is_worker;
}

static void push(struct task_queue *queue, struct frs_task *task)
{
    task->next = NULL;
    if (queue->first)
        queue->last->next = task;
    else
        queue->first = task;
    queue->last = task;
    queue->count++;
}

static struct frs_task *pop(struct task_queue *queue)
{
    struct frs_task *task = queue->first;
    if (task) {
        queue->first = task->next;
        queue->count--;
    }
    return task;
}

int frs_task_list_add(frs_task_list *list, struct frs_task *task)
{
    return task && !task->is_done ? frs_vec_push(list, task) : 0;
}

struct frs_task *frs_task_new(struct frs_cpu_op *work, frs_task_list *after)
{
    size_t count = after->count;
    after->count = 0;
    struct frs_task *task = malloc(sizeof *task + count * sizeof *task->edges);
    if (!task) {
        frs_error_set("out of memory");
        return NULL;
    }
    /* The second hold is the scheduler's, until it is done. */
    *task = (struct frs_task){.holds = 2, .unmet = count + 1, .work = frs_work_hold(work)};
    for (size_t i = 0; i < count; i++) {
        task->edges[i] = (struct frs_task_edge){task, after->items[i]->waiters};
        after->items[i]->waiters = &task->edges[i];
    }
    return task;
}

struct frs_task *frs_task_hold(struct frs_task *task)
{
    if (task)
        task->holds++;
    return task;
}

void frs_task_release(struct frs_task *task)
{
    if (task && --task->holds == 0)
        free(task);
}

static void finish(struct frs_task *task)
{
    if (task->is_timed)
        task->done_ns = frs_now_ns();
    frs_work_release(task->work);
    task->work = NULL;
    task->is_done = true;
    for (struct frs_task_edge *edge = task->waiters; edge; edge = edge->next) {
        if (--edge->waiter->unmet == 0)
            push(&released, edge->waiter);
    }
    if (task->has_sleeper)
        pthread_cond_broadcast(&task_done);
    if (task->on_done)
        task->on_done(task->owner);
    frs_task_release(task);
}

static void retry_stalled(void)
{
    for (size_t left = stalled.count; left > 0; left--) {
        struct frs_task *task = pop(&stalled);
        if (frs_work_try(task->work))
            finish(task);
        else
            push(&stalled, task);
    }
}

static void *work_loop(void *unused);

static int add_worker(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    /* The program's signals go to its own threads; a kernel's faults still reach its handlers. */
    sigset_t blocked;
    sigset_t old;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < FRS_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &old);
    pthread_t thread;
    int code = pthread_create(&thread, &attributes, work_loop, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_attr_destroy(&attributes);
    spare_workers += !code;
    return code;
}

/* Finishes all that needs no worker, and finds workers for the rest. */
static void advance(void)
{
    size_t was_ready = ready.count;
    for (struct frs_task *task; (task = pop(&released));) {
        if (frs_work_is_op(task->work)) {
            push(&ready, task);
        } else if (frs_work_try(task->work)) {
            bool has_written = task->work && task->work->kind == FRS_WORK_WRITE;
            finish(task);
            if (has_written)
                retry_stalled();
        } else {
            push(&stalled, task);
            poll_ns = FIRST_POLL_NS;
        }
    }
    /* A worker that comes here takes one of the jobs itself. */
    size_t new_jobs = ready.count - was_ready + (stalled.count && !has_poller);
    for (size_t i = is_worker; i < new_jobs; i++)
        pthread_cond_signal(&work_ready);
    while (spare_workers < ready.count + (stalled.count || has_poller)) {
        if (add_worker())
            break;
    }
}

void frs_task_start(struct frs_task *task)
{
    if (--task->unmet == 0) {
        push(&released, task);
        advance();
    }
}

static void run(struct frs_task *task)
{
    spare_workers--;
    frs_cpu_unlock();
    int64_t start_ns;
    int64_t end_ns;
    frs_work_run(task->work, &start_ns, &end_ns);
    if (task->token && task->node)
        frs_observer->node_ran(task->token, task->node, start_ns, end_ns);
    else if (task->token)
        frs_observer->op_ran(task->token, start_ns, end_ns);
    frs_cpu_lock();
    spare_workers++;
    finish(task);
}

static void pause_between_polls(void)
{
    int64_t pause_ns = poll_ns;
    poll_ns = FRS_MIN(2 * poll_ns, LAST_POLL_NS);
    has_poller = true;
    frs_cpu_unlock();
    frs_sleep_ns(pause_ns);
    frs_cpu_lock();
    has_poller = false;
}

static void *work_loop(void *unused)
{
    is_worker = true;
    prctl(PR_SET_NAME, "freshet-cpu");
    prctl(PR_SET_TIMERSLACK, 1);
    frs_cpu_lock();
    for (;;) {
        if (ready.first) {
            run(pop(&ready));
        } else if (stalled.count && !has_poller) {
            pause_between_polls();
        } else if (spare_workers > MAX_SPARE_WORKERS) {
            break;
        } else {
            pthread_cond_wait(&work_ready, &lock);
            continue;
        }
        retry_stalled();
        advance();
    }
    spare_workers--;
    frs_cpu_unlock();
    return unused;
}

/* A child has none of its parent's threads. It can use streams that were idle at the fork. */
static void forget_threads(void)
{
    lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    work_ready = task_done = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    spare_workers = 0;
    has_poller = false;
}

int frs_scheduler_start(void)
{
    int code = add_worker();
    if (!code)
        code = pthread_atfork(frs_cpu_lock, frs_cpu_unlock, forget_threads);
    return code ? frs_fail(-ENOMEM, "cannot start a thread: %s", strerror(code)) : 0;
}

void frs_task_await(struct frs_task *task, enum frs_wait_policy policy)
{
    if (policy == FRS_WAIT_SPIN || policy == FRS_WAIT_YIELD) {
        frs_cpu_unlock();
        while (!task->is_done) {
            if (policy == FRS_WAIT_YIELD)
                sched_yield();
        }
        frs_cpu_lock();
    }
    task->has_sleeper = true;
    while (!task->is_done)
        pthread_cond_wait(&task_done, &lock);
}
