/* The rule behind calls.blocking, for recorded and imported traces alike. */
#pragma once

#include "schema/rows.h"

static inline int64_t frs_copy_blocks(bool is_synchronous, const struct frs_op_row *op)
{
    switch (op ? op->direction : FRS_NULL) {
    case FRS_DIRECTION_HTOH:
        return true;
    case FRS_DIRECTION_HTOD:
        return is_synchronous;
    case FRS_DIRECTION_DTOH:
        if (!is_synchronous && op->dst_kind == FRS_NULL)
            return FRS_NULL;
        return is_synchronous || op->dst_kind == FRS_MEMORY_KIND_PAGEABLE;
    case FRS_DIRECTION_DTOD:
    case FRS_DIRECTION_PTOP:
        return false;
    default:
        return FRS_NULL;
    }
}

/* 1, 0, or FRS_NULL where that depends on what `op` does not tell. `op` may be NULL. */
static inline int64_t frs_call_blocks(int64_t action, int64_t flags, const struct frs_op_row *op)
{
    bool is_synchronous = flags & FRS_CALL_FLAG_SYNCHRONOUS;
    if (flags & FRS_CALL_FLAG_CAPTURED)
        return false;
    switch (action) {
    case FRS_ACTION_MEMCPY:
        return frs_copy_blocks(is_synchronous, op);
    case FRS_ACTION_MEMSET:
        if (!is_synchronous)
            return false;
        if (!op || op->dst_kind == FRS_NULL)
            return FRS_NULL;
        return op->dst_kind == FRS_MEMORY_KIND_PINNED || op->dst_kind == FRS_MEMORY_KIND_MANAGED;
    case FRS_ACTION_FREE:
    case FRS_ACTION_FREE_HOST:
        return true;
    default:
        return frs_action_kind(action) == FRS_CALL_SYNCHRONIZE;
    }
}
