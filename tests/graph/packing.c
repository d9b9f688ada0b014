/* Packed nodes, edges and times give back what they were given. */
#include "schedule/graph/nodes.h"
#include "tests/graph/fixture.h"

enum {
    NODES = 5 * FRS_NODES_A_BLOCK
};

/* Mostly from the node before, so that some are of the kind that is not stored. */
static struct frs_edge random_edge(uint64_t *seed, uint32_t node)
{
    uint32_t from = frs_random(seed, 2) ? node - 1 : frs_random(seed, node);
    if (frs_random(seed, 2))
        return frs_new_edge(from, FRS_REASON_LAUNCH, FRS_CERTAIN);
    struct frs_edge edge = {.from = from, .reason = FRS_REASON_LAUNCH};
    if (frs_random(seed, 2))
        edge.reason = frs_random(seed, frs_reasons.count);
    edge.certainty = frs_random(seed, FRS_INCIDENTAL + 1);
    edge.may_overlap = frs_random(seed, 2);
    edge.is_replayed = frs_random(seed, 2);
    return edge;
}

static void connect_and_compare(struct frs_nodes *nodes, uint64_t seed)
{
    uint64_t again = seed;
    for (uint32_t node = 0; node < NODES; node++) {
        frs_nodes_open(nodes, node);
        for (uint64_t left = node ? frs_random(&seed, 4) : 0; left > 0; left--)
            frs_assert_ok(frs_nodes_add_edge(nodes, random_edge(&seed, node)));
    }
    frs_nodes_open(nodes, NODES);
    ck_assert_uint_lt(nodes->edges.count, nodes->edge_count);
    for (uint32_t node = 1; node < NODES; node++) {
        uint32_t count = frs_random(&again, 4);
        ck_assert_uint_eq(frs_nodes_edge_count(nodes, node), count);
        for (uint32_t i = 0; i < count; i++) {
            struct frs_edge given = random_edge(&again, node);
            struct frs_edge kept = frs_nodes_edge(nodes, node, i);
            ck_assert(kept.from == given.from && kept.reason == given.reason &&
                      kept.certainty == given.certainty && kept.may_overlap == given.may_overlap &&
                      kept.is_replayed == given.is_replayed);
        }
    }
}

/* From all calls to all ops. */
FRS_TEST_LOOP(nodes_keep_their_items_and_their_latest_edges, 5)
{
    struct frs_nodes nodes;
    frs_assert_ok(frs_nodes_init(&nodes, NODES));
    uint64_t seed = _i + 1;
    uint32_t items[NODES];
    uint32_t calls = 0;
    uint32_t ops = 0;
    for (uint32_t node = 0; node < NODES; node++) {
        bool is_op = (int)frs_random(&seed, 4) < _i;
        items[node] = is_op ? ops++ : calls++;
        frs_nodes_add(&nodes, is_op ? FRS_NODE_OP : FRS_NODE_CALL, items[node]);
    }
    connect_and_compare(&nodes, seed);
    connect_and_compare(&nodes, seed + 1);
    for (uint32_t node = 0; node < NODES; node++)
        ck_assert_uint_eq(frs_nodes_item(&nodes, node), items[node]);
    frs_nodes_free(&nodes);
}

FRS_TEST(more_edges_than_a_block_can_count_are_refused)
{
    struct frs_nodes nodes;
    frs_assert_ok(frs_nodes_init(&nodes, 2));
    frs_nodes_open(&nodes, 0);
    frs_nodes_open(&nodes, 1);
    const uint32_t most = (1 << FRS_EDGE_OFFSET_BITS) - 1;
    int err = 0;
    for (uint32_t i = 0; !err && i <= most; i++)
        err = frs_nodes_add_edge(&nodes, frs_new_edge(0, FRS_REASON_STREAM, FRS_CERTAIN));
    ck_assert_int_eq(err, -EFBIG);
    frs_nodes_open(&nodes, 2);
    ck_assert_uint_eq(frs_nodes_edge_count(&nodes, 1), most);
    frs_nodes_free(&nodes);
}

FRS_TEST(neighbouring_nodes_keep_starts_that_are_any_distance_apart)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 100);
    struct fixture fixture = fixture_of(s);
    struct frs_times *times;
    frs_assert_ok(frs_times_create(fixture.schedule, &times));
    frs_assert_ok(frs_times_set(times, 0, (struct frs_interval){0, 1}));
    const int64_t edges_ns[] = {0, INT32_MAX, -INT32_MAX, FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    for (size_t i = 0; i < FRS_COUNT(edges_ns); i++) {
        for (int64_t ns = edges_ns[i] - 2; ns <= edges_ns[i] + 2; ns++) {
            frs_assert_ok(frs_times_set(times, 1, (struct frs_interval){ns, ns + 7}));
            ck_assert_int_eq(frs_times_get(times, 1).start_ns, ns);
            ck_assert_int_eq(frs_times_get(times, 1).end_ns, ns + 7);
        }
    }
    frs_assert_ok(frs_times_set(times, 1, (struct frs_interval){FRS_NULL, FRS_NULL}));
    ck_assert_int_eq(frs_times_get(times, 1).start_ns, FRS_NULL);
    ck_assert_int_eq(frs_times_get(times, 0).start_ns, 0);
    frs_times_free(times);
    fixture_close(&fixture);
}
