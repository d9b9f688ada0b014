/* What-ifs make new schedules, and leave the original as it was. */
#include "schedule/graph/measures.h"
#include "tests/graph/fixture.h"

static struct frs_schedule *change(const struct fixture *fixture, const char *options)
{
    struct frs_what_if what_if = parse_what_if(options);
    struct frs_schedule *schedule;
    frs_assert_ok(
        frs_what_if_apply(&fixture->predictor, &what_if, FRS_ESTIMATE_LIKELY, NULL, &schedule));
    frs_what_if_free(&what_if);
    return schedule;
}

static void assert_schedule(const struct fixture *fixture, struct frs_schedule *schedule,
                            uint32_t calls, const char *deps, int64_t span_us)
{
    struct fixture view = *fixture;
    struct frs_simulation run;
    struct frs_activity activity;
    view.schedule = schedule;
    frs_assert_ok(frs_simulate(schedule, &fixture->predictor.model, NULL, &run));
    frs_assert_ok(frs_measure_activity(schedule, run.times, &activity));
    frs_times_free(run.times);
    ck_assert_uint_eq(schedule->call_count, calls);
    ck_assert_str_eq(fixture_deps(&view), deps);
    ck_assert_int_eq(activity.span_ns / 1000, span_us);
}

FRS_TEST(one_that_merges_calls_and_one_that_inserts_a_wait_stand_beside_their_original)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_named(s, "a", 1, 0, 5, 105);
    frs_sketch_named(s, "b", 1, 500, 505, 1005);
    frs_sketch_named(s, "c", 1, 600, 1005, 1105);
    struct fixture fixture = fixture_of(s);
    struct frs_call_list before;
    frs_assert_ok(frs_list_copy(&fixture.original->list, &before));

    struct frs_schedule *merged = change(&fixture, "graph *");
    struct frs_schedule *moved = change(&fixture, "side-stream b");
    /* A graph launch, and a record behind it. */
    assert_schedule(&fixture, merged, 2, "1>2 graph, 2>3 graph", 702);
    /* A record and a wait on either side of the kernel. */
    assert_schedule(&fixture, moved, 7, "1>2 event, 1>3 stream, 2>3 event", 1100);
    assert_schedule(&fixture, fixture.original, 3, "1>2 stream, 2>3 stream", 1100);

    const struct frs_call_list *after = &fixture.original->list;
    ck_assert_mem_eq(after->calls.items, before.calls.items, 3 * sizeof *before.calls.items);
    ck_assert_mem_eq(after->ops.items, before.ops.items, 3 * sizeof *before.ops.items);
    frs_list_free(&before);
    frs_schedule_free(merged);
    frs_schedule_free(moved);
    fixture_close(&fixture);
}

FRS_TEST(one_process_is_loaded_without_the_others)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 2)->process_id = frs_sketch_stream(s, 2)->device_id = 2;
    frs_sketch_named(s, "first", 1, 0, 5, 100);
    frs_sketch_named(s, "second", 2, 0, 5, 1000);
    frs_sketch_write(s);
    struct fixture fixture = fixture_open("t.db", &(struct frs_part){.process_id = 2});
    const struct frs_call_list *list = &fixture.original->list;
    ck_assert(list->calls.count == 1 && list->call_shapes.count == 1);
    ck_assert(list->ops.count == 1 && list->op_shapes.count == 1 && list->ops.items->id == 2);
    fixture_close(&fixture);
}
