#include "schema/import/nsys/target.h"

enum {
    THREADS_PER_WARP = 32
};

/* Keys for things outside a context take one of these in its place. */
enum key_kind {
    PROCESS = -1,
    THREAD = -2,
    ANY_CONTEXT = -3,
    GPU_BY_ID = -4,
    GPU_BY_ORDINAL = -5,
    GPU_ID_OF_DEVICE = -6,
};

struct gpu {
    struct frs_device_row row;
    int64_t name; /* a number in `gpu_names` */
};

struct target {
    struct frs_recording *recording;
    struct frs_map indices; /* a key, to an index of the vector that holds its key_kind */
    FRS_VEC(struct gpu) gpus;
    struct frs_dictionary gpu_names;
};

static int64_t text(const struct target *target, sqlite3_stmt *row, int column)
{
    return frs_writer_text(target->recording->writer, frs_select_text(row, column));
}

static void put(struct target *target, int64_t pid, int64_t key_kind, int64_t name, int64_t index)
{
    frs_recording_check(target->recording,
                        frs_map_put(&target->indices, frs_nsys_key(pid, key_kind, name), index));
}

static int64_t find(const struct target *target, int64_t pid, int64_t key_kind, int64_t name)
{
    return frs_map_get(&target->indices, frs_nsys_key(pid, key_kind, name), -1);
}

static int64_t pid_of(const struct target *target, int64_t process_id)
{
    return target->recording->processes.items[process_id - 1].pid;
}

static void index_rows(struct target *target)
{
    frs_vec_each(row, &target->recording->processes)
        put(target, row->pid, PROCESS, 0, row->id - 1);
    frs_vec_each(row, &target->recording->threads)
        put(target, pid_of(target, row->process_id), THREAD, row->tid, row->id - 1);
    frs_vec_each(row, &target->recording->streams) {
        put(target, pid_of(target, row->process_id), row->context_id, row->native_id, row->id - 1);
        put(target, pid_of(target, row->process_id), ANY_CONTEXT, row->native_id, row->id - 1);
    }
}

static int read_process(sqlite3_stmt *row, void *context)
{
    struct target *target = context;
    int64_t index = find(target, frs_nsys_pid(frs_select_int(row, 0)), PROCESS, 0);
    if (index >= 0)
        target->recording->processes.items[index].command =
            frs_recording_command(target->recording, frs_select_text(row, 1), false);
    return 0;
}

static int read_thread(sqlite3_stmt *row, void *context)
{
    struct target *target = context;
    int64_t index = find(target, frs_nsys_pid(frs_select_int(row, 0)), THREAD,
                         frs_nsys_tid(frs_select_int(row, 0)));
    if (index >= 0)
        target->recording->threads.items[index].name =
            text(target, row, frs_select_text(row, 1) ? 1 : 2);
    return 0;
}

static int read_nvtx_thread(sqlite3_stmt *row, void *context)
{
    return frs_select_int(row, 3) == FRS_NSYS_NVTX_THREAD_NAME ? read_thread(row, context) : 0;
}

/* The row begins with a pid, a context and a stream. */
static struct frs_stream_row *find_stream(const struct target *target, sqlite3_stmt *row)
{
    int64_t context = frs_select_int(row, 1) == FRS_NULL ? ANY_CONTEXT : frs_select_int(row, 1);
    int64_t index = find(target, frs_select_int(row, 0), context, frs_select_int(row, 2));
    return index < 0 ? NULL : &target->recording->streams.items[index];
}

static int read_stream(sqlite3_stmt *row, void *context)
{
    static const int64_t kinds[] = {FRS_NULL, FRS_STREAM_KIND_BLOCKING, FRS_STREAM_KIND_NONBLOCKING,
                                    FRS_STREAM_KIND_LEGACY};
    struct frs_stream_row *stream = find_stream(context, row);
    if (stream && frs_select_int(row, 3) != FRS_NULL)
        stream->priority = (int32_t)frs_select_int(row, 3); /* it is stored unsigned */
    if (stream && (uint64_t)frs_select_int(row, 4) < FRS_COUNT(kinds))
        stream->kind = kinds[frs_select_int(row, 4)];
    return 0;
}

static int read_default_stream(sqlite3_stmt *row, void *context)
{
    struct frs_stream_row *stream = find_stream(context, row);
    if (stream)
        stream->kind = FRS_STREAM_KIND_LEGACY;
    return 0;
}

static int read_stream_name(sqlite3_stmt *row, void *context)
{
    struct frs_stream_row *stream = find_stream(context, row);
    if (stream)
        stream->name = text(context, row, 3);
    return 0;
}

static int read_gpu(sqlite3_stmt *row, void *context)
{
    struct target *target = context;
    const char *name = frs_select_text(row, 2);
    struct gpu gpu = {frs_null_device, -1};
    if (name &&
        (gpu.name = frs_dictionary_add(&target->gpu_names, name, sqlite3_column_bytes(row, 2))) < 0)
        return -ENOMEM;
    int64_t *fields[] = {
        &gpu.row.sm_count,      &gpu.row.compute_major,    &gpu.row.compute_minor,
        &gpu.row.blocks_per_sm, &gpu.row.registers_per_sm, &gpu.row.shared_bytes_per_sm,
        &gpu.row.copy_engines,  &gpu.row.memory_bytes,     &gpu.row.threads_per_sm};
    for (size_t i = 0; i < FRS_COUNT(fields); i++)
        *fields[i] = frs_select_int(row, (int)i + 3);
    if (gpu.row.threads_per_sm != FRS_NULL)
        gpu.row.threads_per_sm = (int64_t)(int32_t)gpu.row.threads_per_sm * THREADS_PER_WARP;
    int64_t index = (int64_t)target->gpus.count;
    put(target, 0, GPU_BY_ID, frs_select_int(row, 0), index);
    put(target, 0, GPU_BY_ORDINAL, frs_select_int(row, frs_select_int(row, 1) == FRS_NULL ? 0 : 1),
        index);
    return frs_vec_push(&target->gpus, gpu);
}

static int read_device(sqlite3_stmt *row, void *context)
{
    put(context, frs_select_int(row, 0), GPU_ID_OF_DEVICE, frs_select_int(row, 1),
        frs_select_int(row, 2));
    return 0;
}

/* CUDA_VISIBLE_DEVICES gives each process its own order of the machine's GPUs. */
static void describe_device(struct target *target, struct frs_device_row *row)
{
    int64_t gpu_id = find(target, pid_of(target, row->process_id), GPU_ID_OF_DEVICE, row->ordinal);
    int64_t index = gpu_id >= 0 ? find(target, 0, GPU_BY_ID, gpu_id)
                                : find(target, 0, GPU_BY_ORDINAL, row->ordinal);
    struct frs_writer *writer = target->recording->writer;
    if (index >= 0) {
        struct gpu *gpu = &target->gpus.items[index];
        gpu->row.id = row->id;
        gpu->row.process_id = row->process_id;
        gpu->row.ordinal = row->ordinal;
        *row = gpu->row;
        if (gpu->name >= 0)
            row->name = frs_writer_text(writer, target->gpu_names.words.items[gpu->name].bytes);
    }
    row->type = frs_writer_text(writer, "cuda");
}

static const struct {
    const char *table;
    const char *columns;
    frs_select_visitor *read;
} passes[] = {
    {"PROCESSES", "globalPid name", read_process},
    {"ThreadNames", "globalTid $nameId name", read_thread},
    {"NVTX_EVENTS", "globalTid $textId text eventType", read_nvtx_thread},
    {"TARGET_INFO_CUDA_STREAM", "processId contextId streamId priority flag", read_stream},
    {"TARGET_INFO_CUDA_NULL_STREAM", "processId contextId streamId", read_default_stream},
    {"TARGET_INFO_CUDA_CONTEXT_INFO", "processId contextId nullStreamId", read_default_stream},
    {"TARGET_INFO_NVTX_CUDA_STREAM", "processId contextId streamId name", read_stream_name},
    {"TARGET_INFO_CUDA_GPU",
     "id deviceId name numMultiprocessors computeCapabilityMajor computeCapabilityMinor "
     "maxBlocksPerMultiprocessor maxRegistersPerMultiprocessor maxSharedMemoryPerMultiprocessor "
     "numMemcpyEngines globalMemorySize maxWarpsPerMultiprocessor",
     read_gpu},
    {"TARGET_INFO_GPU",
     "id cuDevice name smCount computeMajor computeMinor maxBlocksPerSm maxRegistersPerSm "
     "maxShmemPerSm asyncEngines totalMemory maxWarpsPerSm",
     read_gpu},
    {"TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", read_device},
};

void frs_nsys_describe(struct frs_recording *recording, sqlite3 *db)
{
    if (recording->err)
        return;
    struct target target = {.recording = recording};
    index_rows(&target);
    for (size_t i = 0; !recording->err && i < FRS_COUNT(passes); i++)
        frs_recording_check(
            recording, frs_select(db, passes[i].table, passes[i].columns, passes[i].read, &target));
    frs_vec_each(row, &recording->devices) {
        if (!recording->err)
            describe_device(&target, row);
    }
    int64_t unknown = 0;
    frs_vec_each(row, &recording->streams)
        unknown += row->kind == FRS_NULL;
    frs_recording_note(recording, FRS_NOTE_UNKNOWN, unknown,
                       "streams whose flags are not in the file");
    frs_map_free(&target.indices);
    frs_vec_free(&target.gpus);
    frs_dictionary_free(&target.gpu_names);
}
