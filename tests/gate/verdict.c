#include "tests/gate/verdict.h"

#include <stdlib.h>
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

static int compare_words(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

const char *sorted_rules(const char *rules)
{
    char *rest = frs_test_format("%s", rules), *words[256];
    size_t count = 0;
    while (rest && count < FRS_COUNT(words))
        words[count++] = strsep(&rest, " ");
    qsort(words, count, sizeof *words, compare_words);
    const char *sorted = "";
    for (size_t i = 0; i < count; i++)
        sorted = frs_test_format("%s%s%s", sorted, i ? " " : "", words[i]);
    return sorted;
}
