/* CUPTI's driver-domain callbacks, each pair of which becomes a call. */
#pragma once

#include "common/vocabulary.h"
#include "tracer/preload/cuda/library.h"

/* Enables the callback of every traced function that this CUPTI knows. */
int frs_calls_enable(void);

/* Keeps errno. */
void frs_calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

/* A module is about to be unloaded, perhaps by no call that is traced. */
void frs_calls_on_unload(void);

/* Unloading has no action of its own, and a false alarm costs only a comparison. */
static inline bool frs_may_unload(enum frs_action action)
{
    return action == FRS_ACTION_CONTEXT_DESTROY || action == FRS_ACTION_OTHER;
}

/* At a call's exit. */
static inline CUresult frs_result_of(const CUpti_CallbackData *data)
{
    const CUresult *result = data->functionReturnValue;
    return result ? *result : CUDA_ERROR_UNKNOWN;
}
