/* Output files: their names, and making them appear whole or not at all. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* This process's rank, from the usual launchers' variables; FRS_NULL if there is none. */
int64_t frs_launcher_rank(void);

/* Expands %p (pid), %h (host), %r (rank, else 0), %q{VARIABLE} and %%. */
int frs_outfile_expand(const char *pattern, int64_t pid, char path[PATH_MAX]);

/* Refuses a live trace and all but regular files; without `overwrite`, any file, with -EEXIST. */
int frs_outfile_check(const char *path, bool overwrite);

/* Makes an empty file whose name is `stem` and an ending of its own. */
int frs_outfile_draft(const char *stem, char draft[PATH_MAX]);

/* SQLite would apply the log that a killed recording left to the next file of that name. */
void frs_outfile_remove_log(const char *path);

struct frs_outfile {
    char path[PATH_MAX];
    char draft[PATH_MAX]; /* an empty file beside `path`: write here */
};

/* Expands the name, checks it and makes the draft. */
int frs_outfile_begin(struct frs_outfile *file, const char *pattern, bool overwrite);

/* Puts the draft in place if `err` is 0, else removes it. Returns `err` or its own failure. */
int frs_outfile_end(struct frs_outfile *file, int err);
