#include "tracer/collector/model.h"

bool frs_advance(struct frs_known_stream *stream, int64_t call_id, int64_t time_ns)
{
    if (!stream || call_id <= stream->done_call_id)
        return false;
    stream->done_call_id = call_id;
    stream->progress_ns = FRS_MAX(stream->progress_ns, time_ns);
    return true;
}

/* The stream of the record that the open call has bound to, or NULL. */
static struct frs_known_stream *source_of(struct frs_process *process,
                                          const struct frs_open_call *open)
{
    const struct frs_known_event *event = frs_pointer_at(&process->objects.events, open->event_key);
    return event && event->record_ids[0] == open->call.row.record_call_id ? event->stream : NULL;
}

static void forget_wait(struct frs_known_wait *wait)
{
    frs_release_stream(wait->waiter);
    frs_release_stream(wait->source);
    *wait = (struct frs_known_wait){0};
}

static void keep_wait(struct frs_process *process, const struct frs_open_call *open)
{
    struct frs_known_stream *source = source_of(process, open);
    if (!source || !open->stream)
        return;
    struct frs_known_wait *wait =
        &process->progress.waits[process->progress.wait_count++ % FRS_KEPT_WAITS];
    forget_wait(wait);
    *wait = (struct frs_known_wait){frs_hold_stream(open->stream), frs_hold_stream(source),
                                    open->call.row.id, open->call.row.record_call_id};
}

static bool has_downloaded(const struct frs_open_call *open)
{
    return (open->call.row.flags & FRS_CALL_FLAG_SYNCHRONOUS) && open->pending &&
           open->pending->shape.part.kind == FRS_OP_MEMCPY &&
           open->pending->shape.part.direction == FRS_DIRECTION_DTOH;
}

void frs_note_success(struct frs_process *process, const struct frs_open_call *open)
{
    const struct frs_call_row *row = &open->call.row;
    bool has_moved = false;
    if (row->id == FRS_NULL || (row->flags & FRS_CALL_FLAG_CAPTURED))
        return;
    switch (row->action) {
    case FRS_ACTION_STREAM_WAIT:
        keep_wait(process, open);
        break;
    case FRS_ACTION_EVENT_SYNC:
    case FRS_ACTION_EVENT_QUERY:
        has_moved = frs_advance(source_of(process, open), row->record_call_id, row->end_ns);
        break;
    case FRS_ACTION_STREAM_SYNC:
    case FRS_ACTION_STREAM_QUERY:
        /* It is no progress of the process's, since an idle stream can be polled for ever. */
        frs_advance(open->stream, row->id, row->end_ns);
        break;
    case FRS_ACTION_DEVICE_SYNC:
        if (open->context)
            open->context->done_call_id = FRS_MAX(open->context->done_call_id, row->id);
        break;
    default:
        has_moved = has_downloaded(open) && frs_advance(open->stream, row->id, row->end_ns);
    }
    if (has_moved)
        process->progress.last_ns = FRS_MAX(process->progress.last_ns, row->end_ns);
}

/* From the newest, so that one pass follows a chain of them. */
void frs_follow_waits(struct frs_process *process)
{
    for (size_t age = 1; age <= FRS_MIN(process->progress.wait_count, FRS_KEPT_WAITS); age++) {
        struct frs_known_wait *wait =
            &process->progress.waits[(process->progress.wait_count - age) % FRS_KEPT_WAITS];
        if (wait->waiter && wait->call_id <= wait->waiter->done_call_id) {
            frs_advance(wait->source, wait->record_call_id, wait->waiter->progress_ns);
            forget_wait(wait);
        }
    }
}

void frs_forget_waits(struct frs_process *process)
{
    for (size_t i = 0; i < FRS_KEPT_WAITS; i++)
        forget_wait(&process->progress.waits[i]);
}
