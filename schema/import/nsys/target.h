/* What a Nsight Systems export says about the machine, for the objects that kept rows use. */
#pragma once

#include "schema/import/recording/recording.h"
#include "schema/import/select.h"

enum {
    /* A global id has the tid in its low 24 bits, then the pid, then the machine. */
    FRS_NSYS_ID_BITS = 24,
    FRS_NSYS_NVTX_THREAD_NAME = 39,
};

static inline int64_t frs_nsys_tid(int64_t global_id)
{
    return global_id == FRS_NULL ? FRS_NULL : global_id & ((1 << FRS_NSYS_ID_BITS) - 1);
}

static inline int64_t frs_nsys_pid(int64_t global_id)
{
    return global_id == FRS_NULL ? FRS_NULL : frs_nsys_tid(global_id >> FRS_NSYS_ID_BITS);
}

static inline uint64_t frs_nsys_key(int64_t pid, int64_t context, int64_t number)
{
    return frs_hash_mix(frs_hash_mix(frs_hash_mix(0, pid), context), number);
}

/* Fills in names and properties of the processes, threads, devices and streams that rows use. */
void frs_nsys_describe(struct frs_recording *recording, sqlite3 *db);
