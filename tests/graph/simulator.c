/* The simulator's model of a device: what ops contend for, and peers on other ranks. */
#include <math.h>

#include "schedule/graph/collectives.h"
#include "tests/graph/fixture.h"

FRS_TEST(constants_come_from_the_trace_and_recorded_delays_do_not)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t us = 0; us < 10000; us += 1000) {
        frs_sketch_kernel(s, 1, us, us + 8, us + 100);
        int64_t delay = us == 9000 ? 5000 : 3;
        frs_sketch_kernel(s, 1, us + 2, us + 100 + delay, us + 200 + delay);
    }
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(fixture.predictor.model.devices[0].launch_ns, 7000);
    ck_assert_int_eq(fixture.predictor.model.devices[0].stream_gap_ns, 3000);
    ck_assert_int_eq(fixture.predictor.model.unexplained_ns, 4997000);
    ck_assert_int_eq(fixture_simulate(&fixture, NULL).span_ns, 9195000);
    assert_near(fixture_simulate(&fixture, "scale-host 0.5").span_ns, 4695000, 0.001);
    fixture_close(&fixture);
}

FRS_TEST(copies_in_one_direction_share_an_engine)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    for (int64_t i = 0; i < 3; i++) {
        struct frs_call_row *call =
            frs_sketch_call(s, FRS_ACTION_MEMCPY, i + 1, 200 * i, 200 * i + 1);
        frs_sketch_copy(frs_sketch_op(s, call, i + 1, 200 * i + 5, 200 * i + 105),
                        i < 2 ? FRS_MEMORY_KIND_PINNED : FRS_MEMORY_KIND_DEVICE,
                        i < 2 ? FRS_MEMORY_KIND_DEVICE : FRS_MEMORY_KIND_PINNED);
    }
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(fixture_scaled_span(&fixture, 10), 2000000);
    ck_assert_int_eq(fixture_op_time(&fixture, 2).start_ns, fixture_op_time(&fixture, 1).end_ns);
    ck_assert_int_eq(fixture_op_time(&fixture, 3).start_ns, 405000);
    fixture_close(&fixture);
}

FRS_TEST(a_full_queue_holds_the_host_only_while_it_is_full)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    int64_t us = 0;
    for (int64_t i = 0; i < 2000; i++) {
        int64_t room_us = i < 800 ? 0 : 5 + 1000 * (i - 799);
        struct frs_call_row *call =
            frs_sketch_call(s, FRS_ACTION_LAUNCH, 1, us, FRS_MAX(us, room_us) + 1);
        frs_sketch_op(s, call, 1, 5 + 1000 * i, 1005 + 1000 * i);
        us = call->end_ns / 1000;
    }
    frs_sketch_kernel(s, 2, us, us + 5, us + 6);
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(fixture.predictor.model.devices[0].queue_depth, 800);
    for (int halvings = 0; halvings < 2; halvings++) {
        fixture_scaled_span(&fixture, 1.0 / (1 + halvings));
        assert_near(fixture_op_time(&fixture, 2001).start_ns, us * 1000.0 / (1 + halvings), 0.001);
    }
    fixture_close(&fixture);
}

FRS_TEST_LOOP(one_connection_starts_kernels_in_call_order, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_setting(s, "CUDA_DEVICE_MAX_CONNECTIONS", _i ? "1" : "8");
    frs_sketch_kernel(s, 1, 0, 5, 1000);
    frs_sketch_kernel(s, 1, 10, 1000, 2000);
    frs_sketch_kernel(s, 2, 20, 1000, 1500);
    struct fixture fixture = fixture_of(s);
    fixture_simulate(&fixture, NULL);
    ck_assert_int_eq(fixture_op_time(&fixture, 3).start_ns, _i ? 1000000 : 25000);
    fixture_close(&fixture);
}

/* The device has 100 SMs, and each holds two such blocks. */
static void give_blocks(struct frs_op_row *op, int64_t blocks)
{
    op->block_x = 1024;
    op->grid_x = blocks;
}

FRS_TEST(priority_decides_between_kernels_that_each_fill_the_device)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    give_blocks(frs_sketch_kernel(s, 1, 0, 5, 1005), 20000);
    give_blocks(frs_sketch_kernel(s, 2, 100, 1005, 1205), 4000);
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(fixture_simulate(&fixture, NULL).span_ns, 1000000);
    fixture.options.footprint = true;
    ck_assert_int_eq(fixture_simulate(&fixture, NULL).span_ns, 1200000);
    ck_assert_int_eq(fixture_op_time(&fixture, 2).start_ns, 1005000);
    ck_assert_int_eq(fixture_simulate(&fixture, "priority 2=-1").span_ns, 1200000);
    ck_assert_int_eq(fixture_op_time(&fixture, 2).end_ns, 305000);
    fixture_close(&fixture);
}

FRS_TEST(contention_in_a_recorded_duration_is_not_charged_twice)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    give_blocks(frs_sketch_kernel(s, 1, 0, 5, 1005), 100);
    give_blocks(frs_sketch_kernel(s, 2, 2, 7, 1507), 20000);
    struct fixture fixture = fixture_of(s);
    int64_t solo_ns[2];
    frs_assert_ok(frs_solo_durations(fixture.schedule, solo_ns));
    assert_near(solo_ns[0], 1000000, 0.0001);
    assert_near(solo_ns[1], 1001000, 0.0001);
    fixture.options.footprint = true;
    assert_near(fixture_simulate(&fixture, NULL).span_ns, 1502000, 0.0001);
    assert_near(fixture_simulate(&fixture, "one-stream").span_ns, 2001000, 0.0001);
    fixture_close(&fixture);
}

static struct frs_op_row *add_collective(struct frs_sketch *s, int64_t stream, int64_t call_us,
                                         int64_t start_us, int64_t end_us)
{
    return frs_sketch_named(s, "_Z38ncclDevKernel_AllReduce_Sum_f32_RING_LL", stream, call_us,
                            start_us, end_us);
}

static struct frs_sketch *sketch_of_two_ranks(void)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 2)->process_id = frs_sketch_stream(s, 2)->device_id = 2;
    return s;
}

FRS_TEST(a_slower_rank_moves_its_peers)
{
    struct frs_sketch *s = sketch_of_two_ranks();
    frs_sketch_kernel(s, 1, 0, 5, 100);
    frs_sketch_kernel(s, 2, 0, 5, 1000);
    add_collective(s, 1, 10, 100, 1050);
    add_collective(s, 2, 10, 1000, 1050);
    struct fixture fixture = fixture_of(s);
    struct frs_collectives found;
    frs_assert_ok(frs_match_collectives(fixture.schedule, &found));
    const struct frs_collective *peers = found.list.items;
    ck_assert(found.list.count == 2 && peers[0].sequence == 1 && peers[1].is_last);
    ck_assert(peers[0].rank == 0 && peers[0].wait_ns == 900000 && peers[0].transfer_ns == 50000);
    frs_vec_free(&found.list);
    fixture_simulate(&fixture, "scale kernel=0.5@rank=1");
    ck_assert_int_eq(fixture_op_time(&fixture, 3).end_ns, 552500);
    ck_assert_uint_eq(fixture.simulation.joined_collectives, 2);
    fixture_close(&fixture);
}

FRS_TEST(collectives_that_would_deadlock_keep_their_durations)
{
    struct frs_sketch *s = sketch_of_two_ranks();
    frs_sketch_stream(s, 4)->process_id = frs_sketch_stream(s, 4)->device_id = 2;
    for (int64_t stream = 1; stream <= 4; stream++)
        add_collective(s, stream, stream, 10, 500)->communicator =
            frs_writer_text(s->writer, stream == 1 || stream == 4 ? "data" : "tensor");
    struct fixture fixture = fixture_of(s);
    fixture_simulate(&fixture, NULL);
    ck_assert_uint_eq(fixture.simulation.joined_collectives, 4);
    fixture_simulate(&fixture, "one-stream");
    ck_assert_uint_eq(fixture.simulation.fixed_collectives, 2);
    fixture_close(&fixture);
}

FRS_TEST(an_impossible_what_if_is_refused)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 100);
    struct fixture fixture = fixture_of(s);
    ck_assert_int_eq(fixture_change(&fixture, "priority 9=0"), -EINVAL);
    ck_assert_int_eq(fixture_change(&fixture, "scale *=1e6|scale *=1e6|scale *=1e6"), -ERANGE);
    ck_assert_int_eq(fixture_simulate(&fixture, NULL).span_ns, 95000);
    fixture_close(&fixture);
}
