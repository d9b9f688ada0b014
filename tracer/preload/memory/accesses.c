#include "tracer/preload/memory/accesses.h"

#include <pthread.h>

#include "common/search.h"
#include "common/vec.h"
#include "tracer/preload/ring.h"
#include "tracer/preload/window.h"

static _Thread_local struct {
    struct frs_accesses_record record;
    bool has_begun;
} list;

struct pinned_range {
    uint64_t address, bytes;
};

/* Guards `pinned`, which is in order of address. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FRS_VEC(struct pinned_range) pinned;

static void send_part(enum frs_access_owner owner, const char *name)
{
    struct frs_accesses_record *record = &list.record;
    struct frs_ring_writer *writer = frs_ring_begin(&frs_this_thread, FRS_LOSS_OTHER);
    if (writer) {
        record->head.type = FRS_RECORD_ACCESSES;
        record->head.marks = owner;
        record->name = frs_ring_name(writer, name, 0);
        size_t size = (char *)(record->accesses + record->head.detail) - (char *)record;
        frs_ring_put(writer, FRS_LOSS_OTHER, &record->head, size, NULL);
        frs_ring_end(writer);
    }
    record->head.detail = 0;
}

void frs_accesses_add(struct frs_access_part access)
{
    if (!access.address || !access.bytes)
        return;
    if (list.record.head.detail == FRS_ACCESSES_A_RECORD)
        send_part(FRS_ACCESSES_CONTINUE, NULL);
    list.record.accesses[list.record.head.detail++] = access;
    list.has_begun = true;
}

bool frs_accesses_end(enum frs_access_owner owner, const char *name)
{
    if (!list.has_begun)
        return false;
    send_part(owner, name);
    list.has_begun = false;
    return true;
}

void frs_accesses_add_op(const struct frs_observed_op *op)
{
    for (size_t i = 0; i < op->access_count; i++) {
        const struct frs_access *declared = &op->accesses[i];
        struct frs_access_part access = frs_access_of((uintptr_t)declared->address, declared->bytes,
                                                      declared->writes, FRS_SOURCE_DECLARED);
        access.counts[0] = FRS_MAX(declared->rows, 1);
        access.strides[0] = declared->row_stride;
        frs_accesses_add(access);
    }
    bool is_transfer = op->kind == FRS_OP_MEMCPY || op->kind == FRS_OP_MEMSET;
    if (!is_transfer || (op->flags & FRS_OP_FLAG_STRIDED) || !frs_records_accesses())
        return;
    if (op->kind == FRS_OP_MEMCPY)
        frs_accesses_add(frs_access_of(op->src_address, op->bytes, false, FRS_SOURCE_DECLARED));
    frs_accesses_add(frs_access_of(op->dst_address, op->bytes, true, FRS_SOURCE_DECLARED));
}

/* Outside the capture window too, since what is recorded later may touch the block. */
void frs_emit_allocation(uint64_t address, uint64_t bytes, enum frs_memory_kind kind, uint8_t marks)
{
    if (!frs_window_is_open())
        marks |= FRS_BLOCK_HIDDEN;
    else if (frs_guest.rules.stacks != FRS_STACKS_NONE)
        frs_stacks_capture_quickly();
    struct frs_pair_record record = {
        {.type = FRS_RECORD_ALLOCATION, .marks = marks, .detail = kind},
        (int64_t)address,
        (int64_t)bytes};
    frs_emit(&record.head, sizeof record, NULL);
}

void frs_emit_release(uint64_t address, uint8_t marks)
{
    struct frs_pair_record record = {
        {.type = FRS_RECORD_RELEASE, .marks = marks}, (int64_t)address, 0};
    frs_emit(&record.head, sizeof record, NULL);
}

/* Under the lock: how many ranges start at or before this address. */
static size_t pinned_before(uint64_t address)
{
    return FRS_COUNT_LEADING(i, pinned.count, pinned.items[i].address <= address);
}

/* With 0 bytes, forgets the range. */
static void set_pinned(uint64_t address, uint64_t bytes)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    size_t at = pinned_before(address);
    if (at > 0 && pinned.items[at - 1].address == address) {
        memmove(pinned.items + at - 1, pinned.items + at,
                (pinned.count - at) * sizeof *pinned.items);
        pinned.count--;
        at--;
    }
    if (bytes && frs_vec_reserve(&pinned, pinned.count + 1) == 0) {
        memmove(pinned.items + at + 1, pinned.items + at,
                (pinned.count - at) * sizeof *pinned.items);
        pinned.items[at] = (struct pinned_range){address, bytes};
        pinned.count++;
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

bool frs_is_pinned(uint64_t address)
{
    pthread_mutex_lock(&lock);
    size_t at = pinned_before(address);
    bool is_inside = at > 0 && address - pinned.items[at - 1].address < pinned.items[at - 1].bytes;
    pthread_mutex_unlock(&lock);
    return is_inside;
}

/* By the time that a free returns, another thread may have been given the address. */
void frs_allocations_foresee(const struct frs_observed_call *call)
{
    if (frs_action_kind(call->action) != FRS_CALL_FREE || !call->address)
        return;
    if (call->action == FRS_ACTION_FREE_HOST && call->ref.is_cuda)
        set_pinned(call->address, 0);
    frs_emit_release(call->address, 0);
}

void frs_allocations_follow(const struct frs_observed_call *call)
{
    if (frs_action_kind(call->action) != FRS_CALL_ALLOC)
        return;
    if (call->action == FRS_ACTION_ALLOC_HOST && call->ref.is_cuda)
        set_pinned(call->address, call->bytes);
    frs_emit_allocation(call->address, call->bytes, call->memory_kind,
                        call->flags & FRS_CALL_FLAG_CAPTURED ? FRS_BLOCK_CAPTURED : 0);
}
