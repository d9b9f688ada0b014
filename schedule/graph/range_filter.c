#include "schedule/graph/range_filter.h"

#include "common/glob.h"
#include "common/search.h"

struct range_search {
    struct frs_range_filter *filter;
    const char *glob;
};

static int visit_range(const void *visited, void *context)
{
    const struct frs_range_row *row = visited;
    struct range_search *search = context;
    const char *name = frs_trace_text(search->filter->schedule->trace, row->name);
    if (row->start_ns == FRS_NULL || row->kind == FRS_RANGE_MARK ||
        !frs_glob_matches(search->glob, name))
        return 0;
    bool is_process_wide = row->kind == FRS_RANGE_INTERVAL && row->process_id > 0;
    struct frs_range_span span = {is_process_wide ? -row->process_id : row->thread_id,
                                  row->start_ns, row->end_ns == FRS_NULL ? INT64_MAX : row->end_ns};
    return frs_vec_push(&search->filter->spans, span);
}

static int compare_spans(const void *left, const void *right)
{
    const struct frs_range_span *a = left;
    const struct frs_range_span *b = right;
    int order = FRS_COMPARE(a->owner, b->owner);
    return order ? order : FRS_COMPARE(a->start_ns, b->start_ns);
}

int frs_range_filter_init(struct frs_range_filter *filter, const struct frs_schedule *schedule,
                          const char *glob)
{
    *filter = (struct frs_range_filter){.schedule = schedule};
    struct range_search search = {filter, glob};
    int err = frs_trace_scan(schedule->trace, FRS_TABLE_RANGES, visit_range, &search);
    frs_vec_sort(&filter->spans, compare_spans);
    /* Each span takes the latest end so far, so that a search need look at only one. */
    struct frs_range_span *spans = filter->spans.items;
    for (size_t i = 1; i < filter->spans.count; i++)
        if (spans[i].owner == spans[i - 1].owner)
            spans[i].end_ns = FRS_MAX(spans[i].end_ns, spans[i - 1].end_ns);
    return err;
}

static bool is_covered(const struct frs_range_filter *filter, int64_t owner,
                       struct frs_interval time)
{
    struct frs_range_span key = {owner, time.start_ns, 0};
    size_t low = FRS_COUNT_LEADING(i, filter->spans.count,
                                   compare_spans(&filter->spans.items[i], &key) <= 0);
    const struct frs_range_span *span = low ? &filter->spans.items[low - 1] : NULL;
    return span && span->owner == owner && span->end_ns >= FRS_MAX(time.start_ns, time.end_ns);
}

bool frs_range_filter_holds(const struct frs_range_filter *filter, uint32_t call,
                            const struct frs_call_shape *shape, struct frs_interval time)
{
    const struct frs_thread_row *threads = filter->schedule->threads;
    uint32_t thread = shape->thread;
    uint32_t giver = frs_turn_giver(filter->schedule->store, shape, call);
    return is_covered(filter, threads[thread].id, time) ||
           (giver != FRS_NONE && is_covered(filter, threads[giver].id, time)) ||
           (threads[thread].process_id > 0 &&
            is_covered(filter, -threads[thread].process_id, time));
}
