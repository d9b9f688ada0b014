/* For the few paths where a nanosecond shows. */
#pragma once

#include <string.h>

#include "common/base.h"

enum {
    FRS_CACHE_LINE_BYTES = 64
};

#define FRS_INLINE static inline __attribute__((always_inline))
/* Keeps its callers small, so that they save fewer registers. */
#define FRS_NOT_INLINE static __attribute__((noinline))
/* Seldom called: its callers keep their registers, and their straight path, for the usual case. */
#define FRS_SLOW_PATH __attribute__((cold, noinline))

/*
 * Zeroes a small object of constant size with plain stores. An initialiser or one memset() becomes
 * a string instruction, which takes as long as a read of the clock.
 */
static inline void frs_zero(void *object, size_t size)
{
#pragma GCC unroll 16
    for (size_t done = 0; done < size; done += 32)
        memset((char *)object + done, 0, FRS_MIN(size - done, 32));
}

/* Fetches `size` bytes from `distance` past `address` into the cache. They need not exist. */
static inline void frs_prefetch(const void *address, size_t distance, size_t size)
{
#pragma GCC unroll 8
    for (size_t done = 0; done < size; done += FRS_CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)address + distance + done));
}

/* The address of a thread-local variable, which a shared library would look up at every use. */
#define FRS_THREADS_OWN(variable)                     \
    __extension__({                                   \
        __typeof__(variable) *address_ = &(variable); \
        __asm__("" : "+r"(address_));                 \
        address_;                                     \
    })
