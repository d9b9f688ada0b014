/* What-ifs make new schedules, and leave the original as it was. */
#include "schedule/graph/measures.h"
#include "schedule/list/edit.h"
#include "tests/graph/fixture.h"

static const char *deps_of(const struct fixture *fixture, struct frs_schedule *schedule)
{
    struct fixture view = *fixture;
    view.schedule = schedule;
    return fixture_deps(&view);
}

static struct frs_schedule *build(struct frs_list_editor *editor, const struct fixture *fixture)
{
    struct frs_call_list list;
    struct frs_schedule *schedule;
    frs_assert_ok(frs_edit_end(editor, &list));
    frs_assert_ok(frs_schedule_build(&list, fixture->original, &schedule));
    return schedule;
}

static int64_t span_of(const struct fixture *fixture, const struct frs_schedule *schedule)
{
    struct frs_simulation run;
    struct frs_activity activity;
    frs_assert_ok(frs_simulate(schedule, &fixture->model, NULL, &run));
    frs_assert_ok(frs_measure_activity(schedule, run.times, &activity));
    frs_times_free(run.times);
    return activity.span_ns;
}

FRS_TEST(two_edited_lists_stand_beside_their_original)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 105);
    frs_sketch_kernel(s, 1, 1000, 1005, 1505);
    frs_sketch_kernel(s, 2, 1100, 1105, 1205);
    struct fixture fixture = fixture_of(s);
    struct frs_call_list before;
    frs_assert_ok(frs_list_copy(&fixture.original->list, &before));

    struct frs_list_editor merger, inserter;
    frs_edit_begin(&merger, &fixture.original->list);
    frs_edit_keep(&merger, 0);
    frs_edit_merge(&merger, 1);
    frs_edit_move_op(&merger, 1);
    frs_edit_keep(&merger, 2);

    frs_edit_begin(&inserter, &fixture.original->list);
    struct frs_listed_call first = *frs_edit_keep(&inserter, 0);
    frs_edit_keep(&inserter, 1);
    frs_edit_insert(&inserter, 0, FRS_ACTION_EVENT_RECORD, first.stream);
    frs_edit_insert(&inserter, 0, FRS_ACTION_STREAM_WAIT, before.calls.items[2].stream)->source = 2;
    frs_edit_keep(&inserter, 2);

    struct frs_schedule *merged = build(&merger, &fixture);
    struct frs_schedule *ordered = build(&inserter, &fixture);
    ck_assert(merged->call_count == 2 && ordered->call_count == 5);
    ck_assert_str_eq(deps_of(&fixture, merged), "1>2 stream");
    ck_assert_str_eq(deps_of(&fixture, ordered), "1>2 stream, 2>3 event");
    ck_assert_int_eq(span_of(&fixture, merged), 600000);
    ck_assert_int_eq(span_of(&fixture, ordered), 1600000);

    const struct frs_call_list *after = &fixture.original->list;
    ck_assert(after->calls.count == 3 && after->ops.count == 3);
    ck_assert_mem_eq(after->calls.items, before.calls.items, 3 * sizeof *before.calls.items);
    ck_assert_mem_eq(after->ops.items, before.ops.items, 3 * sizeof *before.ops.items);
    ck_assert_str_eq(fixture_deps(&fixture), "1>2 stream");
    ck_assert_int_eq(span_of(&fixture, fixture.original), 1500000);
    frs_list_free(&before);
    frs_schedule_free(merged);
    frs_schedule_free(ordered);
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
