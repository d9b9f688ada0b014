/* Syncs and waits that join many streams. */
#include "schedule/graph/measures.h"
#include "tests/graph/fixture.h"

enum {
    STREAMS = 100
};

/* Each round runs a kernel on every stream, and then joins them: by a device sync, or into one. */
static void write_rounds(const char *path, int64_t streams, int rounds, bool by_events,
                         int64_t unawaited)
{
    struct frs_sketch *s = frs_sketch_begin(path);
    int64_t us = 0;
    for (int round = 0; round < rounds; round++) {
        for (int64_t stream = 1; stream <= streams; stream++, us += 10)
            frs_sketch_named(s, frs_test_format("k%d", (int)stream), stream, us, us + 2, us + 4);
        for (int64_t stream = 2; by_events && stream <= streams; stream++, us += 10) {
            frs_sketch_call(s, FRS_ACTION_EVENT_RECORD, stream, us, us + 1)->event_id = stream;
            if (stream != unawaited)
                frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, 1, us + 2, us + 3)->event_id = stream;
        }
        if (!by_events)
            frs_sketch_call(s, FRS_ACTION_DEVICE_SYNC, 1, us, us + 5);
        us += 10;
    }
    frs_sketch_write(s);
}

static int count_dep(const struct frs_dep *dep, void *count)
{
    *(size_t *)count += dep->reason != FRS_REASON_STREAM;
    return 0;
}

FRS_TEST_LOOP(the_latest_deps_keep_every_wait_and_a_few_of_a_sync, 2)
{
    write_rounds("t.db", STREAMS, 2, _i, 0);
    struct fixture fixture = fixture_open("t.db", NULL);
    size_t all = 0, latest = 0;
    frs_assert_ok(frs_schedule_deps(fixture.schedule, FRS_EDGES_CERTAIN, count_dep, &all));
    frs_assert_ok(
        frs_schedule_latest_deps(fixture.schedule, FRS_EDGES_CERTAIN, NULL, count_dep, &latest));
    ck_assert_uint_eq(all, _i ? STREAMS - 1 : STREAMS * (STREAMS - 1));
    ck_assert_uint_ge(latest, STREAMS - 1);
    ck_assert_uint_le(latest, _i ? STREAMS - 1 : 3 * STREAMS);
    fixture_close(&fixture);
}

FRS_TEST(an_op_that_outlasts_a_wide_sync_breaks_an_edge)
{
    write_rounds("t.db", STREAMS, 2, false, 0);
    struct fixture fixture = fixture_open("t.db", NULL);
    const struct frs_schedule *schedule = fixture.schedule;
    struct frs_times *times;
    struct frs_breaks breaks;
    frs_assert_ok(frs_times_map(schedule, schedule->recorded, schedule, &times));
    frs_assert_ok(frs_count_breaks(schedule, times, 0, &breaks));
    ck_assert_uint_eq(breaks.broken, 0);
    times->nodes[schedule->op_nodes[7]].end_ns = frs_times_of_op(schedule, times, STREAMS).end_ns;
    frs_assert_ok(frs_count_breaks(schedule, times, 0, &breaks));
    ck_assert_uint_eq(breaks.broken, 1);
    ck_assert_uint_eq(breaks.from_op, 7);
    frs_times_free(times);
    fixture_close(&fixture);
}

FRS_TEST(too_many_deps_are_refused_before_the_first)
{
    write_rounds("t.db", 1000, 40, false, 0);
    struct fixture fixture = fixture_open("t.db", NULL);
    size_t count = 0;
    ck_assert_int_eq(frs_schedule_deps(fixture.schedule, FRS_EDGES_ALL, count_dep, &count), -E2BIG);
    ck_assert_uint_eq(count, 0);
    fixture_close(&fixture);
}

FRS_TEST(diff_finds_one_lost_wait_among_many_and_nothing_in_fewer_streams)
{
    write_rounds("base.db", STREAMS, 6, true, 0);
    write_rounds("new.db", STREAMS, 6, true, 5);
    frs_assert_contains(FRESHET("diff", "base.db", "new.db").out, "k1 no longer waits for k5,");
    write_rounds("base.db", 20, 6, false, 0);
    write_rounds("new.db", 14, 6, false, 0);
    frs_assert_status(FRESHET("diff", "base.db", "new.db"), 0);
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline"), 0);
    frs_assert_status(FRESHET("diff", "baseline", "new.db"), 0);
}
