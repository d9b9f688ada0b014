#include "analysis/gate/subject.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "analysis/gate/place.h"
#include "analysis/output/names.h"

int frs_subject_open(struct frs_trace *trace, struct frs_subject *subject)
{
    const char *source = frs_trace_meta(trace, "source");
    *subject = (struct frs_subject){.trace = trace,
                                    .is_imported = !source || strcmp(source, "freshet") != 0};
    subject->is_windowed = frs_trace_meta_int(trace, "windowed") == 1;
    subject->has_all_records =
        !subject->is_windowed && frs_trace_meta_int(trace, "dropped_records") <= 0;
    int err = frs_schedule_build(trace, NULL, &subject->schedule);
    if (!err)
        err = frs_trace_nesting(trace, &subject->nesting);
    if (!err)
        err = frs_order_create(subject->schedule, FRS_EDGES_CERTAIN, &subject->certain_order);
    if (!err)
        err = frs_order_create(subject->schedule, FRS_EDGES_ALL, &subject->any_order);
    return err ? err : frs_find_tests(subject);
}

void frs_subject_close(struct frs_subject *subject)
{
    frs_order_free(subject->certain_order);
    frs_order_free(subject->any_order);
    frs_schedule_free(subject->schedule);
    frs_vec_free(&subject->tests);
    frs_dictionary_free(&subject->texts);
    frs_map_free(&subject->op_names);
    frs_map_free(&subject->sites);
}

struct frs_interval frs_call_times(const struct frs_subject *subject, uint32_t call)
{
    return frs_times_of_call(subject->schedule, frs_schedule_recorded(subject->schedule), call);
}

struct frs_interval frs_op_times(const struct frs_subject *subject, uint32_t op)
{
    return frs_times_get(frs_schedule_recorded(subject->schedule),
                         frs_schedule_op(subject->schedule, op).node);
}

bool frs_call_took_effect(const struct frs_scheduled_call *call)
{
    const struct frs_call_row *shape = call->shape;
    bool is_captured = frs_has_flag(shape->flags, FRS_CALL_FLAG_CAPTURED);
    return !is_captured && (shape->result == FRS_NULL || shape->result == FRS_RESULT_SUCCESS);
}

bool frs_call_is_sync(const struct frs_scheduled_call *call)
{
    const struct frs_call_row *shape = call->shape;
    enum frs_call_kind kind = frs_action_kind(shape->action);
    bool is_synchronous = frs_has_flag(shape->flags, FRS_CALL_FLAG_SYNCHRONOUS);
    bool blocks = shape->blocking == 1 && (kind != FRS_CALL_ENQUEUE || is_synchronous);
    return (kind == FRS_CALL_SYNCHRONIZE || blocks) && frs_call_took_effect(call);
}

bool frs_op_is_pageable(const struct frs_op_row *op)
{
    return op->kind == FRS_OP_MEMCPY && op->direction != FRS_DIRECTION_HTOH &&
           (op->src_kind == FRS_MEMORY_KIND_PAGEABLE || op->dst_kind == FRS_MEMORY_KIND_PAGEABLE);
}

bool frs_stream_is_legacy(const struct frs_subject *subject, uint32_t stream)
{
    return stream != FRS_NONE && subject->schedule->streams[stream].kind == FRS_STREAM_KIND_LEGACY;
}

enum {
    MAX_LOOKS = 200
};

struct lookout {
    struct frs_subject *subject;
    /* What comes before either is no news: the call's entry, and for a wait, its stream's tail. */
    uint32_t entry, tail;
    int budget;
};

/* Markers are not work, so it looks behind them, as far as its budget allows. */
static bool may_be_pending(struct lookout *lookout, uint32_t node)
{
    struct frs_subject *subject = lookout->subject;
    struct frs_node facts = frs_schedule_node(subject->schedule, node);
    if (node == lookout->tail || frs_order_precedes(subject->certain_order, node, lookout->entry) ||
        (lookout->tail != FRS_NONE &&
         frs_order_precedes(subject->certain_order, node, lookout->tail)))
        return false;
    if (facts.kind == FRS_NODE_OP || --lookout->budget < 0)
        return true;
    for (uint32_t i = 0; i < facts.edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(subject->schedule, node, i);
        bool is_host_side = edge.reason >= FRS_REASON_LAUNCH;
        if (!is_host_side && may_be_pending(lookout, edge.from))
            return true;
    }
    return false;
}

/* The node before this one in its stream or its thread; FRS_NONE if it is the first. */
static uint32_t previous_node(const struct frs_schedule *schedule, uint32_t node,
                              enum frs_reason lane)
{
    for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, node, i);
        if (edge.reason == lane)
            return edge.from;
    }
    return FRS_NONE;
}

/* What its own thread last put on a wait's stream. What others put there depends on timing. */
static uint32_t own_predecessor(const struct frs_schedule *schedule,
                                const struct frs_scheduled_call *wait)
{
    uint32_t node = wait->last_node;
    for (int step = 0; step < MAX_LOOKS; step++) {
        node = previous_node(schedule, node, FRS_REASON_STREAM);
        uint32_t call = node == FRS_NONE ? FRS_NONE : frs_schedule_node(schedule, node).call;
        if (call == FRS_NONE || frs_schedule_call(schedule, call).thread == wait->thread)
            return node;
    }
    return FRS_NONE;
}

/* An async download to pageable memory has done the waiting, but it is the sync that asks for it.
 */
static bool completes_async_copy(const struct frs_schedule *schedule,
                                 struct frs_scheduled_call call)
{
    uint32_t stream = call.stream;
    for (int step = 0; step < MAX_LOOKS; step++) {
        uint32_t node = previous_node(schedule, call.node, FRS_REASON_THREAD);
        if (node == FRS_NONE)
            break;
        call = frs_schedule_call(schedule, frs_schedule_node(schedule, node).call);
        if (frs_call_is_sync(&call))
            break;
        if (call.op_count > 0)
            return call.shape->blocking == 1 && (stream == FRS_NONE || stream == call.stream);
    }
    return false;
}

bool frs_call_can_hold_up(struct frs_subject *subject, const struct frs_scheduled_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->shape->action);
    if (kind != FRS_CALL_SYNCHRONIZE && kind != FRS_CALL_WAIT)
        return true;
    if (!frs_call_names_target(call)) {
        bool is_unrecorded = subject->has_all_records && !subject->is_imported &&
                             call->event_id != FRS_NULL && call->source == FRS_NONE &&
                             !call->defect;
        return !is_unrecorded;
    }
    struct lookout lookout = {subject, call->node, FRS_NONE, MAX_LOOKS};
    if (kind == FRS_CALL_SYNCHRONIZE)
        return may_be_pending(&lookout, call->last_node) ||
               completes_async_copy(subject->schedule, *call);
    lookout.tail = own_predecessor(subject->schedule, call);
    return may_be_pending(&lookout, call->source);
}

bool frs_call_names_target(const struct frs_scheduled_call *call)
{
    if (call->shape->action == FRS_ACTION_DEVICE_SYNC)
        return true;
    if (call->shape->action == FRS_ACTION_STREAM_SYNC)
        return call->shape->stream_id != FRS_NULL;
    return call->certainty == FRS_CERTAIN && call->source != FRS_NONE;
}

static const char *known(const char *text)
{
    return text ? text : "?";
}

const char *frs_call_name(const struct frs_subject *subject, uint32_t call)
{
    const struct frs_call_row *shape = frs_schedule_call(subject->schedule, call).shape;
    const char *api = frs_trace_text(subject->trace, shape->api);
    return known(api ? api : frs_word(&frs_actions, shape->action));
}

const char *frs_range_name(const struct frs_subject *subject, const struct frs_nested_range *range)
{
    return known(range->name < 0 ? NULL : frs_trace_text(subject->trace, range->name));
}

const char *frs_subject_remember(struct frs_subject *subject, struct frs_map *cache, uint64_t key,
                                 const char *text)
{
    int64_t number = frs_dictionary_add(&subject->texts, text, strlen(text));
    if (number < 0 || frs_map_put(cache, key, number)) {
        subject->err = frs_fail_memory();
        return "?";
    }
    return subject->texts.words.items[number].bytes;
}

/* A hash stands for the template arguments and parameters, which can run to kilobytes. */
static int name_kernel(const char *raw, struct frs_name *name)
{
    enum {
        KEPT_BYTES = 160
    };
    char *full = frs_demangle(raw);
    char *brief = frs_short_name(raw);
    int err = full && brief ? 0 : frs_fail_memory();
    if (!err) {
        int length = snprintf(name->text, sizeof name->text, "%.*s", KEPT_BYTES, brief);
        if (strlen(brief) > KEPT_BYTES || (strchr(full, '<') && strcmp(full, brief) != 0))
            sprintf(name->text + length, "<%06" PRIx64 ">",
                    frs_hash_bytes(full, strlen(full)) & 0xffffff);
    }
    free(full);
    free(brief);
    return err;
}

const char *frs_op_name(struct frs_subject *subject, uint32_t op)
{
    const struct frs_op_row *shape = frs_schedule_op(subject->schedule, op).shape;
    int64_t number = frs_map_get(&subject->op_names, (uintptr_t)shape, -1);
    if (number >= 0)
        return subject->texts.words.items[number].bytes;

    const char *raw = frs_trace_text(subject->trace, shape->name);
    const char *kind = known(frs_word(&frs_op_kinds, shape->kind));
    const char *direction = frs_word(&frs_directions, shape->direction);
    struct frs_name name = {""};
    /* A copy keeps its name when its memory turns from pinned to pageable. */
    bool is_transfer = shape->kind == FRS_OP_MEMCPY || shape->kind == FRS_OP_MEMSET;
    if (!raw || !*raw || (is_transfer && strncasecmp(raw, kind, strlen(kind)) == 0))
        snprintf(name.text, sizeof name.text, "%s%s%s", kind, direction ? " " : "",
                 direction ? direction : "");
    else if (name_kernel(raw, &name))
        subject->err = -ENOMEM;
    return frs_subject_remember(subject, &subject->op_names, (uintptr_t)shape, name.text);
}

struct frs_name frs_stream_name(const struct frs_subject *subject, uint32_t stream)
{
    struct frs_name name = {"an unknown stream"};
    if (stream == FRS_NONE)
        return name;
    const struct frs_stream_row *row = &subject->schedule->streams[stream];
    const char *given = frs_trace_text(subject->trace, row->name);
    if (row->kind == FRS_STREAM_KIND_LEGACY)
        snprintf(name.text, sizeof name.text, "the default stream");
    else if (given)
        snprintf(name.text, sizeof name.text, "stream '%.200s'", given);
    else
        snprintf(name.text, sizeof name.text, "stream id %" PRId64, row->id);
    return name;
}

struct frs_name frs_thread_name(const struct frs_subject *subject, uint32_t thread)
{
    const struct frs_thread_row *row = &subject->schedule->threads[thread];
    const char *given = frs_trace_text(subject->trace, row->name);
    struct frs_name name;
    if (given || row->tid == FRS_NULL)
        snprintf(name.text, sizeof name.text, "%s", known(given));
    else
        snprintf(name.text, sizeof name.text, "%" PRId64, row->tid);
    return name;
}

uint32_t *frs_new_numbers(size_t count)
{
    uint32_t *numbers = calloc(count + 1, sizeof *numbers);
    return numbers ? memset(numbers, 0xff, count * sizeof *numbers) : NULL;
}
