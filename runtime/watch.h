/* Telling the tracer's observer and the program's hook of each call. */
#pragma once

#include "runtime/objects.h"

struct frs_call;

/* Whether there is an observer or a hook. */
extern atomic_bool frs_has_watcher;

static inline bool frs_is_watched(void)
{
    return atomic_load_explicit(&frs_has_watcher, memory_order_relaxed);
}

/* Looks for the tracer, once. */
void frs_observer_attach(void);
/* From now on a stream may be capturing, so watched calls must ask. */
void frs_expect_captures(void);

/* Makes it an op of this kind, with nothing else known but the thread's tag. */
void frs_call_op(struct frs_observed_op *op, enum frs_op_kind kind, const char *name);

/* The observer hears of a call inside the call's context, and the hook once that has been left. */
void frs_call_report_entry(struct frs_call *call);
void frs_call_report_exit(const struct frs_call *call);
void frs_call_run_hook(const struct frs_call *call);

/* The driver's handle on CUDA; on the CPU the id, which is never reused. */
uint64_t frs_observed_name(const struct frs_object *object);
struct frs_stream_ref frs_stream_ref(const struct frs_stream_object *stream);
