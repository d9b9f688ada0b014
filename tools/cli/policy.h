/* The options that stand in for the sections of a policy file. */
#pragma once

#include "analysis/gate/policy.h"
#include "tools/cli/command.h"

/* clang-format off */
#define FRS_OPTIONS_POLICY \
    {"config", 'c', "FILE", "read rules, waivers and budgets from this file"}, \
    {"rule", 0, "RULE", "run only this rule, even if it is off by default; repeatable"}, \
    {"severity", 0, "RULE=LEVEL", "off, note, warning or error; only errors exit 1"}, \
    {"range", 0, "GLOB", "report only what happens in these ranges"}, \
    {"thread", 0, "GLOB", "report only what these threads do, by name or tid"}, \
    {"waive", 0, "RULE[,KEY=GLOB]...", "let a rule pass; KEY: range, thread, site or message"}, \
    {"budget", 0, "GLOB=LIMIT", "limit a range's or kernel's median time: 40ms, or 10% in diff"}
/* clang-format on */

/* Reads the files, then the options. Free the policy whatever this returns. */
int frs_policy_from_args(const struct frs_args *args, enum frs_gate_command command,
                         struct frs_policy *policy);
