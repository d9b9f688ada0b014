/* What the library has allocated: a bad free is an error, and the CPU knows memory's kind. */
#pragma once

#include "runtime/backend.h"

struct frs_allocation {
    uintptr_t start;
    size_t bytes;
    enum frs_memory_type type;
    bool is_stream_ordered;
    struct frs_device_object *device;
};

/* Any thread may call these. */
int frs_allocation_add(const struct frs_allocation *allocation);
/* The one that holds this address. */
bool frs_allocation_find(const void *memory, struct frs_allocation *found);
/* Forgets the one that starts at this address. */
bool frs_allocation_take(const void *memory, struct frs_allocation *found);

enum frs_memory_kind frs_memory_kind_of(enum frs_memory_type type);

static inline bool frs_is_host_memory(int32_t kind)
{
    return kind == FRS_MEMORY_KIND_PAGEABLE || kind == FRS_MEMORY_KIND_PINNED;
}
