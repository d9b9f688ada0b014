/*
 * Tells which process each event of a profile belongs to.
 *
 * A host event's pid is its process's, but a GPU event's is its device's number. So in a file that
 * was merged from several, where correlation ids repeat too, a GPU event's process is found by:
 *
 * 1. The label that the merging tool put before its pid, as SGLang's "[TP01] 401".
 * 2. Its place, if the files were joined end to end: it goes with the host events before it.
 * 3. Otherwise, which process has the launches that best fit that device's ops.
 *
 * None of that is known before the file's end. Until then, rows have an index of `list`, plus 1, in
 * place of a process's id.
 */
#pragma once

#include "schema/import/chrome/json.h"
#include "schema/import/recording/recording.h"

struct frs_kineto_pid {
    uint64_t key;  /* of the label and the number */
    int64_t label; /* a number in `labels` */
    int64_t number;
    int64_t rank; /* where the events themselves give one */
    size_t block; /* how many host pids had come when this one did, itself included */
    bool is_host;
    bool has_calls;
    int32_t process; /* set at the end */
};

/* All zero is empty. */
struct frs_kineto_pids {
    FRS_VEC(struct frs_kineto_pid) list;
    struct frs_map indices;
    struct frs_dictionary labels;
    size_t host_count;
    size_t latest_caller; /* its block */
    bool is_interleaved;
};

/* The same for every event with this pid, whatever its kind. */
uint64_t frs_kineto_pid_key(struct frs_json pid);

/* Finds or adds an entry, and returns its index plus 1; 0 after a failure. */
int32_t frs_kineto_pid(struct frs_recording *recording, struct frs_kineto_pids *pids,
                       struct frs_json pid, bool is_host);
/* `rank` may be FRS_NULL. */
void frs_kineto_see_call(struct frs_kineto_pids *pids, int32_t entry, int64_t rank);

/* Makes the processes, with their pids and any ranks, and gives every row its process's id. */
void frs_kineto_find_processes(struct frs_recording *recording, struct frs_kineto_pids *pids);

void frs_kineto_pids_free(struct frs_kineto_pids *pids);
