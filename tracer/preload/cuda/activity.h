/* Has CUPTI time the GPU's work, and fetches the records on a thread of its own. */
#pragma once

#include <stdatomic.h>

#include "tracer/preload/cuda/library.h"

/*
 * Copies and memsets go with kernels even where only kernels matter: without them CUPTI 13.0 leaks
 * on graphs, and then gives zero times.
 */
#define FRS_TIMED_KINDS                                                \
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, \
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET

/* On failure it leaves CUPTI as it was. */
int frs_activity_start(void);

/* A call has come, so cuInit has returned. Until then the thread leaves CUDA alone. */
void frs_activity_driver_is_ready(void);

/*
 * Before each call that gives the GPU work: turns timing on if the capture window has opened. The
 * thread turns it off again once the window has been shut for a while.
 */
void frs_activity_resume(void);

/*
 * If records stop coming, only a debt that stands at exit shows it. A kernel about to be launched
 * runs one up; the record of any op, a drop or a failed launch excuses it.
 */
void frs_activity_expect(void);
void frs_activity_excuse(void);

/* Fetches the finished records now. Not from a resource or buffer callback. */
void frs_activity_flush(void);

/* At exit: fetches every record, finished or not, within a time limit. */
void frs_activity_finish(void);

/* Leaves CUPTI's records to another profiler, with none of our buffers out or kinds on. */
void frs_activity_hand_over(void);

/* Never calls CUPTI again: it has shut itself down, or this is a forked child. */
void frs_activity_abandon(void);

/* Whether CUPTI's buffers are ours. */
bool frs_activity_is_ours(void);

/* Whether they are, and the tracer relies on this kind of record. */
bool frs_activity_needs(CUpti_ActivityKind kind);
