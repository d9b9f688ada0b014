/* The graph and the simulator on traces from real GPUs. */
#include <math.h>
#include <string.h>

#include "schedule/graph/collectives.h"
#include "schedule/load/load.h"
#include "tests/graph/fixture.h"

static struct fixture open_real(const char *name)
{
    frs_assert_status(
        FRESHET("import", frs_real_trace(frs_test_format("kineto/%s", name)), "-f", "-o", "t.db"),
        0);
    return fixture_open("t.db", NULL);
}

FRS_TEST(the_simulator_reproduces_every_large_trace)
{
    static const char *const names[] = {"a100_graphs_nccl.json.gz",   "a100_nccl.json.gz",
                                        "b200_eager.json.gz",         "dlrm_8ranks",
                                        "graph_replay_small.json.gz", "old2021_13streams.json.gz",
                                        "old_bare_array.json.gz",     "pg509_blocking.json.gz",
                                        "pg509_nonblocking.json.gz",  "a100_alexnet_sync.json.gz",
                                        "a100_sync_3streams.json.gz"};
    size_t count = FRS_COUNT(names);
    double mean_error = 0;
    for (size_t i = 0; i < count; i++) {
        struct fixture fixture = open_real(names[i]);
        int64_t span_ns = fixture_recorded(&fixture).span_ns;
        for (int footprint = 1; footprint >= 0; footprint--) {
            fixture.options.footprint = footprint;
            double error = fabs((double)fixture_simulate(&fixture, NULL).span_ns / span_ns - 1);
            double starts = fixture_starts_within(&fixture, span_ns / 100 * 3);
            ck_assert_msg(error <= 0.03 && starts >= 0.95, "%s: span off by %g, %g of the starts",
                          names[i], error, starts);
            mean_error += error / 2 / (double)count;
        }
        fixture_close(&fixture);
    }
    ck_assert_double_le(mean_error, 0.01);
}

FRS_TEST(blocking_copies_follow_their_durations)
{
    struct fixture fixture = open_real("pg509_blocking.json.gz");
    /* Its 2,000 launches overfill the queue, so slower kernels also hold the copies back. */
    assert_near(fixture_scaled_span(&fixture, 3), 655000000, 0.01);
    assert_near(fixture_simulate(&fixture, "scale *=3|launch-queue 4096").span_ns, 500000000, 0.06);
    assert_near(fixture.predictor.model.devices[0].queue_depth, 1024, 0.01);
    fixture_close(&fixture);
}

/*
 * Each stream has a memset and a kernel. The sync records tell of a query of the first stream's
 * event, a wait of the third stream for the first, and a query of the second stream's event.
 */
FRS_TEST(three_streams_have_the_edges_of_their_sync_records)
{
    struct fixture fixture = open_real("a100_sync_3streams.json.gz");
    ck_assert_str_eq(fixture_deps(&fixture),
                     "1>2 stream, 2>3 host?, 3>4 stream, 2>5 event, 4>5 host?, 5>6 stream");
    fixture_close(&fixture);
}

FRS_TEST(the_last_rank_to_arrive_is_found)
{
    struct fixture fixture = open_real("dlrm_8ranks");
    struct frs_collectives found;
    frs_assert_ok(frs_match_collectives(fixture.schedule, &found));
    const struct frs_collective *first = found.list.items;
    ck_assert(found.list.count == 64 && first->peer_count == 8 && first->sequence == 1);
    ck_assert(first[7].rank == 7 && first[7].is_last && first[7].transfer_ns == 10000);
    assert_near(first[1].wait_ns, 7600000, 0.01);
    frs_vec_free(&found.list);
    fixture_simulate(&fixture, NULL);
    ck_assert_uint_eq(fixture.simulation.joined_collectives, 64);
    fixture_close(&fixture);
}

FRS_TEST(the_autograd_threads_ops_belong_to_the_main_threads_range)
{
    struct fixture whole = open_real("a100_nccl.json.gz");
    struct fixture part = fixture_open("t.db", &(struct frs_part){.range = "## backward ##"});
    ck_assert_uint_eq(part.schedule->op_count, 2391);
    assert_near(fixture_recorded(&part).busy_ns, 124000000, 0.005);
    fixture_close(&part);
    fixture_close(&whole);
}
