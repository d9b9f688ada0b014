/* A fuzz target on its seeds and on seeded changes to them, with no need for libFuzzer. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

static void mutate(uint8_t *bytes, size_t *size, uint64_t *state)
{
    size_t at = frs_random(state, *size);
    size_t from = frs_random(state, *size);
    size_t length = frs_random(state, FRS_MIN(*size - FRS_MAX(at, from), 16) + 1);
    switch (frs_random(state, 8)) {
    case 0:
        *size = at + 1;
        break;
    case 1:
        memmove(bytes + at, bytes + from, length);
        break;
    case 2:
        memset(bytes + at, 0xff, length);
        break;
    default:
        bytes[at] ^= 1 + frs_random(state, 255);
    }
}

/* In a block of its exact size, so that a read past the end is seen. */
static bool run_changed(int seed, int changes, uint64_t *state)
{
    struct frs_bytes_out input = {0};
    frs_fuzz_target.seed(seed, &input);
    for (; changes; changes--)
        mutate(input.bytes.items, &input.bytes.count, state);
    uint8_t *bytes = realloc(input.bytes.items, input.bytes.count);
    bool is_accepted =
        frs_fuzz_target.run((struct frs_bytes_in){.next = bytes, .left = input.bytes.count});
    free(bytes);
    return is_accepted;
}

FRS_TEST(the_target_survives_changes_to_its_seeds)
{
    int rounds = frs_fuzz_target.quick_rounds * (frs_test_is_full() ? 50 : 1);
    uint64_t state = 1;
    int accepted = 0;
    for (int round = 0; round < rounds; round++)
        accepted += run_changed(round % FRS_FUZZ_SEEDS, round / FRS_FUZZ_SEEDS % 5, &state);
    ck_assert_msg(accepted > rounds / 4, "only %d inputs got past the first checks", accepted);
}
