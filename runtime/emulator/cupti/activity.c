/*
 * The emulator libcupti: activity buffers. A record is written when its op is enqueued, into the
 * enqueuing thread's buffer, and gets its times when the op ends.
 */
#include "runtime/emulator/cupti/parts.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/map.h"
#include "common/vec.h"

struct buffer {
    uint8_t *bytes; /* NULL once delivered */
    size_t size;
    size_t used;
    size_t records_left;
    uint64_t thread;
    int unfinished;
    int flushes_seen;
    bool is_full;
    struct buffer *next;
};

enum occasion {
    WHEN_FULL,
    ON_FLUSH,
    ON_FORCED_FLUSH
};

static const struct layout {
    size_t size;
    size_t times; /* the offset of start, which end follows; 0 if it has none */
    bool is_op;
} layouts[CUPTI_ACTIVITY_KIND_COUNT] = {
#define TIMED(type, is_op)                         \
    {                                              \
        sizeof(type), offsetof(type, start), is_op \
    }
    [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = TIMED(kernel_record, true),
    [CUPTI_ACTIVITY_KIND_MEMCPY] = TIMED(copy_record, true),
    [CUPTI_ACTIVITY_KIND_MEMCPY2] = TIMED(CUpti_ActivityMemcpyPtoP4, true),
    [CUPTI_ACTIVITY_KIND_MEMSET] = TIMED(CUpti_ActivityMemset4, true),
    [CUPTI_ACTIVITY_KIND_OVERHEAD] = TIMED(CUpti_ActivityOverhead3, false),
    [CUPTI_ACTIVITY_KIND_DEVICE] = {.size = sizeof(device_record)},
    [CUPTI_ACTIVITY_KIND_CONTEXT] = {.size = sizeof(context_record)},
    [CUPTI_ACTIVITY_KIND_STREAM] = {.size = sizeof(CUpti_ActivityStream)},
};

/* The ticket of a record that is not an op's. */
static const int64_t not_an_op = -1;

/* Lock order: delivery, the driver's, lock. */
static pthread_mutex_t delivery = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t became_due = PTHREAD_COND_INITIALIZER;
static struct buffer *newest;
static struct frs_map open_buffers; /* by thread */
static bool has_due_buffer;
static int64_t ops_begun;
static int64_t ops_ended;

static _Atomic CUpti_BuffersCallbackRequestFunc request;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete;
static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static atomic_bool expects_zeroes;
static atomic_size_t dropped_count;
static _Atomic int64_t stepped_at_ns = INT64_MAX;
static _Atomic pid_t owner;
static atomic_bool has_exited;
static _Thread_local bool is_delivering;
static int64_t wall_offset_ns;

/* Takes the reading that was least disturbed. */
__attribute__((constructor)) static void measure_wall_offset(void)
{
    int64_t tightest_ns = INT64_MAX;
    for (int i = 0; i < 8; i++) {
        int64_t before_ns = frs_now_ns();
        int64_t wall_ns = frs_clock_ns(CLOCK_REALTIME);
        int64_t width_ns = frs_now_ns() - before_ns;
        if (width_ns < tightest_ns) {
            tightest_ns = width_ns;
            wall_offset_ns = wall_ns - before_ns - width_ns / 2;
        }
    }
}

static uint64_t stamp(int64_t ns)
{
    return ns + wall_offset_ns + (ns > stepped_at_ns ? emulator_tools.knobs()->step_ns : 0);
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    REQUIRE(timestamp, CUPTI_ERROR_INVALID_PARAMETER);
    *timestamp = stamp(frs_now_ns());
    return CUPTI_SUCCESS;
}

bool wants_record(CUpti_ActivityKind kind)
{
    return enabled[kind];
}

static void stop_records(void)
{
    for (size_t kind = 0; kind < FRS_COUNT(enabled); kind++)
        enabled[kind] = false;
}

static bool is_nth(int64_t serial, int64_t every)
{
    return serial > 0 && every > 0 && serial % every == 0;
}

static void note_if_due(const struct buffer *buffer)
{
    if (buffer->is_full && !buffer->unfinished) {
        has_due_buffer = true;
        pthread_cond_signal(&became_due);
    }
}

static bool is_zeroed(const uint8_t *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* The calling thread's buffer, with room for a record; NULL if the client gives none. */
static struct buffer *buffer_with_room(size_t size)
{
    uint64_t thread = (uintptr_t)&is_delivering;
    struct buffer *buffer = (struct buffer *)frs_map_get(&open_buffers, thread, 0);
    if (buffer && buffer->records_left && size <= buffer->size - buffer->used)
        return buffer;
    if (buffer) {
        buffer->is_full = true;
        frs_map_remove(&open_buffers, thread);
        note_if_due(buffer);
    }
    struct buffer fresh = {.thread = thread, .next = newest};
    if (request)
        request(&fresh.bytes, &fresh.size, &fresh.records_left);
    if (!fresh.bytes)
        return NULL;
    if ((uintptr_t)fresh.bytes % 8 || fresh.size < size)
        die("an activity buffer is misaligned or too small");
    if (expects_zeroes && !is_zeroed(fresh.bytes, fresh.size))
        die("an activity buffer is not zeroed, as ZEROED_OUT_ACTIVITY_BUFFER promised");
    fresh.records_left = fresh.records_left ? fresh.records_left : SIZE_MAX;
    newest = memcpy(zeroed(sizeof fresh), &fresh, sizeof fresh);
    must(frs_map_put(&open_buffers, thread, (intptr_t)newest));
    return newest;
}

struct ticket add_record(const void *record)
{
    const struct layout *layout = &layouts[((const CUpti_Activity *)record)->kind];
    pthread_mutex_lock(&lock);
    struct ticket ticket = {.serial = layout->is_op ? ++ops_begun : not_an_op};
    if (!is_nth(ticket.serial, emulator_tools.knobs()->drop_every))
        ticket.buffer = buffer_with_room(layout->size);
    if (ticket.buffer) {
        char *place = memcpy(ticket.buffer->bytes + ticket.buffer->used, record, layout->size);
        ticket.times = place + layout->times;
        ticket.buffer->used += layout->size;
        ticket.buffer->records_left--;
        ticket.buffer->unfinished += layout->times != 0;
    } else {
        dropped_count++;
    }
    pthread_mutex_unlock(&lock);
    return ticket;
}

static void write_times(struct ticket ticket, int64_t start_ns, int64_t end_ns)
{
    const struct knobs *knobs = emulator_tools.knobs();
    int64_t skew_ns = ticket.serial == not_an_op ? 0 : knobs->skew_ns;
    bool is_reversed = is_nth(ticket.serial, knobs->reverse_every);
    uint64_t times[2];
    times[is_reversed] = stamp(start_ns) + skew_ns;
    times[!is_reversed] = stamp(end_ns) + skew_ns;
    if (!is_nth(ticket.serial, knobs->zero_every))
        memcpy(ticket.times, times, sizeof times);
}

void finish_record(struct ticket ticket, int64_t start_ns, int64_t end_ns)
{
    const struct knobs *knobs = emulator_tools.knobs();
    struct buffer *buffer = ticket.buffer;
    pthread_mutex_lock(&lock);
    int64_t ended = ticket.serial == not_an_op ? not_an_op : ++ops_ended;
    if (ended == knobs->step_after)
        stepped_at_ns = frs_now_ns();
    if (buffer)
        buffer->unfinished--;
    if (buffer && buffer->bytes) {
        write_times(ticket, start_ns, end_ns);
        note_if_due(buffer);
    } else if (buffer && !buffer->unfinished) {
        free(buffer);
    }
    pthread_mutex_unlock(&lock);
    if (ended == knobs->fatal_after) {
        stop_records();
        announce_fatal_error();
    }
}

static bool is_due(struct buffer *buffer, enum occasion occasion)
{
    const struct knobs *knobs = emulator_tools.knobs();
    if (occasion == ON_FORCED_FLUSH)
        return true;
    if (buffer->unfinished || knobs->withhold)
        return false;
    if (occasion == WHEN_FULL)
        return buffer->is_full && !knobs->late_flushes;
    if (buffer->flushes_seen++ >= knobs->late_flushes)
        return true;
    /* A late buffer takes no more records, or it might never be due. */
    if (!buffer->is_full)
        frs_map_remove(&open_buffers, buffer->thread);
    buffer->is_full = true;
    return false;
}

/* Hands over the buffers that are due, newest first. */
static void deliver(enum occasion occasion)
{
    FRS_VEC(struct buffer) due = {0};
    pthread_mutex_lock(&delivery);
    pthread_mutex_lock(&lock);
    for (struct buffer **link = &newest, *buffer; (buffer = *link);) {
        if (!is_due(buffer, occasion)) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        if (!buffer->is_full)
            frs_map_remove(&open_buffers, buffer->thread);
        must(frs_vec_push(&due, *buffer));
        buffer->bytes = NULL;
        if (!buffer->unfinished)
            free(buffer);
    }
    pthread_mutex_unlock(&lock);
    is_delivering = true;
    frs_vec_each(buffer, &due)
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    is_delivering = false;
    pthread_mutex_unlock(&delivery);
    frs_vec_free(&due);
}

static void *deliver_full_buffers(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!has_due_buffer)
            pthread_cond_wait(&became_due, &lock);
        has_due_buffer = false;
        pthread_mutex_unlock(&lock);
        deliver(WHEN_FULL);
    }
    return unused;
}

static void note_exit(void)
{
    has_exited = true;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    REQUIRE(funcBufferRequested && funcBufferCompleted, CUPTI_ERROR_INVALID_PARAMETER);
    REQUIRE(!emulator_tools.knobs()->no_records, CUPTI_ERROR_NOT_SUPPORTED);
    complete = funcBufferCompleted;
    request = funcBufferRequested;
    if (atomic_compare_exchange_strong(&owner, &(pid_t){0}, getpid())) {
        start_thread(deliver_full_buffers);
        atexit(note_exit);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    REQUIRE(owner, CUPTI_ERROR_INVALID_OPERATION);
    if (owner != getpid())
        die("cuptiActivityFlushAll hangs in a forked child");
    if (has_exited || (!emulator_tools.is_initialised() && emulator_tools.knobs()->init_ms))
        die("cuptiActivityFlushAll was called while the driver starts, or after CUPTI's exit");
    if (!emulator_tools.knobs()->devices)
        die("cuptiActivityFlushAll may deadlock where CUDA never came up");
    if (is_delivering || emulator_tools.is_locked())
        die("cuptiActivityFlushAll was called from a resource or buffer callback");
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ON_FORCED_FLUSH : ON_FLUSH);
    return CUPTI_SUCCESS;
}

/* Kinds with no layout may be enabled, and give no records. */
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    REQUIRE(kind && kind < CUPTI_ACTIVITY_KIND_COUNT, CUPTI_ERROR_INVALID_KIND);
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        die("activity kind %d would serialise kernels or hide graph nodes", kind);
    enabled[kind] = true;
    attach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    TRY(cuptiActivityEnable(kind));
    emulator_tools.dump(kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    REQUIRE(kind && kind < CUPTI_ACTIVITY_KIND_COUNT, CUPTI_ERROR_INVALID_KIND);
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    stop_records();
    drop_subscriber();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    REQUIRE(valueSize && value, CUPTI_ERROR_INVALID_PARAMETER);
    bool is_flag = attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
                   attr >= CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED;
    REQUIRE(*valueSize >= (is_flag ? 1 : sizeof(size_t)), CUPTI_ERROR_INVALID_PARAMETER);
    if (attr == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        expects_zeroes = *(const uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    REQUIRE(dropped, CUPTI_ERROR_INVALID_PARAMETER);
    *dropped = context || streamId ? 0 : atomic_exchange(&dropped_count, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    REQUIRE(buffer && record, CUPTI_ERROR_INVALID_PARAMETER);
    size_t offset = *record ? (uint8_t *)*record - buffer + layouts[(*record)->kind].size : 0;
    REQUIRE(offset + sizeof **record <= validBufferSizeBytes, CUPTI_ERROR_MAX_LIMIT_REACHED);
    CUpti_Activity *next = (CUpti_Activity *)(buffer + offset);
    REQUIRE(next->kind < CUPTI_ACTIVITY_KIND_COUNT && layouts[next->kind].size,
            CUPTI_ERROR_INVALID_KIND);
    REQUIRE(offset + layouts[next->kind].size <= validBufferSizeBytes,
            CUPTI_ERROR_MAX_LIMIT_REACHED);
    *record = next;
    return CUPTI_SUCCESS;
}
