#include "schedule/communication/channels.h"

#include <string.h>

#include "common/map.h"
#include "schedule/communication/kernels.h"
#include "schema/processes.h"
#include "schema/windows.h"

struct lister {
    struct frs_trace *trace;
    struct frs_channel_ops *out;
    struct frs_communication_names names;
};

static uint64_t hash_text(const char *text)
{
    return text ? frs_hash_bytes(text, strlen(text)) : 0;
}

static bool is_word(const char *text, const char *word)
{
    return text && strcmp(text, word) == 0;
}

/* NCCL runs an all-to-all as sends and receives too, but a source that names it tells them apart.
 */
static bool is_point_to_point(const char *collective, const char *name)
{
    bool is_batch = !collective || is_word(collective, "coalesced") || is_word(collective, "group");
    return is_word(collective, "send") || is_word(collective, "recv") ||
           is_word(collective, "sendrecv") || (is_batch && name && strstr(name, "SendRecv"));
}

static void find_channel(const struct frs_trace *trace, const struct frs_op_row *row,
                         struct frs_channel_op *op)
{
    const char *collective = frs_trace_text(trace, row->collective);
    const char *communicator = frs_trace_text(trace, row->communicator);
    int64_t own = row->group_rank, peer = row->peer;
    if (peer == FRS_NULL && row->group_size == 2 && (own == 0 || own == 1))
        peer = 1 - own;
    op->channel = communicator ? hash_text(communicator) : ~hash_text(op->name);
    op->group_size = FRS_NULL;
    if (!is_point_to_point(collective, op->name)) {
        op->group_size = row->group_size;
        op->kind =
            communicator && row->sequence != FRS_NULL ? FRS_CHANNEL_NUMBERED : FRS_CHANNEL_ORDERED;
    } else if (!communicator || own == FRS_NULL || peer == FRS_NULL) {
        op->kind = FRS_CHANNEL_MIXED;
    } else {
        bool is_send = is_word(collective, "send"),
             goes_both_ways = !is_send && !is_word(collective, "recv");
        bool is_first = goes_both_ways ? own < peer : is_send;
        op->kind = FRS_CHANNEL_ORDERED;
        op->group_size = 2;
        op->channel =
            frs_hash_mix(frs_hash_mix(op->channel, 1 + goes_both_ways), is_first ? own : peer);
        op->channel = frs_hash_mix(op->channel, is_first ? peer : own);
    }
    op->channel = frs_hash_mix(op->channel, op->kind);
    op->sequence = op->kind == FRS_CHANNEL_NUMBERED ? row->sequence : FRS_NULL;
}

static int visit_op(const void *visited, uint32_t *is_passed_over, void *context)
{
    const struct frs_op_row *row = visited;
    struct lister *lister = context;
    int answer = *is_passed_over == 1 ? 0 : frs_op_communicates(&lister->names, lister->trace, row);
    if (answer <= 0) {
        *is_passed_over = 1;
        return answer;
    }
    const struct frs_device_row *device =
        frs_trace_row(lister->trace, FRS_TABLE_DEVICES, row->device_id);
    const struct frs_process_row *process =
        device ? frs_trace_row(lister->trace, FRS_TABLE_PROCESSES, device->process_id) : NULL;
    struct frs_channel_op op = {
        .id = row->id,
        .device_id = row->device_id,
        .process_id = process ? process->id : FRS_NULL,
        .rank = process ? process->rank : FRS_NULL,
        .communicator = row->communicator,
        .name = frs_trace_text(lister->trace, row->name),
        .start_ns = row->start_ns,
        .end_ns = row->start_ns == FRS_NULL ? FRS_NULL : row->end_ns,
    };
    find_channel(lister->trace, row, &op);
    return frs_vec_push(&lister->out->list, op);
}

static int compare_ids(const void *left, const void *right)
{
    const struct frs_channel_op *a = left, *b = right;
    return a->device_id != b->device_id ? FRS_COMPARE(a->device_id, b->device_id)
                                        : FRS_COMPARE(a->id, b->id);
}

static int compare_channels(const void *left, const void *right)
{
    const struct frs_channel_op *a = left, *b = right;
    return a->channel != b->channel ? FRS_COMPARE(a->channel, b->channel) : compare_ids(a, b);
}

/* A device stands for its rank, since one process may drive several. */
static int count_in_launch_order(struct frs_trace *trace, struct frs_channel_ops *ops)
{
    struct frs_map counts = {0};
    bool has_cycles = frs_has_cycles(trace);
    int err = 0;
    frs_vec_sort(&ops->list, compare_ids);
    for (size_t i = 0; !err && i < ops->list.count; i++) {
        struct frs_channel_op *op = &ops->list.items[i];
        bool goes_on = i > 0 && op[-1].device_id == op->device_id;
        if (has_cycles)
            op->window = FRS_MAX(goes_on ? op[-1].window : 0,
                                 frs_window_at(trace, op->process_id, op->start_ns));
        uint64_t key = frs_hash_mix(frs_hash_mix(1, op->device_id), op->communicator);
        int64_t count = frs_map_get(&counts, key, 0) + 1;
        err = frs_map_put(&counts, key, count);
        op->sequence = op->kind == FRS_CHANNEL_NUMBERED ? op->sequence : count;
    }
    frs_map_free(&counts);
    return err;
}

size_t frs_run_length(const struct frs_channel_op *first, const struct frs_channel_op *end)
{
    const struct frs_channel_op *op = first;
    while (op < end && op->channel == first->channel && op->device_id == first->device_id &&
           op->window == first->window)
        op++;
    return op - first;
}

static int list_process(struct frs_trace *process, size_t number, void *by_process)
{
    struct lister lister = {process, (struct frs_channel_ops *)by_process + number, {{0}}};
    int err = frs_trace_scan_shaped(process, FRS_TABLE_OPS, visit_op, &lister);
    frs_map_free(&lister.names.answers);
    return err ? err : count_in_launch_order(process, lister.out);
}

static int list_processes(struct frs_trace *trace, struct frs_channel_ops *out)
{
    size_t count = frs_process_count(trace);
    struct frs_channel_ops *by_process = calloc(count, sizeof *by_process);
    if (!by_process)
        return frs_fail_memory();
    int err = frs_visit_processes(
        trace, &(struct frs_process_visitor){.visit = list_process, .context = by_process});
    for (size_t i = 0; i < count; i++) {
        err = err ? err : frs_vec_append(&out->list, &by_process[i].list);
        frs_vec_free(&by_process[i].list);
    }
    free(by_process);
    return err;
}

int frs_list_channels(struct frs_trace *trace, struct frs_channel_ops *out)
{
    *out = (struct frs_channel_ops){0};
    int err = list_processes(trace, out);
    frs_vec_sort(&out->list, compare_channels);
    for (size_t first = 0, count; first < out->list.count; first += count) {
        struct frs_channel_op *run = &out->list.items[first];
        count = frs_run_length(run, out->list.items + out->list.count);
        /* One collective may take several kernels, which share its number. */
        for (size_t i = 0, repeat = 0; i < count; i++) {
            repeat = i > 0 && run[i].sequence == run[i - 1].sequence ? repeat + 1 : 0;
            run[i].position = (int64_t)(run->kind == FRS_CHANNEL_NUMBERED
                                            ? frs_hash_mix(frs_hash_mix(1, run[i].sequence), repeat)
                                            : i);
        }
    }
    return err;
}
