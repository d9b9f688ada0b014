/* The slots in which a ring's writer remembers the names that it has sent. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/test.h"
#include "tracer/preload/ring.h"

enum {
    NAMES = 500,
    WIDEST_STRIDE = 512,
};

struct frs_guest frs_guest;

bool frs_join(void)
{
    return true;
}

bool frs_collector_has_gone(void)
{
    return true;
}

/* Its one block has room for all that a test sends. */
static struct frs_ring_writer *new_writer(void)
{
    static struct frs_ring_control control;
    static char bytes[FRS_RING_BYTES];
    struct frs_ring_writer *writer = frs_test_keep(calloc(1, sizeof *writer));
    writer->cursor = bytes;
    writer->limit = bytes + sizeof bytes;
    writer->control = &control;
    return writer;
}

/* Allocators and string tables put names at even distances, some of which a hash maps badly. */
FRS_TEST(names_that_come_round_again_are_not_sent_again)
{
    static char names[NAMES * WIDEST_STRIDE];
    int resent_count = 0;
    int count = 0;
    for (size_t stride = 8; stride <= WIDEST_STRIDE; stride += 8) {
        struct frs_ring_writer *writer = new_writer();
        for (int i = 0; i < NAMES; i++) {
            snprintf(names + i * stride, stride, "k%d", i);
            frs_ring_name(writer, names + i * stride, 0);
        }
        for (int i = 0; i < NAMES; i++, count++) {
            const char *before = writer->cursor;
            ck_assert_int_ne(frs_ring_name(writer, names + i * stride, 0), FRS_NO_TEXT);
            resent_count += writer->cursor != before;
        }
    }
    ck_assert_int_lt(resent_count, count / 50);
}

FRS_TEST(a_new_name_at_an_old_address_is_sent)
{
    struct frs_ring_writer *writer = new_writer();
    char name[] = "first";
    frs_ring_name(writer, name, 0);
    const struct frs_record *record = (const struct frs_record *)writer->cursor;
    name[4] = 'e';
    uint16_t slot = frs_ring_name(writer, name, 0);
    ck_assert_int_eq(record->type, FRS_RECORD_TEXT);
    ck_assert_int_eq(record->detail, slot);
    ck_assert_str_eq((const char *)(record + 1), "firse");
}
