/* Builds a schedule step by step, and frees it. */
#include "schedule/graph/build.h"

#include <string.h>

/* Each has state in every analysis. */
static int check_limits(const struct frs_schedule *schedule)
{
    const struct {
        const char *what;
        size_t count, limit;
    } limits[] = {{"threads", schedule->store->threads.count, 1 << 18},
                  {"streams", schedule->store->streams.count, 1 << 18},
                  {"devices", schedule->store->devices.count, 1 << 13}};
    for (size_t i = 0; i < FRS_COUNT(limits); i++) {
        if (limits[i].count > limits[i].limit)
            return frs_fail(-E2BIG, "%s has %zu %s, and the limit is %zu",
                            frs_trace_name(schedule->trace), limits[i].count, limits[i].what,
                            limits[i].limit);
    }
    return 0;
}

static int load_and_bind(struct frs_schedule *schedule, const struct frs_part *part)
{
    struct frs_load load = {0};
    int err = frs_schedule_load(schedule, &load);
    err = err ? err : check_limits(schedule);
    err = err ? err : frs_schedule_find_turns(schedule, &load);
    if (!err && part && (part->range || part->has_window || part->process_id)) {
        err = frs_schedule_select(schedule, &load, part);
        err = err ? err : frs_schedule_find_turns(schedule, &load);
    }
    err = err ? err : frs_topology_load(&schedule->store->topology, schedule->trace);
    err = err ? err : frs_schedule_place_ops(schedule, &load);
    err = err ? err : frs_schedule_lay_out(schedule, &load);
    frs_vec_free(&load.calls);
    frs_vec_free(&load.ops);
    err = err ? err : frs_schedule_bind(schedule, &load);
    frs_vec_free(&load.arguments);
    return err;
}

static int connect_and_time(struct frs_schedule *schedule)
{
    int err = frs_schedule_connect(schedule);
    return err ? err : frs_schedule_time_markers(schedule);
}

int frs_schedule_build(struct frs_trace *trace, const struct frs_part *part,
                       struct frs_schedule **out)
{
    struct frs_schedule *schedule = calloc(1, sizeof *schedule);
    if (!schedule || !(schedule->store = calloc(1, sizeof *schedule->store))) {
        free(schedule);
        return frs_fail_memory();
    }
    schedule->trace = trace;
    schedule->has_launch_queue = frs_trace_is_own(trace);
    schedule->store->host_factor = 1;
    int err = load_and_bind(schedule, part);
    /* Inference looks for the delays that the certain edges leave unexplained. */
    err = err ? err : connect_and_time(schedule);
    err = err ? err : frs_schedule_infer(schedule);
    if (err > 0)
        err = connect_and_time(schedule);
    err = err ? err : frs_schedule_find_costs(schedule);
    if (err) {
        frs_schedule_free(schedule);
        return err;
    }
    *out = schedule;
    return 0;
}

void frs_schedule_free(struct frs_schedule *schedule)
{
    if (!schedule)
        return;
    struct frs_schedule_store *store = schedule->store;
    void *blocks[] = {
        store->threads.items,
        store->streams.items,
        store->devices.items,
        store->changed_streams,
        store->stream_devices,
        store->first_threads,
        store->call_shapes.items,
        store->op_shapes.items,
        store->calls,
        store->ops,
        store->links.items,
        store->turns.items,
        store->lengths.long_ns.items,
        store->queue_depths,
        store->stream_moves,
    };
    for (size_t i = 0; i < FRS_COUNT(blocks); i++)
        free(blocks[i]);
    struct frs_map *maps[] = {&store->thread_by_id, &store->stream_by_id, &store->device_by_id,
                              &store->op_sources, &store->op_gaps};
    for (size_t i = 0; i < FRS_COUNT(maps); i++)
        frs_map_free(maps[i]);
    frs_dictionary_free(&store->call_rows);
    frs_dictionary_free(&store->op_rows);
    frs_index_free(&store->call_ids);
    frs_index_free(&store->op_ids);
    frs_nodes_free(&store->nodes);
    frs_topology_free(&store->topology);
    frs_times_clear(&store->recorded);
    free(store);
    free(schedule);
}
