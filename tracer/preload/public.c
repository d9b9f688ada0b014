/*
 * What a program in any language may look up in its own process and call. Outside a recording the
 * symbols are absent. docs/tracing.md describes them.
 */
#include "tracer/preload/emit.h"
#include "tracer/preload/window.h"

FRS_EXPORT void frs_trace_range_push(const char *name);
FRS_EXPORT void frs_trace_range_pop(void);
FRS_EXPORT void frs_trace_start(void);
FRS_EXPORT void frs_trace_stop(void);

void frs_trace_range_push(const char *name)
{
    if (frs_join())
        frs_emit_range_push(NULL, name ? name : "");
}

void frs_trace_range_pop(void)
{
    frs_emit_range_pop(NULL);
}

void frs_trace_start(void)
{
    if (frs_join())
        frs_window_set_profiling(true);
}

void frs_trace_stop(void)
{
    frs_window_set_profiling(false);
}
