/* Variable-length integers, and the one bounds check that all reads of a chunk go through. */
#pragma once

#include "common/vec.h"

/* A failure sticks, so a run of calls needs one check at its end. */
struct frs_bytes_out {
    FRS_VEC(uint8_t) bytes;
    bool failed;
};

struct frs_bytes_in {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline uint64_t frs_zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t frs_unzigzag(uint64_t code)
{
    return (int64_t)((code >> 1) ^ -(code & 1));
}

/* A sum or difference that wraps, since a column may hold any 64 bits. */
static inline int64_t frs_wrapping_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t frs_wrapping_sub(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

void frs_bytes_put(struct frs_bytes_out *out, const void *bytes, size_t size);
void frs_bytes_put_varint(struct frs_bytes_out *out, uint64_t value);

/* The next `size` bytes as an input of their own, which has failed if there are too few. */
struct frs_bytes_in frs_bytes_take(struct frs_bytes_in *in, uint64_t size);
uint64_t frs_bytes_take_varint(struct frs_bytes_in *in);
