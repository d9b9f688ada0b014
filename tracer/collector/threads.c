#include <string.h>

#include "tracer/collector/model.h"

/* Beyond these, a program has forgotten to end its ranges, and they are written as never closed. */
enum {
    DEEPEST_NESTING = 4096,
    MOST_INTERVALS = 1 << 16,
};

int64_t frs_thread_id(struct frs_process *process, struct frs_thread_state *thread)
{
    if (thread->row.id == FRS_NULL) {
        thread->row.id = frs_sink_new_id(process->sink, FRS_TABLE_THREADS);
        frs_sink_add(process->sink, FRS_TABLE_THREADS, &thread->row);
    }
    return thread->row.id;
}

static void close_range(struct frs_process *process, struct frs_open_range *range, int64_t end_ns)
{
    range->row.end_ns = end_ns == FRS_NULL ? FRS_NULL : FRS_MAX(end_ns, range->row.start_ns);
    frs_sink_add_range(process->sink, &range->row, range->name, false);
    free(range->name);
}

static void abandon_ranges(struct frs_process *process, struct frs_thread_state *thread)
{
    frs_vec_each(range, &thread->ranges)
        close_range(process, range, FRS_NULL);
    frs_vec_free(&thread->ranges);
}

void frs_end_thread(struct frs_process *process, struct frs_thread_state *thread)
{
    frs_close_call(process, thread);
    abandon_ranges(process, thread);
    frs_release_streams(&thread->own_streams);
    frs_map_remove(&process->given_thread_names, thread->tid);
    thread->row = frs_null_thread;
    thread->row.process_id = process->row.id;
    frs_reset_thread_accesses(&thread->accesses);
    thread->last_correlation = 0;
    thread->next_stack_id = FRS_NULL;
    thread->caller_thread_id = FRS_NULL;
    thread->collective = (struct frs_op_origin){0};
}

void frs_on_thread(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_record *head = record;
    frs_end_thread(process, thread);
    thread->tid = head->detail;
    thread->row.tid = head->detail;
    thread->row.name = frs_map_get(&process->given_thread_names, thread->tid,
                                   frs_sink_text(process->sink, (const char *)(head + 1)));
}

void frs_on_thread_name(struct frs_process *process, struct frs_thread_state *thread,
                        const void *record)
{
    const struct frs_record *head = record;
    int64_t name = frs_sink_text(process->sink, (const char *)(head + 1));
    if (!(head->marks & FRS_MARK_KERNELS_NAME))
        frs_sink_check(process->sink,
                       frs_map_put(&process->given_thread_names, head->detail, name));
    else if (frs_map_find(&process->given_thread_names, head->detail))
        return;
    for (size_t i = 0; thread->tid != head->detail && i < process->threads.count; i++)
        thread = process->threads.items[i];
    if (thread->tid != head->detail || thread->row.name == name)
        return;
    thread->row.name = name;
    if (thread->row.id != FRS_NULL)
        frs_sink_add(process->sink, FRS_TABLE_THREADS, &thread->row);
}

void frs_on_caller(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    uint32_t ring = ((const struct frs_record *)record)->detail - 1;
    thread->caller_thread_id = ring < process->threads.count && ring != thread->index
                                   ? frs_thread_id(process, process->threads.items[ring])
                                   : FRS_NULL;
}

/* Takes the range, if it can. */
static bool keep_interval(struct frs_process *process, uint64_t key,
                          const struct frs_open_range *range)
{
    if (process->intervals.count >= MOST_INTERVALS || frs_map_find(&process->intervals, key))
        return false;
    struct frs_open_range *kept = frs_allocate(process, sizeof *kept);
    if (!kept || !frs_put_pointer(process, &process->intervals, key, kept)) {
        free(kept);
        return false;
    }
    *kept = *range;
    return true;
}

void frs_on_range_begin(struct frs_process *process, struct frs_thread_state *thread,
                        const void *record)
{
    const struct frs_range_record *begin = record;
    struct frs_open_range range = {.row = frs_null_range, .key = begin->key};
    range.row.id = frs_sink_new_id(process->sink, FRS_TABLE_RANGES);
    range.row.process_id = process->row.id;
    range.row.thread_id = frs_thread_id(process, thread);
    range.row.start_ns = process->now_ns;
    range.row.kind = FRS_MIN(begin->head.marks, FRS_RANGE_MARK);
    range.row.domain = frs_slot_text(thread, begin->head.detail);
    /* PyTorch's operators are told of only with their first call. */
    if (range.row.kind == FRS_RANGE_OPERATOR && begin->key) {
        int64_t ago_ns = (int64_t)((uint64_t)begin->head.time_ns - begin->key);
        range.row.start_ns -= FRS_MAX(0, FRS_MIN(ago_ns, process->now_ns));
    }
    if ((size_t)begin->head.words * 8 > sizeof *begin) {
        range.name = strdup((const char *)(begin + 1));
        frs_sink_check(process->sink, !range.name);
    }
    if (range.row.kind == FRS_RANGE_MARK) {
        close_range(process, &range, process->now_ns);
    } else if (range.row.kind == FRS_RANGE_INTERVAL) {
        if (!keep_interval(process, begin->key, &range))
            close_range(process, &range, FRS_NULL);
    } else {
        if (thread->ranges.count >= DEEPEST_NESTING)
            abandon_ranges(process, thread);
        int err = frs_vec_push(&thread->ranges, range);
        frs_sink_check(process->sink, err);
        if (err)
            close_range(process, &range, FRS_NULL);
    }
}

void frs_on_range_end(struct frs_process *process, struct frs_thread_state *thread,
                      const void *record)
{
    const struct frs_range_record *end = record;
    if (end->head.marks == FRS_RANGE_INTERVAL) {
        struct frs_open_range *interval = frs_pointer_at(&process->intervals, end->key);
        if (interval)
            close_range(process, interval, process->now_ns);
        frs_map_remove(&process->intervals, end->key);
        free(interval);
        return;
    }
    int64_t domain = frs_slot_text(thread, end->head.detail);
    for (size_t i = thread->ranges.count; i-- > 0;) {
        struct frs_open_range *range = &thread->ranges.items[i];
        if (range->row.kind == end->head.marks && range->row.domain == domain &&
            range->key == end->key) {
            close_range(process, range, process->now_ns);
            memmove(range, range + 1, (--thread->ranges.count - i) * sizeof *range);
            return;
        }
    }
}

/*
 * What was lost may hold the ends of open ranges and of a collective, records of events, and the
 * last site's call.
 */
void frs_on_gap(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    (void)record;
    abandon_ranges(process, thread);
    frs_reset_thread_accesses(&thread->accesses);
    thread->next_stack_id = FRS_NULL;
    thread->collective = (struct frs_op_origin){0};
    process->objects.epoch++;
}

void frs_show_ranges(struct frs_process *process)
{
    frs_vec_each(thread, &process->threads) {
        frs_vec_each(range, &(*thread)->ranges)
            frs_sink_add_range(process->sink, &range->row, range->name, true);
    }
    frs_map_each(entry, &process->intervals) {
        const struct frs_open_range *interval = (struct frs_open_range *)entry->value;
        frs_sink_add_range(process->sink, &interval->row, interval->name, true);
    }
}

void frs_end_intervals(struct frs_process *process)
{
    frs_map_each(entry, &process->intervals) {
        close_range(process, (struct frs_open_range *)entry->value, FRS_NULL);
        free((void *)entry->value);
    }
    frs_map_free(&process->intervals);
}
