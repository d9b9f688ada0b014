#include "tracer/collector/output.h"

#include <pthread.h>

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/thread.h"
#include "tracer/collector/flight.h"
#include "tracer/link.h"

#define CLAIM_PATIENCE_NS FRS_NS_PER_S
/* A request that takes longer than this is waiting for the disk. */
#define STUCK_AFTER_NS (500 * FRS_NS_PER_MS)

enum {
    USUAL_BACKLOG_BYTES = 4 << 20,
    LARGEST_BACKLOG_BYTES = 256 << 20,
};

struct queued {
    struct frs_write_request request;
    size_t bytes;
    struct queued *next;
};

struct frs_output {
    pthread_t thread;

    /* The thread's own. */
    struct frs_output_setup setup;
    struct frs_output_path target;
    bool is_still_claimed; /* after the finish */
    struct frs_journal_writer
        live; /* its writer is NULL in a flight recorder, and after a failure */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct queued *first;
    struct queued *last;
    size_t backlog_bytes;
    size_t done_count;
    int commits_waiting;
    int64_t busy_since_ns; /* 0 while idle */
    bool claim_has_ended;
    int claim_err;
    struct frs_output_status status;
};

static void report_failure(struct frs_output *output)
{
    pthread_mutex_lock(&output->lock);
    if (!output->status.failure[0])
        snprintf(output->status.failure, sizeof output->status.failure, "%s", frs_error_message());
    pthread_mutex_unlock(&output->lock);
}

static void report_cut(struct frs_output *output)
{
    frs_error_prefix("the trace stops at its last %s, and the rest is lost",
                     output->setup.is_flight_recorder ? "snapshot" : "commit");
    report_failure(output);
}

static int write_snapshot(const struct frs_output *output, const struct frs_write_request *request,
                          const char *draft)
{
    struct frs_journal_writer out;
    int err = frs_journal_writer_open(&out, draft, FRS_WRITE_WHOLE, output->setup.source);
    if (err)
        return err;
    frs_journal_writer_write_since(&out, &request->blocks, request->cutoff_ns);
    return frs_journal_writer_finish(&out, request->is_complete);
}

/* Makes a whole trace appear as the output, or as the copy of a stall. */
static int publish(struct frs_output *output, const struct frs_write_request *request,
                   bool as_stall_copy)
{
    char draft[PATH_MAX];
    int err = frs_path_draft(&output->target, draft);
    if (err)
        return err;
    err = output->setup.is_flight_recorder ? write_snapshot(output, request, draft)
                                           : frs_path_copy_live(&output->target, draft);
    if (!err && output->live.writer)
        err = frs_path_point_to_spool(&output->target, draft);
    if (!err)
        err = frs_path_publish(&output->target, draft, as_stall_copy);
    if (err)
        unlink(draft);
    return err;
}

static int commit(struct frs_output *output)
{
    int err = frs_journal_writer_commit(&output->live);
    if (err) {
        report_cut(output);
        frs_journal_writer_abandon(&output->live);
    }
    return err;
}

static int save(struct frs_output *output, const struct frs_write_request *request)
{
    if (!output->setup.is_flight_recorder) {
        int err =
            output->live.writer ? commit(output) : frs_fail(-EIO, "%s", output->status.failure);
        if (err || !(output->target.spool[0] || frs_path_live_has_moved(&output->target)))
            return err;
    }
    int err = publish(output, request, false);
    if (!err && request->is_stall && output->target.keeps_stalls)
        err = publish(output, request, true);
    return err;
}

/* A later save or the finish may succeed, so this is no failure of the trace. */
static void report_failed_save(struct frs_output *output)
{
    pthread_mutex_lock(&output->lock);
    struct frs_output_status *status = &output->status;
    if (!status->failure[0]) {
        snprintf(status->save_failure, sizeof status->save_failure, "%s", frs_error_message());
        status->failed_save_count++;
    }
    pthread_mutex_unlock(&output->lock);
}

/* Where the trace is matters also after an earlier failure, which this then goes on from. */
static void report_whereabouts(struct frs_output *output, const char *path, const char *remark)
{
    pthread_mutex_lock(&output->lock);
    char *failure = output->status.failure;
    size_t length = strlen(failure);
    snprintf(failure + length, sizeof output->status.failure - length, "; the trace is in %.512s%s",
             path, remark);
    pthread_mutex_unlock(&output->lock);
}

/* These two return whether the output has the trace. */
static bool finish_live(struct frs_output *output, const struct frs_write_request *request)
{
    struct frs_output_path *target = &output->target;
    bool has_moved = frs_path_live_has_moved(target);
    if (!has_moved)
        frs_path_unwatch_live(target);
    int end =
        output->live.writer ? frs_journal_writer_finish(&output->live, request->is_complete) : -EIO;
    if (end && end != FRS_END_IS_IN_LOG)
        report_cut(output);

    int err = 0;
    if (has_moved || end == FRS_END_IS_IN_LOG || (end && target->spool[0]))
        err = publish(output, request, false);
    else if (target->spool[0])
        err = frs_path_publish(target, target->spool, false);
    else
        err = frs_path_sync(target);
    if (!err)
        return true;
    if (has_moved)
        frs_error_prefix("%s was deleted, and the trace is lost", frs_path_live_path(target));
    report_failure(output);
    if (!has_moved && access(frs_path_live_path(target), F_OK) == 0)
        report_whereabouts(output, frs_path_live_path(target), end ? " and its -wal file" : "");
    return false;
}

static bool finish_flight(struct frs_output *output, const struct frs_write_request *request)
{
    int err = publish(output, request, false);
    if (err)
        report_cut(output);
    return !err;
}

static void finish(struct frs_output *output, const struct frs_write_request *request)
{
    bool is_flight_recorder = output->setup.is_flight_recorder;
    bool has_lost_name = frs_path_regain(&output->target) != 0;
    if (has_lost_name)
        report_failure(output);
    bool is_delivered =
        is_flight_recorder ? finish_flight(output, request) : finish_live(output, request);
    if (has_lost_name && is_delivered)
        report_whereabouts(output, output->target.path, "");
    frs_path_finish(&output->target, !is_delivered && !is_flight_recorder);
    output->is_still_claimed = is_delivered && output->setup.stays_claimed;
    if (!output->is_still_claimed)
        frs_path_release(&output->target);
    struct stat file = {0};
    stat(output->target.path, &file);
    pthread_mutex_lock(&output->lock);
    output->status.bytes = file.st_size;
    pthread_mutex_unlock(&output->lock);
}

static int carry_out(struct frs_output *output, const struct frs_write_request *request)
{
    if (output->claim_err)
        return frs_fail(output->claim_err, "%s", output->status.failure);
    if (output->live.writer)
        frs_blocks_read(&request->blocks, frs_journal_writer_write, &output->live);
    switch (request->kind) {
    case FRS_OUTPUT_APPEND:
        break;
    case FRS_OUTPUT_COMMIT:
        return output->live.writer ? commit(output) : 0;
    case FRS_OUTPUT_SAVE:
        return save(output, request);
    case FRS_OUTPUT_KEEP:
        frs_path_keep(&output->target);
        break;
    case FRS_OUTPUT_CANCEL:
        frs_journal_writer_abandon(&output->live);
        frs_path_give_up(&output->target);
        break;
    case FRS_OUTPUT_FINISH:
        finish(output, request);
        break;
    }
    return 0;
}

/* From here on, a kill leaves a trace that opens. */
static int claim(struct frs_output *output)
{
    const struct frs_output_setup *setup = &output->setup;
    struct frs_output_path *target = &output->target;
    int err = frs_path_claim(target, setup->spool_folder);
    if (err)
        return err;
    if (!setup->is_flight_recorder) {
        frs_path_prepare_live(target);
        err = frs_journal_writer_open(&output->live, frs_path_live_path(target), FRS_WRITE_LIVE,
                                      setup->source);
        if (!err)
            err = frs_path_watch_live(target);
    }
    if (!err && (setup->is_flight_recorder || target->spool[0]))
        err = publish(output, &(struct frs_write_request){0}, false);
    if (err) {
        frs_journal_writer_abandon(&output->live);
        frs_path_give_up(&output->target);
    }
    return err;
}

/* Called with the lock, which it gives up meanwhile. */
static void serve_first(struct frs_output *output)
{
    struct queued *queued = output->first;
    struct frs_write_request *request = &queued->request;
    output->busy_since_ns = frs_now_ns();
    pthread_mutex_unlock(&output->lock);

    int err = carry_out(output, request);
    if (request->connection)
        frs_link_answer_text(request->connection, err,
                             err ? frs_error_message() : output->target.path);
    else if (err && request->kind == FRS_OUTPUT_SAVE)
        report_failed_save(output);
    frs_blocks_free(&request->blocks);

    pthread_mutex_lock(&output->lock);
    output->first = queued->next;
    output->backlog_bytes -= queued->bytes;
    output->commits_waiting -= request->kind == FRS_OUTPUT_COMMIT;
    output->status.is_done =
        request->kind == FRS_OUTPUT_CANCEL || request->kind == FRS_OUTPUT_FINISH;
    output->done_count++;
    free(queued);
}

static void *serve(void *argument)
{
    struct frs_output *output = argument;
    int err = claim(output);
    if (err)
        report_failure(output);
    pthread_mutex_lock(&output->lock);
    memcpy(output->status.path, output->target.path, PATH_MAX);
    output->status.has_other_name = output->target.has_other_name;
    output->claim_err = err;
    output->claim_has_ended = true;
    for (;;) {
        output->busy_since_ns = 0;
        pthread_cond_broadcast(&output->changed);
        if (output->status.is_done)
            break;
        if (output->first)
            serve_first(output);
        else
            pthread_cond_wait(&output->changed, &output->lock);
    }
    pthread_mutex_unlock(&output->lock);
    return NULL;
}

/* False once the deadline has passed. */
static bool wait_until(struct frs_output *output, int64_t deadline_ns)
{
    struct timespec deadline = frs_timespec(deadline_ns);
    return pthread_cond_timedwait(&output->changed, &output->lock, &deadline) != ETIMEDOUT;
}

static int start_thread(struct frs_output *output)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&output->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&output->lock, NULL);

    /* SIGXFSZ is blocked too, so a write past the limit on file size fails like any other. */
    return frs_thread_start(&output->thread, serve, output);
}

int frs_output_open(const struct frs_output_setup *setup, struct frs_output **out)
{
    struct frs_output *output = calloc(1, sizeof *output);
    if (!output)
        return frs_fail_memory();
    int64_t now = frs_now_ns();
    output->setup = *setup;
    output->busy_since_ns = now;
    output->target.pid = setup->pid;
    output->target.clash = setup->clash;
    output->target.keeps_stalls = setup->is_flight_recorder && setup->saves_stalls;
    int err = frs_path_name(&output->target, setup->pattern);
    memcpy(output->status.path, output->target.path, PATH_MAX);
    if (err || (err = start_thread(output))) {
        free(output);
        return err;
    }
    pthread_mutex_lock(&output->lock);
    while (!output->claim_has_ended && wait_until(output, now + CLAIM_PATIENCE_NS))
        continue;
    err = output->claim_err;
    pthread_mutex_unlock(&output->lock);
    if (!err) {
        *out = output;
        return 0;
    }
    struct frs_output_status status;
    frs_output_request(output, (struct frs_write_request){.kind = FRS_OUTPUT_CANCEL});
    frs_output_close(output, &status);
    return frs_fail(err, "%s", status.failure);
}

/* Two requests out for each one in: a backlog shrinks, and the rings do not wait for all of it. */
static void wait_for_room(struct frs_output *output)
{
    size_t enough = output->done_count + 2;
    while (output->backlog_bytes > USUAL_BACKLOG_BYTES && output->done_count < enough) {
        int64_t since = output->busy_since_ns ? output->busy_since_ns : frs_now_ns();
        if (output->backlog_bytes > LARGEST_BACKLOG_BYTES)
            pthread_cond_wait(&output->changed, &output->lock);
        else if (!wait_until(output, since + STUCK_AFTER_NS))
            return;
    }
}

int frs_output_request(struct frs_output *output, struct frs_write_request request)
{
    struct queued *queued = calloc(1, sizeof *queued);
    if (!queued) {
        frs_blocks_free(&request.blocks);
        return frs_fail_memory();
    }
    queued->request = request;
    frs_vec_each(block, &request.blocks)
        queued->bytes += (*block)->size;

    pthread_mutex_lock(&output->lock);
    if (request.kind == FRS_OUTPUT_APPEND)
        wait_for_room(output);
    *(output->first ? &output->last->next : &output->first) = queued;
    output->last = queued;
    output->backlog_bytes += queued->bytes;
    output->commits_waiting += request.kind == FRS_OUTPUT_COMMIT;
    pthread_cond_broadcast(&output->changed);
    pthread_mutex_unlock(&output->lock);
    return 0;
}

void frs_output_status(struct frs_output *output, struct frs_output_status *status)
{
    pthread_mutex_lock(&output->lock);
    *status = output->status;
    status->is_committing = output->commits_waiting > 0;
    status->busy_ns = output->busy_since_ns ? frs_now_ns() - output->busy_since_ns : 0;
    pthread_mutex_unlock(&output->lock);
}

void frs_output_close(struct frs_output *output, struct frs_output_status *status)
{
    pthread_mutex_lock(&output->lock);
    /* If there was no memory for the last request, the thread ends all the same. */
    while (output->first)
        pthread_cond_wait(&output->changed, &output->lock);
    output->status.is_done = true;
    pthread_cond_broadcast(&output->changed);
    pthread_mutex_unlock(&output->lock);
    pthread_join(output->thread, NULL);
    if (output->is_still_claimed) {
        if (frs_path_confirm(&output->target))
            report_failure(output);
        frs_path_release(&output->target);
    }
    frs_output_status(output, status);
    pthread_cond_destroy(&output->changed);
    pthread_mutex_destroy(&output->lock);
    free(output);
}
