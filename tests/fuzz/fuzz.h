/*
 * A fuzz target is a file that defines frs_fuzz_target. It is linked with libfuzzer.c, for the
 * script "run", and with the seeded mutator in quick.c. It may write files in the current folder.
 */
#pragma once

#include "schema/chunk/bytes.h"

extern const struct frs_fuzz_target {
    /* Aborts on a fault. Returns true if the input got past the first checks. */
    bool (*run)(struct frs_bytes_in input);
    /* Makes one of any number of good inputs. */
    void (*seed)(uint64_t number, struct frs_bytes_out *out);
    int quick_rounds;
} frs_fuzz_target;

enum {
    FRS_FUZZ_SEEDS = 32
};

#define frs_fuzz_require(condition) \
    ((condition) ? (void)0 : frs_fuzz_abort(__FILE__, __LINE__, #condition))
_Noreturn void frs_fuzz_abort(const char *file, int line, const char *condition);

/* 0 once the input is used up. */
uint8_t frs_fuzz_byte(struct frs_bytes_in *input);

/* One of 256 values: small ones, NULL, and those at the edges of types and limits. */
int64_t frs_fuzz_odd_value(uint8_t choice);

/* A number below `bound`. */
uint64_t frs_fuzz_pick(uint64_t *state, uint64_t bound);
void frs_fuzz_put_noise(uint64_t state, size_t size, struct frs_bytes_out *out);

void frs_fuzz_write_file(const char *path, const void *bytes, size_t size);
