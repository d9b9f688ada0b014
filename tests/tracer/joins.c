/* The collector on rings that the test fills, in orders and with contents that no run can force. */
#include <string.h>

#include "common/clock.h"
#include "tests/support/test.h"
#include "tracer/collector/pending.h"
#include "tracer/collector/process.h"
#include "tracer/records.h"
#include "tracer/stack_message.h"

#define assert_query(sql, wanted) ck_assert_str_eq(frs_query("t.db", sql), wanted)

/* The trace's origin on the monotonic clock, and how far CUPTI's clock is ahead at first. */
#define ORIGIN 1000
#define WALL (1700000000 * FRS_NS_PER_S)

enum {
    CONTEXT = 0x1000,
    STREAM = 0x2000,
    EVENT = 0x3000,
    GRAPH = 0x4000,
};

static const struct frs_geometry geometry = {2, FRS_SMALLEST_RING_BYTES};
static struct frs_region *region;
static struct frs_output *output;
static struct frs_sink *sink;
static struct frs_process *process;
/* The ring that is being written, and the time, which each record moves on by 10 ns. */
static uint32_t ring;
static int64_t now;
static frs_call_token last_token;

static void put(const struct frs_record *record, size_t size)
{
    struct frs_record head = *record;
    head.words = size / 8;
    head.time_ns = ORIGIN + (now += 10);
    char *at = (char *)region + frs_ring_offset(geometry, ring) + region->rings[ring].head;
    memcpy(at, record, size);
    memcpy(at, &head, sizeof head);
    region->rings[ring].head += size;
}

static void sample_clock(int64_t offset)
{
    struct frs_pair_record sample = {{.type = FRS_RECORD_CLOCK}, offset, 20};
    put(&sample.head, sizeof sample);
}

static void open_process(void)
{
    size_t size = frs_ring_offset(geometry, geometry.ring_count);
    region = memset(aligned_alloc(FRS_BLOCK_BYTES, size), 0, size);
    region->rings_used = geometry.ring_count;
    process =
        frs_process_open(&(struct frs_process_setup){sink, region, geometry, .origin_ns = ORIGIN});
    sample_clock(WALL);
}

static void close_process(void)
{
    frs_process_close(process);
    free(region);
}

static void begin(void)
{
    frs_assert_ok(frs_output_open(&(struct frs_output_setup){"t.db", .source = "test"}, &output));
    sink = frs_sink_new(output, ORIGIN, 0);
    open_process();
}

static void end(void)
{
    close_process();
    frs_sink_request(sink,
                     (struct frs_write_request){.kind = FRS_OUTPUT_FINISH, .is_complete = true});
    struct frs_output_status status;
    frs_output_close(output, &status);
    frs_sink_free(sink);
    ck_assert_str_eq(status.failure, "");
}

/* A CUDA call with all its parts. */
struct call {
    struct frs_call_record record;
    uint64_t event;
    struct frs_extras_part extras;
    struct frs_op_part op;
};

static struct call describe(enum frs_action action, uint64_t stream, uint64_t event)
{
    bool has_op = action == FRS_ACTION_LAUNCH || action == FRS_ACTION_MEMCPY;
    return (struct call){
        .record = {.head.marks = FRS_MARK_CUDA | FRS_MARK_EVENT | FRS_MARK_EXTRAS |
                                 (has_op ? FRS_MARK_OP : 0),
                   .token = ++last_token,
                   .context = CONTEXT,
                   .stream = stream,
                   .action = action},
        .event = event,
        .extras = {.stream_kind = FRS_STREAM_KIND_NONBLOCKING,
                   .graph = strstr(frs_word(&frs_actions, action), "graph") ? GRAPH : 0},
        .op = {.kind = action == FRS_ACTION_MEMCPY ? FRS_OP_MEMCPY : FRS_OP_KERNEL,
               .direction = -1,
               .src_kind = -1,
               .dst_kind = -1},
    };
}

static void enter(struct call call)
{
    call.record.head.type = FRS_RECORD_ENTER;
    put(&call.record.head, sizeof call);
}

static void bind_to(uint32_t correlation)
{
    put(&(struct frs_record){.type = FRS_RECORD_BIND, .detail = correlation},
        sizeof(struct frs_record));
}

static void leave(struct call call, int result)
{
    call.record.head.type = FRS_RECORD_LEAVE;
    call.record.head.detail = result;
    bool creates = frs_action_kind(call.record.action) == FRS_CALL_CREATE;
    put(&call.record.head, creates ? sizeof call : sizeof call.record.head);
}

static void make(enum frs_action action, uint64_t stream, uint64_t event, uint32_t correlation)
{
    struct call call = describe(action, stream, event);
    enter(call);
    bind_to(correlation);
    leave(call, 0);
}

/* `mark` comes back as the op's registers, or as a copy's bytes. */
static struct frs_gpu_op_record gpu_op(enum frs_op_kind kind, uint32_t correlation, uint32_t mark)
{
    struct frs_gpu_op_record record = {
        .head.type = FRS_RECORD_GPU_OP,
        .run = {WALL + ORIGIN + now, WALL + ORIGIN + now + 5, .correlation = correlation,
                .context = 1, .stream = 13, .registers = mark},
        .op.kind = kind,
    };
    if (kind == FRS_OP_MEMCPY) {
        record.op.bytes = mark;
        record.op.direction = FRS_DIRECTION_DTOH;
        record.op.dst_kind = mark % 2 ? FRS_MEMORY_KIND_PAGEABLE : FRS_MEMORY_KIND_PINNED;
    }
    return record;
}

static void deliver(struct frs_gpu_op_record record)
{
    put(&record.head, sizeof record);
}

#define OPS "SELECT coalesce(registers, bytes), call_id FROM ops ORDER BY 1, 2"

FRS_TEST(ids_that_share_a_bucket_keep_their_calls_when_one_is_used_again)
{
    const uint32_t ids[] = {5, 5 + FRS_CORRELATION_BUCKETS, 5 + 2 * FRS_CORRELATION_BUCKETS};
    begin();
    for (size_t i = 0; i < FRS_COUNT(ids); i++)
        make(FRS_ACTION_LAUNCH, STREAM, 0, ids[i]);
    deliver(gpu_op(FRS_OP_KERNEL, ids[1], 2));
    make(FRS_ACTION_LAUNCH, STREAM, 0, ids[1]);
    deliver(gpu_op(FRS_OP_KERNEL, ids[2], 3));
    deliver(gpu_op(FRS_OP_KERNEL, ids[1], 4));
    deliver(gpu_op(FRS_OP_KERNEL, ids[0], 1));
    end();
    assert_query(OPS, "1,1\n2,2\n3,3\n4,4");
}

FRS_TEST(a_reused_handle_is_a_new_object_whichever_ring_is_read_first)
{
    begin();
    ring = 1;
    make(FRS_ACTION_STREAM_CREATE, STREAM, 0, 0);
    ring = 0;
    make(FRS_ACTION_STREAM_SYNC, STREAM, 0, 0);
    struct call destroy = describe(FRS_ACTION_STREAM_DESTROY, STREAM, 0);
    enter(destroy);
    /* The other thread is given the handle again before the destroy has returned. */
    ring = 1;
    make(FRS_ACTION_STREAM_CREATE, STREAM, 0, 0);
    ring = 0;
    leave(destroy, 0);
    make(FRS_ACTION_STREAM_SYNC, STREAM, 0, 0);
    make(FRS_ACTION_STREAM_SYNC, STREAM + 8, 0, 0);
    end();
    assert_query(
        "SELECT group_concat(stream_id, '') FROM (SELECT stream_id FROM calls ORDER BY id)",
        "111223");
    assert_query("SELECT id, kind FROM streams", "1,nonblocking\n2,nonblocking\n3,");
}

static void name_site(enum frs_stack_message_type type)
{
    struct {
        struct frs_record head;
        struct frs_stack_message message;
        struct frs_stack_frame frame;
        char texts[8];
    } site = {{.type = FRS_RECORD_STACK}, {1, type}, {7, true}, "a.py\0fn"};
    site.head.detail = type == FRS_STACK_USE ? sizeof site.message : sizeof site - sizeof site.head;
    put(&site.head, sizeof site.head + site.head.detail);
}

FRS_TEST(the_site_of_a_dropped_call_does_not_pass_to_the_next)
{
    begin();
    name_site(FRS_STACK_DEFINITION);
    name_site(FRS_STACK_USE);
    make(FRS_ACTION_STREAM_SYNC, STREAM, 0, 0);
    name_site(FRS_STACK_USE);
    put(&(struct frs_record){.type = FRS_RECORD_GAP}, sizeof(struct frs_record));
    make(FRS_ACTION_STREAM_SYNC, STREAM, 0, 0);
    end();
    assert_query("SELECT id, stack_id FROM calls ORDER BY id", "1,1\n2,");
}

FRS_TEST(default_streams_belong_to_a_context_and_a_thread)
{
    begin();
    for (ring = 0; ring < 2; ring++) {
        make(FRS_ACTION_STREAM_SYNC, FRS_OBSERVED_LEGACY_STREAM, 0, 0);
        make(FRS_ACTION_STREAM_SYNC, FRS_OBSERVED_PER_THREAD_STREAM, 0, 0);
    }
    ring = 0;
    make(FRS_ACTION_CONTEXT_DESTROY, 0, 0, 0);
    make(FRS_ACTION_STREAM_SYNC, FRS_OBSERVED_LEGACY_STREAM, 0, 0);
    end();
    assert_query("SELECT s.id, s.kind, s.context_id FROM calls c JOIN streams s ON s.id = "
                 "stream_id ORDER BY c.id",
                 "1,legacy,1\n2,per_thread,1\n1,legacy,1\n3,per_thread,1\n4,legacy,2");
}

FRS_TEST(a_wait_binds_to_the_latest_record_that_succeeded)
{
    begin();
    make(FRS_ACTION_EVENT_QUERY, 0, EVENT, 0);
    make(FRS_ACTION_EVENT_RECORD, STREAM, EVENT, 0);
    struct call failed = describe(FRS_ACTION_EVENT_RECORD, STREAM, EVENT);
    enter(failed);
    leave(failed, 400);
    ring = 1;
    make(FRS_ACTION_STREAM_WAIT, STREAM, EVENT, 0);
    make(FRS_ACTION_EVENT_CREATE, 0, EVENT, 0);
    make(FRS_ACTION_EVENT_SYNC, 0, EVENT, 0);
    end();
    assert_query("SELECT event_id, record_call_id FROM calls ORDER BY id",
                 "1,\n1,\n1,\n1,2\n2,\n2,");
}

FRS_TEST(records_join_their_calls_one_to_many_and_across_a_wrap)
{
    begin();
    make(FRS_ACTION_LAUNCH, STREAM, 0, 1); /* its record never comes */
    make(FRS_ACTION_MEMCPY, STREAM, 0, UINT32_MAX);
    make(FRS_ACTION_LAUNCH, STREAM, 0, 1);
    /* Two driver calls under one id, and then one call with two ids. */
    make(FRS_ACTION_MEMCPY, STREAM, 0, 2);
    make(FRS_ACTION_LAUNCH, STREAM, 0, 2);
    struct call call = describe(FRS_ACTION_LAUNCH, STREAM, 0);
    enter(call);
    bind_to(3);
    bind_to(4);
    leave(call, 0);
    deliver(gpu_op(FRS_OP_KERNEL, 4, 60));
    deliver(gpu_op(FRS_OP_KERNEL, 2, 50));
    deliver(gpu_op(FRS_OP_MEMCPY, 2, 41));
    deliver(gpu_op(FRS_OP_KERNEL, 1, 30));
    deliver(gpu_op(FRS_OP_MEMCPY, UINT32_MAX, 20));
    deliver(gpu_op(FRS_OP_MEMCPY, UINT32_MAX, 22));
    deliver(gpu_op(FRS_OP_KERNEL, 99, 70));
    end();
    assert_query(OPS, ",1\n20,2\n22,2\n30,3\n41,4\n50,5\n60,6\n70,");
    assert_query("SELECT DISTINCT stream_id, native_id FROM ops JOIN streams s ON s.id = stream_id",
                 "1,13");
    assert_query("SELECT blocking FROM calls WHERE action = 'memcpy' ORDER BY id", "0\n1");
    assert_query("SELECT kind, count FROM notes", "untimed,1");
}

FRS_TEST(failed_and_captured_calls_leave_no_op)
{
    begin();
    struct call call = describe(FRS_ACTION_LAUNCH, STREAM, 0);
    enter(call);
    leave(call, 1);
    call.record.flags = FRS_CALL_FLAG_CAPTURED;
    enter(call);
    leave(call, 0);
    end();
    assert_query("SELECT count(*), (SELECT count(*) FROM ops) FROM calls", "2,0");
}

FRS_TEST(zero_and_reversed_times_are_null_and_counted)
{
    begin();
    for (uint32_t i = 1; i <= 3; i++) {
        make(FRS_ACTION_LAUNCH, STREAM, 0, i);
        struct frs_gpu_op_record record = gpu_op(FRS_OP_KERNEL, i, i);
        if (i == 1)
            record.run.start = record.run.end = 0;
        if (i == 2)
            record.run.end = record.run.start - 1;
        deliver(record);
    }
    end();
    assert_query("SELECT start_ns, end_ns FROM ops ORDER BY id", ",\n,\n120,125");
    assert_query("SELECT kind, count FROM notes", "untimed,2");
}

FRS_TEST_LOOP(times_survive_a_step_of_the_wall_clock, 4)
{
    const int64_t steps[] = {3600 * FRS_NS_PER_S, -3600 * FRS_NS_PER_S, 2 * FRS_NS_PER_S,
                             -FRS_NS_PER_S};
    begin();
    /* Before the step, across it and after it; all are delivered after it. */
    struct frs_gpu_op_record records[3];
    for (uint32_t i = 0; i < 3; i++) {
        now = (i + 1) * 1000000 - 30;
        make(FRS_ACTION_LAUNCH, STREAM, 0, i + 1);
        records[i] = gpu_op(FRS_OP_KERNEL, i + 1, 1);
    }
    records[1].run.end += steps[_i];
    records[2].run.start += steps[_i];
    records[2].run.end += steps[_i];
    sample_clock(WALL + steps[_i]);
    for (int i = 3; i-- > 0;)
        deliver(records[i]);
    end();
    assert_query("SELECT start_ns, end_ns - start_ns FROM ops ORDER BY id",
                 "1000000,5\n2000000,5\n3000000,5");
}

static void describe_node(uint32_t number, uint32_t grid)
{
    struct frs_node_record node = {
        {.type = FRS_RECORD_GRAPH_NODE, .marks = FRS_MARK_CUDA | FRS_MARK_OP, .detail = number},
        GRAPH,
        {.grid = {grid}},
        0};
    put(&node.head, sizeof node);
}

FRS_TEST(each_launch_has_a_row_for_each_node_as_it_was_then)
{
    begin();
    struct call instantiate = describe(FRS_ACTION_GRAPH_INSTANTIATE, 0, 0);
    enter(instantiate);
    describe_node(0, 10);
    describe_node(2, 20);
    leave(instantiate, 0);
    make(FRS_ACTION_GRAPH_LAUNCH, STREAM, 0, 1);
    describe_node(2, 21);
    make(FRS_ACTION_GRAPH_LAUNCH, STREAM, 0, 2);
    make(FRS_ACTION_GRAPH_DESTROY, 0, 0, 0);
    struct frs_gpu_op_record record = gpu_op(FRS_OP_KERNEL, 1, 1);
    record.run.graph = 5;
    record.run.graph_node = 3;
    deliver(record);
    end();
    assert_query(
        "SELECT call_id, graph_id, graph_node, grid_x, end_ns - start_ns FROM ops ORDER BY id",
        "2,1,0,10,\n2,1,2,20,5\n3,1,0,10,\n3,1,2,21,");
    assert_query("SELECT DISTINCT graph_id FROM calls", "1");
}

/* Small numbers make handles, ids and tokens meet each other. */
static void put_random_record(uint64_t *seed)
{
    union {
        struct frs_record head;
        uint32_t halves[64];
    } record;
    for (size_t i = 0; i < FRS_COUNT(record.halves); i++) {
        uint64_t bound = frs_random(seed, 50) ? (i % 2 && i > 3 ? 1 : 6) : UINT32_MAX;
        record.halves[i] = (uint32_t)frs_random(seed, bound);
    }
    record.head.type = 1 + frs_random(seed, FRS_RECORD_TYPE_COUNT - 1);
    record.head.marks = frs_random(seed, frs_random(seed, 2) ? 256 : 4);
    if (frs_random(seed, 3) == 0) {
        record.head.type = frs_random(seed, 2) ? FRS_RECORD_ENTER : FRS_RECORD_LEAVE;
        record.head.detail = !frs_random(seed, 8);
        ((struct frs_call_record *)record.halves)->action = frs_random(seed, FRS_ACTION_COUNT + 1);
    }
    ring = frs_random(seed, 2);
    put(&record.head, sizeof record.head + 8 * frs_random(seed, 30));
}

FRS_TEST(no_contents_of_a_ring_can_crash_the_collector_or_spoil_the_file)
{
    uint64_t seed = 1;
    begin();
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < 400; i++)
            put_random_record(&seed);
        /* In every other round the framing is broken too. */
        char *bytes = (char *)region + frs_ring_offset(geometry, 0);
        for (int i = 0; i < round % 2 * 50; i++)
            bytes[frs_random(&seed, region->rings[0].head)] = (char)frs_random(&seed, 256);
        if (round % 8 == 1)
            region->rings[1].head = frs_random(&seed, 3 * geometry.ring_bytes);
        frs_process_drain(process);
        frs_process_unfinished(process);
        if (round % 10 == 0) {
            frs_process_show(process);
            frs_sink_request(sink, (struct frs_write_request){.kind = FRS_OUTPUT_COMMIT});
        }
        close_process();
        open_process();
    }
    end();
    assert_query("SELECT count(*) > 1000, count(*) = count(DISTINCT id) FROM calls", "1,1");
    assert_query("SELECT count(*) > 1000, count(*) = count(DISTINCT id) FROM ops", "1,1");
    assert_query("SELECT count(*) > 100 FROM notes WHERE message LIKE '%wrote over a ring%'", "1");
}
