/* Sorts a trace's ops, calls, ranges and critical path into lanes and columns. */
#include "analysis/timeline/model.h"
#include "analysis/output/process_name.h"

#include <inttypes.h>
#include <string.h>

#include "schedule/graph/deps.h"
#include "schema/names.h"

enum {
    MAX_STREAM_LANES = 24, /* the quieter streams share one more */
    MAX_THREAD_LANES = 4,
    MIN_BLOCK_COLUMNS = 3,
    MAX_NAME_BYTES = 96,
    COLUMNS_BETWEEN_ARROWS = 16,
};

struct builder {
    const struct frs_analysis *analysis;
    struct frs_timeline *timeline;
    struct frs_map lane_of_stream, lane_of_thread;
    struct frs_map critical_blocks; /* the ops of the critical path that are wide enough */
    struct frs_map arrow_places;
    size_t critical_lane;
    size_t block_count;
};

/* Moves an interval into the window's time and cuts it to fit. False if nothing is left. */
static bool clip(const struct frs_viewport *view, struct frs_interval *time)
{
    if (time->start_ns == FRS_NULL)
        return false;
    int64_t end_ns = time->end_ns == FRS_NULL ? view->length_ns : time->end_ns - view->start_ns;
    int64_t start_ns = time->start_ns - view->start_ns;
    /* What took no measurable time is still to be seen. */
    *time = (struct frs_interval){FRS_MAX(start_ns, 0), FRS_MIN(FRS_MAX(end_ns, start_ns + 1),
                                                                view->length_ns - view->blank_ns)};
    return time->start_ns < time->end_ns;
}

static int column_at(const struct frs_viewport *view, int64_t ns)
{
    return (int)((__int128)ns * view->columns / view->length_ns);
}

static bool is_wide(const struct frs_viewport *view, struct frs_interval time)
{
    return (__int128)(time.end_ns - time.start_ns) * view->columns >=
           (__int128)MIN_BLOCK_COLUMNS * view->length_ns;
}

static int keep_block(struct frs_timeline_lane *lane, struct frs_timeline_block block,
                      const char *name)
{
    bool is_op = block.kind <= FRS_BLOCK_HOST_FN;
    name = name ? name : frs_block_styles[block.kind].name;
    block.name = is_op ? frs_short_name(name) : strdup(name);
    if (!block.name || frs_vec_push(&lane->blocks, block)) {
        free(block.name);
        return frs_fail_memory();
    }
    if (strlen(block.name) > MAX_NAME_BYTES)
        block.name[MAX_NAME_BYTES] = '\0';
    return 0;
}

static int add_block(struct builder *builder, size_t lane_number, struct frs_timeline_block block,
                     const char *name)
{
    struct frs_timeline *timeline = builder->timeline;
    const struct frs_viewport *view = &timeline->view;
    struct frs_timeline_lane *lane = &timeline->lanes.items[lane_number];
    bool has_ended = block.time.start_ns != FRS_NULL && block.time.end_ns != FRS_NULL;
    block.duration_ns = has_ended ? block.time.end_ns - block.time.start_ns : FRS_NULL;
    if (!clip(view, &block.time))
        return 0;
    timeline->kinds_used |= 1U << block.kind;
    if (builder->block_count < view->max_blocks && is_wide(view, block.time)) {
        builder->block_count++;
        return keep_block(lane, block, name);
    }
    int64_t at_ns = block.time.start_ns;
    for (int column = column_at(view, at_ns); at_ns < block.time.end_ns; column++) {
        int64_t until_ns = FRS_MIN(block.time.end_ns, frs_column_start_ns(view, column + 1));
        int64_t *load_ns = &lane->columns[column].ns[block.kind];
        *load_ns = FRS_MIN(*load_ns + until_ns - at_ns, view->length_ns);
        at_ns = until_ns;
    }
    return 0;
}

/* The new lane is the last. Its label starts with the process, where there are several. */
static int add_lane(struct builder *builder, int64_t process_id, const char *label)
{
    const struct frs_trace *trace = builder->analysis->trace;
    struct frs_timeline_lane lane = {
        .columns = calloc(builder->timeline->view.columns, sizeof *lane.columns)};
    const struct frs_process_row *process = frs_trace_row(trace, FRS_TABLE_PROCESSES, process_id);
    char prefix[48] = "";
    if (process && frs_trace_count(trace, FRS_TABLE_PROCESSES) > 1)
        snprintf(prefix, sizeof prefix, "%.40s ", frs_process_name(trace, process).text);
    snprintf(lane.label, sizeof lane.label, "%s%s", prefix, label);
    if (lane.columns && frs_vec_push(&builder->timeline->lanes, lane) == 0)
        return 0;
    free(lane.columns);
    return frs_fail_memory();
}

static int64_t last_lane(const struct builder *builder)
{
    return (int64_t)builder->timeline->lanes.count - 1;
}

/* Marks the `most` heaviest of the weights that are not 0, by making them negative. */
static void mark_heaviest(double *weights, size_t count, int most)
{
    for (; most > 0; most--) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = weights[i] > weights[best] ? i : best;
        if (weights[best] > 0)
            weights[best] = -1;
    }
}

static int add_stream_lane(struct builder *builder, const struct frs_stream_row *stream)
{
    char label[64];
    const char *name = frs_trace_text(builder->analysis->trace, stream->name);
    const char *suffix = stream->kind == FRS_STREAM_KIND_LEGACY ? " (default)" : "";
    if (name)
        snprintf(label, sizeof label, "%s%s", name, suffix);
    else
        snprintf(label, sizeof label, "stream %" PRId64 "%s",
                 stream->native_id == FRS_NULL ? stream->id : stream->native_id, suffix);
    return add_lane(builder, stream->process_id, label);
}

static bool is_drawn(const struct builder *builder, int64_t process_id)
{
    return !builder->timeline->view.process_id || builder->timeline->view.process_id == process_id;
}

static bool is_op_drawn(const struct builder *builder, struct frs_scheduled_op op)
{
    return is_drawn(builder, frs_process_of_device(builder->analysis->schedule, op.device));
}

static int add_stream_lanes(struct builder *builder)
{
    const struct frs_analysis *analysis = builder->analysis;
    const struct frs_schedule *schedule = analysis->schedule;
    /* The last weight is that of ops on no stream. */
    double *weights = calloc(schedule->stream_count + 1, sizeof *weights);
    if (!weights)
        return frs_fail_memory();
    frs_vec_each(timed, &analysis->by_start) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, *timed);
        struct frs_interval time = frs_times_get(analysis->times, op.node);
        if (is_op_drawn(builder, op) && clip(&builder->timeline->view, &time))
            weights[FRS_MIN(op.stream, schedule->stream_count)] +=
                (double)(time.end_ns - time.start_ns);
    }
    mark_heaviest(weights, schedule->stream_count, MAX_STREAM_LANES);
    bool has_others = false;
    int err = 0;
    for (uint32_t stream = 0; !err && stream <= schedule->stream_count; stream++) {
        has_others |= weights[stream] > 0;
        if (weights[stream] >= 0 || stream == schedule->stream_count)
            continue;
        err = add_stream_lane(builder, &schedule->streams[stream]);
        if (!err)
            err = frs_map_put(&builder->lane_of_stream, stream, last_lane(builder));
    }
    free(weights);
    return !err && has_others ? add_lane(builder, FRS_NULL, "other streams") : err;
}

/* To the last lane. */
static int add_range(struct builder *builder, const struct frs_nested_range *range)
{
    struct frs_timeline_block block = {
        .time = {range->start_ns, range->end_ns == FRS_MAX_TIME_NS ? FRS_NULL : range->end_ns},
        .kind = FRS_BLOCK_RANGE};
    return add_block(builder, last_lane(builder), block,
                     frs_trace_text(builder->analysis->trace, range->name));
}

/*
 * A lane of the thread's outermost ranges of a kind, if it has any in the window. One that fills
 * the window says nothing of what happens in it: the innermost such goes into *around.
 */
static int add_range_lane(struct builder *builder, const struct frs_thread_row *thread,
                          enum frs_range_kind kind, const struct frs_nested_range **around)
{
    const struct frs_nesting *nesting = builder->analysis->nesting;
    const struct frs_viewport *view = &builder->timeline->view;
    int64_t covered_until_ns = INT64_MIN;
    int err = 0;
    for (size_t i = 0; !err && i < nesting->nested_count; i++) {
        const struct frs_nested_range *range = &nesting->ranges[i];
        struct frs_interval visible = {range->start_ns, range->end_ns};
        if (range->thread_id != thread->id || range->kind != kind ||
            range->start_ns < covered_until_ns || !clip(view, &visible))
            continue;
        if (visible.end_ns - visible.start_ns > (view->length_ns - view->blank_ns) / 20 * 19) {
            *around = range;
            continue;
        }
        if (covered_until_ns == INT64_MIN)
            err = add_lane(builder, thread->process_id,
                           kind == FRS_RANGE_OPERATOR ? "operators" : "ranges");
        covered_until_ns = range->end_ns;
        err = err ? err : add_range(builder, range);
    }
    return err;
}

/* Its annotations; or, where none begins or ends in the window, its operators and what they are in.
 */
static int add_range_lanes(struct builder *builder, const struct frs_thread_row *thread)
{
    const struct frs_nested_range *around = NULL;
    int64_t before = last_lane(builder);
    int err = add_range_lane(builder, thread, FRS_RANGE_ANNOTATION, &around);
    if (err || last_lane(builder) > before)
        return err;
    if (around)
        err = add_lane(builder, thread->process_id, "ranges") ?: add_range(builder, around);
    return err ? err : add_range_lane(builder, thread, FRS_RANGE_OPERATOR, &around);
}

static int add_thread_lane(struct builder *builder, uint32_t number)
{
    const struct frs_thread_row *thread = &builder->analysis->schedule->threads[number];
    char label[64];
    const char *name = frs_trace_text(builder->analysis->trace, thread->name);
    if (name)
        snprintf(label, sizeof label, "host %s", name);
    else
        snprintf(label, sizeof label, "host thread %" PRId64, thread->id);
    int err = add_range_lanes(builder, thread);
    if (!err)
        err = add_lane(builder, thread->process_id, label);
    return err ? err : frs_map_put(&builder->lane_of_thread, number, last_lane(builder));
}

struct thread_weights {
    const struct builder *builder;
    double *of_thread;
};

static int weigh_critical(const struct frs_segment *segment, void *context)
{
    const struct thread_weights *weights = context;
    struct frs_interval time = {segment->start_ns, segment->end_ns};
    if (segment->call != FRS_NONE && clip(&weights->builder->timeline->view, &time))
        weights->of_thread[frs_schedule_call(weights->builder->analysis->schedule, segment->call)
                               .thread] += (double)(time.end_ns - time.start_ns);
    return 0;
}

/* The thread that launched the collective which others waited for longest; or FRS_NONE. */
static uint32_t latest_thread(const struct builder *builder)
{
    const struct frs_analysis *analysis = builder->analysis;
    const struct frs_collective *worst = NULL;
    frs_vec_each(one, &analysis->collectives.list) {
        struct frs_interval time = frs_op_times(analysis, one->op);
        if (one->wait_ns > (worst ? worst->wait_ns : 0) && clip(&builder->timeline->view, &time))
            worst = one;
    }
    uint32_t call =
        worst ? frs_schedule_op(analysis->schedule, frs_last_to_arrive(analysis, worst)->op).call
              : FRS_NONE;
    return call == FRS_NONE ? FRS_NONE : frs_schedule_call(analysis->schedule, call).thread;
}

/* The threads that are to blame come before those that make most calls. */
static int add_thread_lanes(struct builder *builder)
{
    const struct frs_schedule *schedule = builder->analysis->schedule;
    double *weights = calloc(schedule->thread_count + 1, sizeof *weights);
    if (!weights)
        return frs_fail_memory();
    int err = frs_walk_critical_path(builder->analysis, weigh_critical,
                                     &(struct thread_weights){builder, weights});
    mark_heaviest(weights, schedule->thread_count, MAX_THREAD_LANES / 2);
    weights[FRS_MIN(latest_thread(builder), schedule->thread_count)] = -1;
    int room = MAX_THREAD_LANES;
    for (uint32_t thread = 0; thread < schedule->thread_count; thread++) {
        bool is_chosen =
            weights[thread] < 0 && is_drawn(builder, schedule->threads[thread].process_id);
        room -= is_chosen;
        weights[thread] = is_chosen ? -1 : 0;
    }
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        struct frs_interval time = frs_times_of_call(schedule, builder->analysis->times, call);
        uint32_t thread = frs_schedule_call(schedule, call).thread;
        weights[thread] += weights[thread] >= 0 &&
                           is_drawn(builder, schedule->threads[thread].process_id) &&
                           clip(&builder->timeline->view, &time);
    }
    mark_heaviest(weights, schedule->thread_count, room);
    for (uint32_t thread = 0; !err && thread < schedule->thread_count; thread++)
        err = weights[thread] < 0 ? add_thread_lane(builder, thread) : 0;
    free(weights);
    return err;
}

/* Copies that Freshet traced have no name. */
static const char *label_of(const struct frs_trace *trace, const struct frs_op_row *op)
{
    const char *label = frs_trace_text(trace, op->name);
    if (!label)
        label = frs_word(&frs_directions, op->direction);
    return label ? label : frs_word(&frs_op_kinds, op->kind);
}

static int add_critical_block(struct builder *builder, const struct frs_segment *segment,
                              const struct frs_nested_range *range)
{
    const struct frs_analysis *analysis = builder->analysis;
    struct frs_timeline_block block = {.time = {segment->start_ns, segment->end_ns},
                                       .kind = FRS_BLOCK_WAIT};
    const char *name = frs_word(&frs_causes, segment->cause);
    if (segment->cause == FRS_CAUSE_OP) {
        struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, segment->op);
        block.kind = (enum frs_block_kind)frs_category_of(op);
        name = label_of(analysis->trace, op.shape);
        if (is_wide(&builder->timeline->view, block.time) &&
            frs_map_put(&builder->critical_blocks, segment->op, true))
            return -ENOMEM;
    } else if (segment->cause == FRS_CAUSE_HOST) {
        block.kind = FRS_BLOCK_HOST;
        name = range ? frs_trace_text(analysis->trace, range->name) : NULL;
    } else if (segment->cause == FRS_CAUSE_SYNC || segment->cause == FRS_CAUSE_CUDA_CALL) {
        block.kind = segment->cause == FRS_CAUSE_SYNC ? FRS_BLOCK_BLOCKED : FRS_BLOCK_CALL;
    }
    return add_block(builder, builder->critical_lane, block, name);
}

static int add_critical(const struct frs_segment *segment, void *context)
{
    struct builder *builder = context;
    int err = 0;
    frs_each_part(part, segment)
        err = err ? err
                  : add_critical_block(builder, &part, frs_cut_at_range(builder->analysis, &part));
    return err;
}

/* Streams without a lane of their own share the one just above the critical path. */
static size_t lane_of_op(const struct builder *builder, struct frs_scheduled_op op)
{
    return frs_map_get(&builder->lane_of_stream, op.stream,
                       FRS_MAX((int64_t)builder->critical_lane - 1, 0));
}

static int add_work(struct builder *builder)
{
    const struct frs_analysis *analysis = builder->analysis;
    int err = 0;
    for (size_t i = 0; !err && i < analysis->by_start.count; i++) {
        uint32_t number = analysis->by_start.items[i];
        struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, number);
        struct frs_timeline_block block = {
            .time = frs_times_get(analysis->times, op.node),
            .kind = (enum frs_block_kind)frs_category_of(op),
            .is_critical = frs_map_get(&builder->critical_blocks, number, false),
        };
        if (is_op_drawn(builder, op))
            err = add_block(builder, lane_of_op(builder, op), block,
                            label_of(analysis->trace, op.shape));
    }
    for (uint32_t number = 0; !err && number < analysis->schedule->call_count; number++) {
        struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, number);
        int64_t lane = frs_map_get(&builder->lane_of_thread, call.thread, -1);
        struct frs_timeline_block block = {
            .time = frs_call_times(analysis, number),
            .kind = call.blocks ? FRS_BLOCK_BLOCKED : FRS_BLOCK_CALL,
        };
        if (lane >= 0)
            err = add_block(builder, lane, block, frs_trace_text(analysis->trace, call.shape->api));
    }
    return err;
}

static int add_arrow(const struct frs_dep *dep, void *context)
{
    struct builder *builder = context;
    const struct frs_analysis *analysis = builder->analysis;
    const struct frs_viewport *view = &builder->timeline->view;
    if (dep->reason == FRS_REASON_STREAM || dep->reason == FRS_REASON_HOST)
        return 0;
    struct frs_scheduled_op from = frs_schedule_op(analysis->schedule, dep->from_op);
    struct frs_scheduled_op to = frs_schedule_op(analysis->schedule, dep->to_op);
    struct frs_interval before = frs_times_get(analysis->times, from.node);
    struct frs_interval after = frs_times_get(analysis->times, to.node);
    if (!is_op_drawn(builder, from) || !is_op_drawn(builder, to) || !clip(view, &before) ||
        !clip(view, &after))
        return 0;
    struct frs_arrow arrow = {lane_of_op(builder, from),
                              lane_of_op(builder, to),
                              before.end_ns,
                              after.start_ns,
                              dep->reason,
                              dep->is_inferred};
    uint64_t place = (arrow.from_lane << 8 | arrow.to_lane) << 32 |
                     column_at(view, arrow.to_ns) / COLUMNS_BETWEEN_ARROWS;
    /* An op that starts long after was not held up, and its arrow would only cross the others. */
    bool is_near =
        column_at(view, arrow.to_ns) - column_at(view, arrow.from_ns) < COLUMNS_BETWEEN_ARROWS ||
        analysis->by_start.count < view->max_arrows / 10;
    if (arrow.from_lane == arrow.to_lane || !is_near ||
        frs_map_find(&builder->arrow_places, place) ||
        builder->timeline->arrows.count == view->max_arrows)
        return 0;
    int err = frs_map_put(&builder->arrow_places, place, true);
    return err ? err : frs_vec_push(&builder->timeline->arrows, arrow);
}

int frs_timeline_make(const struct frs_analysis *analysis, struct frs_viewport view,
                      struct frs_timeline *timeline)
{
    *timeline = (struct frs_timeline){.view = view};
    if (asprintf(&timeline->title, "%s%s", frs_trace_name(analysis->trace),
                 frs_trace_is_emulated(analysis->trace) ? " (emulated)" : "") < 0)
        timeline->title = NULL;
    struct builder builder = {.analysis = analysis, .timeline = timeline};
    int err = timeline->title ? add_thread_lanes(&builder) : frs_fail_memory();
    if (!err)
        err = add_stream_lanes(&builder);
    builder.critical_lane = timeline->lanes.count;
    if (!err)
        err = add_lane(&builder, FRS_NULL, "critical path");
    if (!err)
        err = frs_walk_critical_path(analysis, add_critical, &builder);
    if (!err)
        err = add_work(&builder);
    if (!err && view.max_arrows)
        err = frs_schedule_latest_deps(analysis->schedule, FRS_EDGES_REPLAYED, NULL, add_arrow,
                                       &builder);
    frs_map_free(&builder.lane_of_stream);
    frs_map_free(&builder.lane_of_thread);
    frs_map_free(&builder.critical_blocks);
    frs_map_free(&builder.arrow_places);
    return err;
}

void frs_timeline_free(struct frs_timeline *timeline)
{
    frs_vec_each(lane, &timeline->lanes) {
        frs_vec_each(block, &lane->blocks)
            free(block->name);
        frs_vec_free(&lane->blocks);
        free(lane->columns);
    }
    frs_vec_free(&timeline->lanes);
    frs_vec_free(&timeline->arrows);
    free(timeline->title);
}
