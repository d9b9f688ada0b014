/*
 * Workers take the next task from the list. The calling thread gathers results in the list's order,
 * and meanwhile reports progress. After a failure no task is begun, but all before it have been, so
 * the first failure is the same for any number of workers.
 */
#include "common/jobs.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/thread.h"

#define PROGRESS_PERIOD_NS (100 * FRS_NS_PER_MS)
/* Of address space, which `ulimit -v` counts: a thread's stack, and glibc's heap for it. */
#define THREAD_BYTES ((size_t)72 << 20)

struct frs_job_settings frs_jobs;

/* The cores are taken, and progress is not its to show, so a worker runs any further tasks itself.
 */
static _Thread_local bool is_worker;

struct task {
    bool is_done;
    int err;
    char *message;
};

struct pool {
    const struct frs_tasks *tasks;
    struct task *states;
    pthread_mutex_t lock;
    pthread_cond_t has_result;
    size_t next, done;
    bool has_failure;
    atomic_bool is_abandoned; /* no more results are wanted */
};

static int report(const struct frs_tasks *tasks, double done)
{
    struct frs_watcher watcher = tasks->watcher.step ? tasks->watcher : frs_jobs.watcher;
    return watcher.step && !is_worker ? watcher.step(done / (double)tasks->count, watcher.context)
                                      : 0;
}

static int step_in_pool(double fraction, void *pool)
{
    (void)fraction;
    return ((struct pool *)pool)->is_abandoned ? frs_fail(-EINTR, "interrupted") : 0;
}

static void *work(void *context)
{
    struct pool *pool = context;
    const struct frs_tasks *tasks = pool->tasks;
    is_worker = true;
    pthread_mutex_lock(&pool->lock);
    while (pool->next < tasks->count && !pool->has_failure && !pool->is_abandoned) {
        size_t index = pool->next++;
        pthread_mutex_unlock(&pool->lock);
        int err = tasks->run(index, (struct frs_watcher){step_in_pool, pool}, tasks->context);
        char *message = err ? strdup(frs_error_message()) : NULL;
        pthread_mutex_lock(&pool->lock);
        pool->states[index] = (struct task){true, err, message};
        pool->has_failure |= err != 0;
        pool->done++;
        pthread_cond_signal(&pool->has_result);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static int await(struct pool *pool, size_t index)
{
    const struct task *task = &pool->states[index];
    for (;;) {
        struct timespec until = frs_timespec(frs_now_ns() + PROGRESS_PERIOD_NS);
        pthread_mutex_lock(&pool->lock);
        if (!task->is_done)
            pthread_cond_clockwait(&pool->has_result, &pool->lock, CLOCK_MONOTONIC, &until);
        bool is_done = task->is_done;
        size_t done = pool->done;
        pthread_mutex_unlock(&pool->lock);
        if (is_done && task->err)
            return task->message ? frs_fail(task->err, "%s", task->message) : frs_fail_memory();
        int err = report(pool->tasks, (double)done);
        if (err || is_done)
            return err;
    }
}

struct turn {
    const struct frs_tasks *tasks;
    size_t index;
};

static int step_in_turn(double fraction, void *context)
{
    const struct turn *turn = context;
    return report(turn->tasks, (double)turn->index + fraction);
}

static size_t count_workers(const struct frs_tasks *tasks)
{
    if (frs_jobs.count || tasks->count < 2)
        return FRS_MIN((size_t)frs_jobs.count, tasks->count);
    cpu_set_t cores;
    size_t count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    /* The other half is for what is gathered, and for an estimate that is too low. */
    count = FRS_MIN(count, frs_available_bytes() / 2 / (tasks->bytes + THREAD_BYTES));
    return FRS_MIN(count, tasks->count);
}

int frs_run_tasks(const struct frs_tasks *tasks)
{
    struct pool pool = {tasks, calloc(tasks->count + 1, sizeof *pool.states),
                        .lock = PTHREAD_MUTEX_INITIALIZER, .has_result = PTHREAD_COND_INITIALIZER};
    size_t wanted = is_worker ? 0 : count_workers(tasks), workers = 0;
    pthread_t *threads = calloc(wanted + 1, sizeof *threads);
    int err = pool.states && threads ? 0 : frs_fail_memory();
    while (!err && wanted > 1 && workers < wanted &&
           !frs_thread_start(&threads[workers], work, &pool))
        workers++;
    for (size_t i = 0; !err && i < tasks->count; i++) {
        struct turn turn = {tasks, i};
        if (workers)
            err = await(&pool, i);
        else if (!(err = step_in_turn(0, &turn)))
            err = tasks->run(i, (struct frs_watcher){step_in_turn, &turn}, tasks->context);
        if (!err && tasks->gather)
            err = tasks->gather(i, tasks->context);
    }
    pool.is_abandoned = true;
    if (!tasks->watcher.step && tasks->count)
        report(tasks, (double)tasks->count);
    while (workers)
        pthread_join(threads[--workers], NULL);
    for (size_t i = 0; pool.states && i < tasks->count; i++)
        free(pool.states[i].message);
    free(pool.states);
    free(threads);
    return err;
}
