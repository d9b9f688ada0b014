/* Compresses one series of integers. docs/format.md gives the layout. */
#pragma once

#include "schema/chunk/bytes.h"

enum {
    FRS_CHUNK_ROWS = 1 << 14
};

/* Scratch space and zstd's state, for either direction. */
struct frs_codec;

struct frs_codec *frs_codec_new(void);
void frs_codec_free(struct frs_codec *codec);

/* Appends the series' size and then the series. Overwrites `values`, which may hold FRS_NULL. */
void frs_series_encode(struct frs_codec *codec, int64_t *values, size_t count,
                       struct frs_bytes_out *out);

/* `in` is the series without its size. Returns false if it is damaged. */
bool frs_series_decode(struct frs_codec *codec, struct frs_bytes_in in, int64_t *values,
                       size_t count);
