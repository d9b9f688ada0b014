/*
 * A primary context is made by the first retain, and destroyed by the last release or a reset. A
 * green context retains its device's for as long as it lives.
 */
#pragma once

#include "tracer/preload/cuda/functions.h"

static inline bool frs_is_about_primary(const struct frs_driver_function *function)
{
    return function->layout == FRS_LAYOUT_PRIMARY_RETAIN ||
           function->layout == FRS_LAYOUT_PRIMARY_RELEASE ||
           function->layout == FRS_LAYOUT_PRIMARY_RESET ||
           function->layout == FRS_LAYOUT_GREEN_CREATE ||
           function->layout == FRS_LAYOUT_GREEN_DESTROY;
}

/* On entry to such a function: gives the call its context, and the action that it will have. */
void frs_primary_foresee(const struct frs_driver_function *function, const void *params,
                         struct frs_observed_call *call);

/* On its successful return. */
void frs_primary_follow(const struct frs_driver_function *function, const void *params,
                        const struct frs_observed_call *call);
