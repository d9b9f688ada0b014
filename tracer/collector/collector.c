#include "tracer/collector/collector.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "tracer/collector/state.h"

#define COMMIT_PERIOD_NS (400 * FRS_NS_PER_MS)
#define TIDY_PERIOD_NS FRS_NS_PER_S
#define LIVENESS_PERIOD_NS (20 * FRS_NS_PER_MS)
/* How long work that was begun inside --duration may take to end. */
#define CLOSING_WAIT_NS (5 * FRS_NS_PER_S)

enum {
    IDLE_SLEEP_MS = 10,
    /* After this many records the next drain is due sooner; after ten times as many, at once. */
    BRISK_RECORDS = 200,
};

int frs_collector_open(const struct frs_collector_setup *setup, struct frs_collector **out)
{
    struct frs_collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return frs_fail_memory();
    const struct frs_recording_options *options = &setup->options;
    struct frs_output_setup output = {
        .pattern = setup->output,
        .pid = setup->owner ? setup->owner : getpid(),
        .clash = setup->clash,
        .source = setup->source ? setup->source : "freshet",
        .spool_folder = options->spool_folder,
        .is_flight_recorder = options->last_ns > 0,
        .stays_claimed = !setup->owner,
        .saves_stalls = options->stall_ns > 0,
    };
    int err = frs_output_open(&output, &collector->output);
    if (err) {
        free(collector);
        return err;
    }
    collector->setup = *setup;
    collector->origin_ns = frs_now_ns();
    int64_t unix_ns = frs_clock_ns(CLOCK_REALTIME);
    collector->rules = options->rules;
    collector->rules.watches_progress = options->stall_ns > 0;
    if (options->delay_ns || options->rules.duration_ns)
        collector->rules.open_ns = collector->origin_ns + options->delay_ns;
    collector->sink = frs_sink_new(collector->output, collector->origin_ns, options->last_ns);
    if (!collector->sink || (!setup->owner && frs_descendants_look(&collector->descendants))) {
        frs_collector_cancel(collector);
        return frs_fail_memory();
    }
    frs_sink_meta(collector->sink, "origin_unix_ns", unix_ns);
    if (options->delay_ns || frs_rules_have_trigger(&options->rules))
        frs_sink_meta(collector->sink, "windowed", 1);
    if (options->delay_ns || options->rules.duration_ns || options->last_ns)
        frs_sink_meta(collector->sink, "cut_by_time", 1);
    *out = collector;
    return 0;
}

void frs_collector_begin(struct frs_collector *collector, pid_t program)
{
    /* Each process takes a descriptor. The program has inherited the old limit by now. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    collector->program = program;
    frs_output_request(collector->output, (struct frs_write_request){.kind = FRS_OUTPUT_KEEP});
}

static void free_collector(struct frs_collector *collector)
{
    frs_sink_free(collector->sink);
    frs_descendants_free(&collector->descendants);
    frs_map_free(&collector->escaped);
    frs_vec_free(&collector->deaths);
    free(collector);
}

void frs_collector_cancel(struct frs_collector *collector)
{
    struct frs_output_status status;
    frs_output_request(collector->output, (struct frs_write_request){.kind = FRS_OUTPUT_CANCEL});
    frs_output_close(collector->output, &status);
    free_collector(collector);
}

void frs_collector_report_problem(struct frs_collector *collector, const char *message)
{
    collector->setup.say("%s", message);
    frs_sink_note(collector->sink, FRS_NULL, FRS_NOTE_PROBLEM, 1, message);
}

static size_t drain(struct frs_collector *collector)
{
    size_t count = 0;
    frs_vec_each(producer, &collector->producers)
        count += producer->process ? frs_process_drain(producer->process) : 0;
    return count;
}

void frs_request_write(struct frs_collector *collector, struct frs_write_request request)
{
    frs_vec_each(producer, &collector->producers) {
        if (producer->process)
            frs_process_show(producer->process);
    }
    frs_sink_request(collector->sink, request);
}

void frs_collector_flush(struct frs_collector *collector)
{
    drain(collector);
    frs_flush_stuck_producers(collector, FRS_FLUSH_WAIT_NS);
    for (; frs_producers_are_flushing(collector); drain(collector))
        frs_sleep_ns(FRS_NS_PER_MS);
}

void frs_collector_save(struct frs_collector *collector)
{
    drain(collector);
    if (!collector->is_finished)
        frs_request_write(collector, (struct frs_write_request){.kind = FRS_OUTPUT_SAVE});
}

static const char *why_empty(const struct frs_collector *collector)
{
    const struct frs_tally *tally = frs_sink_tally(collector->sink);
    if (tally->rows[FRS_TABLE_CALLS] || tally->rows[FRS_TABLE_OPS] || tally->rows[FRS_TABLE_RANGES])
        return NULL;
    if (tally->problems)
        return "the tracer met a problem: see the table notes";
    if (!collector->process_count)
        return "no process used CUDA, NVTX or libfreshet with the tracer loaded; see 'freshet "
               "doctor'";
    return frs_rules_have_window(&collector->rules) ? "no call was made inside the capture window"
                                                    : "the program made no call on a stream";
}

static void finish_trace(struct frs_collector *collector, bool was_killed)
{
    if (collector->is_finished)
        return;
    frs_vec_each(producer, &collector->producers)
        frs_close_producer(collector, producer, false);
    if (why_empty(collector))
        frs_sink_note(collector->sink, FRS_NULL, FRS_NOTE_INFO, 1, why_empty(collector));
    bool has_lost_owner = collector->setup.owner && collector->deaths.count;
    bool is_complete = !was_killed && !has_lost_owner && !collector->lacks_work;
    /* The program may have got over its stall since the last review. */
    if (collector->is_stalled && !frs_sink_tally(collector->sink)->untimed && is_complete)
        frs_sink_meta(collector->sink, "stalled", 0);
    frs_request_write(collector, (struct frs_write_request){.kind = FRS_OUTPUT_FINISH,
                                                            .is_complete = is_complete});
    collector->is_finished = true;
}

static void dump_if_stalled(struct frs_collector *collector, int64_t stuck_ns)
{
    bool was_stalled = collector->is_stalled;
    int64_t limit_ns = collector->setup.options.stall_ns;
    bool was_suspected = collector->suspects_stall;
    collector->suspects_stall = limit_ns && stuck_ns >= limit_ns;
    /* CUPTI may be holding back the records of work that has ended. */
    if (collector->suspects_stall && !was_suspected)
        frs_flush_stuck_producers(collector, FRS_MIN(limit_ns, FRS_FLUSH_WAIT_NS));
    if (collector->suspects_stall && frs_producers_are_flushing(collector))
        return;
    collector->is_stalled = collector->suspects_stall;
    if (collector->is_stalled == was_stalled)
        return;
    frs_sink_meta(collector->sink, "stalled", collector->is_stalled);
    if (!collector->is_stalled)
        return;
    frs_sink_note(collector->sink, FRS_NULL, FRS_NOTE_INFO, 1,
                  "stalls: pending work made no progress for the time of --dump-on-stall");
    frs_request_write(collector,
                      (struct frs_write_request){.kind = FRS_OUTPUT_SAVE, .is_stall = true});
    struct frs_output_status status;
    frs_output_status(collector->output, &status);
    collector->setup.say("pending work has made no progress for %.1f s: writing %s",
                         (double)stuck_ns / FRS_NS_PER_S, status.path);
}

/* Looks at what is unfinished, and acts on it. */
static void review(struct frs_collector *collector, int64_t now)
{
    const struct frs_recording_options *options = &collector->setup.options;
    const struct frs_capture_rules *rules = &collector->rules;
    int64_t closed_ns = now - rules->open_ns - rules->duration_ns;
    bool has_closed = rules->duration_ns && !frs_rules_have_trigger(rules) && closed_ns > 0;
    if (!options->last_ns && !options->stall_ns && !has_closed)
        return;
    struct frs_unfinished all = {.oldest_work_ns = now, .stuck_since_ns = now};
    frs_vec_each(producer, &collector->producers) {
        struct frs_unfinished one = frs_process_unfinished(producer->process);
        all.oldest_work_ns = FRS_MIN(all.oldest_work_ns, one.oldest_work_ns);
        all.stuck_since_ns = FRS_MIN(all.stuck_since_ns, one.stuck_since_ns);
        all.has_open_rows |= one.has_open_rows;
    }
    if (options->last_ns)
        frs_sink_forget(collector->sink, all.oldest_work_ns);
    /* A stall that ended with its process was never overcome. */
    if (collector->producers.count)
        dump_if_stalled(collector, now - all.stuck_since_ns);
    if (has_closed && closed_ns > (all.has_open_rows ? CLOSING_WAIT_NS : FRS_FLUSH_WAIT_NS)) {
        finish_trace(collector, false);
        /* Nothing drains their rings from now on. An owner is released once the file is whole. */
        while (!collector->setup.owner && collector->producers.count)
            frs_remove_producer(collector, 0, false);
    }
}

static void say_new_failures(struct frs_collector *collector,
                             const struct frs_output_status *status)
{
    if (status->failure[0] && !collector->has_said_failure) {
        collector->setup.say("%s", status->failure);
        collector->has_said_failure = true;
    }
    if (status->failed_save_count != collector->said_save_count) {
        collector->setup.say("%s was not brought up to date: %s", status->path,
                             status->save_failure);
        collector->said_save_count = status->failed_save_count;
    }
}

static void commit_if_due(struct frs_collector *collector, int64_t now)
{
    if (now < collector->commit_ns || collector->is_finished)
        return;
    struct frs_output_status status;
    frs_output_status(collector->output, &status);
    if (status.is_committing)
        return;
    collector->commit_ns = now + COMMIT_PERIOD_NS;
    say_new_failures(collector, &status);
    if (!collector->setup.options.last_ns)
        frs_request_write(collector, (struct frs_write_request){.kind = FRS_OUTPUT_COMMIT});
    review(collector, now);
}

bool frs_collector_step(struct frs_collector *collector, int wake_fd)
{
    int64_t now = frs_now_ns();
    size_t record_count = drain(collector);
    frs_serve_connections(collector, now);
    if (now >= collector->liveness_ns) {
        collector->liveness_ns = now + LIVENESS_PERIOD_NS;
        frs_remove_dead_producers(collector);
    }
    frs_watch_descendants(collector, now);
    commit_if_due(collector, now);
    if (now >= collector->tidy_ns && !collector->is_finished) {
        collector->tidy_ns = now + TIDY_PERIOD_NS;
        frs_vec_each(producer, &collector->producers)
            frs_process_tidy(producer->process);
    }
    int sleep_ms = record_count > BRISK_RECORDS || collector->connections.count ? 1 : IDLE_SLEEP_MS;
    struct pollfd news[] = {{.fd = wake_fd, .events = POLLIN},
                            {.fd = collector->setup.listener, .events = POLLIN}};
    poll(news, FRS_COUNT(news), record_count > 10 * BRISK_RECORDS ? 0 : sleep_ms);
    return news[0].revents != 0;
}

size_t frs_collector_producers(const struct frs_collector *collector)
{
    size_t count = 0;
    frs_vec_each(producer, &collector->producers)
        count += producer->process && !producer->region->has_exited;
    frs_vec_each(client, &collector->connections)
        count += !client->awaits_snapshot;
    return count;
}

void frs_collector_finish(struct frs_collector *collector, bool was_killed,
                          struct frs_recording_summary *summary)
{
    /* A parent may have told of a fault just before it ended. */
    frs_serve_connections(collector, frs_now_ns());
    frs_remove_dead_producers(collector);
    finish_trace(collector, was_killed);
    frs_release_producers(collector);
    frs_output_close(collector->output, &summary->output);
    summary->tally = *frs_sink_tally(collector->sink);
    summary->process_count = collector->process_count;
    summary->why_empty = why_empty(collector);
    frs_dismiss_connections(collector);
    free_collector(collector);
}
