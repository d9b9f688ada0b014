/* The lines of a program that make syncs. They tell apart calls that an outline folds into one. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Adds the SITE facts of each process. */
int frs_add_site_facts(struct frs_full_outline *full);

/*
 * Whether the base had the line of a steady SYNC or PAGEABLE occurrence, and about as often.
 * `scale` is how many of the base's steps one of the new run's is.
 */
bool frs_is_old_site(const struct frs_comparison *comparison,
                     const struct frs_occurrence *occurrence, double scale);

/* How often a step reaches the line of a call, if the base surely lacks that line; else 0. */
double frs_new_site_rate(const struct frs_comparison *comparison, uint32_t call, double scale);
