/* A window on the bytes of a file or pipe, which may be compressed with gzip or zstd. */
#pragma once

#include <zlib.h>
#include <zstd.h>

#include "common/vec.h"

struct frs_source {
    const char *at; /* the reader moves this up to `end` */
    const char *end;
    bool is_finished;  /* nothing comes after `end` */
    const char *fault; /* why it finished early, if it did */

    FRS_VEC(char) window;
    int64_t window_offset;
    int64_t file_size;
    gzFile file;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool is_within_frame;
};

enum {
    FRS_SOURCE_MAX_WINDOW_MIB = 64
};

/* Leaves the first bytes in the window. Close the source whatever this returns. */
int frs_source_open(struct frs_source *source, const char *path);
void frs_source_close(struct frs_source *source);

/* Drops what is before `at` and reads more. -EFBIG if what is kept fills the largest window. */
int frs_source_refill(struct frs_source *source);

bool frs_source_begins_with(const struct frs_source *source, const char *text);
/* Of `at`, in unpacked bytes. */
int64_t frs_source_offset(const struct frs_source *source);
/* How much of the file has been read; 0 for a pipe. */
double frs_source_fraction(const struct frs_source *source);
