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
/* With no hash for a kernel's template arguments, so that a what-if can choose ops by it. */
const char *frs_short_op_name(struct frs_analysis *analysis, uint32_t op);
const char *frs_range_name(const struct frs_analysis *analysis,
                           const struct frs_nested_range *range);
struct frs_name frs_stream_name(const struct frs_analysis *analysis, uint32_t stream);
/* Of the process of a call; FRS_NULL if it has none. */
int64_t frs_rank_of_call(const struct frs_analysis *analysis, uint32_t call);
/* Its name, else its tid. */
struct frs_name frs_thread_name(const struct frs_analysis *analysis, uint32_t thread);

/* Makes a new string from one of the trace's texts or shapes. NULL if memory ran out. */
typedef char *frs_text_maker(struct frs_analysis *analysis, const void *source);
/* Calls `make` once for each source. Gives the result's number in `texts`, or FRS_NULL on failure.
 */
int64_t frs_made_text_number(struct frs_analysis *analysis, frs_text_maker *make,
                             const void *source);
/* The same as a text, and "?" on failure. */
const char *frs_made_text(struct frs_analysis *analysis, frs_text_maker *make, const void *source);
