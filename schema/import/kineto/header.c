/* What a PyTorch profiler file says about its processes and devices, before or after its events. */
#include <inttypes.h>
#include <string.h>

#include "common/search.h"
#include "schema/import/kineto/kineto.h"
#include "schema/import/recording/link.h"
#include "schema/import/recording/write.h"

/*
 * The driver makes a context's own streams before any that a program asks for, and in a process's
 * first context the default stream is the seventh.
 */
enum {
    FIRST_CONTEXT = 1,
    FIRST_DEFAULT_STREAM = 7,
};

const char *const frs_kineto_header_keys[] = {"\"baseTimeNanoseconds\"", "\"distributedInfo\"",
                                              "\"deviceProperties\"",    "\"host_name\"",
                                              "\"traceName\"",           NULL};

void frs_kineto_begin(struct frs_kineto *kineto, struct frs_recording *recording)
{
    *kineto =
        (struct frs_kineto){.recording = recording, .process = frs_null_process, .file_name = -1};
}

static void read_device(struct frs_kineto *kineto, struct frs_json properties)
{
    frs_recording_check(kineto->recording, frs_json_members(properties, &kineto->fields));
    struct frs_device_row row = frs_null_device;
    row.ordinal = frs_json_int(&kineto->fields, "id");
    row.sm_count = frs_json_int(&kineto->fields, "numSms");
    row.compute_major = frs_json_int(&kineto->fields, "computeMajor");
    row.compute_minor = frs_json_int(&kineto->fields, "computeMinor");
    row.threads_per_sm = frs_json_int(&kineto->fields, "maxThreadsPerMultiprocessor");
    row.registers_per_sm = frs_json_int(&kineto->fields, "regsPerMultiprocessor");
    row.shared_bytes_per_sm =
        FRS_MAX(frs_json_int(&kineto->fields, "sharedMemPerMultiprocessor"),
                frs_json_int(&kineto->fields, "maxSharedMemoryPerMultiProcessor"));
    row.memory_bytes = frs_json_int(&kineto->fields, "totalGlobalMem");
    struct frs_kineto_device device = {
        row, frs_kineto_remember(kineto, frs_json_get(&kineto->fields, "name")), 0};
    if (kineto->devices.count) {
        const struct frs_kineto_device *last = &kineto->devices.items[kineto->devices.count - 1];
        device.list = last->list + (row.ordinal <= last->row.ordinal);
    }
    frs_recording_check(kineto->recording, frs_vec_push(&kineto->devices, device));
}

static const char *remembered(const struct frs_kineto *kineto, int64_t text)
{
    return text < 0 ? NULL : kineto->texts.words.items[text].bytes;
}

static int64_t keep(const struct frs_kineto *kineto, int64_t text)
{
    return frs_writer_text(kineto->recording->writer, remembered(kineto, text));
}

void frs_kineto_read_header(struct frs_kineto *kineto, struct frs_json_member member)
{
    static const char stopped_early[] = "CUPTI stopped early? = 1";
    struct frs_process_row *process = &kineto->process;
    int64_t value = frs_json_number(member.value, 0);
    if (frs_json_equals(member.key, "baseTimeNanoseconds")) {
        kineto->base_unix_ns = value;
    } else if (frs_json_equals(member.key, "cuda_driver_version")) {
        process->driver_version = value;
    } else if (frs_json_equals(member.key, "cupti_version")) {
        process->cupti_version = value;
    } else if (frs_json_equals(member.key, "host_name")) {
        process->host = keep(kineto, frs_kineto_remember(kineto, member.value));
    } else if (frs_json_equals(member.key, "traceName")) {
        kineto->file_name = frs_kineto_remember(kineto, member.value);
    } else if (frs_json_equals(member.key, "rocprofiler-sdk-tool")) {
        kineto->other_tool = "rocprofv3";
    } else if (frs_json_equals(member.key, "distributedInfo")) {
        frs_recording_check(kineto->recording, frs_json_members(member.value, &kineto->fields));
        process->rank = frs_json_int(&kineto->fields, "rank");
    } else if (frs_json_equals(member.key, "deviceProperties")) {
        for (struct frs_json device = {0}; frs_json_next(member.value, &device);)
            read_device(kineto, device);
    } else if (memmem(member.value.at, member.value.size, stopped_early, strlen(stopped_early))) {
        frs_recording_note(kineto->recording, FRS_NOTE_PROBLEM, 1,
                           "the profiler's buffers filled and it stopped early; raise "
                           "ACTIVITIES_MAX_GPU_BUFFER_SIZE_MB in KINETO_CONFIG");
    }
}

/*
 * ROCm's events count the CPUs too, and the GPUs that are not visible, so their numbers are offset
 * from the header's by an amount that the file does not give. If all of one model, that is no
 * matter.
 */
static const struct frs_kineto_device *find_device(const struct frs_kineto *kineto,
                                                   const struct frs_device_row *row)
{
    const struct frs_kineto_device *devices = kineto->devices.items, *same = NULL, *any = NULL;
    size_t count = kineto->devices.count, processes = kineto->recording->processes.count;
    size_t list =
        count && devices[count - 1].list + 1 == processes ? (size_t)row->process_id - 1 : SIZE_MAX;
    size_t first = list == SIZE_MAX ? 0 : FRS_COUNT_LEADING(i, count, devices[i].list < list);
    bool is_one_model = true;
    for (size_t i = first; i < count && devices[i].list <= list; i++) {
        is_one_model = is_one_model && (!any || any->name == devices[i].name);
        any = &devices[i];
        same = any->row.ordinal == row->ordinal ? any : same;
    }
    if (!kineto->is_hip)
        return same;
    return is_one_model ? any : NULL;
}

static void describe_devices(struct frs_kineto *kineto)
{
    frs_vec_each(row, &kineto->recording->devices) {
        const struct frs_kineto_device *known = find_device(kineto, row);
        if (known) {
            struct frs_device_row own = *row;
            *row = known->row;
            row->id = own.id;
            row->process_id = own.process_id;
            row->ordinal = own.ordinal;
            row->name = keep(kineto, known->name);
        }
        frs_recording_note(kineto->recording, FRS_NOTE_UNKNOWN, !known && kineto->devices.count,
                           "GPUs that cannot be found among those that the file describes");
        row->type = frs_writer_text(kineto->recording->writer, kineto->is_hip ? "hip" : "cuda");
    }
}

static void describe_streams(struct frs_kineto *kineto)
{
    int64_t unknown = 0;
    frs_vec_each(row, &kineto->recording->streams) {
        if (!kineto->is_hip && row->context_id == FIRST_CONTEXT &&
            row->native_id == FIRST_DEFAULT_STREAM)
            row->kind = FRS_STREAM_KIND_LEGACY;
        else
            unknown++;
    }
    frs_recording_note(kineto->recording, FRS_NOTE_UNKNOWN, unknown,
                       "streams whose flags and priority the PyTorch profiler does not record");
}

/* TensorBoard's handler names a file HOST_PID.TIME.pt.trace.json, unless it is told otherwise. */
static int64_t host_in_file_name(const struct frs_kineto *kineto, int64_t pid)
{
    const char *name = remembered(kineto, kineto->file_name);
    char mark[32], host[256];
    snprintf(mark, sizeof mark, "_%" PRId64 ".", pid);
    const char *end =
        name && strstr(name, ".pt.trace.json") ? strstr(name = basename(name), mark) : NULL;
    if (!end || end == name)
        return FRS_NULL;
    snprintf(host, sizeof host, "%.*s", (int)(end - name), name);
    return frs_writer_text(kineto->recording->writer, host);
}

/* A merged file has the header of just one of its processes, and does not say which. */
static void describe_process(struct frs_kineto *kineto, struct frs_process_row *row)
{
    row->driver_version = kineto->process.driver_version;
    row->cupti_version = kineto->process.cupti_version;
    if (kineto->recording->processes.count > 1)
        return;
    row->rank = kineto->process.rank >= 0 ? kineto->process.rank : row->rank;
    row->host = kineto->process.host != FRS_NULL ? kineto->process.host
                                                 : host_in_file_name(kineto, row->pid);
}

static void describe_hosts(struct frs_kineto *kineto)
{
    struct frs_recording *recording = kineto->recording;
    frs_vec_each(row, &recording->processes)
        describe_process(kineto, row);
    frs_vec_each(pid, &kineto->pids.list) {
        struct frs_process_row *row = &recording->processes.items[pid->process - 1];
        int64_t name = frs_map_get(&kineto->process_names, pid->key, -1);
        if (pid->is_host && pid->number == row->pid)
            row->command = frs_recording_command(recording, remembered(kineto, name), false);
    }
    frs_vec_each(row, &recording->threads) {
        int64_t key = kineto->thread_keys.items[row->id - 1];
        row->name = keep(kineto, frs_map_get(&kineto->thread_names, key, -1));
    }
    frs_recording_note(recording, FRS_NOTE_UNKNOWN, !recording->frames,
                       "recording with no call sites; profile with with_stack=True");
}

static void note_skipped(struct frs_kineto *kineto)
{
    frs_map_each(entry, &kineto->skipped) {
        const char *category = remembered(kineto, (int64_t)entry->key);
        if (category)
            frs_recording_note(kineto->recording, FRS_NOTE_SKIPPED, entry->value,
                               "events of category %.60s", category);
        else
            frs_recording_note(kineto->recording, FRS_NOTE_SKIPPED, entry->value,
                               "markers and other events");
    }
}

void frs_kineto_finish(struct frs_kineto *kineto)
{
    struct frs_recording *recording = kineto->recording;
    frs_kineto_find_processes(recording, &kineto->pids);
    frs_recording_link(recording);
    if (recording->err)
        return;
    note_skipped(kineto);
    describe_hosts(kineto);
    describe_devices(kineto);
    describe_streams(kineto);
    frs_recording_write(recording, kineto->base_unix_ns,
                        "profile with experimental_config=torch.profiler._ExperimentalConfig("
                        "enable_cuda_sync_events=True)");
}

void frs_kineto_free(struct frs_kineto *kineto)
{
    frs_vec_free(&kineto->fields.members);
    frs_vec_free(&kineto->name.bytes);
    frs_vec_free(&kineto->text.bytes);
    frs_dictionary_free(&kineto->texts);
    frs_map_free(&kineto->thread_names);
    frs_map_free(&kineto->process_names);
    frs_map_free(&kineto->uncorrelated);
    frs_map_free(&kineto->external_count);
    frs_map_free(&kineto->listed_groups);
    frs_kineto_pids_free(&kineto->pids);
    frs_map_free(&kineto->skipped);
    frs_vec_free(&kineto->devices);
    frs_vec_free(&kineto->thread_keys);
}
