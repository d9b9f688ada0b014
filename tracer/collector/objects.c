#include "tracer/collector/model.h"

enum {
    MOST_DEVICES = 1024,
    MOST_NATIVE_STREAMS = 1 << 16,
};

struct frs_device_row *frs_find_device(struct frs_process *process, bool is_cuda, int32_t ordinal)
{
    if (ordinal < 0 || ordinal >= MOST_DEVICES)
        return NULL;
    uint64_t key = (uint64_t)ordinal << 1 | is_cuda;
    struct frs_device_row *device = frs_pointer_at(&process->objects.devices, key);
    if (device)
        return device;
    device = frs_allocate(process, sizeof *device);
    if (!device || !frs_put_pointer(process, &process->objects.devices, key, device)) {
        free(device);
        return NULL;
    }
    *device = frs_null_device;
    device->id = frs_sink_new_id(process->sink, FRS_TABLE_DEVICES);
    device->process_id = process->row.id;
    device->type = frs_sink_text(process->sink, is_cuda ? "cuda" : "cpu");
    device->ordinal = ordinal;
    if (!is_cuda)
        device->name = frs_sink_text(process->sink, "CPU");
    frs_sink_add(process->sink, FRS_TABLE_DEVICES, device);
    return device;
}

void frs_on_device(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    (void)thread;
    const struct frs_device_record *described = record;
    const struct frs_device_metadata *metadata = &described->metadata;
    struct frs_device_row *device = frs_find_device(process, true, (int32_t)described->head.detail);
    if (!device)
        return;
    const char *name = (const char *)(described + 1);
    device->name = name[0] ? frs_sink_text(process->sink, name) : FRS_NULL;
    device->sm_count = frs_if_set(metadata->sm_count);
    device->compute_major = frs_if_set(metadata->compute_major);
    device->compute_minor = metadata->compute_major ? metadata->compute_minor : FRS_NULL;
    device->threads_per_sm = frs_if_set(metadata->threads_per_sm);
    device->blocks_per_sm = frs_if_set(metadata->blocks_per_sm);
    device->registers_per_sm = frs_if_set(metadata->registers_per_sm);
    device->shared_bytes_per_sm = frs_if_set(metadata->shared_bytes_per_sm);
    device->copy_engines = frs_if_set(metadata->copy_engines);
    device->memory_bytes = frs_if_set(metadata->memory_bytes);
    frs_sink_add(process->sink, FRS_TABLE_DEVICES, device);
}

/* A CPU device is its own context. */
uint64_t frs_context_key(uint8_t marks, uint64_t context, int32_t ordinal)
{
    return frs_handle_key(marks, marks & FRS_MARK_CUDA ? context : (uint64_t)ordinal + 1);
}

struct frs_known_context *frs_find_context(struct frs_process *process, uint8_t marks,
                                           uint64_t handle, int32_t ordinal)
{
    uint64_t key = frs_context_key(marks, handle, ordinal);
    if (!key)
        return NULL;
    struct frs_known_context *context = frs_pointer_at(&process->objects.contexts, key);
    if (!context) {
        context = frs_allocate(process, sizeof *context);
        if (!context ||
            !frs_sink_check(process->sink, frs_vec_push(&process->objects.all_contexts, context))) {
            free(context);
            return NULL;
        }
        context->id = (int64_t)process->objects.all_contexts.count;
        context->is_cuda = marks & FRS_MARK_CUDA;
        frs_put_pointer(process, &process->objects.contexts, key, context);
    }
    if (!context->device)
        context->device = frs_find_device(process, context->is_cuda, ordinal);
    return context;
}

struct frs_known_stream *frs_hold_stream(struct frs_known_stream *stream)
{
    if (stream)
        stream->references++;
    return stream;
}

void frs_release_stream(struct frs_known_stream *stream)
{
    if (stream && --stream->references == 0)
        free(stream);
}

static void save_stream(struct frs_process *process, struct frs_known_stream *stream)
{
    if (stream->context) {
        stream->row.context_id = stream->context->id;
        if (stream->context->device)
            stream->row.device_id = stream->context->device->id;
    }
    frs_sink_add(process->sink, FRS_TABLE_STREAMS, &stream->row);
}

/* With one reference, which `map` takes unless it is NULL. The caller saves it. */
static struct frs_known_stream *new_stream(struct frs_process *process,
                                           struct frs_known_context *context, struct frs_map *map,
                                           uint64_t key)
{
    struct frs_known_stream *stream = frs_allocate(process, sizeof *stream);
    if (!stream || (map && !frs_put_pointer(process, map, key, stream))) {
        free(stream);
        return NULL;
    }
    stream->row = frs_null_stream;
    stream->row.id = frs_sink_new_id(process->sink, FRS_TABLE_STREAMS);
    stream->row.process_id = process->row.id;
    stream->context = context;
    stream->references = 1;
    stream->creation.time_ns = process->now_ns;
    return stream;
}

static struct frs_known_stream *find_default_stream(struct frs_process *process,
                                                    struct frs_thread_state *thread,
                                                    struct frs_known_context *context,
                                                    bool is_legacy)
{
    struct frs_known_stream *stream =
        is_legacy ? context->legacy : frs_pointer_at(&thread->own_streams, context->id);
    if (stream)
        return stream;
    stream = new_stream(process, context, is_legacy ? NULL : &thread->own_streams, context->id);
    if (!stream)
        return NULL;
    if (is_legacy)
        context->legacy = stream;
    stream->row.kind = is_legacy ? FRS_STREAM_KIND_LEGACY : FRS_STREAM_KIND_PER_THREAD;
    stream->row.priority = 0;
    save_stream(process, stream);
    return stream;
}

/* The CPU backend's number for a stream is its native id; CUPTI's comes with the first record. */
static struct frs_known_stream *new_named_stream(struct frs_process *process,
                                                 struct frs_known_context *context, uint64_t key)
{
    struct frs_known_stream *stream = new_stream(process, context, &process->objects.streams, key);
    if (stream && !(key & FRS_MARK_CUDA))
        stream->row.native_id = (int64_t)(key >> 1);
    return stream;
}

struct frs_known_stream *frs_find_stream(struct frs_process *process,
                                         struct frs_thread_state *thread, uint8_t marks,
                                         struct frs_known_context *context, uint64_t handle)
{
    if (handle == FRS_OBSERVED_NO_STREAM)
        return NULL;
    if (handle <= FRS_OBSERVED_PER_THREAD_STREAM)
        return context ? find_default_stream(process, thread, context,
                                             handle == FRS_OBSERVED_LEGACY_STREAM)
                       : NULL;
    uint64_t key = frs_handle_key(marks, handle);
    struct frs_known_stream *stream = frs_pointer_at(&process->objects.streams, key);
    if (stream && (stream->context || !context))
        return stream;
    if (!stream)
        stream = new_named_stream(process, context, key);
    if (stream) {
        stream->context = context;
        save_stream(process, stream);
    }
    return stream;
}

void frs_forget_stream(struct frs_process *process, uint64_t key)
{
    frs_release_stream(frs_pointer_at(&process->objects.streams, key));
    frs_map_remove(&process->objects.streams, key);
}

struct frs_known_stream *frs_announce_stream(struct frs_process *process, uint64_t key,
                                             struct frs_known_context *context, int64_t since_ns,
                                             const struct frs_extras_part *extras)
{
    struct frs_known_stream *stream = frs_pointer_at(&process->objects.streams, key);
    if (!stream || stream->creation.is_announced || stream->creation.time_ns < since_ns) {
        frs_forget_stream(process, key);
        stream = new_named_stream(process, context, key);
    }
    if (!stream)
        return NULL;
    stream->creation.is_announced = true;
    if (context)
        stream->context = context;
    /* What was described in the meantime is the driver's own word, such as a clamped priority. */
    if (stream->row.kind == FRS_NULL && frs_word(&frs_stream_kinds, extras->stream_kind))
        stream->row.kind = extras->stream_kind;
    if (stream->row.priority == FRS_NULL && extras->priority != FRS_UNKNOWN_PRIORITY)
        stream->row.priority = extras->priority;
    save_stream(process, stream);
    return stream;
}

void frs_on_stream(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_stream_record *described = record;
    uint8_t marks = described->head.marks;
    struct frs_known_context *context =
        frs_find_context(process, marks, described->context, (int32_t)described->head.detail);
    struct frs_known_stream *stream =
        frs_find_stream(process, thread, marks, context, described->stream);
    if (!stream)
        return;
    if ((size_t)described->head.words * 8 > sizeof *described)
        stream->row.name = frs_sink_text(process->sink, (const char *)(described + 1));
    if (frs_word(&frs_stream_kinds, described->kind))
        stream->row.kind = described->kind;
    if (described->priority != FRS_UNKNOWN_PRIORITY)
        stream->row.priority = described->priority;
    save_stream(process, stream);
}

struct frs_known_stream *frs_match_stream(struct frs_process *process,
                                          struct frs_known_stream *stream,
                                          const struct frs_gpu_run *run)
{
    if (stream && stream->row.native_id != FRS_NULL)
        return stream;
    /* CUPTI's ids are never reused, so those of destroyed streams would pile up. */
    if (process->objects.native_streams.count >= MOST_NATIVE_STREAMS)
        frs_release_streams(&process->objects.native_streams);
    uint64_t key = (uint64_t)run->context << 32 | run->stream;
    struct frs_known_stream *known = frs_pointer_at(&process->objects.native_streams, key);
    if (!stream && known)
        return known;
    if (!stream) {
        stream =
            new_stream(process, frs_pointer_at(&process->objects.native_contexts, run->context),
                       &process->objects.native_streams, key);
    } else if (frs_put_pointer(process, &process->objects.native_streams, key, stream)) {
        frs_hold_stream(stream);
        frs_release_stream(known);
    }
    if (!stream)
        return NULL;
    struct frs_device_row *device = frs_find_device(process, true, run->ordinal);
    stream->row.native_id = run->stream;
    if (device)
        stream->row.device_id = device->id;
    if (stream->context) {
        frs_put_pointer(process, &process->objects.native_contexts, run->context, stream->context);
        if (!stream->context->device)
            stream->context->device = device;
    }
    save_stream(process, stream);
    return stream;
}

struct frs_known_event *frs_find_event(struct frs_process *process, uint64_t key)
{
    struct frs_known_event *event = frs_pointer_at(&process->objects.events, key);
    if (event || !key)
        return event;
    event = frs_allocate(process, sizeof *event);
    if (!event || !frs_put_pointer(process, &process->objects.events, key, event)) {
        free(event);
        return NULL;
    }
    event->row = frs_null_event;
    event->row.id = frs_sink_new_id(process->sink, FRS_TABLE_EVENTS);
    event->row.process_id = process->row.id;
    return event;
}

void frs_forget_event(struct frs_process *process, uint64_t key)
{
    struct frs_known_event *event = frs_pointer_at(&process->objects.events, key);
    if (event)
        frs_release_stream(event->stream);
    free(event);
    frs_map_remove(&process->objects.events, key);
}

static void free_pointers(struct frs_map *map)
{
    frs_map_each(entry, map)
        free((void *)entry->value);
    frs_map_free(map);
}

void frs_release_streams(struct frs_map *map)
{
    frs_map_each(entry, map)
        frs_release_stream((struct frs_known_stream *)entry->value);
    frs_map_free(map);
}

void frs_free_objects(struct frs_process *process)
{
    frs_release_streams(&process->objects.streams);
    frs_release_streams(&process->objects.native_streams);
    frs_vec_each(context, &process->objects.all_contexts) {
        frs_release_stream((*context)->legacy);
        free(*context);
    }
    frs_vec_free(&process->objects.all_contexts);
    frs_map_free(&process->objects.contexts);
    frs_map_free(&process->objects.native_contexts);
    frs_map_each(entry, &process->objects.events)
        frs_release_stream(((struct frs_known_event *)entry->value)->stream);
    free_pointers(&process->objects.events);
    free_pointers(&process->objects.devices);
}
