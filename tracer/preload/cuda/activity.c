#include "tracer/preload/cuda/activity.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/thread.h"
#include "tracer/preload/cuda/buffers.h"
#include "tracer/preload/cuda/records.h"
#include "tracer/preload/emit.h"

#define FLUSH_PERIOD_NS (100 * FRS_NS_PER_MS)
/* A flush can hang for good. */
#define LAST_FLUSH_LIMIT_NS (5 * FRS_NS_PER_S)

enum {
    /* Long enough that a window which opens every iteration does not switch CUPTI each time. */
    IDLE_FLUSHES_BEFORE_PAUSE = 10,
    /* A launch that was under way may ask for another buffer. */
    MOST_PARTING_FLUSHES = 100,
};

static const CUpti_ActivityKind timed_kinds[] = {FRS_TIMED_KINDS};

static atomic_bool is_ours;
static atomic_bool is_timing;
static atomic_bool is_driver_ready;
static atomic_bool is_exiting;
static atomic_bool is_thread_dismissed;
static atomic_bool may_have_records; /* CUPTI has asked for a buffer, or a kernel was launched */
static atomic_bool is_forcing;
/* Held by the thread while it calls CUPTI, and taken before `switching`. */
static pthread_mutex_t fetching = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool declines_buffers;
/* Held only to change is_timing. The buffer callbacks never take it. */
static pthread_mutex_t switching = PTHREAD_MUTEX_INITIALIZER;

/* Whether a kernel was launched, with timing on, since a record of an op last came. */
static atomic_bool is_owed_a_record;
/* Tells an old debt from one that another thread ran up during the last flush. */
static atomic_uint settlements;
static sem_t exiting, finished;

static uint64_t read_clock(void)
{
    uint64_t now = 0;
    frs_cupti.cuptiGetTimestamp(&now);
    return now;
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    frs_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped > 0) {
        frs_emit_note(FRS_NOTE_DROPPED, (int64_t)dropped, "activity records that CUPTI dropped");
        frs_activity_excuse();
    }
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    may_have_records = true;
    *size = 0;
    *buffer = declines_buffers ? NULL : frs_buffer_take(size);
    *most_records = 0;
    errno = saved_errno;
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)size;
    int saved_errno = errno;
    frs_emit_clock(read_clock);
    if (buffer && frs_records_report(buffer, used, is_forcing) > 0)
        frs_activity_excuse();
    frs_buffer_give_back(buffer);
    count_dropped(context, stream);
    errno = saved_errno;
}

static int switch_kinds(CUptiResult (*change)(CUpti_ActivityKind kind))
{
    int err = 0;
    for (size_t i = 0; i < FRS_COUNT(timed_kinds) && !err; i++)
        err = frs_cupti_check(change(timed_kinds[i]), "switching CUPTI's GPU timing");
    /* Stalls are welcome, but not needed. */
    if (frs_cupti.version >= FRS_CUPTI_12_4)
        change(CUPTI_ACTIVITY_KIND_OVERHEAD);
    return err;
}

void frs_activity_resume(void)
{
    if (is_timing || !is_ours || is_exiting || !frs_is_recording())
        return;
    pthread_mutex_lock(&switching);
    if (!is_timing && is_ours && switch_kinds(frs_cupti.cuptiActivityEnable) != 0)
        frs_emit_problem("ops will have no times: %s", frs_error_message());
    is_timing = true;
    pthread_mutex_unlock(&switching);
}

/* The flag falls before the last look at the window: a launch sees the one or we see the other. */
static void pause_timing(void)
{
    pthread_mutex_lock(&switching);
    is_timing = false;
    if (frs_is_recording())
        is_timing = true;
    else
        switch_kinds(frs_cupti.cuptiActivityDisable);
    pthread_mutex_unlock(&switching);
}

void frs_activity_expect(void)
{
    /* Reading first keeps the cache line shared among the threads that launch. */
    if (!is_owed_a_record && is_timing) {
        may_have_records = true;
        is_owed_a_record = true;
    }
}

void frs_activity_excuse(void)
{
    is_owed_a_record = false;
    settlements++;
}

/* Where CUDA never came up, as under an empty CUDA_VISIBLE_DEVICES, a flush may deadlock. */
static void flush(uint32_t flags)
{
    if (!is_ours || !may_have_records)
        return;
    frs_cupti.cuptiActivityFlushAll(flags);
    count_dropped(NULL, 0);
}

/* An op that has not ended comes with no times, and never comes again. */
static void force_flush(void)
{
    is_forcing = true;
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    is_forcing = false;
}

/*
 * The CUDA runtime releases its contexts in an exit handler that runs after ours and CUPTI's. A
 * flush then would have nothing to fetch, and no time limit.
 */
void frs_activity_flush(void)
{
    if (!is_exiting)
        flush(0);
}

void frs_activity_driver_is_ready(void)
{
    is_driver_ready = true;
}

static bool wait_for(sem_t *signal, int64_t ns)
{
    struct timespec deadline = frs_timespec(frs_now_ns() + ns);
    int result;
    do
        result = sem_clockwait(signal, CLOCK_MONOTONIC, &deadline);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

/* cuptiFinalize() ends every subscription, and tells no subscriber. */
static void check_subscription(void)
{
    static bool was_enabled;
    uint32_t is_enabled = 0;
    if (!is_ours || !frs_cupti.cuptiGetCallbackState)
        return;
    CUptiResult result = frs_cupti.cuptiGetCallbackState(&is_enabled, frs_cupti.subscriber,
                                                         CUPTI_CB_DOMAIN_DRIVER_API,
                                                         CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_INVALID_PARAMETER)
        return;
    if (was_enabled && !is_enabled && atomic_exchange(&is_ours, false))
        frs_emit_problem("CUDA is no longer traced: another profiler has shut CUPTI down");
    was_enabled = is_enabled;
}

/* CUPTI by itself hands over only full buffers, which a quiet program never has. */
static void *fetch_records(void *unused)
{
    /* This thread starts within cuInit, which goes on long after the injection. */
    while (!is_driver_ready && !is_exiting && !is_thread_dismissed)
        wait_for(&exiting, FLUSH_PERIOD_NS);
    if (is_thread_dismissed)
        return unused;
    int driver_version = 0;
    if (frs_driver.version)
        frs_driver.version(&driver_version);
    frs_emit_versions(driver_version, 0);

    for (int idle = 0; !is_exiting && !wait_for(&exiting, FLUSH_PERIOD_NS);) {
        pthread_mutex_lock(&fetching);
        check_subscription();
        if (is_ours && is_timing)
            frs_emit_clock(read_clock);
        if (frs_is_flush_wanted()) {
            force_flush();
            frs_emit_flushed();
        } else {
            flush(0);
        }
        idle = is_timing && !frs_is_recording() ? idle + 1 : 0;
        /* CUPTI 13.0's first release can deadlock when kernels are switched off. */
        if (idle >= IDLE_FLUSHES_BEFORE_PAUSE && is_ours && frs_cupti.version != FRS_CUPTI_13_0_GA)
            pause_timing();
        pthread_mutex_unlock(&fetching);
    }
    pthread_mutex_lock(&fetching);
    check_subscription();
    force_flush();
    pthread_mutex_unlock(&fetching);
    sem_post(&finished);
    return unused;
}

static int start_thread(void)
{
    pthread_t thread;
    sem_init(&exiting, 0, 0);
    sem_init(&finished, 0, 0);
    int err = frs_thread_start(&thread, fetch_records, NULL);
    if (err)
        return err;
    pthread_setname_np(thread, "freshet-cupti");
    pthread_detach(thread);
    return 0;
}

int frs_activity_start(void)
{
    /* The thread comes first, because buffer callbacks cannot be taken back. */
    int err = start_thread();
    if (err)
        return err;
    frs_buffers_prepare(frs_is_progress_watched());
    err = frs_cupti_check(frs_cupti.cuptiActivityRegisterCallbacks(lend_buffer, read_buffer),
                          "cuptiActivityRegisterCallbacks");
    if (err) {
        is_thread_dismissed = true;
        return err;
    }

    frs_emit_clock(read_clock);
    frs_cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE);
    /* CUPTI's manual asks for this kind wherever correlation ids are used; practice does not. */
    if (secure_getenv("FRESHET_CUPTI_API_RECORDS"))
        frs_cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER);

    is_ours = true;
    check_subscription();
    frs_activity_resume();
    return 0;
}

void frs_activity_finish(void)
{
    if (!is_ours || atomic_exchange(&is_exiting, true))
        return;
    bool was_owed = is_owed_a_record;
    unsigned settlements_before = settlements;
    sem_post(&exiting);
    if (!wait_for(&finished, LAST_FLUSH_LIMIT_NS))
        frs_emit_problem("CUPTI did not hand over its last records in time");
    else if (is_ours && was_owed && settlements == settlements_before)
        frs_emit_problem(
            "CUPTI stopped giving GPU times: another profiler in this process has taken "
            "its records, or the GPU has faulted");
}

void frs_activity_hand_over(void)
{
    if (!is_ours)
        return;
    pthread_mutex_lock(&fetching);
    pthread_mutex_lock(&switching);
    if (is_ours) {
        /* The release that can deadlock on this is one of those that can be declined a buffer. */
        declines_buffers = frs_cupti.version == FRS_CUPTI_13_0_GA;
        if (!declines_buffers)
            switch_kinds(frs_cupti.cuptiActivityDisable);
        frs_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DEVICE);
        frs_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DRIVER);
        for (int i = 0; i < MOST_PARTING_FLUSHES && frs_buffers_are_out(); i++)
            force_flush();
        is_ours = false;
        frs_emit_problem("ops will have no times: another profiler has taken CUPTI's records");
    }
    pthread_mutex_unlock(&switching);
    pthread_mutex_unlock(&fetching);
}

void frs_activity_abandon(void)
{
    is_ours = false;
}

bool frs_activity_is_ours(void)
{
    return is_ours;
}

bool frs_activity_needs(CUpti_ActivityKind kind)
{
    bool is_needed = kind == CUPTI_ACTIVITY_KIND_OVERHEAD;
    for (size_t i = 0; i < FRS_COUNT(timed_kinds); i++)
        is_needed |= kind == timed_kinds[i];
    return is_needed && is_ours;
}
