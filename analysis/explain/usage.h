/* The time that some ops took together, where overlapping ops count once. */
#pragma once

#include "analysis/explain/explain.h"

/* All zero is empty. It is also the last columns of a derived table. */
struct frs_usage {
    int64_t ops;
    int64_t busy_ns;  /* the union of their intervals */
    int64_t total_ns; /* the sum of their durations */
    int64_t first_ns;
    int64_t last_ns;
};

#define FRS_USAGE_COLUMNS \
    FRS_INT(ops), FRS_INT(busy_ns), FRS_INT(total_ns), FRS_INT(first_ns), FRS_INT(last_ns)

/* Ops must come by rising start. */
static inline void frs_usage_add(struct frs_usage *usage, struct frs_interval ran)
{
    if (usage->ops++ == 0)
        usage->first_ns = usage->last_ns = ran.start_ns;
    usage->busy_ns += FRS_MAX(ran.end_ns - FRS_MAX(ran.start_ns, usage->last_ns), 0);
    if (__builtin_add_overflow(usage->total_ns, ran.end_ns - ran.start_ns, &usage->total_ns))
        usage->total_ns = INT64_MAX;
    usage->last_ns = FRS_MAX(usage->last_ns, ran.end_ns);
}
