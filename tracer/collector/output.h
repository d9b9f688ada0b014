/*
 * The thread that does all work on files, so that a slow disk never holds up the rings. It takes
 * requests from one other thread, and carries them out in turn.
 */
#pragma once

#include "tracer/collector/journal.h"
#include "tracer/collector/output_path.h"

struct frs_output;

/* Its texts outlast the output. */
struct frs_output_setup {
    const char *pattern;
    pid_t pid; /* for the name */
    enum frs_name_clash clash;
    const char *source;
    const char *spool_folder; /* may be NULL */
    /* Each save or finish then brings the whole journal, and there is no append or commit. */
    bool is_flight_recorder;
    bool saves_stalls;
    /* A trace that is finished before the program ends keeps its claim until the output closes. */
    bool stays_claimed;
};

enum frs_write_request_kind {
    FRS_OUTPUT_APPEND,
    FRS_OUTPUT_COMMIT,
    FRS_OUTPUT_SAVE,   /* commits, and brings the output itself up to date */
    FRS_OUTPUT_KEEP,   /* the program has started: an overwritten file may go */
    FRS_OUTPUT_CANCEL, /* it has not: leaves things as they were. Like the next, the last request */
    FRS_OUTPUT_FINISH,
};

struct frs_write_request {
    enum frs_write_request_kind kind;
    frs_block_list blocks; /* the request takes them */
    int64_t cutoff_ns;     /* for a flight recorder */
    bool is_complete;
    bool is_stall;  /* a flight recorder keeps a copy that later saves do not replace */
    int connection; /* is told the path or the failure, and closed; 0 if nobody asked */
};

/*
 * Claims the name and makes an empty trace there. If the folder takes longer than a second, this
 * returns 0 and a failure shows later.
 */
int frs_output_open(const struct frs_output_setup *setup, struct frs_output **out);

/* Waits while the writer is behind, but not for a disk that has stopped answering. */
int frs_output_request(struct frs_output *output, struct frs_write_request request);

struct frs_output_status {
    char path[PATH_MAX];
    char failure[1024]; /* why the trace is cut short; "" if it is not */
    /* Of the saves that no connection asked for, and that left the trace able to go on. */
    char save_failure[1024];
    int failed_save_count;
    bool has_other_name; /* since the one that was asked for is taken */
    bool is_committing;
    bool is_done;
    int64_t busy_ns; /* how long the request at hand has taken */
    int64_t bytes;   /* of the finished file */
};

void frs_output_status(struct frs_output *output, struct frs_output_status *status);

/* Waits for the last request to be carried out, and frees the output. */
void frs_output_close(struct frs_output *output, struct frs_output_status *status);
