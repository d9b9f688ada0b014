#include "schema/import/recording/objects.h"

enum key_kind {
    KEY_PROCESS,
    KEY_THREAD,
    KEY_DEVICE,
    KEY_CONTEXT,
    KEY_CONTEXT_NUMBER,
    KEY_STREAM,
    KEY_STREAM_NUMBER,
    KEY_EVENT,
};

struct key {
    int64_t kind;
    int64_t owner;
    int64_t number;
};

static int32_t find_id(const struct frs_recording *recording, struct key key)
{
    int64_t number = frs_dictionary_find(&recording->keys, &key, sizeof key);
    return number < 0 || recording->err ? 0 : recording->key_ids.items[number];
}

/* A key keeps the first id that it is given. Returns `id`, or 0 after a failure. */
static int32_t keep_id(struct frs_recording *recording, struct key key, size_t id)
{
    int64_t number = frs_dictionary_add(&recording->keys, &key, sizeof key);
    if (frs_recording_check(recording, (int)FRS_MIN(number, 0)) &&
        (size_t)number == recording->key_ids.count)
        frs_recording_check(recording, frs_vec_push(&recording->key_ids, (int32_t)id));
    return recording->err ? 0 : (int32_t)id;
}

int32_t frs_recording_process(struct frs_recording *recording, int64_t number, int64_t pid)
{
    struct key key = {KEY_PROCESS, 0, number};
    int32_t id = find_id(recording, key);
    if (id)
        return id;
    struct frs_process_row row = frs_null_process;
    row.id = (int64_t)recording->processes.count + 1;
    row.pid = pid;
    frs_recording_check(recording, frs_vec_push(&recording->processes, row));
    return keep_id(recording, key, row.id);
}

int32_t frs_recording_thread(struct frs_recording *recording, int32_t process, int64_t number,
                             int64_t tid)
{
    struct key key = {KEY_THREAD, process, number};
    int32_t id = find_id(recording, key);
    if (id)
        return id;
    struct frs_thread_row row = frs_null_thread;
    row.id = (int64_t)recording->threads.count + 1;
    row.process_id = process;
    row.tid = tid;
    frs_recording_check(recording, frs_vec_push(&recording->threads, row));
    return keep_id(recording, key, row.id);
}

int32_t frs_recording_event(struct frs_recording *recording, int32_t process, int64_t native_id)
{
    struct key key = {KEY_EVENT, process, native_id};
    int32_t id = find_id(recording, key);
    if (id || native_id == FRS_NULL)
        return id;
    frs_recording_check(recording, frs_vec_push(&recording->event_processes, process));
    return keep_id(recording, key, recording->event_processes.count);
}

int32_t frs_recording_device(struct frs_recording *recording, struct frs_native_ids ids)
{
    struct key key = {KEY_DEVICE, ids.process, ids.device};
    int32_t id = find_id(recording, key);
    if (id)
        return id;
    struct frs_device_row row = frs_null_device;
    row.id = (int64_t)recording->devices.count + 1;
    row.process_id = ids.process;
    row.ordinal = ids.device;
    frs_recording_check(recording, frs_vec_push(&recording->devices, row));
    return keep_id(recording, key, row.id);
}

int32_t frs_recording_context(struct frs_recording *recording, struct frs_native_ids ids,
                              bool is_loose)
{
    struct key number = {KEY_CONTEXT_NUMBER, ids.process, ids.context};
    int32_t device = find_id(recording, (struct key){KEY_DEVICE, ids.process, ids.device});
    int32_t id = find_id(recording, (struct key){KEY_CONTEXT, device, ids.context});
    if (!id && is_loose)
        id = find_id(recording, number);
    if (id)
        return id;
    struct frs_recorded_context context = {frs_recording_device(recording, ids), ids.context};
    frs_recording_check(recording, frs_vec_push(&recording->contexts, context));
    keep_id(recording, number, recording->contexts.count);
    return keep_id(recording, (struct key){KEY_CONTEXT, context.device, ids.context},
                   recording->contexts.count);
}

int32_t frs_recording_stream(struct frs_recording *recording, struct frs_native_ids ids,
                             bool is_loose)
{
    if (ids.stream == FRS_NULL)
        return 0;
    int32_t context = frs_recording_context(recording, ids, is_loose);
    struct key key = {KEY_STREAM, context, ids.stream};
    struct key number = {KEY_STREAM_NUMBER, ids.process, ids.stream};
    int32_t id = find_id(recording, key);
    if (!id && is_loose)
        id = find_id(recording, number);
    if (id || !context)
        return id;
    struct frs_stream_row row = frs_null_stream;
    row.id = (int64_t)recording->streams.count + 1;
    row.process_id = ids.process;
    row.device_id = recording->contexts.items[context - 1].device;
    row.context_id = ids.context;
    row.native_id = ids.stream;
    frs_recording_check(recording, frs_vec_push(&recording->streams, row));
    keep_id(recording, number, row.id);
    return keep_id(recording, key, row.id);
}
