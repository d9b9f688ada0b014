#include "tracer/preload/ring.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    /* Holds the longest LEAVE, a STALL and a SKIP. */
    BLOCK_RESERVE_BYTES = 256,
    TOKEN_COUNTER_BITS = 48,
    THREAD_NAME_BYTES = 16,
};

#define LONGEST_WAIT_NS (2 * FRS_NS_PER_S)
#define WAIT_STEP_NS (200 * FRS_NS_PER_US)
#define PROBE_PERIOD_NS (100 * FRS_NS_PER_MS)

_Thread_local struct frs_thread frs_this_thread;

/* Guards the three below and the region's rings_used. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frs_ring_writer *free_writers;
static pthread_key_t exit_key;
static bool has_exit_key;

void frs_rings_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    free_writers = NULL;
    frs_this_thread = (struct frs_thread){0};
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
}

void frs_count_loss(enum frs_loss loss)
{
    atomic_fetch_add_explicit(&frs_guest.region->dropped[loss], 1, memory_order_relaxed);
}

void frs_emit_own_name(void)
{
    char name[THREAD_NAME_BYTES] = "";
    if (!frs_this_thread.writer || prctl(PR_GET_NAME, name))
        return;
    struct frs_record record = {.type = FRS_RECORD_THREAD_NAME,
                                .marks = FRS_MARK_KERNELS_NAME,
                                .detail = frs_this_thread.writer->tid};
    frs_emit(&record, sizeof record, name);
}

static void release_writer(void *value)
{
    struct frs_ring_writer *writer = value;
    /* The program's own destructors run in the first round, and may still make calls. */
    if (writer->exit_rounds++ == 0 && pthread_setspecific(exit_key, writer) == 0)
        return;
    frs_emit_own_name();
    frs_this_thread.writer = NULL;
    pthread_mutex_lock(&lock);
    writer->next_free = free_writers;
    free_writers = writer;
    pthread_mutex_unlock(&lock);
}

/* Not by malloc(), which the program may have replaced with something that reports. */
static struct frs_ring_writer *new_writer(void)
{
    struct frs_region *region = frs_guest.region;
    uint32_t index = atomic_load(&region->rings_used);
    if (index >= frs_guest.geometry.ring_count)
        return NULL;
    char *bytes = (char *)region + frs_ring_offset(frs_guest.geometry, index);
    if (mprotect(bytes, frs_guest.geometry.ring_bytes, PROT_READ | PROT_WRITE))
        return NULL;
    struct frs_ring_writer *writer =
        mmap(NULL, sizeof *writer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (writer == MAP_FAILED)
        return NULL;
    writer->control = &region->rings[index];
    writer->bytes = bytes;
    writer->cursor = bytes;
    writer->origin = -(uintptr_t)bytes;
    writer->lease = FRS_BLOCK_BYTES;
    writer->last_token = (uint64_t)index << TOKEN_COUNTER_BITS;
    atomic_store(&writer->control->lease, writer->lease);
    atomic_store(&region->rings_used, index + 1);
    return writer;
}

struct frs_ring_writer *frs_ring_claim(void)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, release_writer) == 0;
    struct frs_ring_writer *writer = free_writers;
    if (writer)
        free_writers = writer->next_free;
    else
        writer = new_writer();
    if (writer && has_exit_key)
        pthread_setspecific(exit_key, writer);
    pthread_mutex_unlock(&lock);

    if (writer) {
        writer->tid = gettid();
        writer->open_token = 0;
        writer->exit_rounds = 0;
        writer->is_busy = false;
        /* Sends the first record down the slow path, which introduces the thread. */
        writer->is_introduced = false;
        writer->limit = writer->cursor;
    }
    frs_this_thread.writer = writer;
    errno = saved_errno;
    return writer;
}

/* The caller knows that there is room. */
static void write_record(struct frs_ring_writer *writer, const struct frs_record *record,
                         size_t size, const char *text, size_t length)
{
    memcpy(writer->cursor, record, size);
    if (text) {
        memcpy(writer->cursor + size, text, length);
        size += length;
        /* A NUL, and zeros to the end of the word. */
        memset(writer->cursor + size, 0, 8 - size % 8);
        size++;
    }
    frs_ring_publish(writer, *record, size);
}

static char *block_end(const struct frs_ring_writer *writer)
{
    return (char *)(uintptr_t)(writer->lease - writer->origin);
}

/* The blocks from the tail's up to `end` are in use, and there are fewer of them than places. */
static size_t first_free_place(struct frs_ring_control *control, uint64_t tail, uint64_t end)
{
    uint64_t in_use = 0;
    for (uint64_t block = tail - tail % FRS_BLOCK_BYTES; block < end; block += FRS_BLOCK_BYTES)
        in_use |= UINT64_C(1) << *frs_block_place(control, block) % FRS_MOST_PLACES;
    return __builtin_ctzll(~in_use);
}

static bool take_block(struct frs_ring_writer *writer)
{
    uint64_t start = writer->lease;
    uint64_t end = start + FRS_BLOCK_BYTES;
    uint64_t tail = atomic_load_explicit(&writer->control->tail, memory_order_acquire);
    if (end - tail > frs_guest.geometry.ring_bytes ||
        !atomic_compare_exchange_strong(&writer->control->lease, &start, end))
        return false;
    size_t place = first_free_place(writer->control, tail, start);
    atomic_store_explicit(frs_block_place(writer->control, start), place, memory_order_relaxed);
    *(struct frs_record *)writer->cursor = (struct frs_record){.type = FRS_RECORD_SKIP};
    writer->cursor = writer->bytes + place * FRS_BLOCK_BYTES;
    writer->origin = start - (uintptr_t)writer->cursor;
    writer->lease = end;
    return true;
}

static bool wait_for_block(struct frs_ring_writer *writer, int64_t start_ns)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool is_taken = false;
    int64_t probe_ns = start_ns + PROBE_PERIOD_NS;
    for (int64_t now = start_ns; !is_taken && now - start_ns < LONGEST_WAIT_NS;
         now = frs_now_ns()) {
        if (now >= probe_ns || frs_guest.region->is_released) {
            if (frs_collector_has_gone())
                break;
            probe_ns = now + PROBE_PERIOD_NS;
        }
        frs_sleep_ns(WAIT_STEP_NS);
        is_taken = take_block(writer);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return is_taken;
}

static void introduce_thread(struct frs_ring_writer *writer)
{
    char name[THREAD_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    struct frs_record record = {.type = FRS_RECORD_THREAD, .detail = writer->tid};
    write_record(writer, &record, sizeof record, name, strlen(name));
    writer->is_introduced = true;
}

/* After one wait in vain, records are dropped at once until there is room again. */
bool frs_ring_next_block(struct frs_ring_writer *writer)
{
    int saved_errno = errno;
    /* A thread that takes a ring over carries on in its block, if any record would fit there. */
    bool has_room =
        (!writer->is_introduced && !writer->is_dropping &&
         block_end(writer) - writer->cursor > FRS_LONGEST_TEXT + 4 * BLOCK_RESERVE_BYTES) ||
        take_block(writer);
    struct frs_stall_record stall = {.head = {.type = FRS_RECORD_STALL, .marks = FRS_STALL_TRACER}};
    if (!has_room && !writer->is_dropping) {
        stall.start = frs_now_ns();
        has_room = wait_for_block(writer, stall.start);
        stall.end = frs_now_ns();
    }
    if (has_room && !writer->is_introduced)
        introduce_thread(writer);
    if (has_room && writer->is_dropping) {
        struct frs_record gap = {.type = FRS_RECORD_GAP};
        write_record(writer, &gap, sizeof gap, NULL, 0);
    }
    if (stall.end)
        write_record(writer, &stall.head, sizeof stall, NULL, 0);
    writer->is_dropping = !has_room;
    writer->limit = has_room ? block_end(writer) - BLOCK_RESERVE_BYTES : writer->cursor;
    errno = saved_errno;
    return has_room;
}

bool frs_ring_put(struct frs_ring_writer *writer, enum frs_loss loss,
                  const struct frs_record *record, size_t size, const char *text)
{
    size_t length = text ? strnlen(text, FRS_LONGEST_TEXT) : 0;
    if (!frs_ring_reserve(writer, size + length + 8)) {
        frs_count_loss(loss);
        return false;
    }
    write_record(writer, record, size, text, length);
    return true;
}

bool frs_emit(const struct frs_record *record, size_t size, const char *text)
{
    struct frs_ring_writer *writer =
        frs_is_joined() ? frs_ring_begin(&frs_this_thread, FRS_LOSS_OTHER) : NULL;
    if (!writer)
        return false;
    bool is_sent = frs_ring_put(writer, FRS_LOSS_OTHER, record, size, text);
    frs_ring_end(writer);
    return is_sent;
}

uint16_t frs_ring_send_text(struct frs_ring_writer *writer, uint16_t slot, const char *text)
{
    struct frs_record record = {.type = FRS_RECORD_TEXT, .detail = slot};
    size_t length = strnlen(text, FRS_LONGEST_TEXT);
    if (!frs_ring_reserve(writer, sizeof record + length + 8))
        return FRS_NO_TEXT;
    write_record(writer, &record, sizeof record, text, length);

    if (writer->copied_bytes + length >= sizeof writer->copies) {
        memset(writer->texts, 0, sizeof writer->texts);
        writer->copied_bytes = 0;
    }
    char *copy = memcpy(writer->copies + writer->copied_bytes, text, length);
    copy[length] = '\0';
    writer->copied_bytes += length + 1;
    writer->texts[slot].original = text;
    writer->texts[slot].copy = copy;
    writer->texts[slot].version = 0;
    return slot;
}
