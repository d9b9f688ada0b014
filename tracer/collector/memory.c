#include <search.h>
#include <string.h>

#include "tracer/collector/model.h"
#include "tracer/collector/signature.h"

enum {
    MOST_ACCESSES = 1 << 20
};

#define ADDRESS_LIMIT (UINT64_C(1) << 60)

struct block {
    struct frs_allocation_row row;
    int64_t unknown_launches; /* the process's, when it was made */
    bool is_hidden;           /* made outside the capture window */
    bool is_touched;
    bool is_pool; /* of PyTorch's allocator, whose free parts belong to nothing */
};

/* Blocks that overlap compare as equal, so a search finds one that overlaps the key. */
static int compare_blocks(const void *left, const void *right)
{
    const struct frs_allocation_row *a = left, *b = right;
    return (a->address >= b->address + b->bytes) - (b->address >= a->address + a->bytes);
}

static struct block *find_block(void *const *tree, int64_t address, int64_t bytes)
{
    struct frs_allocation_row key = {.address = address, .bytes = bytes};
    struct block **found = tfind(&key, tree, compare_blocks);
    return found ? *found : NULL;
}

static void **tree_for(struct frs_process *process, uint8_t marks)
{
    struct frs_memory *memory = &process->memory;
    return marks & FRS_BLOCK_CACHED ? &memory->cached_blocks : &memory->driver_blocks;
}

static bool has_row(const struct block *block)
{
    return !block->is_hidden || block->is_touched;
}

static void end_block(struct frs_process *process, void **tree, struct block *block, int64_t end_ns)
{
    block->row.end_ns = end_ns == FRS_NULL ? FRS_NULL : FRS_MAX(end_ns, block->row.start_ns);
    if (has_row(block))
        frs_sink_add(process->sink, FRS_TABLE_ALLOCATIONS, &block->row);
    tdelete(block, tree, compare_blocks);
    free(block);
}

static bool is_extent(uint64_t address, uint64_t bytes)
{
    return address && address < ADDRESS_LIMIT && bytes && bytes < ADDRESS_LIMIT;
}

void frs_on_allocation(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    const struct frs_pair_record *made = record;
    uint8_t marks = made->head.marks;
    void **tree = tree_for(process, marks);
    int64_t stack_id = thread->next_stack_id;
    thread->next_stack_id = FRS_NULL;
    thread->accesses.first_record_id = 0;
    struct block *block =
        is_extent(made->first, made->second) ? frs_allocate(process, sizeof *block) : NULL;
    if (!block)
        return;
    /* Memory can go without a free of its own, with its context. */
    for (struct block *stale; (stale = find_block(tree, made->first, made->second));)
        end_block(process, tree, stale, process->now_ns);
    block->is_hidden = marks & FRS_BLOCK_HIDDEN;
    block->unknown_launches = process->memory.unknown_launches;
    block->row = (struct frs_allocation_row){
        .id = frs_sink_new_id(process->sink, FRS_TABLE_ALLOCATIONS),
        .process_id = process->row.id,
        .thread_id = block->is_hidden ? FRS_NULL : frs_thread_id(process, thread),
        .start_ns = process->now_ns,
        .end_ns = FRS_NULL,
        .address = made->first,
        .bytes = made->second,
        .kind = frs_word(&frs_memory_kinds, made->head.detail) ? made->head.detail : FRS_NULL,
        .flags = marks & (FRS_BLOCK_CACHED | FRS_BLOCK_CAPTURED),
        .stack_id = stack_id,
        .hold_call_id = FRS_NULL,
    };
    if (!frs_sink_check(process->sink, !tsearch(block, tree, compare_blocks)))
        free(block);
    struct block *pool = find_block(&process->memory.driver_blocks, made->first, 1);
    if (pool && (marks & FRS_BLOCK_CACHED))
        pool->is_pool = true;
}

void frs_on_release(struct frs_process *process, struct frs_thread_state *thread,
                    const void *record)
{
    const struct frs_pair_record *freed = record;
    void **tree = tree_for(process, freed->head.marks);
    struct block *block = is_extent(freed->first, 1) ? find_block(tree, freed->first, 1) : NULL;
    if (block && (freed->head.marks & FRS_BLOCK_CACHED))
        block->row.hold_call_id = frs_if_set(thread->accesses.first_record_id);
    if (block && (freed->head.marks & FRS_BLOCK_CAPTURED))
        block->row.flags |= FRS_BLOCK_FREED_IN_CAPTURE;
    if (block)
        end_block(process, tree, block, process->now_ns);
    thread->accesses.first_record_id = 0;
}

void frs_note_call_for_memory(struct frs_process *process, struct frs_thread_state *thread)
{
    const struct frs_call_row *call = &thread->open.call.row;
    int64_t *first_record_id = &thread->accesses.first_record_id;
    process->memory.unknown_launches +=
        call->action == FRS_ACTION_LAUNCH && !thread->open.access_set_id;
    if (call->action == FRS_ACTION_EVENT_RECORD && !*first_record_id && call->id != FRS_NULL)
        *first_record_id = call->id;
    else if (call->action != FRS_ACTION_EVENT_RECORD && call->action != FRS_ACTION_EVENT_CREATE)
        *first_record_id = 0;
}

static struct block *block_at(struct frs_memory *memory, int64_t address)
{
    struct block *block = find_block(&memory->cached_blocks, address, 1);
    block = block ? block : find_block(&memory->driver_blocks, address, 1);
    return block && !block->is_pool ? block : NULL;
}

/* Nothing has written such a block yet, so a kernel that gets a pointer to it is going to. */
static bool is_fresh(const struct frs_memory *memory, const struct block *block)
{
    return !block->is_touched && !block->is_hidden && block->row.kind == FRS_MEMORY_KIND_DEVICE &&
           block->unknown_launches == memory->unknown_launches;
}

/* A pointer tells where an access begins, and at most the rest of the block can follow. */
static void infer(struct frs_process *process, struct frs_access_row *row,
                  const struct block *block, struct frs_signature signature, unsigned parameter)
{
    enum frs_pointer_kind kind = frs_pointer_kind_of(signature, parameter);
    bool is_output = kind == FRS_POINTER_UNKNOWN && is_fresh(&process->memory, block);
    row->mode = kind == FRS_POINTER_MUTABLE || is_output ? FRS_MODE_WRITE : FRS_MODE_READ;
    row->source = signature.is_inductors ? FRS_SOURCE_ARGUMENT : FRS_SOURCE_INFERRED;
    row->bytes = block->row.address + block->row.bytes - row->address;
    row->partial = !(is_output && signature.is_inductors);
}

static void take_access(struct frs_process *process, struct frs_thread_state *thread,
                        const struct frs_access_part *part)
{
    if (!is_extent(part->address, part->bytes) ||
        thread->accesses.arriving.count == MOST_ACCESSES ||
        !frs_word(&frs_access_sources, part->source))
        return;
    struct frs_access_row row = frs_null_access;
    row.id = part->parameter; /* until the list is whole */
    row.mode = part->mode == FRS_MODE_WRITE ? FRS_MODE_WRITE : FRS_MODE_READ;
    row.source = part->source;
    row.partial = part->is_partial != 0;
    row.address = (int64_t)part->address;
    row.bytes = (int64_t)part->bytes;
    if (part->counts[0] > 1) {
        row.rows = (int64_t)part->counts[0];
        row.row_stride = (int64_t)part->strides[0];
    }
    if (part->counts[1] > 1) {
        row.planes = (int64_t)part->counts[1];
        row.plane_stride = (int64_t)part->strides[1];
    }
    frs_sink_check(process->sink, frs_vec_push(&thread->accesses.arriving, row));
}

/* Gives each access its block, and drops the words that are no pointers. */
static void resolve(struct frs_process *process, struct frs_thread_accesses *accesses, int64_t name)
{
    size_t kept = 0;
    frs_vec_each(row, &accesses->arriving) {
        struct block *block = block_at(&process->memory, row->address);
        if (row->id && !block)
            continue;
        if (row->id)
            infer(process, row, block, frs_signature_of(process, name), (unsigned)row->id - 1);
        if (block) {
            row->allocation_id = block->row.id;
            block->is_touched = true;
        }
        row->id = FRS_NULL;
        accesses->arriving.items[kept++] = *row;
    }
    accesses->arriving.count = kept;
}

/* 0 for an empty list. A flight recorder must keep a graph's for as long as that may be launched.
 */
static int64_t write_set(struct frs_process *process, struct frs_thread_accesses *accesses,
                         bool lasts)
{
    size_t count = accesses->arriving.count;
    bool is_repeat = count && count == accesses->previous.count &&
                     !process->setup.is_flight_recorder &&
                     memcmp(accesses->arriving.items, accesses->previous.items,
                            count * sizeof *accesses->arriving.items) == 0;
    if (!is_repeat)
        accesses->previous_set_id = count ? frs_sink_new_access_set_id(process->sink) : 0;
    for (size_t i = 0; !is_repeat && i < count; i++) {
        struct frs_access_row row = accesses->arriving.items[i];
        row.id = frs_sink_new_id(process->sink, FRS_TABLE_ACCESSES);
        row.access_set_id = accesses->previous_set_id;
        (lasts ? frs_sink_add_lasting : frs_sink_add)(process->sink, FRS_TABLE_ACCESSES, &row);
    }
    __typeof__(accesses->previous) spare = accesses->previous;
    accesses->previous = accesses->arriving;
    accesses->arriving = spare;
    return accesses->previous_set_id;
}

static void add_host_access(struct frs_process *process, struct frs_thread_state *thread,
                            int64_t name)
{
    struct frs_host_access_row row = {
        .id = frs_sink_new_id(process->sink, FRS_TABLE_HOST_ACCESSES),
        .process_id = process->row.id,
        .thread_id = frs_thread_id(process, thread),
        .name = name,
        .start_ns = process->now_ns,
        .end_ns = process->now_ns,
        .access_set_id = frs_if_set(write_set(process, &thread->accesses, false)),
        .stack_id = thread->next_stack_id,
    };
    thread->next_stack_id = FRS_NULL;
    frs_sink_add(process->sink, FRS_TABLE_HOST_ACCESSES, &row);
}

void frs_on_accesses(struct frs_process *process, struct frs_thread_state *thread,
                     const void *record)
{
    const struct frs_accesses_record *list = record;
    size_t size = (size_t)list->head.words * 8;
    for (size_t i = 0; i < FRS_MIN(list->head.detail, FRS_ACCESSES_A_RECORD) &&
                       (const char *)&list->accesses[i + 1] <= (const char *)list + size;
         i++)
        take_access(process, thread, &list->accesses[i]);
    if (list->head.marks == FRS_ACCESSES_CONTINUE)
        return;
    struct frs_open_call *open = &thread->open;
    int64_t name = frs_slot_text(thread, list->name);
    bool is_captured = frs_has_flag(open->call.row.flags, FRS_CALL_FLAG_CAPTURED);
    resolve(process, &thread->accesses, name);
    if (list->head.marks == FRS_ACCESSES_OF_HOST) {
        add_host_access(process, thread, name);
    } else if (list->head.marks == FRS_ACCESSES_OF_NODE) {
        thread->accesses.node_set_id = write_set(process, &thread->accesses, true);
    } else if (thread->is_in_call) {
        open->access_set_id = write_set(process, &thread->accesses, is_captured);
        if (open->pending)
            open->pending->shape.origin.access_set_id = open->access_set_id;
    }
    thread->accesses.arriving.count = 0;
}

void frs_reset_thread_accesses(struct frs_thread_accesses *accesses)
{
    frs_vec_free(&accesses->arriving);
    frs_vec_free(&accesses->previous);
    *accesses = (struct frs_thread_accesses){0};
}

static void show_block(const void *node, VISIT visit, void *process)
{
    const struct block *block = *(struct block *const *)node;
    if ((visit == postorder || visit == leaf) && has_row(block))
        frs_sink_add_pending(((struct frs_process *)process)->sink, FRS_TABLE_ALLOCATIONS,
                             &block->row);
}

void frs_show_allocations(struct frs_process *process)
{
    twalk_r(process->memory.driver_blocks, show_block, process);
    twalk_r(process->memory.cached_blocks, show_block, process);
}

void frs_end_allocations(struct frs_process *process)
{
    void **trees[] = {&process->memory.driver_blocks, &process->memory.cached_blocks};
    for (size_t i = 0; i < FRS_COUNT(trees); i++) {
        while (*trees[i])
            end_block(process, trees[i], **(struct block ***)trees[i], FRS_NULL);
    }
    frs_map_free(&process->memory.signatures);
}
