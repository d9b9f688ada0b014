/* Everything that a trace says is done to memory, in the order of the schedule's nodes. */
#pragma once

#include "analysis/context/analysis.h"
#include "analysis/races/footprint.h"

struct frs_memory_access {
    struct frs_footprint footprint;
    uint32_t block; /* an index into `blocks`, or FRS_NONE */
    enum frs_access_source source : 8;
    bool writes, is_partial;
    bool is_on_host; /* pinned or managed memory, which the CPU can touch too */
};

enum frs_accessor_kind {
    FRS_ACCESSOR_HOST,       /* an operator on the CPU */
    FRS_ACCESSOR_ALLOCATION, /* the driver's, after which the memory has no past */
    FRS_ACCESSOR_FREE,       /* a stream-ordered one, which is as good as a write */
    FRS_ACCESSOR_OP,
};

struct frs_accessor {
    enum frs_accessor_kind kind;
    uint32_t node;  /* for the host, that of the process's next call, or the count of nodes */
    uint32_t index; /* of the op, the call, or the row in `host_rows` */
    uint32_t first_access, access_count;
    int64_t process_id;
};

enum frs_knowledge {
    FRS_ACCESSES_UNKNOWN,
    FRS_ACCESSES_INFERRED,
    FRS_ACCESSES_EXACT, /* declared, or from a schema */
};

/* The calls of each process, by their starts. */
struct frs_call_start {
    int64_t process_id, start_ns;
    uint32_t node;
};

struct frs_accesses {
    FRS_VEC(struct frs_memory_access) all;
    FRS_VEC(struct frs_accessor) accessors;
    FRS_VEC(struct frs_allocation_row) blocks;
    FRS_VEC(struct frs_host_access_row) host_rows;
    FRS_VEC(struct frs_call_start) call_starts; /* empty if there is no accessor */
    uint8_t *knowledge;                         /* by op */
    size_t counts[FRS_ACCESSES_EXACT + 1];      /* of ops, by knowledge */
};

/* Free them whatever this returns. */
int frs_accesses_load(struct frs_analysis *analysis, struct frs_accesses *accesses);
void frs_accesses_free(struct frs_accesses *accesses);

/* The node of the process's first call that starts at this time or later; else the count of nodes.
 */
uint32_t frs_node_after(const struct frs_analysis *analysis, const struct frs_accesses *accesses,
                        int64_t process_id, int64_t time_ns);

static inline bool frs_access_is_exact(const struct frs_memory_access *access)
{
    return access->source == FRS_SOURCE_DECLARED || access->source == FRS_SOURCE_SCHEMA;
}
