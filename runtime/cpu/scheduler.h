/*
 * Runs tasks once those that they wait for are done. Every op that is ready gets a thread, so
 * streams never wait for each other by accident; a stream with nothing ready has none.
 *
 * One lock guards the whole backend, and every function here needs it held.
 */
#pragma once

#include "common/vec.h"
#include "runtime/cpu/work.h"

struct frs_task;

struct frs_task_edge {
    struct frs_task *waiter;
    struct frs_task_edge *next;
};

struct frs_task {
    size_t holds;
    size_t unmet;        /* tasks it waits for, and 1 until it is started */
    atomic_bool is_done; /* read without the lock by a thread that spins */
    bool has_sleeper;
    bool is_timed;
    uint32_t node; /* in its graph, from 1; 0 outside one */
    frs_call_token token;
    int64_t done_ns;         /* if it is timed */
    struct frs_cpu_op *work; /* held until it is done; NULL for a marker */
    /* Called with the lock held, as it finishes. */
    void (*on_done)(void *owner);
    void *owner;
    struct frs_task *next;
    struct frs_task_edge *waiters;
    struct frs_task_edge edges[]; /* its own places in the waiters of others */
};

typedef FRS_VEC(struct frs_task *) frs_task_list;

void frs_cpu_lock(void);
void frs_cpu_unlock(void);

/* Starts the first worker, so that work always makes progress, even if no more can be started. */
int frs_scheduler_start(void);
/* Needs no lock. */
bool frs_scheduler_is_worker(void);

/* Adds a task, unless it is NULL or done. */
int frs_task_list_add(frs_task_list *list, struct frs_task *task);

/*
 * A task that holds `work` and waits for those in the list, which is then emptied. The caller holds
 * it, and must start it. NULL, with a message, if memory is short.
 */
struct frs_task *frs_task_new(struct frs_cpu_op *work, frs_task_list *after);
void frs_task_start(struct frs_task *task);
/* Both take NULL. */
struct frs_task *frs_task_hold(struct frs_task *task);
void frs_task_release(struct frs_task *task);

/* Lets go of the lock meanwhile. The caller holds the task. */
void frs_task_await(struct frs_task *task, enum frs_wait_policy policy);
