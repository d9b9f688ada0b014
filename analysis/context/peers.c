#include "analysis/context/peers.h"

#include "common/search.h"
#include "common/sort.h"

static int compare_op_ids(const void *left, const void *right, void *context)
{
    const struct frs_collective *list = context;
    return FRS_COMPARE(list[*(const uint32_t *)left].op_id, list[*(const uint32_t *)right].op_id);
}

int frs_find_peers(struct frs_trace *trace, struct frs_peers *out)
{
    int err = frs_match_trace_collectives(trace, &out->collectives);
    size_t count = out->collectives.list.count;
    if (err || !(out->by_op_id = frs_index_array(count)))
        return err ? err : -ENOMEM;
    for (size_t i = 0; i < count; i++)
        out->by_op_id[i] = i;
    return frs_sort(out->by_op_id, count, sizeof *out->by_op_id, compare_op_ids,
                    out->collectives.list.items);
}

void frs_peers_free(struct frs_peers *peers)
{
    frs_vec_free(&peers->collectives.list);
    free(peers->by_op_id);
    peers->by_op_id = NULL;
}

int frs_index_peers(const struct frs_peers *peers, const struct frs_schedule *schedule,
                    struct frs_map *out)
{
    const struct frs_collective *list = peers->collectives.list.items;
    size_t count = peers->collectives.list.count;
    int err = 0;
    for (uint32_t op = 0; !err && op < schedule->op_count; op++) {
        struct frs_scheduled_op facts = frs_schedule_op(schedule, op);
        size_t place = facts.is_collective
                           ? FRS_COUNT_LEADING(i, count, list[peers->by_op_id[i]].op_id < facts.id)
                           : count;
        if (place < count && list[peers->by_op_id[place]].op_id == facts.id)
            err = frs_map_put(out, op, peers->by_op_id[place]);
    }
    return err;
}
