/* What a PyTorch profiler file says about its process and devices, before or after its events. */
#include <string.h>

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
                                              "\"deviceProperties\"", NULL};

struct frs_process_row *frs_kineto_process(struct frs_kineto *kineto)
{
    if (!kineto->recording->processes.count)
        frs_recording_process(kineto->recording, 0, FRS_NULL);
    return kineto->recording->processes.count ? kineto->recording->processes.items : NULL;
}

static void read_device(struct frs_kineto *kineto, struct frs_json properties)
{
    frs_recording_check(kineto->recording, frs_json_members(properties, &kineto->args));
    struct frs_device_row row = frs_null_device;
    row.ordinal = frs_json_int(&kineto->args, "id");
    row.sm_count = frs_json_int(&kineto->args, "numSms");
    row.compute_major = frs_json_int(&kineto->args, "computeMajor");
    row.compute_minor = frs_json_int(&kineto->args, "computeMinor");
    row.threads_per_sm = frs_json_int(&kineto->args, "maxThreadsPerMultiprocessor");
    row.registers_per_sm = frs_json_int(&kineto->args, "regsPerMultiprocessor");
    row.shared_bytes_per_sm =
        FRS_MAX(frs_json_int(&kineto->args, "sharedMemPerMultiprocessor"),
                frs_json_int(&kineto->args, "maxSharedMemoryPerMultiProcessor"));
    row.memory_bytes = frs_json_int(&kineto->args, "totalGlobalMem");
    struct frs_kineto_device device = {
        row, frs_kineto_remember(kineto, frs_json_get(&kineto->args, "name"))};
    if (frs_recording_check(kineto->recording, frs_vec_push(&kineto->devices, device)))
        frs_recording_check(kineto->recording, frs_map_put(&kineto->device_indices, row.ordinal,
                                                           (int64_t)kineto->devices.count - 1));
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
    struct frs_process_row *process = frs_kineto_process(kineto);
    int64_t value = frs_json_number(member.value, 0);
    if (!process)
        return;
    if (frs_json_equals(member.key, "baseTimeNanoseconds")) {
        kineto->base_unix_ns = value;
    } else if (frs_json_equals(member.key, "cuda_driver_version")) {
        process->driver_version = value;
    } else if (frs_json_equals(member.key, "cupti_version")) {
        process->cupti_version = value;
    } else if (frs_json_equals(member.key, "host_name")) {
        process->host = keep(kineto, frs_kineto_remember(kineto, member.value));
    } else if (frs_json_equals(member.key, "distributedInfo")) {
        frs_recording_check(kineto->recording, frs_json_members(member.value, &kineto->args));
        process->rank = frs_json_int(&kineto->args, "rank");
    } else if (frs_json_equals(member.key, "deviceProperties")) {
        for (struct frs_json device = {0}; frs_json_next(member.value, &device);)
            read_device(kineto, device);
    } else if (memmem(member.value.at, member.value.size, stopped_early, strlen(stopped_early))) {
        frs_recording_note(kineto->recording, FRS_NOTE_PROBLEM, 1,
                           "the profiler's buffers filled and it stopped early; raise "
                           "ACTIVITIES_MAX_GPU_BUFFER_SIZE_MB in KINETO_CONFIG");
    }
}

static void describe_devices(struct frs_kineto *kineto)
{
    frs_vec_each(row, &kineto->recording->devices) {
        int64_t index = frs_map_get(&kineto->device_indices, row->ordinal, -1);
        if (index >= 0) {
            struct frs_kineto_device *known = &kineto->devices.items[index];
            known->row.id = row->id;
            known->row.process_id = row->process_id;
            known->row.name = keep(kineto, known->name);
            *row = known->row;
        }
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

static void describe_host(struct frs_kineto *kineto, struct frs_process_row *process)
{
    struct frs_recording *recording = kineto->recording;
    int64_t name = frs_map_get(&kineto->process_names, process->pid, -1);
    process->command = frs_recording_command(recording, remembered(kineto, name), false);
    frs_vec_each(row, &recording->threads) {
        int64_t key = kineto->thread_keys.items[row->id - 1];
        row->name = keep(kineto, frs_map_get(&kineto->thread_names, key, -1));
    }
    frs_recording_note(recording, FRS_NOTE_UNKNOWN, kineto->foreign_calls,
                       "calls with another pid, taken as one process; import a file per rank");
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
    struct frs_process_row *process = frs_kineto_process(kineto);
    frs_recording_link(recording);
    if (recording->err || !process)
        return;
    note_skipped(kineto);
    describe_host(kineto, process);
    describe_devices(kineto);
    describe_streams(kineto);
    frs_recording_write(recording, kineto->base_unix_ns,
                        "profile with experimental_config=torch.profiler._ExperimentalConfig("
                        "enable_cuda_sync_events=True)");
}

void frs_kineto_free(struct frs_kineto *kineto)
{
    frs_vec_free(&kineto->args.members);
    frs_vec_free(&kineto->name.bytes);
    frs_vec_free(&kineto->text.bytes);
    frs_dictionary_free(&kineto->texts);
    frs_map_free(&kineto->thread_names);
    frs_map_free(&kineto->process_names);
    frs_map_free(&kineto->device_indices);
    frs_map_free(&kineto->skipped);
    frs_vec_free(&kineto->devices);
    frs_vec_free(&kineto->thread_keys);
}
