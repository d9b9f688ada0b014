/*
 * Writes a call's entry and exit to a ring. Every traced call comes this way, and it takes half as
 * long again when these are not inline.
 */
#pragma once

#include "tracer/preload/operators.h"

static inline void frs_pack_op(struct frs_op_part *part, const struct frs_observed_op *op,
                               uint16_t name)
{
    part->kind = op->kind;
    part->flags = op->flags;
    part->has_priority = op->has_priority;
    part->direction = (int8_t)op->direction;
    part->src_kind = (int8_t)op->src_kind;
    part->dst_kind = (int8_t)op->dst_kind;
    part->name = name;
    part->priority = op->priority;
    part->shared_bytes = op->shared_bytes;
    part->source_id = op->source_id;
    if (op->kind == FRS_OP_KERNEL) {
        memcpy(part->grid, op->grid, sizeof part->grid);
        memcpy(part->block, op->block, sizeof part->block);
        memcpy(part->cluster, op->cluster, sizeof part->cluster);
    } else {
        part->src_address = op->src_address;
        part->dst_address = op->dst_address;
        part->bytes = op->bytes;
    }
}

/* Writes all but the head and the op at the cursor. Returns the end, and adds to *marks. */
static inline char *frs_pack_call(struct frs_ring_writer *writer,
                                  const struct frs_observed_call *call, uint16_t api,
                                  uint8_t *marks)
{
    struct frs_call_record *record = (struct frs_call_record *)writer->cursor;
    record->token = writer->open_token;
    record->context = call->ref.context;
    record->stream = call->ref.stream;
    record->ordinal = (int16_t)call->ref.ordinal;
    record->api = api;
    record->action = call->action;
    record->flags = call->flags;
    char *end = (char *)(record + 1);
    *marks |= call->ref.is_cuda ? FRS_MARK_CUDA : 0;
    if (call->event) {
        *marks |= FRS_MARK_EVENT;
        *(uint64_t *)end = call->event;
        end += sizeof call->event;
    }
    if (call->graph | call->address | call->bytes | call->value | call->source_id ||
        call->action == FRS_ACTION_STREAM_CREATE || call->event_flags) {
        *marks |= FRS_MARK_EXTRAS;
        *(struct frs_extras_part *)end = (struct frs_extras_part){
            .graph = call->graph,
            .address = call->address,
            .bytes = call->bytes,
            .value = call->value,
            .source_id = call->source_id,
            .memory_kind = call->memory_kind,
            .stream_kind = call->stream_kind,
            .priority = call->priority,
            .event_flags = call->event_flags,
        };
        end += sizeof(struct frs_extras_part);
    }
    return end;
}

/* Any copy may wait, since only its record tells whether the host memory was pageable. */
static inline bool frs_may_wait(const struct frs_observed_call *call)
{
    switch (call->action) {
    case FRS_ACTION_LAUNCH:
        /* Such a kernel is where a job hangs, so its launch gets a site as a sync does. */
        return call->op && call->op->name && frs_is_nccl_kernel(call->op->name);
    case FRS_ACTION_MEMCPY:
        return !call->op || call->op->direction != FRS_DIRECTION_DTOD ||
               (call->flags & FRS_CALL_FLAG_SYNCHRONOUS);
    case FRS_ACTION_MEMSET:
        return call->flags & FRS_CALL_FLAG_SYNCHRONOUS;
    case FRS_ACTION_ALLOC:
    case FRS_ACTION_FREE:
    case FRS_ACTION_ALLOC_HOST:
    case FRS_ACTION_FREE_HOST:
    case FRS_ACTION_STREAM_SYNC:
    case FRS_ACTION_EVENT_SYNC:
    case FRS_ACTION_DEVICE_SYNC:
        return true;
    default:
        return false;
    }
}

/* A race is of no use without the lines of its ops and waits. */
static inline bool frs_may_race(const struct frs_observed_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->action);
    return kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_WAIT;
}

/* Before the entry of a call that is kept. */
static inline void frs_take_site(const struct frs_observed_call *call)
{
    enum frs_stack_mode mode = frs_guest.rules.stacks;
    if (mode == FRS_STACKS_NONE)
        return;
    if (mode == FRS_STACKS_FULL || frs_may_wait(call))
        frs_stacks_capture();
    else if (mode == FRS_STACKS_ALL || (frs_guest.rules.records_accesses && frs_may_race(call)))
        frs_stacks_capture_quickly();
}

/* 0 if the call is lost, which has been counted. `name_version` is frs_ring_name()'s. */
static inline frs_call_token frs_write_entry(struct frs_thread *thread,
                                             const struct frs_observed_call *call, uint8_t marks,
                                             uint32_t correlation, uint64_t name_version)
{
    if (!(marks & FRS_MARK_HIDDEN))
        frs_take_site(call);
    if (thread->has_unsent_operators)
        frs_operators_send(thread);
    struct frs_ring_writer *writer = frs_ring_begin(thread, FRS_LOSS_CALL);
    if (!writer)
        return 0;
    const char *op_name = call->op ? call->op->name : NULL;
    uint16_t name = frs_ring_name(writer, op_name, name_version);
    uint16_t api = frs_ring_api(writer, call->api);
    if ((call->api && !api) || (op_name && !name) || !frs_ring_reserve(writer, FRS_LONGEST_CALL)) {
        writer->open_token = 0;
        frs_count_loss(FRS_LOSS_CALL);
        frs_ring_end(writer);
        return 0;
    }
    frs_call_token token = writer->open_token = ++writer->last_token;
    char *end = frs_pack_call(writer, call, api, &marks);
    if (call->op) {
        marks |= FRS_MARK_OP;
        frs_pack_op((struct frs_op_part *)end, call->op, name);
        end += sizeof(struct frs_op_part);
    }
    struct frs_record head = {.type = FRS_RECORD_ENTER, .marks = marks, .detail = correlation};
    frs_ring_publish(writer, head, end - writer->cursor);
    frs_ring_end(writer);
    return token;
}

/* `made` is the call if it has made something, else NULL. Every block keeps room for an exit. */
static inline void frs_write_exit(struct frs_thread *thread, frs_call_token token,
                                  const struct frs_observed_call *made, int32_t result)
{
    struct frs_ring_writer *writer = thread->writer;
    if (!token || !writer || writer->open_token != token || !frs_ring_begin(thread, FRS_LOSS_OTHER))
        return;
    struct frs_record head = {.type = FRS_RECORD_LEAVE, .detail = result};
    size_t size = sizeof head;
    if (made)
        size = frs_pack_call(writer, made, FRS_NO_TEXT, &head.marks) - writer->cursor;
    frs_ring_publish(writer, head, size);
    writer->open_token = 0;
    frs_ring_end(writer);
}
