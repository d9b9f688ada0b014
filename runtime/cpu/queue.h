/*
 * A stream on the CPU, and CUDA's rules for what its work waits for. Every function here needs the
 * backend's lock held, and returns a status.
 */
#pragma once

#include <sys/queue.h>

#include "runtime/cpu/scheduler.h"

struct frs_capture;

/* Nodes of a captured graph, by index. */
typedef FRS_VEC(uint32_t) frs_node_list;

struct frs_queue {
    bool is_blocking;
    bool is_destroyed;      /* it is freed once idle */
    bool is_behind_default; /* the default stream already waits for its tail */
    enum frs_wait_policy policy;
    struct frs_task *tail; /* held; NULL when it is idle */
    LIST_ENTRY(frs_queue) busy;

    struct frs_capture *capture;
    frs_node_list frontier; /* what its next captured node waits for */
};

struct frs_cpu_event {
    struct frs_task *record; /* held; NULL if it has none, or a captured one */
    bool is_timed;
    uint64_t capture_id; /* not 0 if its latest record was captured */
    frs_node_list frontier;
};

/* NULL, with a message, if memory is short. */
struct frs_queue *frs_queue_new(bool is_blocking);
void frs_queue_destroy(struct frs_queue *queue);
/* Resolves the special handles, and makes this thread's own stream when it is first needed. */
int frs_queue_find(void *stream, struct frs_queue **queue);
bool frs_queue_is_default(const struct frs_queue *queue);

/*
 * A task, not yet started, that waits for all that the queue's next work must, and for `also`,
 * which may be NULL. The caller holds it.
 */
struct frs_task *frs_queue_next_task(struct frs_queue *queue, struct frs_cpu_op *work,
                                     struct frs_task *also);
/* Makes a task that has not been started the last of the queue's work. */
void frs_queue_set_tail(struct frs_queue *queue, struct frs_task *task);

/* Captures the work, or schedules it and perhaps waits for it. `work` is NULL for a marker. */
int frs_queue_submit(const struct frs_request *request, struct frs_cpu_op *work, bool waits);
int frs_queue_record(void *stream, struct frs_cpu_event *event);
int frs_queue_wait(void *stream, const struct frs_cpu_event *event);

/* Waits for a stream's work so far, or only asks whether it is done. */
int frs_queue_drain(void *stream, bool waits);
int frs_queue_await_all(void);
