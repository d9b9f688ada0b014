/* The views behind the report, on scenes whose answers were worked out on paper. */
#include "tests/analysis/scene.h"
#include "tests/support/test.h"

#define assert_rows(sql, wanted) ck_assert_str_eq(frs_query("t.db", sql), wanted)

static const char idle_sql[] = "SELECT cause, name, idle_ns / 1000 FROM idle_causes ORDER BY 1, 2";

FRS_TEST(a_gap_after_a_sync_is_split_by_what_the_host_did)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 100);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 3, 10, 108);
    frs_sketch_range(s, "load", 1, 110, 150);
    frs_sketch_stall(s, FRS_STALL_TRACER, 140, 147);
    frs_sketch_call(s, FRS_ACTION_ALLOC, FRS_NULL, 150, 170);
    frs_sketch_named(s, "b", 3, 173, 179, 200);
    frs_sketch_write(s);
    assert_rows(idle_sql,
                "cuda_call,frs_alloc,20\nhost_late,,5\nhost_late,load,33\nlaunch,,6\nsync,"
                "frs_stream_sync,8\ntracer,,7");
    assert_rows("SELECT api, blocked_ns, idle_after_ns FROM blocking_calls",
                "frs_stream_sync,98000,79000");
    assert_rows("SELECT name, duration_ns FROM critical_totals WHERE cause = 'op' ORDER BY 1",
                "a,95000\nb,21000");
}

FRS_TEST(waits_are_told_apart_by_their_kind)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "first", 2, 0, 5, 50);
    frs_sketch_named(s, "legacy", 1, 1, 53, 60);
    frs_sketch_named(s, "next", 1, 2, 62, 70);
    frs_sketch_named(s, "other device", 4, 3, 8, 90);
    frs_sketch_call(s, FRS_ACTION_EVENT_RECORD, 4, 4, 5)->event_id = 1;
    frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, 3, 5, 6)->event_id = 1;
    frs_sketch_named(s, "waiter", 3, 6, 94, 99);
    frs_sketch_named(s, "late", 3, 7, 399, 400);
    frs_sketch_write(s);
    assert_rows(idle_sql, "default_stream,,3\ndispatch,,102\nevent_wait,,24\nunexplained,,200");
    assert_rows("SELECT group_concat(name) FROM critical_path WHERE cause = 'op'",
                "\"other device,waiter,late\"");
    assert_rows("SELECT from_op, reason FROM deps WHERE to_op = 5", "4,event");
}

FRS_TEST(a_launch_that_outlasts_the_op_before_it_is_what_the_device_waits_for)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 20);
    frs_sketch_op(s, frs_sketch_call(s, FRS_ACTION_LAUNCH, 3, 10, 500), 3, 504, 510);
    frs_sketch_write(s);
    assert_rows(idle_sql, "launch,,484");
}

FRS_TEST_LOOP(only_loading_code_explains_why_launched_work_waits, 2)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 20);
    frs_sketch_named(s, "b", 3, 2, 920, 930);
    frs_sketch_stall(s, _i ? FRS_STALL_LAZY_LOADING : FRS_STALL_LAUNCH_QUEUE, 10, 920);
    frs_sketch_write(s);
    assert_rows(idle_sql,
                _i ? "dispatch,,100\nlazy_loading,,800" : "dispatch,,100\nunexplained,,800");
}

FRS_TEST(overlapping_ops_count_once)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_range(s, "outer", 1, 0, 4);
    frs_sketch_range(s, "outer", 1, 0, 2);
    frs_sketch_named(s, "_Z1kIiEvv", 2, 0, 10, 30);
    frs_sketch_named(s, "_Z1kIfEvv", 3, 1, 20, 40);
    frs_sketch_named(s, "copy", 2, 2, 35, 50)->kind = FRS_OP_MEMCPY;
    frs_sketch_named(s, "ncclDevKernel_AllReduce", 3, 5, 45, 70);
    frs_sketch_write(s);
    assert_rows("SELECT ops, busy_ns, total_ns FROM kernel_time WHERE name = 'k'", "2,30000,40000");
    assert_rows("SELECT name, ops, busy_ns FROM range_time", "outer,3,40000");
    assert_rows("SELECT stream_id, busy_ns FROM stream_time ORDER BY 1", "2,35000\n3,45000");
    assert_rows("SELECT span_ns, idle_ns, overlap_ns, compute_ns, exposed_copy_ns, exposed_nccl_ns "
                "FROM device_time",
                "60000,0,20000,30000,10000,25000");
    assert_rows("SELECT op_id, range_id FROM op_ranges ORDER BY 1, 2", "1,1\n1,2\n2,1\n2,2\n3,1");
}

FRS_TEST(short_waits_for_launches_make_a_stretch_and_a_long_one_ends_it)
{
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 20; i++) {
        int64_t at_us = 20 * i + (i > 14 ? 5000 : 0);
        frs_sketch_named(s, "tiny", 3, at_us, at_us + 4, at_us + 6);
    }
    frs_sketch_write(s);
    assert_rows("SELECT start_ns, end_ns, launches, idle_ns FROM launch_bound",
                "6000,284000,14,252000");
}

FRS_TEST(steps_are_timed_by_the_device_when_the_host_runs_ahead)
{
    static const int64_t ends_us[] = {100, 200, 500, 600};
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 4; i++) {
        frs_sketch_range(s, frs_test_format("step %d", (int)i + 9), 1, 10 * i, 10 * i + 9);
        frs_sketch_range(s, "inner", 1, 10 * i + 1, 10 * i + 5);
        frs_sketch_named(s, "k", 3, 10 * i + 2, i ? ends_us[i - 1] : 5, ends_us[i]);
    }
    frs_sketch_write(s);
    assert_rows("SELECT name, duration_ns FROM steps WHERE duration_ns <> median_ns",
                "step 11,300000");
}

FRS_TEST(only_work_that_nothing_shows_to_have_ended_is_in_flight)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "times lost", 2, 0, FRS_NULL, FRS_NULL);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 2, 2, 9);
    frs_sketch_named(s, "stuck", 3, 10, FRS_NULL, FRS_NULL);
    frs_sketch_named(s, "behind", 3, 12, FRS_NULL, FRS_NULL);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 3, 14, FRS_NULL);
    frs_sketch_write(s);
    assert_rows("SELECT state, name FROM in_flight",
                "not_returned,frs_stream_sync\noldest,stuck\nqueued,behind");
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "Unfinished: frs_stream_sync had not returned, and 2 ops");
}

FRS_TEST_LOOP(causes_add_up_whatever_the_times, 4)
{
    uint64_t seed = _i;
    struct frs_sketch *s = scene_begin();
    for (int64_t at_us = 1000; at_us < 9000; at_us += 20) {
        int64_t stream = 1 + (int64_t)frs_random(&seed, 4);
        int64_t start_us = at_us + (int64_t)frs_random(&seed, 400) - 100;
        uint64_t choice = frs_random(&seed, 8);
        if (choice == 0)
            frs_sketch_call(s, FRS_ACTION_EVENT_RECORD, stream, at_us, at_us + 1)->event_id = 1;
        else if (choice == 1)
            frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, stream, at_us, at_us + 1)->event_id = 1;
        else if (choice == 2)
            frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, stream, at_us, at_us + 15);
        else if (choice == 3)
            frs_sketch_range(s, "r", 1, at_us, start_us);
        else
            frs_sketch_named(s, "k", stream, at_us, start_us,
                             start_us + (int64_t)frs_random(&seed, 30));
    }
    frs_sketch_write(s);
    ck_assert_int_gt(frs_query_int("t.db", "SELECT sum(idle_ns) FROM device_time"), 0);
    assert_rows("SELECT count(*) FROM device_time d WHERE idle_ns <> "
                "(SELECT sum(idle_ns) FROM idle_causes WHERE device_id = d.device_id)",
                "0");
    assert_rows("SELECT sum(end_ns - start_ns) - (SELECT max(end_ns) - min(start_ns) FROM ops) "
                "FROM critical_path",
                "0");
}

FRS_TEST(only_the_time_that_a_call_waited_for_work_is_sync)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 10);
    frs_sketch_call(s, FRS_ACTION_FREE, FRS_NULL, 20, 5020)->blocking = 1;
    frs_sketch_named(s, "b", 3, 5020, 5025, 5100);
    frs_sketch_call(s, FRS_ACTION_DEVICE_SYNC, FRS_NULL, 5030, 6100);
    frs_sketch_named(s, "c", 3, 6100, 6105, 6110);
    frs_sketch_write(s);
    assert_rows(idle_sql, "cuda_call,frs_device_sync,900\ncuda_call,frs_free,5000\nhost_late,,"
                          "10\nlaunch,,10\nsync,frs_device_sync,100");
    assert_rows("SELECT sum(blocked_ns) FROM blocking_calls", "170000");
}

FRS_TEST(a_device_that_is_never_idle_is_not_bound_by_the_host)
{
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 10; i++)
        frs_sketch_named(s, "long", 3, 1000 * i, 1000 * i + 4, 1000 * i + 999);
    frs_sketch_write(s);
    assert_rows("SELECT cause, duration_ns / 1000 FROM critical_totals ORDER BY 1",
                "launch,45\nop,9950");
}

FRS_TEST(copies_have_a_rate_and_launches_a_queue)
{
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 4; i++)
        frs_sketch_copy(frs_sketch_kernel(s, 3, 2 * i, 11 + 100 * i, 111 + 100 * i),
                        FRS_MEMORY_KIND_PINNED, FRS_MEMORY_KIND_DEVICE);
    frs_sketch_write(s);
    assert_rows("SELECT direction, host_memory, bytes, total_ns FROM copy_time",
                "HtoD,pinned,4194304,400000");
    frs_assert_contains(FRESHET("report", "t.db", "--section=copies").out, "10.49");
    assert_rows("SELECT launches, max_depth, mean_delay_ns, max_delay_ns FROM launch_queues",
                "4,3,157000,304000");
}

FRS_TEST(kernels_that_always_come_together_are_a_sequence)
{
    static const char names[] = "xabcyabcxyxabcyyabc";
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; names[i]; i++)
        frs_sketch_named(s, (char[]){names[i], 0}, 3, 10 * i, 10 * i + 2, 10 * i + 5);
    frs_sketch_write(s);
    assert_rows("SELECT * FROM kernel_sequences", "a > b > c,3,4,36000,56000");
}

FRS_TEST(an_operator_is_timed_for_each_shape)
{
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 3; i++) {
        struct frs_range_row range = frs_null_range;
        range.id = i + 1;
        range.process_id = range.thread_id = 1;
        range.kind = FRS_RANGE_OPERATOR;
        range.name = frs_writer_label(s->writer, "aten::mm");
        range.input_shapes = frs_writer_text(s->writer, i ? "[[8,8]]" : "[[2,2]]");
        range.start_ns = 100000 * i;
        range.end_ns = range.start_ns + 5000;
        frs_assert_ok(frs_writer_add(s->writer, FRS_TABLE_RANGES, &range));
        frs_sketch_kernel(s, 3, 100 * i + 1, 100 * i + 5, 100 * i + 15);
    }
    frs_sketch_write(s);
    assert_rows("SELECT name, input_shapes, ops, total_ns FROM operator_time ORDER BY 2",
                "aten::mm,\"[[2,2]]\",1,10000\naten::mm,\"[[8,8]]\",2,20000");
}

FRS_TEST(deep_ranges_have_the_ops_that_op_ranges_gives_them)
{
    uint64_t seed = 1;
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 120; i++) {
        frs_sketch_range(s, frs_test_format("r%d", (int)frs_random(&seed, 60)), 1, 10 * i,
                         5000 - i);
        frs_sketch_kernel(s, 2 + i % 2, 10 * i + 1, 10 * i + 3, 10 * i + (i % 7 ? 8 : 15));
    }
    frs_sketch_write(s);
    assert_rows("SELECT name, ops, total_ns, first_ns, last_ns FROM range_time ORDER BY 1",
                frs_query("t.db", "SELECT name, count(*), sum(e - s), min(s), max(e) FROM (SELECT "
                                  "DISTINCT r.name, o.id, o.start_ns AS s, o.end_ns AS e "
                                  "FROM op_ranges JOIN ops o ON o.id = op_id JOIN ranges r ON r.id "
                                  "= range_id) GROUP BY 1 ORDER BY 1"));
    assert_rows("SELECT max(busy_ns) FROM range_time",
                frs_query("t.db", "SELECT busy_ns FROM device_time"));
}
