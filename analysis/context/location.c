#include "analysis/context/location.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/search.h"

/* Ranges further out are not looked at, so that a trace that only ever pushes stays linear. */
enum {
    MAX_DEPTH = 128
};

bool frs_names_a_test(const char *name)
{
    return strstr(name, ".py::") != NULL;
}

struct frs_name frs_range_pattern(const char *name)
{
    bool keeps_numbers = frs_names_a_test(name) || strncmp(name, "test", 4) == 0;
    struct frs_name pattern;
    size_t length = 0;
    for (const char *next = name; *next && length + 1 < sizeof pattern.text; next++) {
        if (keeps_numbers || !isdigit((unsigned char)*next))
            pattern.text[length++] = *next;
        else if (!isdigit((unsigned char)next[1]))
            pattern.text[length++] = '*';
    }
    pattern.text[length] = '\0';
    return pattern;
}

static int compare_tests(const void *left, const void *right)
{
    const struct frs_test_range *a = left, *b = right;
    if (a->process_id != b->process_id)
        return FRS_COMPARE(a->process_id, b->process_id);
    return FRS_COMPARE(a->range->start_ns, b->range->start_ns);
}

int frs_find_tests(struct frs_analysis *analysis)
{
    for (size_t i = 0; i < analysis->nesting->count; i++) {
        const struct frs_nested_range *range = &analysis->nesting->ranges[i];
        if (range->kind != FRS_RANGE_ANNOTATION ||
            !frs_names_a_test(frs_range_name(analysis, range)))
            continue;
        const struct frs_thread_row *thread =
            frs_trace_row(analysis->trace, FRS_TABLE_THREADS, range->thread_id);
        if (thread &&
            frs_vec_push(&analysis->tests, (struct frs_test_range){thread->process_id, range}))
            return -ENOMEM;
    }
    frs_vec_sort(&analysis->tests, compare_tests);
    return 0;
}

const struct frs_nested_range *frs_test_at(const struct frs_analysis *analysis, int64_t thread_id,
                                           int64_t time_ns)
{
    const struct frs_thread_row *thread =
        analysis->tests.count ? frs_trace_row(analysis->trace, FRS_TABLE_THREADS, thread_id) : NULL;
    if (!thread)
        return NULL;
    struct frs_test_range key = {thread->process_id,
                                 &(struct frs_nested_range){.start_ns = time_ns}};
    size_t low = FRS_COUNT_LEADING(i, analysis->tests.count,
                                   compare_tests(&analysis->tests.items[i], &key) <= 0);
    const struct frs_test_range *test = low ? &analysis->tests.items[low - 1] : NULL;
    if (!test || test->process_id != key.process_id || test->range->thread_id == thread_id)
        return NULL;
    /* The latest to start may be a fixture that has ended, inside a test that has not. */
    const struct frs_nested_range *range = test->range;
    if (time_ns >= range->end_ns)
        range = frs_nesting_parent(analysis->nesting, range);
    bool covers = range && time_ns < range->end_ns && range->kind == FRS_RANGE_ANNOTATION;
    return covers && frs_names_a_test(frs_range_name(analysis, range)) ? range : NULL;
}

struct frs_call_ranges frs_call_ranges(const struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_interval times = frs_call_times(analysis, call);
    int64_t thread_id = schedule->threads[frs_thread_of_call(schedule, call)].id;
    uint32_t giver = frs_schedule_giver(schedule, call);
    struct frs_call_ranges ranges = {
        .own = frs_nesting_around(analysis->nesting, thread_id, times.start_ns, times.end_ns),
        .test = frs_test_at(analysis, thread_id, times.start_ns),
    };
    if (giver != FRS_NONE)
        ranges.giver = frs_nesting_around(analysis->nesting, schedule->threads[giver].id,
                                          times.start_ns, times.end_ns);
    return ranges;
}

const struct frs_nested_range *frs_annotation_at(const struct frs_analysis *analysis,
                                                 const struct frs_nested_range *range)
{
    for (int depth = 0; range && depth < MAX_DEPTH; depth++) {
        if (range->kind == FRS_RANGE_ANNOTATION)
            return range;
        range = frs_nesting_parent(analysis->nesting, range);
    }
    return NULL;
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

int frs_walk_ranges_of_op(const struct frs_analysis *analysis, uint32_t op,
                          int (*visit)(const struct frs_nested_range *range, void *context),
                          void *context)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_scheduled_op facts = frs_schedule_op(schedule, op);
    int result = frs_walk_ranges_of_call(schedule, analysis->nesting, facts.call, visit, context);
    if (result || facts.call == FRS_NONE || facts.shape->captured_call_id == FRS_NULL)
        return result;
    struct capture_walk walk = {
        visit, context,
        frs_times_of_call(schedule, frs_schedule_recorded(schedule), facts.call).start_ns};
    return frs_walk_ranges_of_call(schedule, analysis->nesting,
                                   frs_schedule_find_call(schedule, facts.shape->captured_call_id),
                                   visit_if_captured_in, &walk);
}

int frs_walk_call_ranges(const struct frs_analysis *analysis, uint32_t call,
                         frs_range_visitor *visit, void *context)
{
    const struct frs_nested_range *test =
        analysis->tests.count ? frs_call_ranges(analysis, call).test : NULL;
    int result = test ? visit(test, context) : 0;
    return result ? result
                  : frs_walk_ranges_of_call(analysis->schedule, analysis->nesting, call, visit,
                                            context);
}

struct range_search {
    const struct frs_analysis *analysis;
    const struct frs_globs *globs;
};

static int match_range(const struct frs_nested_range *range, void *context)
{
    const struct range_search *search = context;
    return frs_globs_match(search->globs, frs_range_name(search->analysis, range));
}

bool frs_call_is_in(const struct frs_analysis *analysis, uint32_t call,
                    const struct frs_globs *ranges)
{
    return frs_walk_call_ranges(analysis, call, match_range,
                                &(struct range_search){analysis, ranges});
}

static void append_name(struct frs_name *path, const char *name)
{
    size_t length = strlen(path->text);
    snprintf(path->text + length, sizeof path->text - length, "%s%s",
             length ? FRS_PATH_SEPARATOR : "", name);
}

static void append_chain(const struct frs_analysis *analysis, const struct frs_nested_range *range,
                         bool as_patterns, struct frs_name *path)
{
    const char *names[MAX_DEPTH];
    int count = 0;
    while (count < MAX_DEPTH && (range = frs_annotation_at(analysis, range))) {
        names[count++] = frs_range_name(analysis, range);
        range = frs_nesting_parent(analysis->nesting, range);
    }
    while (count-- > 0)
        append_name(path, as_patterns ? frs_range_pattern(names[count]).text : names[count]);
}

struct frs_name frs_call_path(const struct frs_analysis *analysis, uint32_t call, bool as_patterns)
{
    struct frs_call_ranges ranges = frs_call_ranges(analysis, call);
    struct frs_name path;
    path.text[0] = '\0';
    append_chain(analysis, ranges.giver ? ranges.giver : ranges.test, as_patterns, &path);
    append_chain(analysis, ranges.own, as_patterns, &path);
    return path;
}

static const struct frs_nested_range *outermost_range(const struct frs_analysis *analysis,
                                                      uint32_t call)
{
    struct frs_call_ranges ranges = frs_call_ranges(analysis, call);
    bool has_caller = frs_shape_of_call(analysis->schedule, call)->caller_thread_id != FRS_NULL;
    const struct frs_nested_range *outermost = NULL,
                                  *range = has_caller ? ranges.giver : ranges.own;
    for (int depth = 0; (range = frs_annotation_at(analysis, range)) && depth < MAX_DEPTH;
         depth++) {
        outermost = range;
        range = frs_nesting_parent(analysis->nesting, range);
    }
    return outermost;
}

bool frs_window_may_hide_order(const struct frs_analysis *analysis, uint32_t earlier,
                               uint32_t later)
{
    int64_t flags = frs_shape_of_call(analysis->schedule, earlier)->flags;
    return analysis->is_windowed &&
           (frs_has_flag(flags, FRS_CALL_FLAG_BEFORE_WINDOW) ||
            outermost_range(analysis, earlier) != outermost_range(analysis, later));
}
