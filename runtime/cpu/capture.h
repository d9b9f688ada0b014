/*
 * Stream capture on the CPU, with the errors that CUDA gives. Every function here needs the
 * backend's lock held, and returns a status.
 */
#pragma once

#include "runtime/cpu/graph.h"
#include "runtime/cpu/queue.h"

int frs_capture_start(struct frs_queue *queue, enum frs_capture_mode mode);
int frs_capture_state_of(const struct frs_queue *queue, enum frs_capture_state *state);
int frs_capture_finish(struct frs_queue *queue, struct frs_cpu_graph **graph);
/* For a queue that is going away, whether or not it captures. */
void frs_capture_abandon(struct frs_queue *queue);

/* These are for a queue that captures; the last also for one that the event draws in. */
int frs_capture_add(struct frs_queue *queue, struct frs_cpu_op *work,
                    const struct frs_observed_op *op);
int frs_capture_record(struct frs_queue *queue, struct frs_cpu_event *event);
int frs_capture_wait(struct frs_queue *queue, const struct frs_cpu_event *event);

/* Invalidates the queue's capture, because of a call that no capture allows. */
int frs_capture_refuse(struct frs_queue *queue, const char *what);

/* Each of these fails if a capture forbids the call, and invalidates that capture. */
int frs_capture_check_use(const struct frs_queue *queue);
int frs_capture_check_event(const struct frs_cpu_event *event);
int frs_capture_check_device_sync(void);
int frs_capture_check_unsafe_call(void);
