#include "tracer/collector/flight.h"
#include "common/map.h"

struct selection {
    struct frs_journal_writer *out;
    int64_t cutoff_ns;
    /* Sets of ids, 64 to an entry. */
    struct frs_map launches; /* the calls of the ops that are kept */
    struct frs_map calls;
    struct frs_map pending_records;
    struct frs_map events;
    struct frs_map access_sets;
    /* For each stream with work that was pending at the cutoff or since, its first call. */
    struct frs_map pending_from;
};

static bool set_has(const struct frs_map *set, int64_t id)
{
    return id > 0 && (uint64_t)frs_map_get(set, id / 64, 0) >> id % 64 & 1;
}

static void set_flip(struct selection *selection, struct frs_map *set, int64_t id)
{
    uint64_t word = (uint64_t)frs_map_get(set, id / 64, 0) ^ UINT64_C(1) << id % 64;
    if (frs_map_put(set, id / 64, (int64_t)word))
        selection->out->is_out_of_memory = true;
}

static void set_add(struct selection *selection, struct frs_map *set, int64_t id)
{
    if (id > 0 && !set_has(set, id))
        set_flip(selection, set, id);
}

static void mark_pending(struct selection *selection, int64_t stream_id, int64_t call_id)
{
    if (stream_id != FRS_NULL &&
        call_id < frs_map_get(&selection->pending_from, stream_id, INT64_MAX) &&
        frs_map_put(&selection->pending_from, stream_id, call_id))
        selection->out->is_out_of_memory = true;
}

static bool is_row_of(const struct frs_entry *entry, enum frs_table table)
{
    return entry->table == table &&
           (entry->kind == FRS_ENTRY_ROW || entry->kind == FRS_ENTRY_PENDING);
}

static bool is_recent(const struct selection *selection, const struct frs_entry *entry,
                      int64_t start_ns, int64_t end_ns)
{
    return entry->kind == FRS_ENTRY_PENDING || FRS_MAX(start_ns, end_ns) >= selection->cutoff_ns;
}

static void choose_ops(const struct frs_entry *entry, void *context)
{
    struct selection *selection = context;
    const struct frs_op_row *op = entry->row;
    const struct frs_host_access_row *host = entry->row;
    if (is_row_of(entry, FRS_TABLE_HOST_ACCESSES) && host->end_ns >= selection->cutoff_ns)
        set_add(selection, &selection->access_sets, host->access_set_id);
    if (!is_row_of(entry, FRS_TABLE_OPS) || !is_recent(selection, entry, op->start_ns, op->end_ns))
        return;
    set_add(selection, &selection->launches, op->call_id);
    set_add(selection, &selection->access_sets, op->access_set_id);
    if (op->call_id != FRS_NULL)
        mark_pending(selection, op->stream_id, op->call_id);
}

/* A record or wait queued behind pending work is pending too, and so is a wait for that record. */
static bool is_pending_marker(struct selection *selection, const struct frs_call_row *call)
{
    enum frs_call_kind kind = frs_action_kind(call->action);
    if (kind == FRS_CALL_WAIT && set_has(&selection->pending_records, call->record_call_id))
        mark_pending(selection, call->stream_id, call->id);
    if ((kind != FRS_CALL_RECORD && kind != FRS_CALL_WAIT) ||
        call->id < frs_map_get(&selection->pending_from, call->stream_id, INT64_MAX))
        return false;
    if (kind == FRS_CALL_RECORD)
        set_add(selection, &selection->pending_records, call->id);
    return true;
}

static void choose_calls(const struct frs_entry *entry, void *context)
{
    struct selection *selection = context;
    const struct frs_call_row *call = entry->row;
    if (!is_row_of(entry, FRS_TABLE_CALLS))
        return;
    if (is_pending_marker(selection, call) || set_has(&selection->launches, call->id) ||
        is_recent(selection, entry, call->start_ns, call->end_ns)) {
        set_add(selection, &selection->calls, call->id);
        set_add(selection, &selection->events, call->event_id);
    }
}

/* Any row that is kept may be changed. */
union row {
    struct frs_call_row call;
    struct frs_op_row op;
    struct frs_stall_row stall;
    struct frs_allocation_row allocation;
};

static void forget_unless_kept(const struct selection *selection, int64_t *call_id)
{
    if (!set_has(&selection->calls, *call_id))
        *call_id = FRS_NULL;
}

/* Points the entry at `copy` if the row has to change. */
static bool keeps_row(struct selection *selection, struct frs_entry *entry, union row *copy)
{
    const struct frs_range_row *range = entry->row;
    const struct frs_event_row *event = entry->row;
    switch (entry->table) {
    case FRS_TABLE_CALLS:
        copy->call = *(const struct frs_call_row *)entry->row;
        entry->row = copy;
        forget_unless_kept(selection, &copy->call.record_call_id);
        if (copy->call.start_ns < selection->cutoff_ns)
            copy->call.flags |= FRS_CALL_FLAG_BEFORE_WINDOW;
        return set_has(&selection->calls, copy->call.id);
    case FRS_TABLE_OPS:
        copy->op = *(const struct frs_op_row *)entry->row;
        entry->row = copy;
        forget_unless_kept(selection, &copy->op.call_id);
        return copy->op.call_id != FRS_NULL ||
               is_recent(selection, entry, copy->op.start_ns, copy->op.end_ns);
    case FRS_TABLE_STALLS:
        copy->stall = *(const struct frs_stall_row *)entry->row;
        entry->row = copy;
        forget_unless_kept(selection, &copy->stall.call_id);
        return is_recent(selection, entry, copy->stall.start_ns, copy->stall.end_ns);
    case FRS_TABLE_ALLOCATIONS:
        copy->allocation = *(const struct frs_allocation_row *)entry->row;
        entry->row = copy;
        forget_unless_kept(selection, &copy->allocation.hold_call_id);
        return copy->allocation.end_ns == FRS_NULL ||
               copy->allocation.end_ns >= selection->cutoff_ns;
    case FRS_TABLE_HOST_ACCESSES:
        return ((const struct frs_host_access_row *)entry->row)->end_ns >= selection->cutoff_ns;
    case FRS_TABLE_ACCESSES:
        return set_has(&selection->access_sets,
                       ((const struct frs_access_row *)entry->row)->access_set_id);
    case FRS_TABLE_RANGES:
        return range->end_ns == FRS_NULL || range->end_ns >= selection->cutoff_ns;
    case FRS_TABLE_EVENTS:
        /* The journal repeats an event beside each call that names it. */
        if (!set_has(&selection->events, event->id))
            return false;
        set_flip(selection, &selection->events, event->id);
        return true;
    default:
        return true;
    }
}

static void write_chosen(const struct frs_entry *entry, void *context)
{
    struct selection *selection = context;
    struct frs_entry chosen = *entry;
    union row copy;
    if (is_row_of(entry, entry->table)) {
        if (!keeps_row(selection, &chosen, &copy))
            return;
        chosen.kind = FRS_ENTRY_ROW;
    }
    frs_journal_writer_write(&chosen, selection->out);
}

void frs_journal_writer_write_since(struct frs_journal_writer *out, const frs_block_list *blocks,
                                    int64_t cutoff_ns)
{
    struct selection selection = {.out = out, .cutoff_ns = cutoff_ns};
    frs_blocks_read(blocks, choose_ops, &selection);
    frs_blocks_read(blocks, choose_calls, &selection);
    frs_blocks_read(blocks, write_chosen, &selection);
    frs_map_free(&selection.launches);
    frs_map_free(&selection.calls);
    frs_map_free(&selection.pending_records);
    frs_map_free(&selection.events);
    frs_map_free(&selection.access_sets);
    frs_map_free(&selection.pending_from);
}
