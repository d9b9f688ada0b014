/* A launch's entry and exit as LTTng-UST events. LTTng includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/bench/lttng_events.h"

#if !defined(FRS_LTTNG_EVENTS) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define FRS_LTTNG_EVENTS

#include <lttng/tracepoint.h>

#include "runtime/observer.h"

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, enter,
    LTTNG_UST_TP_ARGS(const struct frs_observed_call *, call),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(uint16_t, action, call->action)
        lttng_ust_field_integer(uint32_t, flags, call->flags)
        lttng_ust_field_integer(uint64_t, context, call->ref.context)
        lttng_ust_field_integer(uint64_t, stream, call->ref.stream)
        lttng_ust_field_string(name, call->op->name)
        lttng_ust_field_array(uint32_t, grid, call->op->grid, 3)
        lttng_ust_field_array(uint32_t, block, call->op->block, 3)
        lttng_ust_field_integer(uint32_t, shared_bytes, call->op->shared_bytes)))

LTTNG_UST_TRACEPOINT_EVENT(bench, leave,
    LTTNG_UST_TP_ARGS(int32_t, result),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int32_t, result, result)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
