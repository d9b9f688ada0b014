/* What messages and baselines call a call, an op, a range, a stream and a thread. */
#pragma once

#include "analysis/context/analysis.h"

/* Names are cut to fit, so that no message or baseline line is unbounded. */
struct frs_name {
    char text[512];
};

/* Parts the names in the path of a range: "step 7 > forward". */
#define FRS_PATH_SEPARATOR " > "

/* These return "?" where the trace does not tell. The texts last as long as the analysis. */
const char *frs_call_name(const struct frs_analysis *analysis, uint32_t call);
const char *frs_op_name(struct frs_analysis *analysis, uint32_t op);
const char *frs_range_name(const struct frs_analysis *analysis,
                           const struct frs_nested_range *range);
struct frs_name frs_stream_name(const struct frs_analysis *analysis, uint32_t stream);
/* Its name, else its tid. */
struct frs_name frs_thread_name(const struct frs_analysis *analysis, uint32_t thread);

/* Keeps a copy of a text, whose number in `texts` goes into one of the analysis's caches. */
const char *frs_analysis_remember(struct frs_analysis *analysis, struct frs_map *cache,
                                  uint64_t key, const char *text);
