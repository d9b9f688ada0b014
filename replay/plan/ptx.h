/*
 * The proxy kernels, as PTX. In each block thread 0 spins on the device's clock while the others
 * wait at a barrier, so the block holds its threads, registers and shared memory throughout.
 *
 * Parameters, all 64 bits: the nanoseconds to spin; the most turns of the loop, which ends the spin
 * even if the clock stands still; and a pointer that must be NULL.
 */
#pragma once

#include "common/base.h"

enum {
    /* Variant 0 is the thin proxy. The others take 24, 32... 248 and 255 registers a thread. */
    FRS_PROXY_THIN = 0,
    FRS_PROXY_VARIANTS = 31,
    FRS_PROXY_SPARE_TURNS = 4096,
};

/* Each variant comes in these forms. All but the plain one, 0, need compute capability 9.0. */
enum {
    FRS_PROXY_WAITS = 1,    /* for the kernel before it, as a dependent launch must */
    FRS_PROXY_TRIGGERS = 2, /* then lets the dependent launch after it start */
    FRS_PROXY_CLUSTERED = 4,
    FRS_PROXY_FORMS = 8,
};

struct frs_proxy_name {
    char text[24];
};

/* The first variant that takes at least this many registers, or else the last. */
int frs_proxy_variant(int64_t registers);
int frs_proxy_registers(int variant);
struct frs_proxy_name frs_proxy_name(int variant);

/* No turn of the loop is quicker than 2 ns, so this many end a spin only if the clock stops. */
static inline uint64_t frs_proxy_most_turns(uint64_t spin_ns)
{
    return spin_ns / 2 + FRS_PROXY_SPARE_TURNS;
}

/* A module with this one kernel, as a new string; NULL if memory ran out. */
char *frs_proxy_ptx(int variant, int form);
