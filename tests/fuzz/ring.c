/*
 * The collector's ring reader and record handlers. An input is a byte of options and then records.
 * Each has a byte that chooses its ring and what follows, then its type, marks and length, and
 * then a varint for its detail and for each of its words.
 */
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/memory.h"
#include "tracer/collector/process.h"
#include "tracer/records.h"
#include "tracer/stack_message.h"

enum option {
    HAS_OUTPUT = 1,
    HAS_WINDOW = 2,
    IS_FLIGHT_RECORDER = 4,
};

/* What happens to a record, or after it. Most values do nothing. */
enum twist {
    DRAIN = 1,
    COMMIT,
    BREAK_HEADER,
    BREAK_CONTROL,
    SKIP_BLOCK,
    JUMP_IN_TIME,
};

enum {
    RINGS = 3,
    MOST_WORDS = 32,
    ORIGIN_NS = 1000,
};

static const struct frs_geometry geometry = {RINGS, FRS_SMALLEST_RING_BYTES};

struct record {
    struct frs_record head;
    uint64_t words[MOST_WORDS];
};

struct guest {
    struct frs_region *region;
    uint64_t heads[RINGS];
    int64_t now_ns;
    struct frs_sink *sink;
    struct frs_process *process;
    bool is_flight_recorder;
};

static void read_record(struct frs_bytes_in *input, struct record *record)
{
    record->head.type = frs_fuzz_byte(input) % FRS_RECORD_TYPE_COUNT;
    record->head.marks = frs_fuzz_byte(input);
    size_t words = frs_fuzz_byte(input) % MOST_WORDS;
    record->head.words = words + sizeof record->head / 8;
    record->head.detail = frs_bytes_take_varint(input);
    for (size_t i = 0; i < words; i++)
        record->words[i] = frs_bytes_take_varint(input);
    /* A graph may have a million nodes, which take seconds and show nothing new. */
    if (record->head.type == FRS_RECORD_GRAPH_NODE)
        record->head.detail &= ~UINT32_C(0xfffc0);
    /* A call site names a file to read symbols from, which must stay in this folder. */
    for (char *slash; record->head.type == FRS_RECORD_STACK &&
                      (slash = memchr(record->words, '/', sizeof record->words));)
        *slash = '_';
}

static void put(struct guest *guest, uint32_t ring, const void *bytes, size_t size)
{
    char *start = (char *)guest->region + frs_ring_offset(geometry, ring);
    for (size_t at = 0; at < size; at += 8, guest->heads[ring] += 8)
        memcpy(start + guest->heads[ring] % geometry.ring_bytes, (const char *)bytes + at, 8);
    guest->region->rings[ring].head = guest->heads[ring];
}

static void commit(struct guest *guest)
{
    frs_process_show(guest->process);
    frs_process_tidy(guest->process);
    frs_sink_request(guest->sink, (struct frs_write_request){.kind = guest->is_flight_recorder
                                                                         ? FRS_OUTPUT_SAVE
                                                                         : FRS_OUTPUT_COMMIT});
    struct frs_unfinished unfinished = frs_process_unfinished(guest->process);
    if (guest->is_flight_recorder)
        frs_sink_forget(guest->sink, unfinished.oldest_work_ns);
}

static void play_record(struct guest *guest, struct frs_bytes_in *input)
{
    uint8_t choice = frs_fuzz_byte(input);
    uint32_t ring = choice % RINGS;
    enum twist twist = choice / RINGS % 32;
    struct record record = {0};
    read_record(input, &record);
    size_t size = record.head.words * 8;
    guest->now_ns += twist == JUMP_IN_TIME ? (int32_t)record.words[0] : 100;
    record.head.time_ns = guest->now_ns;
    if (twist == BREAK_HEADER)
        memcpy(&record.head, record.words, record.head.detail % (sizeof record.head + 1));
    if (twist == SKIP_BLOCK) {
        put(guest, ring, &(struct frs_record){.type = FRS_RECORD_SKIP}, sizeof record.head);
        guest->heads[ring] += -guest->heads[ring] % FRS_BLOCK_BYTES;
    }
    put(guest, ring, &record, size);
    if (twist == BREAK_CONTROL) {
        guest->region->rings[ring].head = record.words[0];
        guest->region->rings[ring].places[1] = record.words[2];
        guest->region->rings_used = record.head.detail;
        guest->region->dropped[choice % FRS_LOSS_COUNT] = record.words[1];
    }
    if (twist >= DRAIN && twist <= SKIP_BLOCK)
        frs_process_drain(guest->process);
    if (twist == COMMIT)
        commit(guest);
}

/* One for all inputs: mapping it afresh would take longer than most of them. */
static struct frs_region *shared_region(void)
{
    static struct frs_region *region;
    size_t size = frs_ring_offset(geometry, RINGS);
    if (!region)
        region = memset(aligned_alloc(64, size), 0, size);
    region->rings_used = RINGS;
    for (size_t i = 0; i < (size_t)RINGS * FRS_MOST_PLACES; i++)
        region->rings[i / FRS_MOST_PLACES].places[i % FRS_MOST_PLACES] = i % FRS_MOST_PLACES;
    return region;
}

static void wipe_region(const struct guest *guest)
{
    for (uint32_t ring = 0; ring < RINGS; ring++)
        memset((char *)guest->region + frs_ring_offset(geometry, ring), 0,
               FRS_MIN(guest->heads[ring], geometry.ring_bytes));
    memset(guest->region, 0, sizeof *guest->region + RINGS * sizeof *guest->region->rings);
}

static bool run(struct frs_bytes_in input)
{
    uint8_t options = frs_fuzz_byte(&input);
    struct guest guest = {.now_ns = ORIGIN_NS, .is_flight_recorder = options & IS_FLIGHT_RECORDER};
    struct frs_output_setup setup = {"ring.db", .source = "fuzz",
                                     .is_flight_recorder = guest.is_flight_recorder};
    struct frs_output *output = NULL;
    unlink(setup.pattern);
    frs_fuzz_require(!(options & HAS_OUTPUT) || frs_output_open(&setup, &output) == 0);
    guest.sink = frs_sink_new(output, ORIGIN_NS, guest.is_flight_recorder ? FRS_MAX_TIME_NS : 0);
    guest.region = shared_region();
    guest.process = frs_process_open(&(struct frs_process_setup){
        guest.sink, guest.region, geometry, .origin_ns = ORIGIN_NS,
        .has_window = options & HAS_WINDOW, .is_flight_recorder = guest.is_flight_recorder});

    while (input.left && !input.failed)
        play_record(&guest, &input);
    frs_process_close(guest.process);
    frs_sink_request(guest.sink,
                     (struct frs_write_request){.kind = FRS_OUTPUT_FINISH, .is_complete = true});
    bool has_calls = frs_sink_tally(guest.sink)->rows[FRS_TABLE_CALLS] > 0;
    if (output) {
        struct frs_output_status status;
        frs_output_close(output, &status);
        frs_error_set("%s", status.failure);
        frs_fuzz_require(!*status.failure);
        frs_trace_close(frs_fuzz_take_trace());
    }
    frs_sink_free(guest.sink);
    wipe_region(&guest);

    return has_calls;
}

static void write_record(const void *bytes, size_t size, uint8_t ring, struct frs_bytes_out *out)
{
    struct record record = {0};
    memcpy(&record, bytes, size);
    uint8_t words = (size - sizeof record.head) / 8;
    frs_bytes_put(out, (uint8_t[]){ring, record.head.type, record.head.marks, words}, 4);
    frs_bytes_put_varint(out, record.head.detail);
    for (size_t i = 0; i < words; i++)
        frs_bytes_put_varint(out, record.words[i]);
}

struct whole_call {
    struct frs_call_record call;
    uint64_t event;
    struct frs_extras_part extras;
    struct frs_op_part op;
};

/* The op's times, as CUPTI or the runtime tells them. The call's token is its correlation id. */
static void seed_times(const struct whole_call *enter, uint32_t node, struct frs_bytes_out *out)
{
    uint32_t id = enter->call.token;
    struct frs_gpu_op_record gpu = {
        {.type = FRS_RECORD_GPU_OP},
        {5000 + id, 6000 + id, node + 1, node != FRS_NO_NODE, id, 0, 1, enter->call.stream, 32},
        enter->op};
    struct frs_ran_record ran = {{.type = FRS_RECORD_OP_RAN, .detail = node}, id, 2000, 3000};
    if (enter->call.head.marks & FRS_MARK_CUDA)
        write_record(&gpu, sizeof gpu, 1 + RINGS * (id % 3), out);
    else
        write_record(&ran, sizeof ran, 1, out);
}

static void seed_call(uint32_t id, enum frs_action action, uint8_t source, uint64_t *state,
                      struct frs_bytes_out *out)
{
    uint8_t ring = frs_fuzz_pick(state, RINGS);
    bool has_op = action >= FRS_ACTION_LAUNCH && action <= FRS_ACTION_HOST_FN;
    uint8_t marks = source | FRS_MARK_EVENT | FRS_MARK_EXTRAS | (has_op ? FRS_MARK_OP : 0);
    struct whole_call enter = {
        .call = {.head = {.type = FRS_RECORD_ENTER, .marks = marks, .detail = id},
                 .token = id,
                 .context = 1,
                 .stream = frs_fuzz_pick(state, 2) ? 3 : id % 4,
                 .api = 1,
                 .action = action},
        .event = 1,
        .extras = {.graph = 1, .address = 8, .bytes = 8, .stream_kind = id % 4},
        .op = {.kind = has_op ? action - FRS_ACTION_LAUNCH : 0, .name = 1, .grid = {1}},
    };
    write_record(&enter, has_op ? sizeof enter : offsetof(struct whole_call, op), ring, out);
    struct frs_record bind = {.type = FRS_RECORD_BIND, .detail = 100 + id};
    if (id % 4 == 0)
        write_record(&bind, sizeof bind, ring, out);
    enter.call.head.type = FRS_RECORD_LEAVE;
    enter.call.head.detail = FRS_RESULT_SUCCESS;
    bool creates = frs_action_kind(action) == FRS_CALL_CREATE;
    write_record(&enter, creates ? sizeof enter : sizeof enter.call.head, ring, out);
    if (has_op || action == FRS_ACTION_GRAPH_LAUNCH)
        seed_times(&enter, has_op ? FRS_NO_NODE : id % 2, out);
}

static void seed_stack(struct frs_bytes_out *out)
{
    struct {
        struct frs_record head;
        struct frs_stack_message message;
        struct frs_stack_frame frame;
        char texts[8];
    } stack = {{.type = FRS_RECORD_STACK}, {1, FRS_STACK_DEFINITION}, {7, true}, "a.py\0fn"};
    stack.head.detail = sizeof stack - sizeof stack.head;
    write_record(&stack, sizeof stack, 0, out);
    stack.message.type = FRS_STACK_USE;
    stack.head.detail = sizeof stack.message;
    write_record(&stack, sizeof stack.head + sizeof stack.message, 0, out);
}

/* Two nodes and an edge, of the graph that seed_call() launches. */
static void seed_graph(uint8_t source, struct frs_bytes_out *out)
{
    for (uint32_t number = 0; number < 2; number++) {
        struct frs_node_record node = {
            {FRS_RECORD_GRAPH_NODE, source | FRS_MARK_OP, .detail = number},
            1,
            {.kind = number},
            number};
        write_record(&node, sizeof node, 0, out);
    }
    struct frs_pair_record edge = {{.type = FRS_RECORD_GRAPH_EDGE, .marks = source}, 1, 1};
    write_record(&edge, sizeof edge, 0, out);
}

/* Most records are a few small numbers, and perhaps a text. */
static void seed_other(uint8_t type, uint64_t *state, struct frs_bytes_out *out)
{
    struct record other = {.head = {.type = type,
                                    .marks = frs_fuzz_pick(state, 4),
                                    .detail = frs_fuzz_pick(state, 3)}};
    for (size_t word = 0; word < 4; word++)
        other.words[word] = frs_fuzz_pick(state, 3);
    if (type == FRS_RECORD_SETTING)
        memcpy(other.words, "A=1", sizeof "A=1");
    write_record(&other, sizeof other.head + 4 * sizeof *other.words, 0, out);
}

/* Each seed has one of these, with launches and other records in between. */
static const enum frs_action lives[][4] = {
    {FRS_ACTION_STREAM_CREATE, FRS_ACTION_MEMCPY, FRS_ACTION_STREAM_SYNC,
     FRS_ACTION_STREAM_DESTROY},
    {FRS_ACTION_EVENT_CREATE, FRS_ACTION_EVENT_RECORD, FRS_ACTION_STREAM_WAIT,
     FRS_ACTION_EVENT_DESTROY},
    {FRS_ACTION_GRAPH_INSTANTIATE, FRS_ACTION_GRAPH_LAUNCH, FRS_ACTION_GRAPH_LAUNCH,
     FRS_ACTION_GRAPH_DESTROY},
    {FRS_ACTION_MEMSET, FRS_ACTION_HOST_FN, FRS_ACTION_DEVICE_SYNC, FRS_ACTION_CONTEXT_DESTROY},
};

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    uint64_t state = number;
    uint8_t options = frs_fuzz_pick(&state, 256);
    frs_bytes_put(out, &(uint8_t){number < 8 ? options : options & ~HAS_OUTPUT}, 1);
    struct frs_pair_record clock = {{.type = FRS_RECORD_CLOCK}, 10, 20};
    write_record(&clock, sizeof clock, 0, out);
    if (number == 0)
        seed_stack(out);
    uint8_t source = 1 + number % 3;
    for (uint32_t i = 0; i < FRS_COUNT(lives[0]); i++) {
        enum frs_action action = lives[number % FRS_COUNT(lives)][i];
        if (action == FRS_ACTION_GRAPH_LAUNCH)
            seed_graph(source, out);
        seed_call(1 + 2 * i, action, source, &state, out);
        seed_other(1 + (number + i) % (FRS_RECORD_TYPE_COUNT - 1), &state, out);
        if (i % 2)
            seed_call(2 + 2 * i, FRS_ACTION_LAUNCH, source, &state, out);
    }
}

const struct frs_fuzz_target frs_fuzz_target = {run, seed, 500};
