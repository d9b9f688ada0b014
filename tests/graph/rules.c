/* CUDA's ordering rules, one by one, on traces that say everything. */
#include "schedule/graph/measures.h"
#include "schedule/graph/order.h"
#include "tests/graph/fixture.h"

static struct frs_call_row *event_call(struct frs_sketch *s, enum frs_action action, int64_t stream,
                                       int64_t event, int64_t us)
{
    struct frs_call_row *call = frs_sketch_call(s, action, stream, us, us + 1);
    call->event_id = event;
    return call;
}

static void assert_deps(struct frs_sketch *s, const char *wanted)
{
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), wanted);
    fixture_simulate(&fixture, NULL);
    fixture_close(&fixture);
}

FRS_TEST(a_reused_event_binds_to_its_latest_record_at_the_time)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    event_call(s, FRS_ACTION_EVENT_RECORD, 1, 9, 10);
    event_call(s, FRS_ACTION_STREAM_WAIT, 3, 9, 20);
    frs_sketch_kernel(s, 2, 30, 35, 900);
    event_call(s, FRS_ACTION_EVENT_RECORD, 2, 9, 40);
    frs_sketch_kernel(s, 2, 50, 901, 950);
    frs_sketch_kernel(s, 3, 60, 501, 600);
    event_call(s, FRS_ACTION_STREAM_WAIT, 1, 9, 70);
    frs_sketch_kernel(s, 1, 80, 901, 990);
    assert_deps(s, "2>3 stream, 1>4 event, 1>5 stream, 2>5 event");
}

FRS_TEST(an_event_passes_order_through_a_stream_with_no_ops)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    event_call(s, FRS_ACTION_EVENT_RECORD, 1, 1, 10);
    event_call(s, FRS_ACTION_STREAM_WAIT, 2, 1, 20);
    event_call(s, FRS_ACTION_EVENT_RECORD, 2, 2, 30);
    event_call(s, FRS_ACTION_STREAM_WAIT, 3, 2, 40);
    frs_sketch_kernel(s, 3, 50, 501, 600);
    assert_deps(s, "1>2 event");
}

FRS_TEST_LOOP(a_wait_that_is_unrecorded_failed_or_captured_orders_nothing, 3)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    event_call(s, FRS_ACTION_EVENT_CREATE, FRS_NULL, 1, 0);
    frs_sketch_kernel(s, 1, 2, 5, 500);
    event_call(s, FRS_ACTION_EVENT_RECORD, 1, 1, _i == 0 ? 30 : 10);
    struct frs_call_row *wait = event_call(s, FRS_ACTION_STREAM_WAIT, 2, 1, 20);
    wait->result = _i == 1 ? 400 : 0;
    wait->flags = _i == 2 ? FRS_CALL_FLAG_CAPTURED : 0;
    frs_sketch_kernel(s, 2, 40, 501, 600);
    assert_deps(s, "");
}

FRS_TEST(the_legacy_stream_orders_only_blocking_streams_of_its_context)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 1)->kind = FRS_STREAM_KIND_PER_THREAD;
    frs_sketch_stream(s, 3)->kind = FRS_NULL;
    frs_sketch_stream(s, 4)->kind = frs_sketch_stream(s, 6)->kind = FRS_STREAM_KIND_BLOCKING;
    frs_sketch_stream(s, 4)->context_id = 2;
    frs_sketch_stream(s, 5)->kind = FRS_STREAM_KIND_LEGACY;
    for (int64_t i = 1; i <= 6; i++)
        frs_sketch_kernel(s, i, 10 * i, 100 * i, 100 * i + 99);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), "1>5 legacy, 5>6 legacy");
    fixture_simulate(&fixture, "leave-legacy @call=5");
    ck_assert_str_eq(fixture_deps(&fixture), "");
    fixture_close(&fixture);
}

/* Op 1 is ahead of the copy on its stream, op 2 is the copy, and op 3 is launched after it. */
static const struct {
    enum frs_memory_kind from, to;
    bool is_synchronous;
    const char *deps;
} copies[] = {
    {FRS_MEMORY_KIND_PAGEABLE, FRS_MEMORY_KIND_DEVICE, true, "1>2 stream, 1>3 host"},
    {FRS_MEMORY_KIND_PAGEABLE, FRS_MEMORY_KIND_DEVICE, false, "1>2 stream, 1>3 host?"},
    {FRS_MEMORY_KIND_PINNED, FRS_MEMORY_KIND_DEVICE, true, "1>2 stream, 2>3 host"},
    {FRS_MEMORY_KIND_PINNED, FRS_MEMORY_KIND_DEVICE, false, "1>2 stream"},
    {FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_PAGEABLE, false, "1>2 stream, 2>3 host"},
    {FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_PINNED, true, "1>2 stream, 2>3 host"},
    {FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_PINNED, false, "1>2 stream"},
    {FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_DEVICE, true, "1>2 stream"},
};

FRS_TEST_LOOP(copies_block_as_their_memory_says, FRS_COUNT(copies))
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    struct frs_call_row *call = frs_sketch_call(s, FRS_ACTION_MEMCPY, 1, 10, 700);
    call->flags = copies[_i].is_synchronous ? FRS_CALL_FLAG_SYNCHRONOUS : 0;
    struct frs_op_row *copy = frs_sketch_op(s, call, 1, 501, 690);
    frs_sketch_copy(copy, copies[_i].from, copies[_i].to);
    if (copies[_i].from == copies[_i].to)
        copy->direction = FRS_DIRECTION_DTOD;
    frs_sketch_kernel(s, 2, 710, 715, 800);
    assert_deps(s, copies[_i].deps);
}

FRS_TEST_LOOP(a_free_waits_for_the_device_unless_it_visibly_did_not, 3)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    struct frs_call_row *call =
        frs_sketch_call(s, FRS_ACTION_FREE, FRS_NULL, 10, _i < 2 ? 505 : 12);
    call->blocking = 1;
    call->address = _i == 0 ? 0x1000 : FRS_NULL;
    frs_sketch_kernel(s, 2, 510, 515, 600);
    assert_deps(s, (const char *[]){"1>2 host", "1>2 host?", ""}[_i]);
}

FRS_TEST(a_device_sync_leaves_other_devices_alone)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 2)->device_id = 2;
    frs_sketch_kernel(s, 1, 0, 5, 500);
    frs_sketch_kernel(s, 2, 10, 15, 400);
    frs_sketch_call(s, FRS_ACTION_DEVICE_SYNC, FRS_NULL, 20, 505)->device_id = 1;
    frs_sketch_kernel(s, 3, 510, 515, 600);
    assert_deps(s, "1>3 host");
}

FRS_TEST(context_wide_records_and_waits_cover_every_stream)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 3)->device_id = frs_sketch_stream(s, 4)->device_id = 2;
    frs_sketch_kernel(s, 1, 0, 5, 500);
    frs_sketch_kernel(s, 2, 10, 15, 400);
    event_call(s, FRS_ACTION_CONTEXT_RECORD, FRS_NULL, 1, 20)->device_id = 1;
    event_call(s, FRS_ACTION_CONTEXT_WAIT, FRS_NULL, 1, 30)->device_id = 2;
    frs_sketch_kernel(s, 3, 40, 501, 600);
    frs_sketch_kernel(s, 4, 50, 501, 600);
    assert_deps(s, "1>3 event, 2>3 event, 1>4 event, 2>4 event");
}

static void value_call(struct frs_sketch *s, enum frs_action action, int64_t stream, int64_t value,
                       int64_t us)
{
    struct frs_call_row *call = frs_sketch_call(s, action, stream, us, us + 1);
    call->address = 0x7000;
    call->value = value;
}

FRS_TEST(a_value_wait_follows_the_first_write_that_satisfies_it)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    /* The counter wraps at the second write. */
    for (int64_t i = 0; i < 3; i++) {
        frs_sketch_kernel(s, 1, 10 * i, 100 * i + 5, 100 * i + 100);
        value_call(s, FRS_ACTION_WRITE_VALUE, 1, (UINT32_MAX + i) & UINT32_MAX, 10 * i + 5);
    }
    value_call(s, FRS_ACTION_WAIT_VALUE, 2, 0, 40);
    frs_sketch_kernel(s, 2, 50, 201, 300);
    value_call(s, FRS_ACTION_WAIT_VALUE, 3, 7, 60);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), "1>2 stream, 2>3 stream, 2>4 value");
    frs_assert_contains(frs_schedule_call(fixture.schedule, 8).defect, "no earlier call wrote");
    ck_assert_uint_eq(frs_schedule_summary(fixture.schedule).defective_calls, 1);
    fixture_close(&fixture);
}

FRS_TEST_LOOP(replay_waits_at_a_query_only_if_it_ends_a_run_of_polls, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 1000);
    event_call(s, FRS_ACTION_EVENT_RECORD, 1, 1, 10);
    for (int64_t us = 20; us < 1000; us += 20)
        event_call(s, FRS_ACTION_EVENT_QUERY, FRS_NULL, 1, us)->result = FRS_RESULT_NOT_READY;
    if (_i)
        frs_sketch_call(s, FRS_ACTION_ALLOC, FRS_NULL, 990, 991);
    event_call(s, FRS_ACTION_EVENT_QUERY, FRS_NULL, 1, 1005);
    frs_sketch_kernel(s, 2, 1010, 1015, 1016);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture), "1>2 host?");
    ck_assert_int_eq(fixture_scaled_span(&fixture, 1), 1011000);
    assert_near(fixture_scaled_span(&fixture, 0.5), _i ? 1011000 : 513000, 0.005);
    assert_near(fixture_scaled_span(&fixture, 3), _i ? 2985000 : 3003000, 0.001);
    fixture_close(&fixture);
}

static void add_graph_edges(struct frs_sketch *s, const int64_t (*edges)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct frs_graph_edge_row edge = {(int64_t)i + 1, 1, edges[i][0], edges[i][1], 0};
        frs_assert_ok(frs_writer_add(s->writer, FRS_TABLE_GRAPH_EDGES, &edge));
    }
}

/* Nodes 4, then 2 and 3, then 1, each on a stream of the driver's own. */
static void launch_diamond(struct frs_sketch *s, int64_t stream, int64_t call_us, int64_t us)
{
    static const int64_t nodes[][3] = {{4, 0, 100}, {3, 100, 200}, {2, 101, 300}, {1, 300, 400}};
    struct frs_call_row *call =
        frs_sketch_call(s, FRS_ACTION_GRAPH_LAUNCH, stream, call_us, call_us + 1);
    call->graph_id = 1;
    for (size_t i = 0; i < FRS_COUNT(nodes); i++)
        frs_sketch_op(s, call, 10 + nodes[i][0], us + nodes[i][1], us + nodes[i][2])->graph_node =
            nodes[i][0];
}

FRS_TEST(a_graph_launch_keeps_its_edges_through_nodes_with_no_op)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    add_graph_edges(s, (const int64_t[][2]){{4, 9}, {9, 2}, {9, 3}, {2, 1}, {3, 1}}, 5);
    launch_diamond(s, 1, 0, 5);
    frs_sketch_kernel(s, 1, 10, 405, 500);
    launch_diamond(s, 2, 20, 405);
    struct fixture fixture = fixture_of(s);
    ck_assert_str_eq(fixture_deps(&fixture),
                     "1>2 graph, 1>3 graph, 3>4 graph, 2>4 graph, 4>5 stream, 4>6 graph, "
                     "6>7 graph, 6>8 graph, 8>9 graph, 7>9 graph");
    struct frs_order *order;
    frs_assert_ok(frs_order_create(fixture.schedule, FRS_EDGES_CERTAIN, &order));
    uint32_t nodes[6];
    for (int64_t id = 1; id < 6; id++)
        nodes[id] =
            frs_schedule_op(fixture.schedule, frs_schedule_find_op(fixture.schedule, id)).node;
    ck_assert(frs_order_precedes(order, nodes[1], nodes[4]));
    ck_assert(frs_order_precedes(order, nodes[2], nodes[5]));
    ck_assert(!frs_order_precedes(order, nodes[2], nodes[3]));
    frs_order_free(order);
    assert_near(fixture_simulate(&fixture, NULL).span_ns, 800000, 0.01);
    struct frs_activity serial = fixture_simulate(&fixture, "one-stream");
    ck_assert_int_eq(serial.overlap_ns, 0);
    fixture_close(&fixture);
}

FRS_TEST_LOOP(a_graph_with_no_edges_or_with_a_cycle_is_ordered_by_time, 2)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    add_graph_edges(s, (const int64_t[][2]){{4, 2}, {2, 4}}, _i ? 2 : 0);
    launch_diamond(s, 1, 0, 5);
    frs_sketch_kernel(s, 1, 10, 405, 500);
    assert_deps(s, "1>2 graph?, 1>3 graph?, 3>4 graph?, "
                   "1>5 stream, 2>5 stream, 3>5 stream, 4>5 stream");
}

FRS_TEST(a_loop_in_a_graph_is_ordered_by_time)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    add_graph_edges(s, (const int64_t[][2]){{1, 2}}, 1);
    struct frs_call_row *call = frs_sketch_call(s, FRS_ACTION_GRAPH_LAUNCH, 1, 0, 1);
    call->graph_id = 1;
    for (int64_t i = 0; i < 4; i++)
        frs_sketch_op(s, call, 1, 5 + 10 * i, 14 + 10 * i)->graph_node = 1 + i % 2;
    assert_deps(s, "1>2 graph?, 2>3 graph?, 3>4 graph?");
}

FRS_TEST(a_dependent_launch_is_not_charged_for_its_wait)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 1005);
    frs_sketch_kernel(s, 1, 10, 20, 1105)->flags = FRS_OP_FLAG_DEPENDENT_LAUNCH;
    struct fixture fixture = fixture_of(s);
    struct frs_breaks breaks;
    frs_assert_ok(
        frs_count_breaks(fixture.schedule, frs_schedule_recorded(fixture.schedule), 0, &breaks));
    ck_assert(breaks.checked == 1 && breaks.broken == 0);
    ck_assert_int_eq(fixture_scaled_span(&fixture, 2), 2200000);
    fixture_close(&fixture);
}

FRS_TEST(a_broken_edge_is_counted_and_named)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 500);
    event_call(s, FRS_ACTION_EVENT_RECORD, 1, 1, 10);
    event_call(s, FRS_ACTION_STREAM_WAIT, 2, 1, 20);
    frs_sketch_kernel(s, 2, 30, 400, 600);
    struct fixture fixture = fixture_of(s);
    const struct frs_times *times = frs_schedule_recorded(fixture.schedule);
    struct frs_breaks breaks;
    frs_assert_ok(frs_count_breaks(fixture.schedule, times, 1000, &breaks));
    ck_assert(breaks.broken == 1 && breaks.from_op == 0 && breaks.to_op == 1 && breaks.call == 2);
    ck_assert_int_eq(breaks.early_ns, 100000);
    fixture_simulate(&fixture, NULL);
    ck_assert_double_eq(fixture_starts_within(&fixture, 1000), 0.5);
    fixture_close(&fixture);
}

FRS_TEST(launches_block_under_cuda_launch_blocking)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_setting(s, "CUDA_LAUNCH_BLOCKING", "1");
    frs_sketch_op(s, frs_sketch_call(s, FRS_ACTION_LAUNCH, 1, 0, 505), 1, 5, 500);
    frs_sketch_op(s, frs_sketch_call(s, FRS_ACTION_LAUNCH, 2, 510, 605), 2, 515, 600);
    assert_deps(s, "1>2 host");
}

FRS_TEST(a_hung_program_keeps_its_edges)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_kernel(s, 1, 0, 5, 50);
    struct frs_op_row *hung = frs_sketch_kernel(s, 1, 10, 0, 0);
    hung->start_ns = hung->end_ns = FRS_NULL;
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 1, 20, 0)->end_ns = FRS_NULL;
    struct fixture fixture = fixture_of(s);
    struct frs_scheduled_call sync = frs_schedule_call(fixture.schedule, 2);
    ck_assert(sync.is_unreturned && sync.blocks && sync.defect);
    ck_assert_uint_eq(frs_schedule_edge(fixture.schedule, sync.last_node, 1).from,
                      frs_schedule_op(fixture.schedule, 1).node);
    ck_assert_uint_eq(frs_schedule_summary(fixture.schedule).untimed_ops, 1);
    fixture_simulate(&fixture, NULL);
    fixture_close(&fixture);
}

static int count_dep(const struct frs_dep *dep __attribute__((unused)), void *context)
{
    ++*(size_t *)context;
    return 0;
}

FRS_TEST_LOOP(a_stream_for_every_step_keeps_edges_and_deps_linear, 3)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 1)->kind = FRS_STREAM_KIND_LEGACY;
    for (int64_t i = 2; i <= 1000; i++) {
        frs_sketch_stream(s, i)->kind = FRS_STREAM_KIND_BLOCKING;
        frs_sketch_kernel(s, i, 50 * i, 50 * i + 5, 50 * i + 30);
        frs_sketch_call(s, _i ? FRS_ACTION_STREAM_SYNC : FRS_ACTION_DEVICE_SYNC,
                        (int64_t[]){FRS_NULL, 1, i}[_i], 50 * i + 10, 50 * i + 35);
    }
    struct fixture fixture = fixture_of(s);
    size_t deps = 0;
    frs_assert_ok(frs_schedule_deps(fixture.schedule, FRS_EDGES_ALL, count_dep, &deps));
    ck_assert_uint_lt(fixture.schedule->edges.count, 10 * 1000);
    ck_assert(deps >= 998 && deps < 20 * 1000);
    /* Enough distant questions that the later ones are answered from a sweep. */
    struct frs_order *order;
    frs_assert_ok(frs_order_create(fixture.schedule, FRS_EDGES_CERTAIN, &order));
    for (uint32_t op = 998; op > 0; op--)
        ck_assert(frs_order_precedes(order, frs_schedule_op(fixture.schedule, 0).node,
                                     frs_schedule_op(fixture.schedule, op).node));
    ck_assert(!frs_order_precedes(order, frs_schedule_op(fixture.schedule, 0).node,
                                  frs_schedule_call(fixture.schedule, 1).node));
    frs_order_free(order);
    fixture_close(&fixture);
}

FRS_TEST(an_empty_trace_has_an_empty_schedule)
{
    assert_deps(frs_sketch_begin("t.db"), "");
}
