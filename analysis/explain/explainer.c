#include "analysis/explain/explain.h"
#include "schedule/graph/collectives.h"

#define WORD(symbol, word) word,
static const char *const cause_words[] = {FRS_CAUSES(WORD)};
const struct frs_vocabulary frs_causes = {cause_words, FRS_COUNT(cause_words)};

static int keep_stall(const void *row, void *context)
{
    const struct frs_stall_row *stall = row;
    struct frs_explainer *explainer = context;
    bool is_timed = stall->start_ns != FRS_NULL && stall->end_ns > stall->start_ns;
    return is_timed && frs_word(&frs_stall_kinds, stall->kind)
               ? frs_vec_push(&explainer->stalls, *stall)
               : 0;
}

static int compare_stalls(const void *left, const void *right)
{
    const struct frs_stall_row *a = left;
    const struct frs_stall_row *b = right;
    return a->thread_id != b->thread_id ? FRS_COMPARE(a->thread_id, b->thread_id)
                                        : FRS_COMPARE(a->start_ns, b->start_ns);
}

int frs_explainer_prepare(struct frs_explainer *explainer)
{
    if (explainer->times)
        return 0;
    static const struct frs_nesting no_ranges;
    explainer->nesting = &no_ranges;
    int err =
        explainer->ignores_ranges ? 0 : frs_trace_nesting(explainer->trace, &explainer->nesting);
    if (!err)
        err = frs_trace_scan(explainer->trace, FRS_TABLE_STALLS, keep_stall, explainer);
    frs_vec_sort(&explainer->stalls, compare_stalls);
    if (!err)
        err = frs_schedule_build(explainer->trace, explainer->part, &explainer->schedule);
    if (!err) {
        explainer->times = frs_schedule_recorded(explainer->schedule);
        err = frs_ops_by_start(explainer->schedule, explainer->times, &explainer->by_start);
    }
    if (err)
        frs_explainer_clear(explainer);
    return err;
}

void frs_explainer_clear(struct frs_explainer *explainer)
{
    frs_schedule_free(explainer->schedule);
    frs_vec_free(&explainer->by_start);
    frs_vec_free(&explainer->stalls);
    frs_dictionary_free(&explainer->texts);
    frs_map_free(&explainer->full_texts);
    frs_map_free(&explainer->short_texts);
    *explainer = (struct frs_explainer){.trace = explainer->trace,
                                        .part = explainer->part,
                                        .ignores_ranges = explainer->ignores_ranges};
}

int frs_walk_ranges_of_call(const struct frs_schedule *schedule, const struct frs_nesting *nesting,
                            uint32_t call,
                            int (*visit)(const struct frs_nested_range *range, void *context),
                            void *context)
{
    if (call == FRS_NONE || !nesting->count)
        return 0;
    struct frs_interval during = frs_times_of_call(schedule, frs_schedule_recorded(schedule), call);
    const uint32_t threads[] = {frs_thread_of_call(schedule, call),
                                frs_schedule_giver(schedule, call)};
    int result = 0;
    for (size_t i = 0; i < FRS_COUNT(threads) && threads[i] != FRS_NONE; i++) {
        const struct frs_nested_range *range = frs_nesting_around(
            nesting, schedule->threads[threads[i]].id, during.start_ns, during.end_ns);
        for (; range && !result; range = frs_nesting_parent(nesting, range))
            result = visit(range, context);
    }
    return result;
}

struct capture_walk {
    int (*visit)(const struct frs_nested_range *range, void *context);
    void *context;
    int64_t launch_ns;
};

/* One that is still open at the launch is around the whole graph, and not this node's own. */
static int visit_if_captured_in(const struct frs_nested_range *range, void *context)
{
    const struct capture_walk *walk = context;
    return range->kind == FRS_RANGE_OPERATOR && range->end_ns < walk->launch_ns
               ? walk->visit(range, walk->context)
               : 0;
}

int frs_walk_ranges_of_op(const struct frs_explainer *explainer, uint32_t op,
                          int (*visit)(const struct frs_nested_range *range, void *context),
                          void *context)
{
    const struct frs_schedule *schedule = explainer->schedule;
    struct frs_scheduled_op facts = frs_schedule_op(schedule, op);
    int result = frs_walk_ranges_of_call(schedule, explainer->nesting, facts.call, visit, context);
    if (result || facts.call == FRS_NONE || facts.shape->captured_call_id == FRS_NULL)
        return result;
    struct capture_walk walk = {
        visit, context,
        frs_times_of_call(schedule, frs_schedule_recorded(schedule), facts.call).start_ns};
    return frs_walk_ranges_of_call(schedule, explainer->nesting,
                                   frs_schedule_find_call(schedule, facts.shape->captured_call_id),
                                   visit_if_captured_in, &walk);
}

enum frs_work frs_work_of(const struct frs_trace *trace, const struct frs_op_row *op)
{
    if (op->kind == FRS_OP_HOST_FN)
        return FRS_WORK_HOST;
    if (op->kind == FRS_OP_MEMCPY || op->kind == FRS_OP_MEMSET || op->kind == FRS_OP_MIGRATION)
        return FRS_WORK_COPY;
    return frs_op_is_collective(trace, op) ? FRS_WORK_NCCL : FRS_WORK_COMPUTE;
}
