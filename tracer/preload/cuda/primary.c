#include "tracer/preload/cuda/primary.h"

#include <stdatomic.h>

#include "tracer/preload/cuda/owners.h"

enum {
    MOST_DEVICES = 256
};

static struct primary {
    atomic_int references;
    _Atomic uint64_t context; /* 0 while there is none, or only green contexts have retained it */
} primaries[MOST_DEVICES];

static int change_in_references(enum frs_layout layout)
{
    if (layout == FRS_LAYOUT_PRIMARY_RETAIN || layout == FRS_LAYOUT_GREEN_CREATE)
        return 1;
    return layout == FRS_LAYOUT_PRIMARY_RESET ? 0 : -1;
}

/* A green context's owner is its device plus 1, so an unknown one gives no valid device. */
static uint64_t device_of(const struct frs_driver_function *function, const void *params)
{
    uint64_t detail = frs_argument_read(function->detail, params);
    return function->layout == FRS_LAYOUT_GREEN_DESTROY ? frs_owner_of(detail) - 1 : detail;
}

void frs_primary_foresee(const struct frs_driver_function *function, const void *params,
                         struct frs_observed_call *call)
{
    uint64_t device = device_of(function, params);
    if (device >= MOST_DEVICES) {
        call->ref.ordinal = -1;
        return;
    }
    enum frs_layout change = function->layout;
    call->ref.ordinal = (int32_t)device;
    call->ref.context = primaries[device].context;
    if (change == FRS_LAYOUT_PRIMARY_RETAIN && !call->ref.context)
        call->action = FRS_ACTION_CONTEXT_CREATE;
    else if (change == FRS_LAYOUT_PRIMARY_RESET ||
             (change_in_references(change) < 0 && primaries[device].references == 1))
        call->action = FRS_ACTION_CONTEXT_DESTROY;
}

void frs_primary_follow(const struct frs_driver_function *function, const void *params,
                        const struct frs_observed_call *call)
{
    /* A destroyed green context's handle may name another by now. */
    uint64_t device = function->layout == FRS_LAYOUT_GREEN_DESTROY ? (uint64_t)call->ref.ordinal
                                                                   : device_of(function, params);
    if (device >= MOST_DEVICES)
        return;
    const uint64_t *created = (const uint64_t *)frs_argument_read(function->created, params);
    if (function->layout == FRS_LAYOUT_GREEN_CREATE && created)
        frs_owner_set(*created, device + 1);
    primaries[device].references += change_in_references(function->layout);
    if (call->action != FRS_ACTION_OTHER)
        primaries[device].context =
            call->action == FRS_ACTION_CONTEXT_CREATE ? call->ref.context : 0;
}
