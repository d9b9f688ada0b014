/* A ring's two ends in one process: what arrives, how much fits, and which pages that takes. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "tests/support/test.h"
#include "tracer/collector/reader.h"
#include "tracer/preload/call.h"

enum {
    TEXT_BYTES = 1000,
    RECORD_BYTES = 1024,
    RECORDS_A_BLOCK = FRS_BLOCK_BYTES / RECORD_BYTES - 1,
};

struct frs_guest frs_guest;

void frs_stacks_capture(void)
{
}

void frs_stacks_capture_quickly(void)
{
}
static struct frs_ring_reader reader;
static uint32_t sent_count;
static uint32_t taken_count;
static void (*when_full)(void);

bool frs_join(void)
{
    return true;
}

/* So that a full ring refuses a record without a wait. */
bool frs_collector_has_gone(void)
{
    if (when_full)
        when_full();
    return true;
}

static void open_ring(uint32_t ring_bytes)
{
    frs_guest.geometry = (struct frs_geometry){1, ring_bytes};
    struct frs_region *region = mmap(NULL, frs_ring_offset(frs_guest.geometry, 1),
                                     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(region, MAP_FAILED);
    region->is_released = true;
    frs_guest.region = region;
    reader = (struct frs_ring_reader){
        .control = &region->rings[0],
        .bytes = (char *)region + frs_ring_offset(frs_guest.geometry, 0),
        .size = ring_bytes,
    };
}

static char letter_of(uint32_t number)
{
    return (char)('a' + number % 26);
}

static bool send_one(void)
{
    char text[TEXT_BYTES + 1] = "";
    memset(text, letter_of(sent_count), TEXT_BYTES);
    struct frs_record record = {.type = FRS_RECORD_TEXT, .detail = sent_count};
    bool is_sent = frs_emit(&record, sizeof record, text);
    sent_count += is_sent;
    return is_sent;
}

/* Returns how many fitted. */
static uint32_t send_some(uint32_t count)
{
    uint32_t before = sent_count;
    while (sent_count - before < count && send_one())
        continue;
    return sent_count - before;
}

static void take_some(uint32_t count)
{
    static union frs_record_copy copy;
    frs_reader_refresh(&reader);
    while (count && frs_reader_peek(&reader, INT64_MAX)) {
        frs_reader_take(&reader, &copy);
        if (copy.head.type != FRS_RECORD_TEXT)
            continue;
        const char letter[] = {letter_of(taken_count), '\0'};
        if (copy.head.detail != taken_count ||
            strspn(copy.bytes + sizeof copy.head, letter) != TEXT_BYTES)
            ck_abort_msg("record %u has changed", taken_count);
        taken_count++;
        count--;
    }
}

static void assert_all_arrive(void)
{
    take_some(UINT32_MAX);
    ck_assert_uint_eq(taken_count, sent_count);
    ck_assert_int_eq(reader.damage_count, 0);
}

/* A block that was never written, or was given back, reads as zeros. */
static int blocks_with_pages(void)
{
    int count = 0;
    for (size_t offset = 0; offset < reader.size; offset += FRS_BLOCK_BYTES)
        count += ((const struct frs_record *)(reader.bytes + offset))->words > 0;
    return count;
}

static void send_at_a_slow_pace(uint32_t blocks)
{
    for (uint32_t i = 0; i < blocks * RECORDS_A_BLOCK; i++) {
        ck_assert(send_one());
        take_some(1);
    }
}

FRS_TEST_LOOP(records_arrive_whole_and_in_order_however_the_ends_take_turns, 5)
{
    uint64_t seed = _i + 1;
    open_ring(FRS_SMALLEST_RING_BYTES << _i);
    uint32_t capacity = reader.size / RECORD_BYTES;
    for (int turn = 0; turn < 300; turn++) {
        send_some(frs_random(&seed, capacity >> frs_random(&seed, 5)));
        take_some(frs_random(&seed, capacity >> frs_random(&seed, 4)));
        if (frs_random(&seed, 2))
            frs_reader_review(&reader);
    }
    ck_assert_uint_gt(sent_count, 10 * capacity);
    assert_all_arrive();
}

FRS_TEST(a_thread_that_is_kept_up_with_needs_two_blocks_and_can_still_fill_the_ring)
{
    open_ring(FRS_RING_BYTES);
    send_at_a_slow_pace(3 * FRS_MOST_PLACES);
    ck_assert_int_eq(blocks_with_pages(), 2);
    ck_assert_uint_ge(send_some(UINT32_MAX), (FRS_MOST_PLACES - 1) * RECORDS_A_BLOCK);
    ck_assert_int_eq(blocks_with_pages(), FRS_MOST_PLACES);
    assert_all_arrive();
}

FRS_TEST(a_slow_thread_keeps_a_few_blocks_and_an_idle_one_only_its_last)
{
    open_ring(FRS_RING_BYTES);
    send_some(UINT32_MAX);
    assert_all_arrive();
    frs_reader_review(&reader);
    ck_assert_int_eq(blocks_with_pages(), FRS_MOST_PLACES);

    send_at_a_slow_pace(3);
    frs_reader_review(&reader);
    ck_assert_int_eq(blocks_with_pages(), 4);

    frs_reader_review(&reader);
    ck_assert_int_eq(blocks_with_pages(), 1);
    send_at_a_slow_pace(3);
    assert_all_arrive();
}

FRS_TEST(a_call_whose_name_found_no_room_is_dropped_even_if_room_comes_then)
{
    static char name[FRS_LONGEST_TEXT];
    memset(name, 'k', sizeof name - 1);
    open_ring(FRS_SMALLEST_RING_BYTES);
    send_some(2 * RECORDS_A_BLOCK - 2);
    when_full = assert_all_arrive;
    struct frs_observed_op op = {.name = name};
    struct frs_observed_call call = {.api = "launch", .op = &op};
    ck_assert_uint_eq(frs_write_entry(&frs_this_thread, &call, 0, 0, 0), 0);
    ck_assert_uint_eq(frs_guest.region->dropped[FRS_LOSS_CALL], 1);
    ck_assert_uint_ne(frs_write_entry(&frs_this_thread, &call, 0, 0, 0), 0);
}

static void *send_all(void *count)
{
    while (sent_count < *(const uint32_t *)count) {
        if (!send_one())
            sched_yield();
    }
    return NULL;
}

FRS_TEST(records_survive_pages_being_given_back_while_they_are_written)
{
    uint32_t count = 1000 * RECORDS_A_BLOCK;
    open_ring(FRS_RING_BYTES);
    pthread_t writer;
    ck_assert_int_eq(pthread_create(&writer, NULL, send_all, &count), 0);
    while (taken_count < count && !reader.damage_count) {
        take_some(RECORDS_A_BLOCK);
        frs_reader_review(&reader);
    }
    ck_assert_int_eq(reader.damage_count, 0);
    pthread_join(writer, NULL);
    assert_all_arrive();
}
