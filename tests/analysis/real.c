/* The analysis commands and views, on traces that others recorded on real GPUs. */
#include <stdio.h>
#include <string.h>

#include "tests/support/test.h"

static const char *import(const char *name)
{
    frs_assert_status(FRESHET("import", "-f", frs_real_trace(name), "-o", "t.db"), 0);
    return "t.db";
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

/* Of one column, in a report as CSV with a cell a line. */
static int64_t sum_of(const char *report, const char *section, const char *column)
{
    const char *start = frs_test_format("\n%s,", section),
               *format = frs_test_format("%%*d,%s,%%ld", column);
    int64_t sum = 0;
    for (const char *line = report; (line = strstr(line, start)); line++) {
        long value;
        sum += sscanf(line + strlen(start), format, &value) == 1 ? value : 0;
    }
    return sum;
}

/* In the report's focus, as they do in the whole trace. */
static void assert_sections_add_up(const char *name)
{
    const char *report = FRESHET("report", "t.db", "--format=csv").out;
    ck_assert_msg(sum_of(report, "idle", "idle_ns") == sum_of(report, "devices", "idle_ns"), "%s",
                  name);
    ck_assert_int_gt(sum_of(report, "devices", "span_ns"), 0);
}

FRS_TEST(every_command_runs_on_every_trace_and_the_causes_add_up)
{
    char *rest = strchr(frs_read_file(frs_real_trace("expected.tsv"), NULL), '\n');
    int traces = 0;
    for (char *line; (line = strtok_r(rest, "\n", &rest)); traces++) {
        const char *name = strsep(&line, "\t");
        struct frs_run report = FRESHET("report", import(name));
        frs_assert_status(report, 0);
        ck_assert_msg(count_lines(report.out) <= 85, "%s:\n%s", name, report.out);
        assert_sections_add_up(name);
        ck_assert_int_le(FRESHET("check", "t.db").status, 1);
        frs_assert_status(FRESHET("replay", "t.db", "--device=sim"), 0);
        frs_assert_status(FRESHET("timeline", "t.db", "-f", "-o", "t.svg"), 0);
        const char *errors = frs_query("t.db", "SELECT (SELECT total(idle_ns) FROM idle_causes) - "
                                               "(SELECT total(idle_ns) FROM device_time), "
                                               "(SELECT sum(duration_ns) FROM critical_totals) - "
                                               "(SELECT max(end_ns) - min(start_ns) FROM ops)");
        ck_assert_msg(strcmp(errors, "0.0,0") == 0, "%s is off by %s", name, errors);
    }
    ck_assert_int_gt(traces, 0);
}

FRS_TEST(a_range_gets_the_ops_that_the_autograd_thread_launched_for_it)
{
    ck_assert_str_eq(
        frs_query(import("kineto/a100_nccl.json.gz"),
                  "SELECT count(*), round(sum(o.end_ns - o.start_ns) / 1e6) FROM ranges r "
                  "JOIN op_ranges m ON m.range_id = r.id JOIN ops o ON o.id = m.op_id "
                  "WHERE r.name = '## backward ##'"),
        "2391,124.0");
}

FRS_TEST(the_rank_that_arrives_last_is_named)
{
    ck_assert_str_eq(
        frs_query(
            import("kineto/dlrm_8ranks"),
            "SELECT rank, round(wait_ns / 1e6, 1), transfer_ns, arrived_last FROM collectives "
            "WHERE sequence = 1 AND rank IN (1, 7) ORDER BY rank"),
        "1,7.6,10000,0\n7,0.0,10000,1");
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "Rank 7 arrived last at collective 1, where rank 1 waited 7.6");
    /* Of 64% in which nothing ran, 17 lie before the ranks' recordings began. */
    frs_assert_contains(FRESHET("report", "t.db").out, "for 17% of 19.7 ms, no op ran");
    frs_assert_contains(FRESHET("report", "t.db").out, "otherwise idle for 48% of 19.7 ms");
    ck_assert_int_lt(frs_query_int("t.db", "SELECT sum(duration_ns) FROM critical_totals WHERE "
                                           "cause = 'op' AND name GLOB '*SendRecv*'"),
                     200000);
    frs_assert_contains(FRESHET("timeline", "t.db").out, "rank 7 host");
}

FRS_TEST(start_up_is_not_the_headline)
{
    const char *report = FRESHET("report", frs_real_trace("kineto/graph_replay_small.json.gz")).out;
    frs_assert_contains(report, "(20 steady steps, median 1.");
    ck_assert_ptr_null(strstr(report, "cudaFree"));
}
