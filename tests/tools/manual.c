/* Keeps the manual true. */
#include <string.h>

#include "tests/support/test.h"

static void record_demo(void)
{
    frs_assert_status(FRESHET("record", "-o", "trace.db", "--", frs_built("freshet-demo"),
                              "--device=cpu", "--flaw=hidden-sync"),
                      0);
}

/* Cuts the next fenced block in this language out of *text; NULL if there is none. */
static char *next_block(char **text, const char *language)
{
    const char *fence = frs_test_format("```%s\n", language);
    char *block = strstr(*text, fence);
    if (!block)
        return NULL;
    block += strlen(fence);
    char *end = strstr(block, "```");
    *end = '\0';
    *text = end + strlen("```");
    return block;
}

FRS_TEST(every_query_of_the_cookbook_finds_rows)
{
    char *page = frs_read_file(frs_source("docs/sql.md"), NULL);
    record_demo();
    int queries = 0;
    for (const char *sql; (sql = next_block(&page, "sql")); queries++)
        ck_assert_msg(*frs_query("trace.db", sql), "no rows from %s", sql);
    ck_assert_int_gt(queries, 5);
}

FRS_TEST(every_table_and_column_is_documented)
{
    const char *pages = frs_test_format("%s%s%s", frs_read_file(frs_source("docs/sql.md"), NULL),
                                        frs_read_file(frs_source("docs/steps.md"), NULL),
                                        frs_read_file(frs_source("docs/report.md"), NULL));
    record_demo();
    char *names = frs_query("trace.db", ".schema");
    for (const char *name; (name = strtok_r(names, "\", \n", &names));)
        frs_assert_contains(pages, frs_test_format("`%s`", name));
}
