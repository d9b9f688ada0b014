/* What check and diff share: the options that make up a policy, and the writing of findings. */
#pragma once

#include "analysis/gate/findings.h"
#include "tools/command.h"

/* clang-format off */
#define FRS_FINDINGS_OPTIONS \
    {"config", 'c', "FILE", "read rules, waivers and budgets from this file"}, \
    {"rule", 0, "RULE", "run only these rules, also those that are off by default"}, \
    {"severity", 0, "RULE=LEVEL", "off, note, warning or error; only errors exit 1"}, \
    {"range", 0, "GLOB", "report only what happens in these ranges"}, \
    {"thread", 0, "GLOB", "report only what these threads do, by name or tid"}, \
    {"waive", 0, "RULE[,KEY=GLOB]...", "let a rule pass; KEY: range, thread, site or message"}, \
    {"budget", 0, "GLOB=LIMIT", "limit a range's or kernel's median time: 40ms, or 10% in diff"}, \
    {"format", 0, "FORMAT", "table (the default), csv, json, junit or markdown"}, \
    {"junit", 0, "FILE", "also write JUnit XML to this file"}, \
    {"markdown", 0, "FILE", "also write Markdown to this file"}, \
    FRS_OPTION_FORCE
/* clang-format on */

/* Reads the file, then the options. Free the policy whatever this returns. */
int frs_policy_from_args(const struct frs_args *args, struct frs_policy *policy);

/* Finishes and writes the findings. Returns the exit status, or a negative errno. */
int frs_conclude(const struct frs_args *args, struct frs_findings *findings);

/* If `option` was given, writes the file that it names, whole or not at all. */
typedef int frs_output_writer(const void *context, FILE *out);
int frs_write_output(const struct frs_args *args, const char *option, frs_output_writer *write,
                     const void *context);
