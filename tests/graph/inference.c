/* What the graph works out where a trace is silent, and the choice of a part. */
#include "schedule/load/load.h"
#include "tests/graph/fixture.h"

FRS_TEST_LOOP(a_nameless_wait_is_tied_to_the_op_that_ended_as_its_target_began, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    frs_sketch_kernel(s, 3, 5, 10, 300);
    frs_sketch_kernel(s, 1, 10, 501, 900);
    if (_i)
        frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, FRS_NULL, 20, 21);
    frs_sketch_kernel(s, 2, 30, 502, 600);
    struct fixture fixture = fixture_of(s);
    /* With no wait call, a coincidence makes no edge, and the delay is reported instead. */
    ck_assert_str_eq(fixture_deps(&fixture), _i ? "1>3 stream, 1>4 event?" : "1>3 stream");
    ck_assert(_i ? fixture.predictor.model.unexplained_ns < 5000
                 : fixture.predictor.model.unexplained_ns > 460000);
    fixture_close(&fixture);
}

FRS_TEST(a_wait_that_names_only_a_stream_steps_back_to_an_op_that_had_ended)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    frs_sketch_kernel(s, 1, 10, 501, 900);
    frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, 2, 20, 21)->source_stream_id = 1;
    frs_sketch_kernel(s, 2, 30, 502, 600);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), "1>2 stream, 1>3 event?");
    fixture_close(&fixture);
}

FRS_TEST_LOOP(a_nameless_sync_is_of_its_threads_last_stream_unless_it_outlasted_that, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 502);
    frs_sketch_kernel(s, 2, 10, 15, _i ? 100 : 500);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, FRS_NULL, 20, 504);
    frs_sketch_kernel(s, 3, 510, 515, 600);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), _i ? "1>3 host?" : "2>3 host?");
    fixture_close(&fixture);
}

/* Each step, the main thread launches a little, and sleeps while a second launches and waits. */
static struct frs_sketch *sketch_of_turns(void)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t us = 0; us < 50000; us += 10000) {
        frs_sketch_kernel(s, 1, us, us + 5, us + 15);
        frs_sketch_range(s, "backward", 1, us + 10, us + 9950);
        struct frs_call_row *launch = frs_sketch_call(s, FRS_ACTION_LAUNCH, 1, us + 100, us + 101);
        frs_sketch_op(s, launch, 1, us + 105, us + 9895);
        launch->thread_id = 2;
        frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 1, us + 110, us + 9900)->thread_id = 2;
        frs_sketch_call(s, FRS_ACTION_EVENT_QUERY, FRS_NULL, us + 5000, us + 5001)->thread_id = 3;
    }
    return s;
}

FRS_TEST(a_sleeping_main_thread_follows_the_thread_it_handed_work_to)
{
    struct fixture fixture = fixture_of(sketch_of_turns());
    ck_assert_uint_eq(frs_schedule_summary(fixture.schedule).handovers, 9);
    ck_assert_int_eq(fixture_scaled_span(&fixture, 1), 49890000);
    assert_near(fixture_scaled_span(&fixture, 0.5), 49890000 - 5 * 4895000, 0.001);
    assert_near(fixture_scaled_span(&fixture, 3), 49890000 + 5 * 2 * 9790000, 0.001);
    fixture_close(&fixture);
}

FRS_TEST(threads_that_run_side_by_side_hand_nothing_over)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t us = 0; us < 30000; us += 150) {
        int64_t thread = 1 + us / 150 % 2;
        frs_sketch_kernel(s, thread, us, us + 5, us + 50);
        s->calls.items[s->calls.count - 1]->thread_id = thread;
    }
    struct fixture fixture = fixture_of(s);
    /* Only the second thread's start counts from the first. */
    ck_assert_uint_eq(frs_schedule_summary(fixture.schedule).handovers, 1);
    fixture_close(&fixture);
}

/* The passes are too brief to infer anything from, and a third thread works all the while. */
FRS_TEST(a_call_that_names_its_caller_needs_no_inference)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t us = 0; us < 500; us += 100) {
        frs_sketch_range(s, "step", 1, us, us + 90);
        frs_sketch_kernel(s, 1, us + 1, us + 5, us + 6);
        for (int64_t at = us + 10; at < us + 90; at += 10) {
            frs_sketch_kernel(s, 2, at, at + 2, at + 3);
            struct frs_call_row *launch = s->calls.items[s->calls.count - 1];
            launch->thread_id = 2 + at / 10 % 2;
            launch->caller_thread_id = launch->thread_id == 2 ? 1 : FRS_NULL;
        }
    }
    struct fixture fixture = fixture_of(s);
    uint32_t handovers = 0;
    for (uint32_t call = 0; call < fixture.schedule->call_count; call++)
        handovers += frs_schedule_call(fixture.schedule, call).handover != FRS_NONE;
    /* To the second thread and back, but for the last time. Only the third's start is inferred. */
    ck_assert_uint_eq(handovers, 5 + 4 + 1);
    ck_assert_uint_eq(frs_schedule_summary(fixture.schedule).handovers, 1);
    fixture_close(&fixture);
    ck_assert_str_eq(frs_query("t.db", "SELECT thread_id, count(*) FROM op_ranges JOIN ops o ON "
                                       "o.id = op_id JOIN calls c ON c.id = call_id GROUP BY 1"),
                     "1,5\n2,20");
}

static uint32_t ops_in(struct frs_part part)
{
    struct fixture fixture = fixture_open("t.db", &part);
    uint32_t count = fixture.schedule->op_count;
    fixture_simulate(&fixture, NULL);
    fixture_close(&fixture);
    return count;
}

FRS_TEST(a_part_is_chosen_by_range_window_or_process)
{
    struct fixture fixture = fixture_of(sketch_of_turns());
    ck_assert_uint_eq(ops_in((struct frs_part){.range = "back*"}), 5);
    ck_assert_uint_eq(
        ops_in((struct frs_part){.has_window = true, .from_ns = 10000000, .to_ns = 30000000}), 4);
    ck_assert_uint_eq(
        ops_in((struct frs_part){"backward", true, 10000000, 30000000, .process_id = 1}), 2);
    ck_assert_uint_eq(ops_in((struct frs_part){.process_id = 2}), 0);
    struct frs_schedule *none;
    ck_assert_int_eq(
        frs_schedule_load(fixture.trace, &(struct frs_part){.range = "forward"}, &none), -ENOENT);
    fixture_simulate(&fixture, "remove-sync backward");
    ck_assert_uint_eq(fixture.effects[0].count, 5);
    ck_assert_int_eq(fixture_change(&fixture, "remove-sync backward|remove-sync absent"), -ENOENT);
    fixture_close(&fixture);
}

FRS_TEST(ops_with_no_call_keep_their_place_on_their_stream)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_op(s, NULL, 1, 0, 1000);
    frs_sketch_op(s, NULL, 1, 1001, 2000);
    frs_sketch_kernel(s, 1, 100, 2001, 3000);
    frs_sketch_op(s, NULL, 1, 3001, 4000);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 1, 200, 4005);
    frs_sketch_kernel(s, 2, 4010, 4015, 5000);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), "1>2 stream, 2>3 stream, 3>4 stream, 4>5 host");
    ck_assert_uint_eq(frs_schedule_call(fixture.schedule, 0).node, 2);
    assert_near(fixture_scaled_span(&fixture, 0.5), 2500000, 0.01);
    fixture_close(&fixture);
}

FRS_TEST_LOOP(a_late_first_op_follows_unseen_work_only_if_the_recording_began_late, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_writer_meta_int(s->writer, "windowed", _i);
    frs_sketch_kernel(s, 1, 0, 901, 1000);
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(frs_schedule_summary(fixture.schedule).pending_ns, _i ? 900000 : 0);
    fixture_close(&fixture);
}

FRS_TEST_LOOP(only_a_graph_that_may_lack_nodes_keeps_its_pauses, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 100);
    struct frs_call_row *call =
        frs_sketch_call(s, _i ? FRS_ACTION_GRAPH_LAUNCH : FRS_ACTION_MEMSET, 1, 10, 11);
    frs_sketch_op(s, call, 1, 100, 200);
    frs_sketch_op(s, call, 1, 5200, 5300);
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(frs_schedule_summary(fixture.schedule).unseen_ns, _i ? 5000000 : 0);
    assert_near(fixture_scaled_span(&fixture, 2), _i ? 10590000 : 590000, 0.01);
    fixture_close(&fixture);
}

FRS_TEST(a_lagging_device_clock_is_not_charged_to_syncs)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t us = 1000; us < 11000; us += 1000) {
        frs_sketch_kernel(s, 1, us, us - 200, us + 780);
        frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 1, us + 5, us + 990);
    }
    struct fixture fixture = fixture_of(s);
    struct frs_schedule_summary summary = frs_schedule_summary(fixture.schedule);
    ck_assert(summary.early_ops == 10 && summary.skew_ns == 200000);
    ck_assert_int_eq(fixture_scaled_span(&fixture, 1), fixture_recorded(&fixture).span_ns);
    fixture_close(&fixture);
}
