/* What all subcommands have in common. */
#include "tests/schema/sample.h"
#include "tests/support/test.h"

FRS_TEST(mistakes_on_the_command_line_are_named)
{
    frs_assert_refused(FRESHET("frobnicate"), "no command 'frobnicate'");
    frs_assert_refused(FRESHET("query"), "needs TRACE");
    frs_assert_refused(FRESHET("query", "a", "b", "c"), "does not expect 'c'");
    frs_assert_refused(FRESHET("query", "a", "--colour"), "no option --colour");
    frs_assert_refused(FRESHET("query", "a", "-z"), "no option -z");
    frs_assert_refused(FRESHET("query", "a", "--format"), "--format needs a value");
    frs_assert_refused(FRESHET("query", "a", "--format=xml"), "table, csv or json, not 'xml'");
    frs_assert_refused(FRESHET("report", "a", "--top=1x"), "whole number");
}

FRS_TEST_LOOP(a_missing_foreign_or_cut_off_file_is_refused_and_leaves_no_output, 3)
{
    static const char *const inputs[][2] = {
        {"absent.db", "No such file"}, {"foreign.db", "foreign.db"}, {"cut.db", "cut off"}};
    frs_write_text("foreign.db", "GIF89a, and so on");
    frs_write_sample("cut.db", 1000);
    frs_assert_status(RUN("truncate", "-s", "-2048", "cut.db"), 0);
    const char *input = inputs[_i][0];
    const char *cause = inputs[_i][1];
    frs_assert_refused(FRESHET("query", input, "SELECT 1"), cause);
    frs_assert_refused(FRESHET("report", input), cause);
    frs_assert_refused(FRESHET("import", input, "-o", "out.db"), cause);
    frs_assert_refused(FRESHET("timeline", input, "-o", "out.svg"), cause);
    ck_assert_str_eq(RUN("ls").out, "cut.db\nforeign.db\n");
}

FRS_TEST(a_full_disk_on_standard_output_is_an_error)
{
    frs_write_sample("t.db", 10);
    frs_assert_refused(RUN("sh", "-c",
                           "\"$0\" query t.db 'SELECT * FROM ops' --format=csv >/dev/full",
                           frs_built("freshet")),
                       "No space");
}

/* A line may be added to the list, and never taken from it. */
FRS_TEST(the_released_flags_columns_and_functions_are_all_there_and_all_listed)
{
    struct frs_run now = RUN(frs_source("tests/tools/surface"), frs_built("."));
    frs_assert_status(now, 0);
    frs_write_text("now.txt", now.out);
    frs_assert_status(RUN("diff", frs_source("tests/tools/released.txt"), "now.txt"), 0);
}
