/* Listens for traced processes, drains their rings and keeps the trace up to date. One thread. */
#pragma once

#include "tracer/collector/sink.h"
#include "tracer/link.h"

/* All zero records everything. Times are spans. */
struct frs_recording_options {
    int64_t delay_ns;
    int64_t last_ns;                /* makes it a flight recorder */
    int64_t stall_ns;               /* saves when pending work has not moved for this long */
    int64_t linger_ns;              /* how long processes that outlive the program are waited for */
    struct frs_capture_rules rules; /* but for open_ns */
    const char *spool_folder;
};

struct frs_collector_setup {
    int listener; /* borrowed */
    const char *output;
    enum frs_name_clash clash;
    const char *source;
    /* Under the bare preload, the one process, which waits at its exit for the file; else 0. */
    pid_t owner;
    struct frs_recording_options options;
    void (*say)(const char *format, ...) FRS_PRINTF(1);
};

struct frs_collector;

int frs_collector_open(const struct frs_collector_setup *setup, struct frs_collector **out);

/* One of these follows: the program has started, or it could not be. The second frees it. */
void frs_collector_begin(struct frs_collector *collector, pid_t program);
void frs_collector_cancel(struct frs_collector *collector);

/* Does what is due, then sleeps a few milliseconds at most. True if `wake_fd` can be read. */
bool frs_collector_step(struct frs_collector *collector, int wake_fd);

/* How many traced processes are running or are about to join. */
size_t frs_collector_producers(const struct frs_collector *collector);

/* Once the program has ended: whether to wait on for the processes that it left behind. */
bool frs_collector_lingers(struct frs_collector *collector);

/* A process that the program left behind has ended so. */
void frs_collector_reaped(struct frs_collector *collector, pid_t orphan, int wait_status);

/* Where work seems stuck, fetches the records that tell which op it is. Takes a moment. */
void frs_collector_flush(struct frs_collector *collector);

/* Brings the output up to date, in case this process is killed soon. */
void frs_collector_save(struct frs_collector *collector);

/* Says why work may be missing, and notes it in the trace. */
void frs_collector_report_problem(struct frs_collector *collector, const char *message);

struct frs_recording_summary {
    struct frs_output_status output;
    struct frs_tally tally;
    int64_t process_count;
    const char *why_empty; /* NULL if something was recorded */
};

/* Finishes the trace, as incomplete if the program was killed, and frees the collector. */
void frs_collector_finish(struct frs_collector *collector, bool was_killed,
                          struct frs_recording_summary *summary);
