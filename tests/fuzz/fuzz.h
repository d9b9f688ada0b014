/*
 * The fuzz targets. Each runs under libFuzzer (libfuzzer.c, built by the script "run") and under a
 * seeded mutator (quick.c). They write files in the current folder.
 */
#pragma once

#include "schema/chunk/bytes.h"

struct frs_fuzz_target {
    const char *name;
    /* Aborts on a fault. Returns true if the input got past the first checks. */
    bool (*run)(struct frs_bytes_in input);
    /* Makes one of any number of good inputs. */
    void (*seed)(uint64_t number, struct frs_bytes_out *out);
    int quick_rounds;
};

extern const struct frs_fuzz_target frs_fuzz_chunk, frs_fuzz_ring, frs_fuzz_import, frs_fuzz_graph;

enum {
    FRS_FUZZ_TARGETS = 4,
    FRS_FUZZ_SEEDS = 32,
};
extern const struct frs_fuzz_target *const frs_fuzz_targets[FRS_FUZZ_TARGETS];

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

/* Runs the freshet command in this process, with no output. A "|" ends each word but the last. */
int frs_fuzz_command(const char *words);

/* Every row of a trace that Freshet wrote must be readable. */
void frs_fuzz_require_whole(const char *path);
