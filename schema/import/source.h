/*
 * A window on the bytes of a file or pipe, which may be compressed, or on those of each file in a
 * zip or tar archive. libarchive tells these apart and unpacks them. Only gzip goes through zlib
 * first, because libarchive does not verify its checksum.
 */
#pragma once

#include <limits.h>
#include <zlib.h>

#include "common/vec.h"

struct frs_source {
    const char *at; /* the reader moves this up to `end` */
    const char *end;
    bool is_finished;  /* nothing comes after `end` */
    const char *fault; /* why it finished early, if it did */

    bool is_archive;
    bool is_plain_file; /* a regular file that is read as it is */
    const char *member; /* its name in the archive; NULL past the last */
    bool is_link;       /* that member is a symbolic link, and has no bytes */

    FRS_VEC(char) window;
    int64_t window_offset;
    int64_t file_size;
    gzFile file;
    struct archive *archive;
    char *block; /* on its way from `file` to `archive` */
    const char *file_fault;
    int file_err;
    char fault_text[160];
};

enum {
    FRS_SOURCE_MAX_WINDOW_MIB = 64
};

/* Leaves the first bytes in the window. Close the source whatever this returns. */
int frs_source_open(struct frs_source *source, const char *path);
void frs_source_close(struct frs_source *source);

/* Moves the window to the archive's next file. Past the last, `fault` is the archive's own. */
int frs_source_next_member(struct frs_source *source);

/* Drops what is before `at` and reads more. -E2BIG if what is kept fills the largest window. */
int frs_source_refill(struct frs_source *source);

/* Moves all that is left into a scratch file, for the caller to remove unless this fails. */
int frs_source_save(struct frs_source *source, char path[PATH_MAX]);

bool frs_source_begins_with(const struct frs_source *source, const char *text);
/* Of `at`, in unpacked bytes. */
int64_t frs_source_offset(const struct frs_source *source);
/* How much of the file has been read; 0 for a pipe. */
double frs_source_fraction(const struct frs_source *source);
