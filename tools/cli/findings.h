/* How check and diff end: with their findings, in several formats, and an exit status. */
#pragma once

#include "analysis/gate/findings.h"
#include "tools/cli/command.h"

/* clang-format off */
#define FRS_OPTIONS_FINDINGS \
    {"format", 0, "table|csv|json|junit|markdown", "how to print the findings (default: table)"}, \
    {"junit", 0, "FILE", "also write JUnit XML to this file"}, \
    {"markdown", 0, "FILE", "also write Markdown to this file"}, \
    FRS_OPTION_FORCE
/* clang-format on */

/* Refuses now what frs_conclude() would refuse after all the work. */
int frs_check_findings_options(const struct frs_args *args);

/* Finishes and writes the findings. Returns the exit status, or a negative errno. */
int frs_conclude(const struct frs_args *args, struct frs_findings *findings);
