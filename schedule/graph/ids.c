#include "schedule/graph/ids.h"

#include "schedule/graph/build.h"

static int compare_by_id(const void *a, const void *b, void *context)
{
    const uint32_t *offsets = context;
    return FRS_COMPARE(offsets[*(const uint32_t *)a], offsets[*(const uint32_t *)b]);
}

int frs_index_ids(struct frs_id_index *index, const struct frs_loaded *rows, size_t count)
{
    frs_index_free(index);
    *index = (struct frs_id_index){
        .base = index->base, .first_offset = count ? rows->id_offset : 0, .count = count};
    size_t dense = 0;
    while (dense < count && rows[dense].id_offset == index->first_offset + dense)
        dense++;
    if (dense == count)
        return 0;
    if (!(index->offsets = frs_nones(count)))
        return -ENOMEM;
    bool rises = true;
    for (size_t i = 0; i < count; i++) {
        index->offsets[i] = rows[i].id_offset;
        rises &= i == 0 || rows[i - 1].id_offset <= rows[i].id_offset;
    }
    if (rises)
        return 0;
    if (!(index->by_id = frs_nones(count)))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        index->by_id[i] = i;
    qsort_r(index->by_id, count, sizeof *index->by_id, compare_by_id, index->offsets);
    return 0;
}

void frs_index_free(struct frs_id_index *index)
{
    free(index->offsets);
    free(index->by_id);
}

uint32_t frs_index_find(const struct frs_id_index *index, int64_t id)
{
    uint64_t offset = (uint64_t)id - (uint64_t)index->base;
    if (!index->offsets)
        return offset - index->first_offset < index->count ? offset - index->first_offset
                                                           : FRS_NONE;
    uint32_t low = 0;
    uint32_t high = index->count;
    /* Ids are mostly dense, so the first probe is where that would put it. */
    uint64_t probe = high ? offset - index->offsets[index->by_id ? index->by_id[0] : 0] : 0;
    while (low < high) {
        uint32_t middle = probe < high ? probe : low + (high - low) / 2;
        uint32_t row = index->by_id ? index->by_id[middle] : middle;
        if (index->offsets[row] == offset)
            return row;
        if (index->offsets[row] < offset)
            low = middle + 1;
        else
            high = middle;
        probe = UINT64_MAX;
    }
    return FRS_NONE;
}
