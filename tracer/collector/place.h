/* Where a recording goes: claiming its name, spooling it locally and publishing it whole. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

enum frs_name_clash {
    FRS_CLASH_REFUSE,
    FRS_CLASH_OVERWRITE,
    FRS_CLASH_ADD_PID,
};

struct frs_place {
    char path[PATH_MAX];      /* absolute; once claimed, with no symbolic link in it */
    char spool[PATH_MAX];     /* a local file that stands in for it, or "" */
    char displaced[PATH_MAX]; /* where the file that is being overwritten waits, or "" */
};

/* Expands the name, and touches no file system. */
int frs_place_name(struct frs_place *place, const char *pattern, pid_t pid);

/*
 * Makes `path` an empty file. There is a spool if `spool_folder` is given, or if the path lies on a
 * network file system, where SQLite's locks cannot be trusted.
 */
int frs_place_claim(struct frs_place *place, enum frs_name_clash clash, pid_t pid,
                    const char *spool_folder);

bool frs_place_is_on_network(const char *path);
/* Where spools go unless a folder is given. */
const char *frs_place_local_folder(void);

/* One of these follows a claim: the old file goes, or it comes back. */
void frs_place_keep(struct frs_place *place);
void frs_place_give_up(struct frs_place *place);

/* Makes `from` appear whole at `to`, on any file system. If that works, `from` is gone. */
int frs_place_publish(const char *from, const char *to);

/* Copies the last commit of a trace that is being written into an empty file. */
int frs_place_copy_live(const char *from, const char *to);
