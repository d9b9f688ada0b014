/* Counters. Each is a sum of values that hold for an interval, written wherever it changes. */
#include <inttypes.h>
#include <math.h>

#include "analysis/view/tracks.h"

/* A stream's queue, or the copies of a device in one direction. */
struct counter {
    int64_t device_id;
    uint32_t stream; /* FRS_NONE for copies */
    int32_t direction;
};

struct edge {
    struct counter counter;
    int64_t ns;
    int64_t change; /* in launches, or in MB/s */
};

struct edges {
    const struct frs_time_set *shown;
    FRS_VEC(struct edge) all;
    struct edge next;
};

static int add_edges(struct frs_interval time, void *context)
{
    struct edges *edges = context;
    struct edge edge = edges->next;
    int err = frs_vec_push(&edges->all, (struct edge){edge.counter, time.start_ns, edge.change});
    return err ? err
               : frs_vec_push(&edges->all, (struct edge){edge.counter, time.end_ns, -edge.change});
}

static int add_value(struct edges *edges, struct counter counter, struct frs_interval time,
                     int64_t value)
{
    edges->next = (struct edge){counter, 0, value};
    return time.start_ns == FRS_NULL || time.end_ns <= time.start_ns
               ? 0
               : frs_time_set_cut(edges->shown, time, add_edges, edges);
}

/* A launch is queued from its call's return until its first op starts. */
static int add_op(struct edges *edges, const struct frs_analysis *analysis, uint32_t op)
{
    struct frs_scheduled_op facts = frs_schedule_op(analysis->schedule, op);
    const struct frs_op_row *shape = facts.shape;
    struct frs_interval ran = frs_op_times(analysis, op);
    int64_t device_id =
        facts.device == FRS_NONE ? FRS_NULL : analysis->schedule->devices[facts.device].id;
    int err = 0;
    if (facts.call != FRS_NONE && facts.stream != FRS_NONE &&
        frs_schedule_call(analysis->schedule, facts.call).first_op == op)
        err = add_value(
            edges, (struct counter){device_id, facts.stream, 0},
            (struct frs_interval){frs_call_times(analysis, facts.call).end_ns, ran.start_ns}, 1);
    if (err || shape->kind != FRS_OP_MEMCPY || shape->bytes <= 0 || ran.end_ns <= ran.start_ns ||
        !frs_word(&frs_directions, shape->direction))
        return err;
    double mb_per_s = 1000 * (double)shape->bytes / (double)(ran.end_ns - ran.start_ns);
    return add_value(edges, (struct counter){device_id, FRS_NONE, (int32_t)shape->direction}, ran,
                     llround(fmin(mb_per_s, INT32_MAX)));
}

static int compare_counters(struct counter a, struct counter b)
{
    return FRS_COMPARE(a.device_id, b.device_id) ?: FRS_COMPARE(a.stream, b.stream) ?: FRS_COMPARE(a.direction, b.direction);
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return compare_counters(a->counter, b->counter) ?: FRS_COMPARE(a->ns, b->ns);
}

/* Perfetto calls the track by the event's name and the value's key. */
static int write_sample(struct frs_chrome *chrome, const struct edge *edge, int64_t sum)
{
    struct counter counter = edge->counter;
    bool is_queue = counter.stream != FRS_NONE;
    int pid = frs_lanes_pid_of_device(&chrome->lanes, counter.device_id);
    if (!pid)
        return 0;
    char name[32];
    if (is_queue) {
        const struct frs_stream_row *stream = &chrome->analysis->schedule->streams[counter.stream];
        snprintf(name, sizeof name, "stream %" PRId64, frs_stream_number(stream));
    }
    struct frs_json_writer *json = &chrome->json;
    frs_json_begin_object(json, NULL, false);
    frs_json_put_text(json, "ph", "C");
    frs_json_put_text(json, "name", is_queue ? name : frs_word(&frs_directions, counter.direction));
    frs_json_put_int(json, "pid", pid);
    frs_chrome_put_time(json, "ts", edge->ns);
    frs_json_begin_object(json, "args", false);
    frs_json_put_key(json, is_queue ? "queue depth" : "copy bandwidth (GB/s)");
    fprintf(json->out, "%.10g", (double)sum / (is_queue ? 1 : 1000));
    frs_json_end(json);
    frs_json_end(json);
    return frs_export_advance(chrome->export);
}

int frs_write_counters(struct frs_chrome *chrome, const struct frs_view *view)
{
    struct edges edges = {.shown = &chrome->shown};
    int err = 0;
    frs_vec_each(op, &view->analysis->by_start)
        err = err ? err : add_op(&edges, view->analysis, *op);
    frs_vec_sort(&edges.all, compare_edges);
    /* Each counter ends at 0, where the next one starts. */
    int64_t sum = 0;
    for (size_t i = 0; !err && i < edges.all.count; i++) {
        const struct edge *edge = &edges.all.items[i];
        sum += edge->change;
        if (i + 1 == edges.all.count || compare_edges(edge, edge + 1))
            err = write_sample(chrome, edge, sum);
    }
    frs_vec_free(&edges.all);
    return err;
}
