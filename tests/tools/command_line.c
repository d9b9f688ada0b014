/* What all subcommands have in common. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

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
    frs_assert_refused(FRESHET("import", "a", "-o", "-"), "not standard output");
    frs_assert_refused(FRESHET("help", "frobnicate"), "no command 'frobnicate'");
}

FRS_TEST(help_takes_a_command)
{
    ck_assert_str_eq(FRESHET("help", "record").out, FRESHET("record", "--help").out);
}

FRS_TEST(record_takes_a_format_as_the_other_commands_do)
{
    frs_assert_status(FRESHET("record", "--format=json", "--", "true"), 0);
    frs_assert_refused(FRESHET("record", "--format=xml", "--", "true"), "not 'xml'");
}

static void record_demo(const char *path)
{
    frs_assert_status(FRESHET("record", "-o", path, "--", frs_built("freshet-demo"), "--device=cpu",
                              "--iterations=2"),
                      0);
}

FRS_TEST(a_forgotten_output_name_costs_no_trace_and_no_script)
{
    record_demo("rank0.db");
    record_demo("rank1.db");
    frs_assert_refused(FRESHET("check", "-f", "--junit", "rank0.db", "rank1.db"), "is a database");
    frs_assert_refused(FRESHET("diff", "-f", "--save", "rank0.db", "rank1.db"), "is a database");
    ck_assert_int_eq(frs_query_int("rank0.db", "SELECT count(*) FROM ranges"), 2);
    frs_write_text("train.sh", "true");
    frs_assert_refused(FRESHET("record", "-fo", "train.sh", "--", "sh", "train.sh"),
                       "the program's own file");
    ck_assert_str_eq(frs_read_file("train.sh", NULL), "true");
    ck_assert_str_eq(RUN("ls").out, "rank0.db\nrank1.db\ntrain.sh\n");
}

FRS_TEST(a_misspelt_column_in_double_quotes_is_pointed_out)
{
    record_demo("t.db");
    const char *warning = "\"bytse\" is no column";
    frs_assert_contains(FRESHET("query", "t.db", "SELECT sum(\"bytse\") FROM ops").err, warning);
    frs_assert_contains(
        FRESHET("check", "t.db", "--sql", "r=SELECT 1 FROM ops WHERE \"bytse\" = 0").err,
        "no such column: bytse");
    ck_assert_str_eq(FRESHET("query", "t.db", "SELECT sum(\"bytes\") FROM ops").err, "");
}

FRS_TEST_LOOP(no_command_is_silent_about_a_trace_that_may_lack_work, 2)
{
    record_demo("t.db");
    if (_i)
        frs_tamper("t.db", "UPDATE meta SET value = 0 WHERE key = 'complete'");
    struct frs_run runs[] = {
        FRESHET("query", "t.db", "SELECT count(*) FROM ops"),
        FRESHET("report", "t.db"),
        FRESHET("timeline", "t.db"),
        FRESHET("export", "t.db", "--to=chrome", "-o", "t.json"),
        FRESHET("import", "t.db", "-o", "copy.db"),
        FRESHET("replay", "t.db", "--device=sim"),
    };
    for (size_t i = 0; i < FRS_COUNT(runs); i++) {
        frs_assert_status(runs[i], 0);
        ck_assert_int_eq(strstr(runs[i].err, "incomplete") != NULL, _i);
    }
}

FRS_TEST(a_signal_leaves_no_draft)
{
    /* The inputs are opened once the draft is there, and a pipe holds the command up. */
    frs_write_sample("t.db", 10);
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    struct frs_job job = START(frs_built("freshet"), "timeline", "t.db", "pipe", "-o", "out.svg");
    int writer = open("pipe", O_WRONLY | O_CLOEXEC);
    frs_assert_contains(RUN("ls").out, ".part");
    kill(job.pid, SIGTERM);
    close(writer);
    frs_assert_status(frs_finish(job), 128 + SIGTERM);
    ck_assert_str_eq(RUN("ls").out, "pipe\nt.db\n");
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
