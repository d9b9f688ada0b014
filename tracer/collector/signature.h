/* What a kernel's name says about its pointers. */
#pragma once

#include "tracer/collector/handler.h"

enum frs_pointer_kind {
    FRS_POINTER_UNKNOWN, /* within a struct, or of a kernel whose name is not mangled */
    FRS_POINTER_CONST,
    FRS_POINTER_MUTABLE,
};

enum {
    FRS_SIGNATURE_PARAMETERS = 31
};

struct frs_signature {
    uint64_t kinds : 2 * FRS_SIGNATURE_PARAMETERS; /* two bits for each */
    /* torch.compile made it, so each of its pointers is a tensor that it uses. */
    uint64_t is_inductors : 1;
};

/* `name` is the sink's number, or FRS_NULL. */
struct frs_signature frs_signature_of(struct frs_process *process, int64_t name);

static inline enum frs_pointer_kind frs_pointer_kind_of(struct frs_signature signature,
                                                        unsigned parameter)
{
    return parameter < FRS_SIGNATURE_PARAMETERS ? (uint64_t)signature.kinds >> 2 * parameter & 3
                                                : FRS_POINTER_UNKNOWN;
}
