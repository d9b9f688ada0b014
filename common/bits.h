/* A flag for each of many things. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* All clear; NULL if memory ran out. Free it with free(). */
static inline uint64_t *frs_bits_new(size_t count)
{
    return calloc(count / 64 + 1, sizeof(uint64_t));
}

static inline bool frs_bit(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void frs_bit_set(uint64_t *bits, size_t index)
{
    bits[index / 64] |= UINT64_C(1) << index % 64;
}

static inline void frs_bit_clear(uint64_t *bits, size_t index)
{
    bits[index / 64] &= ~(UINT64_C(1) << index % 64);
}
