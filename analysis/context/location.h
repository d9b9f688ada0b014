/* Where in the program a call was made: its ranges and its test. */
#pragma once

#include "analysis/context/names.h"
#include "common/glob.h"

/* The test that another thread of this thread's process was in at that time, or NULL. */
const struct frs_nested_range *frs_test_at(const struct frs_analysis *analysis, int64_t thread_id,
                                           int64_t time_ns);
/* The test that a call is in, on any thread; NULL if there is none. */
const struct frs_nested_range *frs_test_of_call(const struct frs_analysis *analysis, uint32_t call);
/* Replaces the numbers in a range's name by '*', so that "step 7" and "step 8" are one range. */
struct frs_name frs_range_pattern(const char *name);

/* The innermost ranges that a call belongs to, each NULL if there is none. */
struct frs_call_ranges {
    const struct frs_nested_range *own;
    const struct frs_nested_range *parent; /* on the thread that handed the work over */
    const struct frs_nested_range *test;   /* on another thread */
};
struct frs_call_ranges frs_call_ranges(const struct frs_analysis *analysis, uint32_t call);
/* The nearest annotation that is this range or around it, passing over operators. */
const struct frs_nested_range *frs_annotation_at(const struct frs_analysis *analysis,
                                                 const struct frs_nested_range *range);

/* As frs_walk_ranges(). The call may be FRS_NONE. */
int frs_walk_ranges_of_call(const struct frs_analysis *analysis, uint32_t call,
                            frs_range_visitor *visit, void *context);
/* Those of its call; then, for a node of a graph, the operators that it was captured in. */
int frs_walk_ranges_of_op(const struct frs_analysis *analysis, uint32_t op,
                          frs_range_visitor *visit, void *context);

bool frs_call_is_in(const struct frs_analysis *analysis, uint32_t call,
                    const struct frs_globs *ranges);

/* Whether it is in the range that the pytest plugin opens for a test marked freshet_no_sync. */
bool frs_is_marked_no_sync(const struct frs_analysis *analysis, uint32_t call);
/* In the range that the plugin gives a fixture whose scope is wider than one test. */
bool frs_is_in_shared_fixture(const struct frs_analysis *analysis, uint32_t call);

/* The annotations around a call, outermost first: "step 7 > forward". Empty with none. */
struct frs_name frs_call_path(const struct frs_analysis *analysis, uint32_t call, bool as_patterns);

/* Whether a call that orders two others may have been made while the capture window was shut. */
bool frs_window_may_hide_order(const struct frs_analysis *analysis, uint32_t earlier,
                               uint32_t later);
