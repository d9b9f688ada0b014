/* The preload's life as a guest in a process: loading, joining the collector, fork and exit. */
#pragma once

#include "common/clock.h"
#include "tracer/link.h"
#include "tracer/preload/emit.h"

enum frs_guest_state {
    FRS_GUEST_UNJOINED,
    FRS_GUEST_JOINED,
    FRS_GUEST_UNTRACED, /* for good */
};

/* Written once under the lock in lifecycle.c, and published by `state`. */
struct frs_guest {
    _Atomic int state;
    pid_t pid;
    bool waits_at_exit;
    bool has_window;
    struct frs_capture_rules rules;
    struct frs_region *region;
    struct frs_geometry geometry;
    char collector[FRS_LINK_NAME_BYTES];
};

extern struct frs_guest frs_guest;

static inline bool frs_is_joined(void)
{
    int state = atomic_load_explicit(&frs_guest.state, memory_order_acquire);
    return state == FRS_GUEST_JOINED || (state == FRS_GUEST_UNJOINED && frs_join());
}

/* The constructor, which another library's may get ahead of. Does its work once. */
void frs_load(void);

/* One line on standard error. */
void frs_warn(const char *format, ...) FRS_PRINTF(1);

/* Stops tracing if the collector has died or has done with this process. */
bool frs_collector_has_gone(void);
