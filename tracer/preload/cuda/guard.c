/*
 * CUPTI has one set of buffer callbacks and one clock for the whole process, and gives them to
 * whoever asked last. A profiler that links libcupti, as torch.profiler does, reaches these
 * definitions first. While the tracer holds CUPTI it is refused, as a second subscriber would be.
 */
#include "tracer/preload/cuda/guard.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "tracer/preload/cuda/activity.h"
#include "tracer/preload/cuda/find.h"
#include "tracer/preload/cuda/library.h"
#include "tracer/preload/emit.h"

static atomic_bool was_claimed;

bool frs_cupti_was_claimed(void)
{
    return was_claimed;
}

/* RTLD_NEXT does not see a libcupti that came in with a Python module. */
static void *real_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    void *library = function ? NULL : frs_loaded_cupti();
    return library ? dlsym(library, name) : function;
}

#define FORWARD(function, ...)                             \
    __typeof__(function) *real = real_function(#function); \
    return real ? real(__VA_ARGS__) : CUPTI_ERROR_NOT_INITIALIZED

static bool refuse_claim(void)
{
    if (!frs_activity_is_ours()) {
        was_claimed = true;
        return false;
    }
    frs_emit_note(FRS_NOTE_INFO, 1, "requests for CUPTI's records by another profiler, refused");
    return true;
}

FRS_EXPORT CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                               CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    if (refuse_claim())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    FORWARD(cuptiActivityRegisterCallbacks, funcBufferRequested, funcBufferCompleted);
}

FRS_EXPORT CUptiResult
cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (refuse_claim())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    FORWARD(cuptiActivityRegisterTimestampCallback, funcTimestamp);
}

/* The other profiler may switch off what only it asked for, and is told that the rest is off. */
FRS_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (frs_activity_needs(kind))
        return CUPTI_SUCCESS;
    FORWARD(cuptiActivityDisable, kind);
}

FRS_EXPORT CUptiResult cuptiFinalize(void)
{
    if (frs_activity_is_ours())
        return CUPTI_SUCCESS;
    FORWARD(cuptiFinalize);
}
