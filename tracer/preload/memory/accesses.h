/*
 * What ops read and write, and the lives of the blocks that they do it in: addresses and extents,
 * never contents. Any thread may call these. They keep errno.
 */
#pragma once

#include "tracer/preload/lifecycle.h"

static inline bool frs_records_accesses(void)
{
    return frs_guest.state == FRS_GUEST_JOINED && frs_guest.rules.records_accesses;
}

/* One run of bytes. */
static inline struct frs_access_part frs_access_of(uint64_t address, uint64_t bytes, bool writes,
                                                   enum frs_access_source source)
{
    return (struct frs_access_part){.address = address,
                                    .bytes = bytes,
                                    .counts = {1, 1},
                                    .mode = writes ? FRS_MODE_WRITE : FRS_MODE_READ,
                                    .source = source};
}

/*
 * A list is given one access at a time, and its end says whose it is. `name` is the kernel's or the
 * operator's, and may be NULL. An empty list is not sent, and then this returns false.
 */
void frs_accesses_add(struct frs_access_part access);
bool frs_accesses_end(enum frs_access_owner owner, const char *name);

/* Adds what an op of libfreshet's declares, or what a copy or a memset touches. */
void frs_accesses_add_op(const struct frs_observed_op *op);

/* `marks` are FRS_BLOCK_*. */
void frs_emit_allocation(uint64_t address, uint64_t bytes, enum frs_memory_kind kind,
                         uint8_t marks);
void frs_emit_release(uint64_t address, uint8_t marks);

/* The same for any call that may allocate or free: before it, and after it has succeeded. */
void frs_allocations_foresee(const struct frs_observed_call *call);
void frs_allocations_follow(const struct frs_observed_call *call);

/* Whether the driver has pinned this address of the host's. */
bool frs_is_pinned(uint64_t address);
