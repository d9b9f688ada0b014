#include "tracer/preload/cuda/primary.h"

#include <stdatomic.h>

enum {
    MOST_DEVICES = 256
};

static struct primary {
    atomic_int references;
    _Atomic uint64_t context; /* 0 while there is none */
} primaries[MOST_DEVICES];

void frs_primary_foresee(const struct frs_driver_function *function, const void *params,
                         struct frs_observed_call *call)
{
    uint64_t device = frs_argument_read(function->detail, params);
    if (device >= MOST_DEVICES)
        return;
    enum frs_layout change = function->layout;
    call->place.ordinal = (int32_t)device;
    call->place.context = primaries[device].context;
    if (change == FRS_LAYOUT_PRIMARY_RETAIN && !call->place.context)
        call->action = FRS_ACTION_CONTEXT_CREATE;
    else if (change == FRS_LAYOUT_PRIMARY_RESET ||
             (change == FRS_LAYOUT_PRIMARY_RELEASE && primaries[device].references == 1))
        call->action = FRS_ACTION_CONTEXT_DESTROY;
}

void frs_primary_follow(const struct frs_driver_function *function, const void *params,
                        const struct frs_observed_call *call)
{
    uint64_t device = frs_argument_read(function->detail, params);
    if (device >= MOST_DEVICES)
        return;
    if (function->layout != FRS_LAYOUT_PRIMARY_RESET)
        primaries[device].references += function->layout == FRS_LAYOUT_PRIMARY_RETAIN ? 1 : -1;
    if (call->action != FRS_ACTION_OTHER)
        primaries[device].context =
            call->action == FRS_ACTION_CONTEXT_CREATE ? call->place.context : 0;
}
