/* Which loop or test of the base stands for which of the new run, and how their steps compare. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Fills comparison->pairs. The outlines have been aligned. */
int frs_pair_workloads(struct frs_comparison *comparison);

/* Whether a measure counts the launches of one kernel. */
bool frs_counts_kernel(const struct frs_outline *outline, const struct frs_measure *measure);
/* How often a step launches the op of this name, in graphs or not. */
double frs_launches_of(const struct frs_outline *outline, uint32_t workload, uint32_t name);

/* A measure of a workload of the new run that has a counterpart, and of that. */
struct frs_spread frs_new_measure(const struct frs_comparison *comparison, uint32_t workload,
                                  enum frs_measure_kind kind, uint32_t name);
struct frs_spread frs_base_measure(const struct frs_comparison *comparison, uint32_t workload,
                                   enum frs_measure_kind kind, uint32_t name);
