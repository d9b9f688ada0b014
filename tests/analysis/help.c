/* What a new user reads first: --help, the man page and the completion. */
#include <string.h>

#include "tests/support/test.h"

static void assert_fits_a_terminal(char *text)
{
    for (const char *line; (line = strsep(&text, "\n"));)
        ck_assert_msg(strlen(line) <= 80, "too wide: %s", line);
}

FRS_TEST(help_fits_a_terminal_and_the_man_page_has_every_command)
{
    const char *man = FRESHET("describe", "man").out;
    assert_fits_a_terminal(FRESHET("--help").out);
    char *overview = FRESHET("--help").out;
    int commands = 0;
    for (char *line; (line = strsep(&overview, "\n"));) {
        if (*line != ' ')
            continue;
        const char *name = strtok(line, " ");
        assert_fits_a_terminal(FRESHET(name, "--help").out);
        frs_assert_contains(man, frs_test_format("freshet %s [OPTION]", name));
        commands++;
    }
    ck_assert_int_gt(commands, 10);
    frs_assert_contains(man, ".EX\n\\&  freshet query trace.db");
}

/* The words are parted by spaces, and the last is the one to complete. */
static const char *complete(const char *words)
{
    return RUN("bash", "-c",
               "eval \"$(\"$0\" describe bash)\"; eval \"COMP_WORDS=(freshet $1)\"\n"
               "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _freshet; printf %s \"${COMPREPLY[*]}\"",
               frs_built("freshet"), words)
        .out;
}

FRS_TEST(completion_knows_commands_options_and_their_words)
{
    ck_assert_str_eq(complete("rep"), "replay report");
    ck_assert_str_eq(complete("export t.db --t"), "--to");
    ck_assert_str_eq(complete("export t.db --to ''"), "sqlite chrome");
    ck_assert_str_eq(complete("check --format = j"), "json junit");
    ck_assert_str_eq(complete("replay --device c"), "cuda:0 cpu");
    frs_assert_contains(complete("record -- printe"), "printenv");
    ck_assert_str_eq(complete("query ''"), "");
}

FRS_TEST(sql_that_starts_with_a_comment_gets_advice_that_works)
{
    const char *sql = "-- the answer\nSELECT 42 AS a";
    frs_assert_status(FRESHET("record", "-o", "t.db", "--", "true"), 0);
    frs_assert_refused(FRESHET("query", "t.db", sql), "put -- before");
    ck_assert_str_eq(FRESHET("query", "t.db", "--format=csv", "--", sql).out, "a\n42\n");
}
