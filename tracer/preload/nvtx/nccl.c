/*
 * Each function of NCCL's is a range with its name. That of a collective, a send or a receive has a
 * payload with the communicator's hash, and one that makes a communicator ends with a payload that
 * has its size and this rank. Fields are found by the names in their schemas, since NCCL has moved
 * them between releases.
 *
 * A call launches its kernel itself, unless it lies between ncclGroupStart and ncclGroupEnd. Then
 * the outermost ncclGroupEnd launches for them all, and its kernels get what the calls agree on.
 */
#include "tracer/preload/nvtx/nccl.h"

#include <stdatomic.h>
#include <string.h>

#include "tracer/preload/emit.h"

enum field {
    COMMUNICATOR,
    BYTES,
    PEER,
    GROUP_SIZE,
    GROUP_RANK,
    FIELD_COUNT
};

static const struct {
    const char *name;
    enum field field;
    enum frs_nvtx_entry_type type;
} known_entries[] = {
    {"NCCL communicator ID", COMMUNICATOR, FRS_NVTX_UINT64},
    {"Message size [bytes]", BYTES, FRS_NVTX_SIZE},
    {"Bytes", BYTES, FRS_NVTX_SIZE},
    {"Peer rank", PEER, FRS_NVTX_INT},
    {"No. of ranks", GROUP_SIZE, FRS_NVTX_INT},
    {"Rank", GROUP_RANK, FRS_NVTX_INT},
};

static const struct function {
    const char *name; /* which may have "Config" and more after it */
    const char *collective;
    bool counts_one_rank; /* its bytes are one rank's share of the whole buffer */
} functions[] = {
    {"ncclAllReduce", "allreduce", false},
    {"ncclAllGather", "allgather", true},
    {"ncclReduceScatter", "reducescatter", true},
    {"ncclReduce", "reduce", false},
    {"ncclBroadcast", "broadcast", false},
    {"ncclAlltoAll", "alltoall", true},
    {"ncclGather", "gather", true},
    {"ncclScatter", "scatter", true},
    {"ncclSend", "send", false},
    {"ncclRecv", "recv", false},
};

enum {
    MOST_SCHEMAS = 128,
    MOST_MEMBERS = 4096,
};

/* Each field's offset plus 1; 0 if a schema lacks it. */
static _Atomic uint16_t places[MOST_SCHEMAS][FIELD_COUNT];

/* The latest communicators of this process. A slot's hash is 0 while the rest is being written. */
static struct member {
    _Atomic uint64_t communicator;
    _Atomic int32_t group_size, group_rank;
} members[MOST_MEMBERS];
static atomic_size_t member_count;

static _Thread_local struct {
    unsigned depth; /* of open ranges */
    unsigned group_depth;
    bool is_initialising; /* the outermost range makes a communicator */
    uint64_t made;
    const char *collective; /* of the calls that are yet to be launched; NULL if there are none */
    struct frs_collective_metadata metadata;
} this_thread;

void frs_nccl_register(const struct frs_nvtx_schema *schema)
{
    const uint64_t needed =
        FRS_NVTX_HAS_ENTRIES | FRS_NVTX_HAS_ENTRY_COUNT | FRS_NVTX_HAS_SCHEMA_ID;
    if ((schema->field_mask & needed) != needed ||
        schema->id - FRS_NVTX_FIRST_SCHEMA >= MOST_SCHEMAS)
        return;
    for (size_t i = 0; schema->entries && i < schema->entry_count; i++) {
        const struct frs_nvtx_entry *entry = &schema->entries[i];
        /* Past the first entry, an offset of 0 leaves it to be worked out, which NCCL never does.
         */
        if (!entry->name || entry->offset >= UINT16_MAX || (i > 0 && !entry->offset))
            continue;
        for (size_t known = 0; known < FRS_COUNT(known_entries); known++) {
            if (entry->type == known_entries[known].type &&
                strcmp(entry->name, known_entries[known].name) == 0)
                places[schema->id - FRS_NVTX_FIRST_SCHEMA][known_entries[known].field] =
                    entry->offset + 1;
        }
    }
}

/* Leaves `value` as it is if the payload lacks the field. */
static void read_field(const struct frs_nvtx_payload *payload, enum field field, void *value,
                       size_t size)
{
    uint64_t schema = payload->schema_id - FRS_NVTX_FIRST_SCHEMA;
    size_t place = schema < MOST_SCHEMAS ? places[schema][field] : 0;
    if (place && payload->bytes && place - 1 + size <= payload->size)
        memcpy(value, payload->bytes + place - 1, size);
}

static struct frs_collective_metadata read_metadata(const struct frs_nvtx_payload *payloads,
                                                    size_t count)
{
    struct frs_collective_metadata metadata = {
        .bytes = -1, .group_size = -1, .group_rank = -1, .peer = -1};
    for (const struct frs_nvtx_payload *one = payloads; count > 0; one++, count--) {
        read_field(one, COMMUNICATOR, &metadata.communicator, sizeof metadata.communicator);
        read_field(one, BYTES, &metadata.bytes, sizeof metadata.bytes);
        read_field(one, PEER, &metadata.peer, sizeof metadata.peer);
        read_field(one, GROUP_SIZE, &metadata.group_size, sizeof metadata.group_size);
        read_field(one, GROUP_RANK, &metadata.group_rank, sizeof metadata.group_rank);
    }
    return metadata;
}

static struct member *find_member(uint64_t communicator)
{
    size_t count = member_count;
    for (size_t age = 1; communicator && age <= FRS_MIN(count, MOST_MEMBERS); age++) {
        struct member *member = &members[(count - age) % MOST_MEMBERS];
        if (member->communicator == communicator)
            return member;
    }
    return NULL;
}

void frs_nccl_add_member(uint64_t communicator, int size, int rank)
{
    if (!communicator || size <= 0)
        return;
    struct member *member = find_member(communicator);
    /* A process that has several of its ranks does not say which of them a call is for. */
    if (member && member->group_rank != rank)
        member->group_rank = -1;
    if (member)
        return;
    member = &members[member_count++ % MOST_MEMBERS];
    member->communicator = 0;
    member->group_size = size;
    member->group_rank = rank;
    member->communicator = communicator;
}

uint64_t frs_nccl_take_made(void)
{
    uint64_t made = this_thread.made;
    this_thread.made = 0;
    return made;
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static bool is_point_to_point(const char *collective)
{
    return starts_with(collective, "send") || starts_with(collective, "recv");
}

static void add_call(const struct function *function, struct frs_collective_metadata call)
{
    const struct member *member = find_member(call.communicator);
    call.group_size = member ? member->group_size : -1;
    call.group_rank = member ? member->group_rank : -1;
    if (function->counts_one_rank &&
        (!member || __builtin_mul_overflow(call.bytes, call.group_size, &call.bytes)))
        call.bytes = -1;

    struct frs_collective_metadata *all = &this_thread.metadata;
    if (!this_thread.collective) {
        this_thread.collective = function->collective;
        *all = call;
        return;
    }
    if (this_thread.collective != function->collective)
        this_thread.collective =
            is_point_to_point(this_thread.collective) && is_point_to_point(function->collective)
                ? "sendrecv"
                : "group";
    /* Each communicator gets kernels of its own, and nothing says which are whose. */
    if (all->communicator != call.communicator)
        *all = read_metadata(NULL, 0);
    if (all->peer != call.peer)
        all->peer = -1;
    if (all->bytes < 0 || call.bytes < 0 ||
        __builtin_add_overflow(all->bytes, call.bytes, &all->bytes))
        all->bytes = -1;
}

static const struct function *function_named(const char *name)
{
    for (size_t i = 0; i < FRS_COUNT(functions); i++) {
        if (starts_with(name, functions[i].name))
            return &functions[i];
    }
    return NULL;
}

static bool ends_group(const char *name)
{
    return strcmp(name, "ncclGroupEnd") == 0 || strcmp(name, "ncclGroupSimulateEnd") == 0;
}

void frs_nccl_push(const char *name, const struct frs_nvtx_payload *payloads, size_t count)
{
    /* Some of NCCL's functions call others, and old releases make a group of every send. */
    if (++this_thread.depth > 1 || !name)
        return;
    /* Splitting and shrinking give the parent's size and rank, so split.c finds the right ones. */
    this_thread.is_initialising = starts_with(name, "ncclCommInitRank");
    const struct function *function = function_named(name);
    if (function)
        add_call(function, read_metadata(payloads, count));
    else if (strcmp(name, "ncclGroupStart") == 0)
        this_thread.group_depth++;
    else if (ends_group(name) && this_thread.group_depth > 0)
        this_thread.group_depth--;

    if (this_thread.collective && this_thread.group_depth == 0)
        frs_emit_collective(this_thread.collective, &this_thread.metadata);
}

void frs_nccl_pop(const struct frs_nvtx_payload *payloads, size_t count)
{
    if (this_thread.depth == 0 || --this_thread.depth > 0)
        return;
    struct frs_collective_metadata made = read_metadata(payloads, count);
    this_thread.made = made.communicator;
    if (this_thread.is_initialising)
        frs_nccl_add_member(made.communicator, made.group_size, made.group_rank);
    if (this_thread.collective && this_thread.group_depth == 0) {
        frs_emit_collective(NULL, NULL);
        this_thread.collective = NULL;
    }
}
