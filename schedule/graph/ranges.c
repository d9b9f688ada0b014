#include "schedule/graph/ranges.h"

#include "common/bits.h"
#include "common/glob.h"
#include "common/search.h"

int frs_walk_process_ranges(const struct frs_nesting *nesting, struct frs_call_origin call,
                            frs_range_visitor *visit, void *context)
{
    const struct frs_process_range *all = nesting->process_wide;
    size_t begun = FRS_COUNT_LEADING(
        i, nesting->process_wide_count,
        all[i].process_id < call.process_id ||
            (all[i].process_id == call.process_id && all[i].range->start_ns <= call.time.start_ns));
    const struct frs_process_range *each = begun ? &all[begun - 1] : NULL;
    int result = 0;
    while (each && each->process_id == call.process_id && !result) {
        const struct frs_nested_range *range = each->range;
        if (range->end_ns < FRS_MAX(call.time.start_ns, call.time.end_ns)) {
            each = each->outlasting;
            continue;
        }
        /* A test nests on its own thread, and is found there. */
        if (range->kind == FRS_RANGE_INTERVAL ||
            (range->thread_id != call.thread_id && range->thread_id != call.parent_thread_id))
            result = visit(range, context);
        each = each > all ? each - 1 : NULL;
    }
    return result;
}

static int walk_thread(const struct frs_nesting *nesting, int64_t thread_id,
                       struct frs_interval time, frs_range_visitor *visit, void *context)
{
    const struct frs_nested_range *range =
        frs_nesting_around(nesting, thread_id, time.start_ns, time.end_ns);
    int result = 0;
    for (; range && !result; range = frs_nesting_parent(nesting, range))
        result = visit(range, context);
    return result;
}

int frs_walk_ranges(const struct frs_nesting *nesting, struct frs_call_origin call,
                    frs_range_visitor *visit, void *context)
{
    int result = walk_thread(nesting, call.thread_id, call.time, visit, context);
    if (!result && call.parent_thread_id != FRS_NULL)
        result = walk_thread(nesting, call.parent_thread_id, call.time, visit, context);
    return result ? result : frs_walk_process_ranges(nesting, call, visit, context);
}

int frs_range_filter_init(struct frs_range_filter *filter, struct frs_trace *trace,
                          const char *glob)
{
    *filter = (struct frs_range_filter){0};
    int err = frs_trace_nesting(trace, &filter->nesting);
    if (err || !(filter->matches = frs_bits_new(filter->nesting->count)))
        return err ? err : frs_fail_memory();
    struct frs_map answers = {0}; /* by name */
    for (size_t i = 0; !err && i < filter->nesting->count; i++) {
        int32_t name = filter->nesting->ranges[i].name;
        int64_t matches = name < 0 ? 0 : frs_map_get(&answers, name, -1);
        if (matches < 0) {
            matches = frs_glob_matches(glob, frs_trace_text(trace, name));
            err = frs_map_put(&answers, name, matches);
        }
        if (matches)
            frs_bit_set(filter->matches, i);
        filter->match_count += matches;
    }
    frs_map_free(&answers);
    return err;
}

static int is_match(const struct frs_nested_range *range, void *context)
{
    const struct frs_range_filter *filter = context;
    return frs_bit(filter->matches, range - filter->nesting->ranges);
}

bool frs_range_filter_holds(const struct frs_range_filter *filter, struct frs_call_origin call)
{
    return filter->match_count && frs_walk_ranges(filter->nesting, call, is_match, (void *)filter);
}
