/*
 * Page faults on managed memory: the migrations that are on no stream. One during a kernel is part
 * of that kernel's duration. Any other is the host touching memory, and part of the host's time.
 */
#pragma once

#include "schedule/graph/times.h"

struct frs_fault {
    uint32_t op;
    uint32_t kernel;    /* that it is part of, or FRS_NONE */
    uint32_t next_call; /* the first to be made after it began; call_count if none was */
};
typedef FRS_VEC(struct frs_fault) frs_faults;

/* Of a loaded schedule, in order of time. Free the list whatever this returns. */
int frs_find_faults(const struct frs_schedule *schedule, frs_faults *out);

/*
 * Puts the faults of any schedule where they were in the kernel, the call or the gap that they are
 * part of, however long that now takes.
 */
int frs_place_faults(const struct frs_schedule *schedule, struct frs_times *times);
