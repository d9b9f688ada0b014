/* How much of what its source recorded a trace has, and the keys of meta that say so. */
#pragma once

#include "schema/trace.h"
#include "schema/writer.h"

#define FRS_META_COMPLETE "complete"
#define FRS_META_LACKS_ONLY_HEADER "lacks_only_header"

/* From best to worst, so a trace made of several parts has the greatest of theirs. */
enum frs_completeness {
    FRS_COMPLETE,
    FRS_LACKS_HEADER, /* the devices, the rank or the date may be missing, but no row of work */
    FRS_MAY_LACK_WORK,
};

/* From the values of the two keys. */
static inline enum frs_completeness frs_completeness_of(int64_t complete, int64_t lacks_only_header)
{
    if (complete == 1)
        return FRS_COMPLETE;
    return lacks_only_header == 1 ? FRS_LACKS_HEADER : FRS_MAY_LACK_WORK;
}

static inline enum frs_completeness frs_trace_completeness(const struct frs_trace *trace)
{
    return frs_completeness_of(frs_trace_meta_int(trace, FRS_META_COMPLETE),
                               frs_trace_meta_int(trace, FRS_META_LACKS_ONLY_HEADER));
}

/* frs_writer_finish(), for a trace that is made from other recordings. */
static inline int frs_writer_finish_as(struct frs_writer *writer,
                                       enum frs_completeness completeness)
{
    if (completeness == FRS_LACKS_HEADER)
        frs_writer_meta_int(writer, FRS_META_LACKS_ONLY_HEADER, 1);
    return frs_writer_finish(writer, completeness == FRS_COMPLETE);
}
