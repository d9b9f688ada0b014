#include "runtime/cpu/work.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/error.h"

enum {
    BLOCK_ALIGNMENT = 256,
    /* A sleep overshoots by about this much, so the end of a least duration is spun. */
    SPIN_TAIL_NS = 40000,
};

static _Thread_local int64_t min_op_ns;

void frs_cpu_set_min_op_ns(int64_t ns)
{
    min_op_ns = FRS_MIN(ns, INT64_MAX / 2);
}

/* A block's count of holds lies just before it. */
static atomic_size_t *holds_of(void *memory)
{
    return (atomic_size_t *)((char *)memory - BLOCK_ALIGNMENT);
}

void *frs_block_new(size_t bytes)
{
    void *start;
    if (bytes > PTRDIFF_MAX - BLOCK_ALIGNMENT ||
        posix_memalign(&start, BLOCK_ALIGNMENT, BLOCK_ALIGNMENT + bytes)) {
        frs_error_set("out of memory for %zu bytes", bytes);
        return NULL;
    }
    atomic_init((atomic_size_t *)start, 1);
    return (char *)start + BLOCK_ALIGNMENT;
}

void frs_block_hold(void *memory)
{
    ++*holds_of(memory);
}

void frs_block_release(void *memory)
{
    if (--*holds_of(memory) == 0)
        free(holds_of(memory));
}

struct frs_cpu_op *frs_work_new(enum frs_work_kind kind, size_t payload_bytes)
{
    struct frs_cpu_op *work = malloc(sizeof *work + payload_bytes);
    if (work)
        *work = (struct frs_cpu_op){.holds = 1, .kind = kind, .min_ns = min_op_ns};
    else
        frs_error_set("out of memory");
    return work;
}

struct frs_cpu_op *frs_work_hold(struct frs_cpu_op *work)
{
    if (work)
        work->holds++;
    return work;
}

void frs_work_release(struct frs_cpu_op *work)
{
    if (!work || --work->holds > 0)
        return;
    if (work->kind == FRS_WORK_HOLD_MEMORY)
        frs_block_release(work->memory);
    free(work->op);
    free(work);
}

/* Apart, so that other work does not pay for this frame. */
__attribute__((noinline)) static void run_with_shared_memory(const struct frs_cpu_op *work)
{
    _Alignas(BLOCK_ALIGNMENT) char shared[FRS_CPU_MAX_SHARED_BYTES];
    struct frs_cpu_launch launch = work->kernel.launch;
    launch.shared = shared;
    work->kernel.function(&launch, (void *const *)work->payload);
}

static void last_until(int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - frs_now_ns()) > 0;) {
        if (left_ns > SPIN_TAIL_NS)
            frs_sleep_ns(left_ns - SPIN_TAIL_NS);
    }
}

void frs_work_run(const struct frs_cpu_op *work, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = frs_now_ns();
    if (work->kind == FRS_WORK_COPY)
        memmove(work->transfer.to, work->transfer.from, work->transfer.bytes);
    else if (work->kind == FRS_WORK_SET)
        memset(work->transfer.to, work->transfer.value, work->transfer.bytes);
    else if (work->kind == FRS_WORK_HOST_CALL)
        work->host.function(work->host.user);
    else if (work->kernel.launch.shared_bytes)
        run_with_shared_memory(work);
    else
        work->kernel.function(&work->kernel.launch, (void *const *)work->payload);
    if (work->min_ns > 0)
        last_until(*start_ns + work->min_ns);
    *end_ns = frs_now_ns();
}

static bool passes(const struct frs_value_op *op)
{
    /* Both widths are tested in the top bits of a 64-bit word. */
    int shift = op->action == FRS_VALUE_WAIT32 ? 32 : 0;
    uint64_t word = shift ? atomic_load((_Atomic uint32_t *)op->word)
                          : atomic_load((_Atomic uint64_t *)op->word);
    switch (op->flags & ~FRS_VALUE_FLUSH) {
    case FRS_VALUE_EQUAL:
        return word == op->value;
    case FRS_VALUE_AND:
        return word & op->value;
    case FRS_VALUE_NOR:
        return ~(word | op->value) << shift;
    default:
        return (int64_t)((word - op->value) << shift) >= 0;
    }
}

bool frs_work_try(const struct frs_cpu_op *work)
{
    if (work && work->kind == FRS_WORK_WAIT)
        return passes(&work->value);
    if (!work || work->kind != FRS_WORK_WRITE)
        return true;
    if (work->value.action == FRS_VALUE_WRITE32)
        atomic_store((_Atomic uint32_t *)work->value.word, (uint32_t)work->value.value);
    else
        atomic_store((_Atomic uint64_t *)work->value.word, work->value.value);
    return true;
}
