/* Running the gate on scripts, and reading what it found. */
#pragma once

#include "tests/sketch/script.h"

/* "rule:count" for each finding in a CSV report, in order and parted by spaces. */
const char *rules_in(struct frs_run run);

/* Sorts such a list, since the order of findings depends on what they cost. */
const char *sorted_rules(const char *rules);

#define CHECK(script, ...) \
    FRESHET("check", write_script("t.db", script), "--format", "csv", ##__VA_ARGS__)
#define DIFF(base, new, ...)                                                                       \
    FRESHET("diff", write_script("base.db", base), write_script("new.db", new), "--format", "csv", \
            ##__VA_ARGS__)

#define assert_verdict(command, status, rules)                                  \
    do {                                                                        \
        struct frs_run verdict = (command);                                     \
        ck_assert_str_eq(sorted_rules(rules_in(verdict)), sorted_rules(rules)); \
        frs_assert_status(verdict, status);                                     \
    } while (0)
