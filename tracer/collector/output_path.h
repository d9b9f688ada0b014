/* Where a recording goes: the claim to its name, its spool, and getting it there in the end. */
#pragma once

#include <sqlite3.h>
#include <sys/types.h>

#include "common/claim.h"

/* A flight recorder's copy of a stall has the trace's name and this. */
#define FRS_STALL_SUFFIX ".stall"

enum frs_name_clash {
    FRS_CLASH_REFUSE,
    FRS_CLASH_OVERWRITE,
    FRS_CLASH_ADD_PID,
};

struct frs_output_path {
    /* For the caller to fill in. */
    pid_t pid;
    enum frs_name_clash clash;
    bool keeps_stalls;

    char path[PATH_MAX];      /* absolute; once claimed, with no symbolic link in it */
    char spool[PATH_MAX];     /* a local file that stands in for it, or "" */
    char displaced[PATH_MAX]; /* where the file that is being overwritten waits, or "" */
    bool is_on_network;
    bool has_program;    /* it has been started */
    bool has_other_name; /* since the one that was asked for is taken */
    bool has_stall_copy;
    struct frs_claim claim;
    struct frs_claim stall_claim;
    sqlite3 *live; /* a connection to the live file, which outlasts that file's name */
};

/* Expands the name, and touches no file system. */
int frs_path_name(struct frs_output_path *target, const char *pattern);

/*
 * Makes `path` an empty file. There is a spool if `spool_folder` is given, or if the path lies on a
 * network file system, where SQLite's locks cannot be trusted.
 */
int frs_path_claim(struct frs_output_path *target, const char *spool_folder);

bool frs_path_is_on_network(const char *path);
/* Where spools go unless a folder is given. */
const char *frs_path_local_folder(void);

/* One of these follows a claim: the old file goes, or it comes back and the name is released. */
void frs_path_keep(struct frs_output_path *target);
void frs_path_give_up(struct frs_output_path *target);

/* The file for a live writer: the spool, or else the output itself. */
const char *frs_path_live_path(const struct frs_output_path *target);
/* Before a writer opens it, and once that has committed. Then it can be copied even if deleted. */
void frs_path_prepare_live(struct frs_output_path *target);
int frs_path_watch_live(struct frs_output_path *target);
/* Whether it has been deleted, moved or replaced while it was watched. */
bool frs_path_live_has_moved(const struct frs_output_path *target);
/* Its writer cannot leave WAL mode while it is watched. */
void frs_path_unwatch_live(struct frs_output_path *target);
/* Copies its last commit into a draft. */
int frs_path_copy_live(struct frs_output_path *target, const char *draft);

/* Has such a copy, if it is not the last, say where a kill would leave the rest. */
int frs_path_point_to_spool(const struct frs_output_path *target, const char *draft);

/* Makes a draft, on a local disk if there is a spool. */
int frs_path_draft(const struct frs_output_path *target, char draft[PATH_MAX]);

/* Makes `from` appear whole as the output, or its stall copy. If that works, `from` is gone. */
int frs_path_publish(struct frs_output_path *target, const char *from, bool as_stall_copy);

/*
 * Before the last publishing: gets the name back if the program deleted it, even with its folder.
 * If that fails, `path` is another name where one can be had: beside it, or in the local folder.
 */
int frs_path_regain(struct frs_output_path *target);

/* For an output that was written in place: waits until the disk has it. */
int frs_path_sync(struct frs_output_path *target);

/* Removes the spool, unless that is to stay as the only copy of the trace. */
void frs_path_finish(struct frs_output_path *target, bool keeps_spool);
/* Fails if the finished trace has been deleted or replaced since. */
int frs_path_confirm(struct frs_output_path *target);
void frs_path_release(struct frs_output_path *target);
