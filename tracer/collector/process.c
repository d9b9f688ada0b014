/* Merges a process's rings in order of time, and hands each record to the code for its type. */
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "schema/names.h"
#include "tracer/collector/correlate.h"
#include "tracer/collector/model.h"

static void on_text(struct frs_process *process, struct frs_thread_state *thread,
                    const void *record)
{
    const struct frs_record *head = record;
    if (head->detail == FRS_NO_TEXT || head->detail >= FRS_TEXT_SLOTS)
        return;
    int64_t number = frs_sink_text(process->sink, (const char *)(head + 1));
    thread->texts[head->detail] = number == FRS_NULL ? 0 : (int32_t)number + 1;
    thread->names_nccl_kernel[head->detail] = frs_is_nccl_kernel((const char *)(head + 1));
}

static void on_process(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    (void)thread;
    const struct frs_process_record *described = record;
    process->row.pid = described->pid;
    process->row.rank = described->rank;
    process->row.command = frs_sink_text(process->sink, (const char *)(described + 1));
    frs_sink_add(process->sink, FRS_TABLE_PROCESSES, &process->row);
}

static void on_versions(struct frs_process *process, struct frs_thread_state *thread,
                        const void *record)
{
    (void)thread;
    const struct frs_pair_record *versions = record;
    if (versions->first)
        process->row.driver_version = versions->first;
    if (versions->second)
        process->row.cupti_version = versions->second;
    frs_sink_add(process->sink, FRS_TABLE_PROCESSES, &process->row);
}

static void on_setting(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    (void)thread;
    const char *assignment = (const char *)record + sizeof(struct frs_record);
    const char *equals = strchr(assignment, '=');
    char *name = equals ? strndup(assignment, equals - assignment) : NULL;
    if (!name)
        return;
    struct frs_setting_row row = {
        .id = frs_sink_new_id(process->sink, FRS_TABLE_SETTINGS),
        .process_id = process->row.id,
        .name = frs_sink_text(process->sink, name),
        .value = frs_sink_text(process->sink, equals + 1),
    };
    frs_sink_add(process->sink, FRS_TABLE_SETTINGS, &row);
    free(name);
}

static void on_note(struct frs_process *process, struct frs_thread_state *thread,
                    const void *record)
{
    (void)thread;
    const struct frs_pair_record *note = record;
    if (frs_word(&frs_note_kinds, note->first) && note->second >= 0)
        frs_sink_note(process->sink, process->row.id, note->first,
                      FRS_MIN(note->second, UINT32_MAX), (const char *)(note + 1));
}

static frs_record_handler *const handlers[FRS_RECORD_TYPE_COUNT] = {
    [FRS_RECORD_TEXT] = on_text,
    [FRS_RECORD_PROCESS] = on_process,
    [FRS_RECORD_VERSIONS] = on_versions,
    [FRS_RECORD_SETTING] = on_setting,
    [FRS_RECORD_THREAD] = frs_on_thread,
    [FRS_RECORD_THREAD_NAME] = frs_on_thread_name,
    [FRS_RECORD_ENTER] = frs_on_enter,
    [FRS_RECORD_LEAVE] = frs_on_leave,
    [FRS_RECORD_BIND] = frs_on_bind,
    [FRS_RECORD_OP_RAN] = frs_on_op_ran,
    [FRS_RECORD_GPU_OP] = frs_on_gpu_op,
    [FRS_RECORD_GRAPH_NODE] = frs_on_graph_node,
    [FRS_RECORD_GRAPH_EDGE] = frs_on_graph_edge,
    [FRS_RECORD_RANGE_BEGIN] = frs_on_range_begin,
    [FRS_RECORD_RANGE_END] = frs_on_range_end,
    [FRS_RECORD_CALLER] = frs_on_caller,
    [FRS_RECORD_COLLECTIVE] = frs_on_collective,
    [FRS_RECORD_NODE_MADE] = frs_on_node_made,
    [FRS_RECORD_NODE_GONE] = frs_on_node_gone,
    [FRS_RECORD_STALL] = frs_on_stall,
    [FRS_RECORD_GAP] = frs_on_gap,
    [FRS_RECORD_WINDOW] = frs_on_window,
    [FRS_RECORD_CLOCK] = frs_on_clock,
    [FRS_RECORD_DEVICE] = frs_on_device,
    [FRS_RECORD_STREAM] = frs_on_stream,
    [FRS_RECORD_NOTE] = on_note,
    [FRS_RECORD_STACK] = frs_on_stack,
    [FRS_RECORD_ACCESSES] = frs_on_accesses,
    [FRS_RECORD_ALLOCATION] = frs_on_allocation,
    [FRS_RECORD_RELEASE] = frs_on_release,
};

struct frs_process *frs_process_open(const struct frs_process_setup *setup)
{
    struct frs_process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    process->setup = *setup;
    process->sink = setup->sink;
    process->row = frs_null_process;
    process->row.id = frs_sink_new_id(setup->sink, FRS_TABLE_PROCESSES);
    process->row.pid = setup->pid;
    char host[HOST_NAME_MAX + 1];
    if (gethostname(host, sizeof host) == 0)
        process->row.host = frs_sink_text(setup->sink, host);
    frs_sink_add(setup->sink, FRS_TABLE_PROCESSES, &process->row);
    return process;
}

static void add_new_threads(struct frs_process *process)
{
    const struct frs_process_setup *setup = &process->setup;
    uint32_t used = setup->region->rings_used;
    for (uint32_t i = process->threads.count; i < FRS_MIN(used, setup->geometry.ring_count); i++) {
        struct frs_thread_state *thread = frs_allocate(process, sizeof *thread);
        if (!thread ||
            !frs_sink_check(process->sink, frs_vec_reserve(&process->queue, i + 1) ||
                                               frs_vec_push(&process->threads, thread))) {
            free(thread);
            return;
        }
        thread->index = i;
        thread->reader.control = &setup->region->rings[i];
        thread->reader.bytes = (char *)setup->region + frs_ring_offset(setup->geometry, i);
        thread->reader.size = setup->geometry.ring_bytes;
        frs_end_thread(process, thread);
    }
}

/*
 * Whatever led to a record was published before that record was stamped. So if the heads are read
 * after `horizon_ns`, each record up to that time is read after its causes: a stream's first use
 * after its creation on another thread, an op's times after its launch.
 */
size_t frs_process_drain(struct frs_process *process)
{
    bool has_flushed = process->is_flushing && !process->setup.region->wants_flush;
    int64_t horizon_ns = frs_now_ns();
    add_new_threads(process);
    frs_vec_each(thread, &process->threads)
        frs_reader_refresh(&(*thread)->reader);
    int64_t latest_ns = frs_now_ns() + FRS_NS_PER_S;

    /* Each thread has room in the queue, so no push fails. */
    struct frs_heap *queue = &process->queue;
    queue->count = 0;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct frs_thread_state *thread = process->threads.items[i];
        if (frs_reader_peek(&thread->reader, latest_ns))
            frs_heap_push(queue, thread->reader.next.time_ns, (int64_t)i);
    }

    union frs_record_copy record;
    size_t taken = 0;
    while (queue->count && queue->items[0].key <= horizon_ns) {
        int64_t first = frs_heap_pop(queue).value;
        struct frs_thread_state *thread = process->threads.items[first];
        int64_t until_ns = queue->count ? FRS_MIN(horizon_ns, queue->items[0].key) : horizon_ns;
        bool has_more;
        do {
            frs_reader_take(&thread->reader, &record);
            process->now_ns = record.head.time_ns - process->setup.origin_ns;
            handlers[record.head.type](process, thread, &record);
            has_more = frs_reader_peek(&thread->reader, latest_ns);
            taken++;
        } while (has_more && thread->reader.next.time_ns <= until_ns);
        if (has_more)
            frs_heap_push(queue, thread->reader.next.time_ns, first);
    }
    process->is_flushing &= !has_flushed;
    return taken;
}

void frs_process_flush(struct frs_process *process)
{
    if (process->row.cupti_version == FRS_NULL)
        return;
    process->is_flushing = true;
    process->setup.region->wants_flush = true;
}

bool frs_process_is_flushing(const struct frs_process *process)
{
    return process->is_flushing;
}

static void report_losses(struct frs_process *process, bool has_ended)
{
    static const struct {
        enum frs_note_kind kind;
        const char *message;
    } notes[FRS_LOSS_COUNT] = {
        [FRS_LOSS_CALL] = {FRS_NOTE_DROPPED, "calls that found no room in a ring"},
        [FRS_LOSS_RANGE] = {FRS_NOTE_DROPPED, "ranges that found no room in a ring"},
        [FRS_LOSS_OTHER] = {FRS_NOTE_PROBLEM, "ends of ops and ranges, and other details, that "
                                              "found no room in a ring"},
        [FRS_LOSS_NESTED] = {FRS_NOTE_DROPPED, "calls that were taken for part of one whose "
                                               "return CUPTI never reported"},
    };
    for (int loss = 0; loss < FRS_LOSS_COUNT; loss++) {
        uint64_t total = process->setup.region->dropped[loss];
        if (loss == FRS_LOSS_NESTED && has_ended)
            total += process->setup.region->unsettled_calls;
        uint64_t count = FRS_MIN(total - process->reported_losses[loss], UINT32_MAX);
        process->reported_losses[loss] = total;
        if (count)
            frs_sink_note(process->sink, process->row.id, notes[loss].kind, (int64_t)count,
                          notes[loss].message);
    }
    frs_vec_each(thread, &process->threads) {
        if ((*thread)->reader.damage_count)
            frs_sink_note(process->sink, process->row.id, FRS_NOTE_PROBLEM, 1,
                          "the program wrote over a ring, and its records were skipped");
        (*thread)->reader.damage_count = 0;
    }
}

void frs_process_show(struct frs_process *process)
{
    report_losses(process, false);
    frs_show_stacks(process);
    frs_vec_each(thread, &process->threads) {
        if ((*thread)->is_in_call)
            frs_add_call(process, &(*thread)->open.call, true);
    }
    frs_show_pending(process);
    frs_show_ranges(process);
    frs_show_allocations(process);
    frs_show_window(process);
}

struct frs_unfinished frs_process_unfinished(struct frs_process *process)
{
    struct frs_unfinished unfinished = {.oldest_work_ns = INT64_MAX,
                                        .stuck_since_ns = INT64_MAX,
                                        .has_open_rows = process->intervals.count > 0};
    frs_follow_waits(process);
    frs_survey_pending(process, &unfinished);
    unfinished.is_at_work = unfinished.pending_ops > 0;
    frs_vec_each(thread, &process->threads) {
        const struct frs_call_row *call = &(*thread)->open.call.row;
        unfinished.has_open_rows |= (*thread)->is_in_call || (*thread)->ranges.count;
        unfinished.is_at_work |=
            (*thread)->is_in_call || ((*thread)->ranges.count && process->has_called);
        if (!(*thread)->is_in_call || (call->blocking != 1 && !(*thread)->open.pending))
            continue;
        int64_t moved_ns =
            FRS_MAX(call->start_ns, process->progress.last_ns) + process->setup.origin_ns;
        unfinished.stuck_since_ns = FRS_MIN(unfinished.stuck_since_ns, moved_ns);
    }
    return unfinished;
}

void frs_process_tidy(struct frs_process *process)
{
    frs_vec_each(thread, &process->threads)
        frs_reader_review(&(*thread)->reader);
}

int64_t frs_process_close(struct frs_process *process)
{
    frs_process_drain(process);
    report_losses(process, true);
    frs_sink_set_unfinished(process->sink, true);
    frs_vec_each(thread, &process->threads) {
        frs_end_thread(process, *thread);
        free(*thread);
    }
    frs_end_pending(process);
    frs_sink_set_unfinished(process->sink, false);
    frs_end_stacks(process);
    frs_end_intervals(process);
    frs_end_allocations(process);
    frs_show_window(process);
    frs_forget_waits(process);
    frs_free_graphs(process);
    frs_free_origins(process);
    frs_free_objects(process);
    frs_map_free(&process->given_thread_names);
    frs_vec_free(&process->threads);
    frs_vec_free(&process->queue);
    int64_t id = process->row.id;
    free(process);
    return id;
}
