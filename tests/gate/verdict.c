#include "tests/gate/verdict.h"

#include <string.h>

const char *rules_in(struct frs_run run)
{
    const char *rules = "";
    char *lines = frs_test_format("%s", run.out);
    strsep(&lines, "\n");
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        const char *rule = strsep(&line, ",");
        strsep(&line, ",");
        rules = frs_test_format("%s%s%s:%s", rules, *rules ? " " : "", rule, strsep(&line, ","));
    }
    return rules;
}
