/* A trace that is analysed one process at a time gives what its one whole graph would. */
#include "schema/processes.h"

#include <inttypes.h>

#include "analysis/explain/explain.h"
#include "schema/writer.h"
#include "tests/sketch/sketch.h"

enum {
    RANKS = 4,
    STEPS = 30
};

/* The ranks' rows are interleaved, as in one recording. Any may be late, and now and then syncs. */
static void write_ranks(uint64_t seed)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    int64_t host_us[RANKS + 1] = {0}, free_us = 0;
    for (int64_t rank = 1; rank <= RANKS; rank++)
        frs_sketch_stream(s, rank)->process_id = frs_sketch_stream(s, rank)->device_id = rank;
    for (int step = 0; step < STEPS; step++) {
        int64_t arrival_us[RANKS + 1], last_us = 0;
        for (int64_t rank = 1; rank <= RANKS; rank++) {
            host_us[rank] += 10 * (int64_t)frs_random(&seed, 60);
            int64_t start_us = FRS_MAX(host_us[rank] + 10, free_us);
            /* No two arrive at once, so that there is one right answer. */
            arrival_us[rank] = start_us + 10 * (1 + (int64_t)frs_random(&seed, 20)) + rank;
            frs_sketch_named(s, rank % 2 ? "odd" : "even", rank, host_us[rank], start_us,
                             arrival_us[rank]);
            last_us = FRS_MAX(last_us, arrival_us[rank]);
        }
        free_us = last_us / 10 * 10 + 50;
        for (int64_t rank = 1; rank <= RANKS; rank++) {
            frs_sketch_named(s, "ncclAllReduce", rank, host_us[rank] + 2, arrival_us[rank],
                             free_us);
            host_us[rank] += 10;
            if (frs_random(&seed, 4) == 0) {
                frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, rank, host_us[rank], free_us + 5);
                host_us[rank] = free_us + 10;
            }
        }
    }
    frs_sketch_write(s);
}

static int add_segment(const struct frs_segment *segment, void *by_cause)
{
    ((int64_t *)by_cause)[segment->cause] += segment->end_ns - segment->start_ns;
    return 0;
}

FRS_TEST_LOOP(the_critical_path_crosses_ranks_as_in_one_graph, 12)
{
    write_ranks(_i + 1);
    struct frs_analysis whole = {0};
    int64_t by_cause[FRS_CAUSE_FINISHED + 1] = {0};
    frs_assert_ok(frs_trace_open("t.db", &whole.trace));
    frs_assert_ok(frs_analysis_open_collectives(&whole));
    frs_assert_ok(frs_walk_critical_path(&whole, add_segment, by_cause));
    const char *expected = "";
    for (int cause = 0; cause <= FRS_CAUSE_FINISHED; cause++)
        expected = frs_test_format("%s, ('%s', %" PRId64 ")", expected,
                                   frs_word(&frs_causes, cause), by_cause[cause]);
    ck_assert_int_eq(
        frs_query_int(
            "t.db",
            frs_test_format(
                "WITH expected(word, ns) AS (VALUES %s) SELECT count(*) FROM expected WHERE "
                "ns != (SELECT total(duration_ns) FROM critical_totals WHERE cause = word) OR "
                "ns != (SELECT total(end_ns - start_ns) FROM critical_path WHERE cause = word)",
                expected + 1)),
        0);
    ck_assert_int_gt(frs_query_int("t.db", "SELECT count(DISTINCT process_id) FROM critical_path"),
                     1);
    frs_analysis_close(&whole);
    frs_trace_close(whole.trace);
}

static int add_id(const void *row, void *sum)
{
    *(int64_t *)sum += *(const int64_t *)row;
    return 0;
}

static int64_t sum_ids(struct frs_trace *trace, enum frs_table table)
{
    int64_t sum = 0;
    frs_assert_ok(frs_trace_scan(trace, table, add_id, &sum));
    return sum;
}

FRS_TEST(a_slice_has_its_calls_with_their_ops_and_the_ranges_of_its_time)
{
    static const struct frs_process_slice slices[] = {{{3, 3}, {0, 0}},
                                                      {{9, 20}, {150000, 250000}}};
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    for (int64_t id = 1; id <= 40; id++) {
        struct frs_process_row process = frs_null_process;
        struct frs_device_row device = frs_null_device;
        struct frs_call_row call = frs_null_call;
        struct frs_op_row op = frs_null_op;
        struct frs_range_row range = frs_null_range;
        struct frs_frame_row frame = frs_null_frame;
        process.id = device.id = device.process_id = call.process_id = op.device_id =
            range.process_id = 2 - id % 2;
        call.id = op.id = range.id = frame.id = id;
        op.call_id = id == 16 || id == 30 ? FRS_NULL : id;
        call.start_ns = op.start_ns = range.start_ns = 10000 * id;
        call.end_ns = op.end_ns = call.start_ns + 5;
        range.end_ns = id == 2 ? FRS_NULL : range.start_ns + 15000;
        frs_writer_add(writer, FRS_TABLE_PROCESSES, &process);
        frs_writer_add(writer, FRS_TABLE_DEVICES, &device);
        frs_writer_add(writer, FRS_TABLE_CALLS, &call);
        frs_writer_add(writer, FRS_TABLE_OPS, &op);
        frs_writer_add(writer, FRS_TABLE_RANGES, &range);
        frs_writer_add(writer, FRS_TABLE_STACKS, &frame);
    }
    frs_assert_ok(frs_writer_finish(writer, true));
    struct frs_trace *whole, *slice;
    frs_assert_ok(frs_trace_open("t.db", &whole));
    frs_assert_ok(frs_trace_split(whole));
    frs_assert_ok(frs_trace_open_slices(whole, (const uint32_t[]){0, 1}, 2, slices, &slice));
    ck_assert_int_eq(sum_ids(slice, FRS_TABLE_CALLS), 3 + 10 + 12 + 14 + 16 + 18 + 20);
    ck_assert_int_eq(sum_ids(slice, FRS_TABLE_OPS), 3 + 10 + 12 + 14 + 16 + 18 + 20);
    ck_assert_int_eq(sum_ids(slice, FRS_TABLE_RANGES), 2 + 14 + 16 + 18 + 20 + 22 + 24);
    ck_assert_int_eq(sum_ids(slice, FRS_TABLE_STACKS), sum_ids(whole, FRS_TABLE_STACKS));
    frs_trace_close(slice);
    frs_trace_close(whole);
}

/* The late process is first seen at 900 us, in a call, or already at 700 us, in a range. */
FRS_TEST_LOOP(the_path_does_not_blame_a_host_for_the_time_before_its_recording, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t rank = 1; rank <= 2; rank++)
        frs_sketch_stream(s, rank)->process_id = frs_sketch_stream(s, rank)->device_id = rank;
    frs_sketch_named(s, "a", 2, 0, 10, 100);
    frs_sketch_named(s, "ncclAllReduce", 2, 20, 100, 1100);
    frs_sketch_named(s, "b", 1, 900, 910, 1000);
    frs_sketch_named(s, "ncclAllReduce", 1, 920, 1000, 1100);
    if (_i)
        frs_sketch_range(s, "load", 1, 700, 800);
    frs_sketch_write(s);
    ck_assert_str_eq(frs_query("t.db", "SELECT cause, sum(duration_ns) / 1000 FROM critical_totals "
                                       "WHERE cause IN ('host_late', 'unexplained') GROUP BY 1"),
                     _i ? "host_late,200\nunexplained,690" : "unexplained,890");
    frs_assert_contains(FRESHET("report", "t.db").out, "recordings begin at different times");
}

FRS_TEST(totals_add_up_over_the_ranks)
{
    write_ranks(1);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM kernel_time"), 3);
    ck_assert_int_eq(
        frs_query_int(
            "t.db", "SELECT count(*) FROM kernel_time k WHERE (ops, busy_ns, first_ns, last_ns) = "
                    "(SELECT count(*), sum(end_ns - start_ns), min(start_ns), max(end_ns) "
                    "FROM ops WHERE name = k.name)"),
        3);
}

FRS_TEST_LOOP(the_number_of_jobs_changes_no_byte, 7)
{
    static const char *const commands[][2] = {
        {"report", "--format=json"},
        {"report", "--whole"},
        {"check", "--format=json"},
        {"diff", "t.db"},
        {"advise", "--format=json"},
        {"query", "SELECT * FROM critical_path; SELECT * FROM idle; SELECT * FROM deps"},
        {"query", "SELECT * FROM collectives; SELECT * FROM steps; SELECT * FROM blocking_calls"}};
    write_ranks(7);
    struct frs_run one = FRESHET(commands[_i][0], "t.db", commands[_i][1], "--jobs=1");
    ck_assert_msg(one.status <= 1 && *one.out, "%s", one.err);
    for (int jobs = 2; jobs <= RANKS + 1; jobs++)
        ck_assert_str_eq(
            FRESHET(commands[_i][0], "t.db", commands[_i][1], frs_test_format("-j%d", jobs)).out,
            one.out);
}

FRS_TEST(check_finds_in_each_rank_what_it_finds_in_all_at_once)
{
    write_ranks(3);
    struct frs_run apart = FRESHET("check", "t.db", "--format=csv");
    struct frs_run together =
        FRESHET("check", "t.db", "--format=csv", "--sql=none=SELECT 1 WHERE 0");
    frs_assert_status(apart, 1);
    frs_assert_status(together, 1);
    const char *counted = "SELECT count(*) FROM calls WHERE action = 'stream_sync' AND id < "
                          "(SELECT max(id) FROM calls c WHERE c.process_id = calls.process_id)";
    const char *count = frs_test_format(",%ld,", frs_query_int("t.db", counted));
    frs_assert_contains(apart.out, count);
    frs_assert_contains(together.out, count);
}

FRS_TEST(a_limit_that_one_rank_meets_is_no_doubt)
{
    write_ranks(3);
    frs_assert_status(FRESHET("check", "t.db", "--rule=over-budget", "--budget=odd=1s"), 0);
    struct frs_run run = FRESHET("check", "t.db", "--rule=over-budget", "--budget=none=1s");
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "no range or kernel matches");
}

FRS_TEST(a_baseline_of_ranks_is_compared_rank_by_rank)
{
    write_ranks(3);
    frs_assert_status(FRESHET("diff", "t.db", "--save=base", "-j3"), 0);
    frs_assert_status(FRESHET("diff", "t.db", "--save=again", "-j1"), 0);
    ck_assert_str_eq(frs_read_file("base", NULL), frs_read_file("again", NULL));
    frs_assert_contains(frs_read_file("base", NULL), "process \"rank 3\"");
    frs_assert_status(FRESHET("diff", "base", "t.db"), 0);
}

static int count_ops(const void *row, void *count)
{
    (void)row;
    ++*(size_t *)count;
    return 0;
}

static int visit(struct frs_trace *process, size_t number, void *counts)
{
    size_t *count = (size_t *)counts + number;
    int err = frs_trace_scan(process, FRS_TABLE_OPS, count_ops, count);
    return err || *count == frs_trace_count(process, FRS_TABLE_OPS) ? err : -EDOM;
}

FRS_TEST(an_op_with_no_device_goes_by_its_stream_and_is_never_lost)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 2)->process_id = frs_sketch_stream(s, 2)->device_id = 2;
    frs_sketch_kernel(s, 1, 0, 5, 10);
    frs_sketch_kernel(s, 2, 0, 5, 10);
    frs_sketch_kernel(s, 2, 20, 25, 30)->device_id = FRS_NULL;
    frs_sketch_kernel(s, 2, 40, 45, 50)->device_id = 99;
    struct frs_op_row *stray = frs_sketch_op(s, NULL, 2, 60, 70);
    stray->device_id = stray->stream_id = FRS_NULL;
    frs_sketch_write(s);
    struct frs_trace *trace;
    size_t counts[2] = {0};
    frs_assert_ok(frs_trace_open("t.db", &trace));
    frs_assert_ok(frs_visit_processes(
        trace, &(struct frs_process_visitor){.visit = visit, .context = counts}));
    ck_assert_uint_eq(counts[0], 2);
    ck_assert_uint_eq(counts[1], 3);
    frs_trace_close(trace);
}

FRS_TEST(a_sync_with_nothing_to_wait_for_is_not_blamed_for_the_time_before_it)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 1)->kind = FRS_STREAM_KIND_LEGACY;
    frs_sketch_kernel(s, 1, 0, 5, 10);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 1, 5000, 5002);
    frs_sketch_kernel(s, 1, 5010, 5015, 5020);
    frs_sketch_write(s);
    ck_assert_int_eq(
        frs_query_int("t.db", "SELECT idle_ns FROM idle_causes WHERE cause = 'cuda_call' AND name "
                              "IS NOT NULL ORDER BY 1 DESC LIMIT 1"),
        2000);
}

FRS_TEST(a_report_says_that_a_rank_is_missing_and_that_a_launch_failed)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t rank = 1; rank <= 2; rank++) {
        frs_sketch_stream(s, rank)->process_id = frs_sketch_stream(s, rank)->device_id = rank;
        frs_sketch_named(s, "ncclAllReduce", rank, 0, 5, 900)->group_size = 3;
    }
    frs_sketch_call(s, FRS_ACTION_LAUNCH, 1, 10, 11)->result = 222;
    frs_sketch_write(s);
    const char *out = FRESHET("report", "t.db").out;
    frs_assert_contains(out, "any wait for ranks that the trace lacks");
    frs_assert_contains(out, "The trace lacks rank 2 of 3,");
    frs_assert_contains(out, "A launch or a copy failed");
}

/* The longest single wait is for rank 1, but rank 2 is the one that is usually late. */
FRS_TEST(the_conclusion_names_the_rank_that_waits_least)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    static const int64_t arrivals_us[][3] = {
        {10, 900, 850}, {1010, 1020, 1700}, {2010, 2020, 2700}};
    for (int64_t rank = 1; rank <= 3; rank++) {
        frs_sketch_stream(s, rank)->process_id = frs_sketch_stream(s, rank)->device_id = rank;
        for (int64_t i = 0; i < 3; i++)
            frs_sketch_named(s, "ncclAllReduce", rank, 1000 * i, arrivals_us[i][rank - 1],
                             1000 * i + (i ? 750 : 950));
    }
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("report", "t.db").out, "Rank 2 arrived last");
}
