/* The lines of a program that make syncs. They decide which line is named, and never a verdict. */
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
