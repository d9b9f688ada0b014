/* Records that describe the process, its devices and streams, its clock, and what went wrong. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/command_line.h"
#include "common/outfile.h"
#include "runtime/emulator/emulator.h"
#include "tracer/preload/metadata.h"
#include "tracer/preload/ring.h"

enum {
    LONGEST_SETTING = 4096,
    CLOCK_TRIES = 3,
};

/* All that a trace keeps of the environment. */
static const char *const scheduling_variables[] = {
    "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
    "CUDA_LAUNCH_BLOCKING",        "CUDA_MODULE_LOADING",
    "CUDA_SCALE_LAUNCH_QUEUES",    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
};

/* Called while joining, by one thread at a time. */
static const char *read_command(void)
{
    static char words[FRS_LONGEST_TEXT];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, words, sizeof words - 1);
    if (fd >= 0)
        close(fd);
    if (size <= 0)
        return "";
    if (words[size - 1])
        words[size++] = '\0';
    frs_join_command(words, size, frs_guest.rules.keeps_arguments);
    return words;
}

void frs_describe_process(void)
{
    struct frs_process_record process = {
        .head.type = FRS_RECORD_PROCESS, .pid = frs_guest.pid, .rank = frs_launcher_rank()};
    frs_emit(&process.head, sizeof process, read_command());

    for (size_t i = 0; i < FRS_COUNT(scheduling_variables); i++) {
        const char *value = getenv(scheduling_variables[i]);
        if (!value)
            continue;
        char text[LONGEST_SETTING];
        snprintf(text, sizeof text, "%s=%s", scheduling_variables[i], value);
        struct frs_record setting = {.type = FRS_RECORD_SETTING};
        frs_emit(&setting, sizeof setting, text);
    }
}

static void emit_pair(enum frs_record_type type, int64_t first, int64_t second, const char *text)
{
    struct frs_pair_record record = {{.type = type}, first, second};
    frs_emit(&record.head, sizeof record, text);
}

void frs_emit_note(enum frs_note_kind kind, int64_t count, const char *message)
{
    emit_pair(FRS_RECORD_NOTE, kind, count, message);
}

void frs_emit_problem(const char *format, ...)
{
    int saved_errno = errno;
    char message[FRS_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    frs_warn("%s", message);
    frs_emit_note(FRS_NOTE_PROBLEM, 1, message);
    errno = saved_errno;
}

FRS_EXPORT frs_problem_fn frs_trace_problem;
FRS_EXPORT void frs_trace_problem(const char *message)
{
    frs_emit_problem("%s", message);
}

void frs_emit_versions(int driver_version, int cupti_version)
{
    emit_pair(FRS_RECORD_VERSIONS, driver_version, cupti_version, NULL);
}

bool frs_is_progress_watched(void)
{
    return frs_guest.rules.watches_progress;
}

bool frs_is_flush_wanted(void)
{
    return frs_is_joined() && frs_guest.region->wants_flush;
}

void frs_emit_flushed(void)
{
    frs_guest.region->wants_flush = false;
}

void frs_emit_clock(uint64_t (*read_clock)(void))
{
    /* The thread may be descheduled in any one try. */
    int64_t offset = 0;
    int64_t least_error = INT64_MAX;
    for (int try = 0; try < CLOCK_TRIES; try++) {
        int64_t before = frs_now_ns();
        uint64_t theirs = read_clock();
        int64_t error = (frs_now_ns() - before + 1) / 2;
        if (error < least_error) {
            least_error = error;
            offset = (int64_t)(theirs - (uint64_t)(before + error));
        }
    }
    emit_pair(FRS_RECORD_CLOCK, offset, least_error, NULL);
}

void frs_emit_stall(enum frs_stall_kind kind, uint32_t correlation, uint64_t start, uint64_t end)
{
    struct frs_stall_record record = {
        .head = {.type = FRS_RECORD_STALL, .marks = kind, .detail = correlation},
        .start = (int64_t)start,
        .end = (int64_t)end,
        .is_cuptis = true,
    };
    frs_emit(&record.head, sizeof record, NULL);
}

void frs_emit_device(int32_t ordinal, const char *name, const struct frs_device_metadata *metadata)
{
    struct frs_device_record record = {{.type = FRS_RECORD_DEVICE, .detail = ordinal}, *metadata};
    frs_emit(&record.head, sizeof record, name);
}

void frs_emit_stream(const struct frs_stream_ref *ref, const char *name, int32_t kind,
                     int32_t priority)
{
    struct frs_stream_record record = {
        .head = {.type = FRS_RECORD_STREAM,
                 .marks = ref->is_cuda ? FRS_MARK_CUDA : 0,
                 .detail = ref->ordinal},
        .context = ref->context,
        .stream = ref->stream,
        .kind = kind,
        .priority = priority,
    };
    frs_emit(&record.head, sizeof record, name);
}

void frs_emit_thread_name(uint32_t tid, const char *name)
{
    struct frs_record record = {.type = FRS_RECORD_THREAD_NAME, .detail = tid};
    frs_emit(&record, sizeof record, name);
}

bool frs_emit_payload(enum frs_record_type type, const void *payload, size_t size)
{
    struct frs_ring_writer *writer =
        frs_is_joined() ? frs_ring_begin(&frs_this_thread, FRS_LOSS_OTHER) : NULL;
    if (!writer)
        return false;
    struct frs_record head = {.type = type, .detail = size};
    char *room =
        size <= FRS_LONGEST_PAYLOAD ? frs_ring_reserve(writer, sizeof head + size + 8) : NULL;
    if (room) {
        memcpy(room + sizeof head, payload, size);
        room[sizeof head + size] = '\0';
        frs_ring_publish(writer, head, sizeof head + size + 1);
    } else {
        frs_count_loss(FRS_LOSS_OTHER);
    }
    frs_ring_end(writer);
    return room != NULL;
}
