/* The times of the ranges and kernels that a budget's glob matches, by process and by name. */
#pragma once

#include "analysis/gate/filter.h"

/* One run of an op, or one instance of a range. */
struct frs_budget_sample {
    int64_t process; /* the same in two runs: a rank, or else a negative number */
    uint32_t name;   /* in the sampler's dictionary */
    bool is_range;
    enum frs_disposition disposition;
    bool is_steady;
    int64_t ns;
    uint32_t op; /* which gives it its place */
};

struct frs_budget_samples {
    /* By process and name; then the reported before the others, the steady first, and by time. */
    FRS_VEC(struct frs_budget_sample) list;
};

/*
 * A range keeps its name if that recurs in its process, as "layer3" does. One that does not is a
 * counter, such as "ProfilerStep#7", and goes by its pattern. A base has each range under both.
 */
int frs_take_samples(struct frs_findings *findings, struct frs_analysis *analysis, const char *glob,
                     struct frs_dictionary *names, struct frs_budget_samples *out);

/* Orders by process and name alone. */
int frs_compare_sample_names(const void *left, const void *right);
