/* Between row ids and the numbers of calls or ops. Private to this folder. */
#pragma once

#include "schedule/graph/schedule.h"

/* The ids of the calls or of the ops, by their numbers. */
struct frs_id_index {
    int64_t base;
    uint32_t first_offset; /* from the base */
    uint32_t *offsets;     /* NULL if the ids rise by one */
    uint32_t *by_id;       /* NULL if the ids rise */
    uint32_t count;
};

struct frs_loaded;

/* Replaces all but the base, which the rows' offsets count from. */
int frs_index_ids(struct frs_id_index *index, const struct frs_loaded *rows, size_t count);
void frs_index_free(struct frs_id_index *index);

/* FRS_NONE if no row has the id. */
uint32_t frs_index_find(const struct frs_id_index *index, int64_t id);

static inline int64_t frs_index_id(const struct frs_id_index *index, uint32_t row)
{
    return index->base + (index->offsets ? index->offsets[row] : index->first_offset + row);
}
