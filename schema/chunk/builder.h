/* Gathers the rows of one chunk, and encodes them. */
#pragma once

#include "schema/chunk/head.h"

struct frs_chunk_builder;

/* NULL if memory ran out. */
struct frs_chunk_builder *frs_chunk_builder_new(enum frs_table table);
void frs_chunk_builder_free(struct frs_chunk_builder *builder);
void frs_chunk_builder_clear(struct frs_chunk_builder *builder);

size_t frs_chunk_builder_rows(const struct frs_chunk_builder *builder);

/* There must be fewer than FRS_CHUNK_ROWS rows so far. -ERANGE for a time past the limit. */
int frs_chunk_builder_add(struct frs_chunk_builder *builder, const int64_t *row);

/* Appends the rows, in order of id, to `data`, and describes them in `head`. It keeps the rows. */
int frs_chunk_builder_encode(struct frs_chunk_builder *builder, struct frs_codec *codec,
                             struct frs_chunk_head *head, struct frs_bytes_out *data);
