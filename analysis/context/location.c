#include "analysis/context/location.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Ranges further out are not looked at, so that a trace that only ever pushes stays linear. */
enum {
    MAX_DEPTH = 128
};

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

static int keep_test(const struct frs_nested_range *range, void *test)
{
    if (range->kind == FRS_RANGE_ANNOTATION)
        *(const struct frs_nested_range **)test = range;
    return range->kind == FRS_RANGE_ANNOTATION;
}

const struct frs_nested_range *frs_test_at(const struct frs_analysis *analysis, int64_t thread_id,
                                           int64_t time_ns)
{
    const struct frs_thread_row *thread =
        analysis->nesting->process_wide_count
            ? frs_trace_row(analysis->trace, FRS_TABLE_THREADS, thread_id)
            : NULL;
    const struct frs_nested_range *test = NULL;
    if (thread)
        frs_walk_process_ranges(
            analysis->nesting,
            (struct frs_call_origin){
                thread_id, FRS_NULL, thread->process_id, {time_ns, time_ns + 1}},
            keep_test, &test);
    return test;
}

const struct frs_nested_range *frs_test_of_call(const struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_nested_range *test = NULL;
    if (analysis->nesting->process_wide_count) {
        struct frs_call_origin origin = frs_origin_of(analysis->schedule, call);
        origin.thread_id = origin.parent_thread_id = FRS_NULL;
        frs_walk_process_ranges(analysis->nesting, origin, keep_test, &test);
    }
    return test;
}

struct frs_call_ranges frs_call_ranges(const struct frs_analysis *analysis, uint32_t call)
{
    struct frs_call_origin origin = frs_origin_of(analysis->schedule, call);
    struct frs_interval time = origin.time;
    struct frs_call_ranges ranges = {
        .own = frs_nesting_around(analysis->nesting, origin.thread_id, time.start_ns, time.end_ns),
        .test = frs_test_at(analysis, origin.thread_id, time.start_ns),
    };
    if (origin.parent_thread_id != FRS_NULL)
        ranges.parent = frs_nesting_around(analysis->nesting, origin.parent_thread_id,
                                           time.start_ns, time.end_ns);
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

int frs_walk_ranges_of_call(const struct frs_analysis *analysis, uint32_t call,
                            frs_range_visitor *visit, void *context)
{
    return call == FRS_NONE || !analysis->nesting->count
               ? 0
               : frs_walk_ranges(analysis->nesting, frs_origin_of(analysis->schedule, call), visit,
                                 context);
}

struct capture_walk {
    frs_range_visitor *visit;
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
                          frs_range_visitor *visit, void *context)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_scheduled_op facts = frs_schedule_op(schedule, op);
    int result = frs_walk_ranges_of_call(analysis, facts.call, visit, context);
    if (result || facts.call == FRS_NONE || facts.shape->captured_call_id == FRS_NULL)
        return result;
    struct capture_walk walk = {visit, context, frs_call_times(analysis, facts.call).start_ns};
    return frs_walk_ranges_of_call(analysis,
                                   frs_schedule_find_call(schedule, facts.shape->captured_call_id),
                                   visit_if_captured_in, &walk);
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
    return frs_walk_ranges_of_call(analysis, call, match_range,
                                   &(struct range_search){analysis, ranges});
}

bool frs_is_marked_no_sync(const struct frs_analysis *analysis, uint32_t call)
{
    const char *glob = "*.py::* (no sync)";
    return analysis->nesting->process_wide_count > 0 &&
           frs_call_is_in(analysis, call, &(struct frs_globs){.list = {&glob, 1, 1}});
}

bool frs_is_in_shared_fixture(const struct frs_analysis *analysis, uint32_t call)
{
    const char *glob = "*.py::fixture *";
    return frs_call_is_in(analysis, call, &(struct frs_globs){.list = {&glob, 1, 1}});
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
    append_chain(analysis, ranges.parent ? ranges.parent : ranges.test, as_patterns, &path);
    append_chain(analysis, ranges.own, as_patterns, &path);
    return path;
}

static const struct frs_nested_range *outermost_range(const struct frs_analysis *analysis,
                                                      uint32_t call)
{
    struct frs_call_ranges ranges = frs_call_ranges(analysis, call);
    bool has_caller =
        frs_schedule_call(analysis->schedule, call).shape->caller_thread_id != FRS_NULL;
    const struct frs_nested_range *outermost = NULL,
                                  *range = has_caller ? ranges.parent : ranges.own;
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
    int64_t flags = frs_schedule_call(analysis->schedule, earlier).shape->flags;
    return analysis->is_windowed &&
           (frs_has_flag(flags, FRS_CALL_FLAG_BEFORE_WINDOW) ||
            outermost_range(analysis, earlier) != outermost_range(analysis, later));
}
