/* The graph and the simulator against the reference model, on seeded random programs. */
#include <stdlib.h>
#include <string.h>

#include "schedule/graph/measures.h"
#include "schedule/graph/order.h"
#include "tests/graph/fixture.h"
#include "tests/graph/programs.h"

static uint64_t seed_count(void)
{
    return frs_test_is_full() ? 2000 : 32;
}

struct closure {
    const struct frs_schedule *schedule;
    bool precedes[FRS_PROGRAM_STEPS][FRS_PROGRAM_STEPS];
};

/* Deps come by rising target, so all that precedes the source is already known. */
static int close_over(const struct frs_dep *dep, void *context)
{
    struct closure *closure = context;
    int64_t from = frs_schedule_op(closure->schedule, dep->from_op).id - 1;
    int64_t to = frs_schedule_op(closure->schedule, dep->to_op).id - 1;
    if (dep->is_inferred)
        return 0;
    for (int64_t i = 0; i <= from; i++)
        closure->precedes[i][to] |= i == from || closure->precedes[i][from];
    return from < to ? 0 : frs_fail(-EINVAL, "a dep points backwards");
}

static void check_order(const struct frs_schedule *schedule, const struct frs_outcome *reference)
{
    struct frs_order *order;
    frs_assert_ok(frs_order_create(schedule, FRS_EDGES_CERTAIN, &order));
    size_t wrong = 0;
    for (uint32_t a = 0; a < schedule->op_count; a++) {
        for (uint32_t b = 0; b < schedule->op_count; b++) {
            struct frs_scheduled_op from = frs_schedule_op(schedule, a);
            struct frs_scheduled_op to = frs_schedule_op(schedule, b);
            wrong += frs_order_precedes(order, from.node, to.node) !=
                     reference->precedes[from.id - 1][to.id - 1];
        }
    }
    ck_assert_uint_eq(wrong, 0);
    frs_order_free(order);
}

FRS_TEST_LOOP(deps_imply_exactly_the_reference_order, FRS_PROGRAM_THREADS)
{
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct frs_program program = frs_random_program(seed, seed % 8 ? 80 : 256, _i + 1);
        frs_write_program(&program, "t.db");
        struct fixture fixture = fixture_open("t.db", NULL);
        const struct frs_outcome *reference = frs_reference_run(&program, 1);
        for (enum frs_edge_set set = FRS_EDGES_CERTAIN; set <= FRS_EDGES_ALL; set++) {
            struct closure closure = {.schedule = fixture.schedule};
            frs_assert_ok(frs_schedule_deps(fixture.schedule, set, close_over, &closure));
            ck_assert_msg(memcmp(closure.precedes, reference->precedes, sizeof closure.precedes) ==
                              0,
                          "seed %d", (int)seed);
        }
        check_order(fixture.schedule, reference);
        fixture_simulate(&fixture, NULL);
        fixture_close(&fixture);
    }
}

FRS_TEST(scaled_programs_land_within_one_percent_of_the_reference)
{
    static const double factors[] = {0.5, 1, 3};
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct frs_program program = frs_random_program(seed, 200, 1);
        frs_write_program(&program, "t.db");
        struct fixture fixture = fixture_open("t.db", NULL);
        for (size_t i = 0; i < FRS_COUNT(factors); i++)
            assert_near(fixture_scaled_span(&fixture, factors[i]),
                        frs_reference_run(&program, factors[i])->span_ns, 0.01);
        fixture_close(&fixture);
    }
}

FRS_TEST(what_ifs_agree_with_the_program_so_changed)
{
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        struct frs_program program = frs_random_program(seed, 200, 1);
        frs_write_program(&program, "t.db");
        struct fixture fixture = fixture_open("t.db", NULL);
        struct frs_program unsynced = program;
        struct frs_program serial = program;
        struct frs_program freed = program;
        for (int i = 0; i < program.step_count; i++) {
            if (program.steps[i].kind >= FRS_STEP_STREAM_SYNC)
                unsynced.steps[i] = (struct frs_step){.gap_ns = program.steps[i].gap_ns};
            serial.steps[i].stream = 0;
        }
        freed.streams[0] = FRS_STREAM_KIND_NONBLOCKING;
        const char *on_legacy = "leave-legacy @call=0";
        bool has_sync = false;
        for (uint32_t i = 0; i < fixture.original->call_count; i++) {
            struct frs_scheduled_call call = frs_schedule_call(fixture.original, i);
            has_sync |= frs_action_kind(call.shape->action) == FRS_CALL_SYNCHRONIZE;
            if (call.stream == frs_schedule_find_stream(fixture.original, 1))
                on_legacy = frs_test_format("%s,%d", on_legacy, (int)call.id);
        }
        const char *changes[] = {has_sync ? "remove-sync *_sync" : NULL, "one-stream", on_legacy,
                                 NULL};
        const struct frs_program *changed[] = {&unsynced, &serial, &freed, &program};
        for (size_t i = 0; i < FRS_COUNT(changes); i++)
            assert_near(fixture_simulate(&fixture, changes[i]).span_ns,
                        frs_reference_run(changed[i], 1)->span_ns, 0.01);
        fixture_close(&fixture);
    }
}

FRS_TEST(idle_and_overlap_equal_a_count_by_instants)
{
    uint64_t state = 7;
    for (int round = 0; round < 40; round++) {
        struct frs_sketch *sketch = frs_sketch_begin("t.db");
        unsigned running[200] = {0};
        int64_t first = 200;
        int64_t last = 0;
        for (int i = 0; i < 12; i++) {
            int64_t stream = 1 + frs_random(&state, 3);
            int64_t start = frs_random(&state, 160);
            int64_t end = start + 1 + frs_random(&state, 30);
            frs_sketch_kernel(sketch, stream, 0, start, end);
            for (int64_t us = start; us < end; us++)
                running[us] |= 1 << stream;
            first = FRS_MIN(first, start);
            last = FRS_MAX(last, end);
        }
        struct frs_activity wanted = {0};
        for (int64_t us = first; us < last; us++) {
            wanted.idle_ns += running[us] ? 0 : 1000;
            wanted.overlap_ns += __builtin_popcount(running[us]) > 1 ? 1000 : 0;
        }
        struct fixture fixture = fixture_of(sketch);
        struct frs_activity activity = fixture_recorded(&fixture);
        ck_assert_int_eq(activity.span_ns, (last - first) * 1000);
        ck_assert_int_eq(activity.idle_ns, wanted.idle_ns);
        ck_assert_int_eq(activity.overlap_ns, wanted.overlap_ns);
        fixture_close(&fixture);
    }
}

/* Any column but the id and the times takes a value that is unknown, absurd or someone else's. */
static void scramble(int64_t *row, enum frs_table table, uint64_t *state)
{
    static const int64_t odd[] = {FRS_NULL, 0, -1, INT64_MAX, 1, 2, 3};
    for (int i = 1; i < frs_tables[table].column_count; i++) {
        const struct frs_column *column = &frs_tables[table].columns[i];
        if (column->is_text || frs_random(state, 6))
            continue;
        if (frs_column_is_time(column))
            row[i] = frs_random(state, 3)
                         ? (int64_t)frs_random(state, FRS_MAX_TIME_NS) >> frs_random(state, 2) * 40
                         : FRS_NULL;
        else
            row[i] = frs_random(state, 2) ? odd[frs_random(state, FRS_COUNT(odd))]
                                          : (int64_t)frs_random(state, 64);
    }
}

FRS_TEST(nonsense_rows_give_an_acyclic_graph_that_runs)
{
    for (uint64_t seed = 1; seed <= 3 * seed_count(); seed++) {
        uint64_t state = seed;
        struct frs_sketch *sketch = frs_sketch_begin("t.db");
        frs_sketch_stream(sketch, 1)->kind = FRS_STREAM_KIND_LEGACY;
        frs_sketch_stream(sketch, 2)->kind = FRS_STREAM_KIND_BLOCKING;
        for (int64_t us = 0; us < 6000; us += 100) {
            int64_t stream = 1 + frs_random(&state, 3);
            struct frs_call_row *call =
                frs_sketch_call(sketch, frs_random(&state, FRS_ACTION_COUNT), stream, us, us + 5);
            for (uint64_t ops = frs_random(&state, 5); ops > 2; ops--)
                scramble(&frs_sketch_op(sketch, call, stream, us, us + 150)->id, FRS_TABLE_OPS,
                         &state);
            scramble(&call->id, FRS_TABLE_CALLS, &state);
        }
        struct fixture fixture = fixture_of(sketch);
        size_t backwards = 0;
        for (uint32_t node = 0; node < fixture.schedule->node_count; node++)
            for (uint32_t i = 0; i < frs_schedule_node(fixture.schedule, node).edge_count; i++)
                backwards += frs_schedule_edge(fixture.schedule, node, i).from >= node;
        ck_assert_uint_eq(backwards, 0);
        fixture.options.footprint = seed % 2;
        fixture_simulate(&fixture, seed % 3 ? NULL : "one-stream");
        fixture_close(&fixture);
    }
}
