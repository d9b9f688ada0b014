#include "analysis/gate/diff/outlined.h"

#include <string.h>

enum {
    MAX_PATH_BYTES = 2048 /* ranges that lie deeper count as part of the one around them */
};

uint32_t frs_run_op(const struct frs_outlined_trace *outlined, uint32_t run)
{
    return frs_schedule_call(outlined->analysis->schedule, outlined->runs.items[run].call).first_op;
}

uint32_t frs_run_node(const struct frs_outlined_trace *outlined, uint32_t run)
{
    return frs_schedule_op(outlined->analysis->schedule, frs_run_op(outlined, run)).node;
}

uint32_t frs_run_stream(const struct frs_outlined_trace *outlined, uint32_t run)
{
    const struct frs_schedule *schedule = outlined->analysis->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, outlined->runs.items[run].call);
    return call.stream != FRS_NONE ? call.stream : frs_stream_of_op(schedule, call.first_op);
}

uint32_t frs_runs_before(const struct frs_outlined_trace *outlined, uint32_t step, uint32_t run)
{
    uint32_t first = outlined->thread_starts[outlined->runs.items[run].thread];
    return frs_groups_seek(&outlined->by_step, step, run) -
           frs_groups_seek(&outlined->by_step, step, first);
}

uint32_t frs_run_back(const struct frs_outlined_trace *outlined, uint32_t step, uint32_t run,
                      uint32_t back)
{
    uint32_t place = frs_groups_seek(&outlined->by_step, step, run);
    if (place - outlined->by_step.starts[step] <= back)
        return FRS_NONE;
    uint32_t found = outlined->by_step.members[place - 1 - back];
    return outlined->runs.items[found].thread == outlined->runs.items[run].thread ? found
                                                                                  : FRS_NONE;
}

uint32_t frs_scope_of(const struct frs_outlined_trace *outlined,
                      const struct frs_nested_range *range)
{
    return range ? outlined->range_scopes[range - outlined->analysis->nesting->ranges] : 0;
}

const struct frs_nested_range *frs_scope_range(const struct frs_outlined_trace *outlined,
                                               uint32_t call)
{
    struct frs_call_ranges ranges = frs_call_ranges(outlined->analysis, call);
    const struct frs_nested_range *own = frs_annotation_at(outlined->analysis, ranges.own);
    return own ? own : ranges.test;
}

const struct frs_nested_range *frs_outer_range(const struct frs_outlined_trace *outlined,
                                               const struct frs_nested_range *range)
{
    const struct frs_analysis *analysis = outlined->analysis;
    if (frs_names_a_test(frs_range_name(analysis, range)))
        return NULL;
    const struct frs_nested_range *outer =
        frs_annotation_at(analysis, frs_nesting_parent(analysis->nesting, range));
    return outer ? outer : frs_test_at(analysis, range->thread_id, range->start_ns);
}

static int add_scope(struct frs_outlined_trace *outlined, const struct frs_nested_range *range)
{
    struct frs_outline *outline = &outlined->outline;
    const char *name = frs_range_name(outlined->analysis, range);
    uint32_t outer = frs_scope_of(outlined, frs_outer_range(outlined, range));
    const char *prefix = frs_outline_path(outline, outer);
    uint32_t *scope = &outlined->range_scopes[range - outlined->analysis->nesting->ranges];
    char path[MAX_PATH_BYTES];
    if (snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? FRS_PATH_SEPARATOR : "",
                 frs_range_pattern(*name ? name : "?").text) >= MAX_PATH_BYTES) {
        *scope = outer;
        return 0;
    }
    size_t known = outline->scopes.count;
    int err = frs_outline_add_scope(outline, path, scope);
    if (!err && *scope < known)
        outline->scopes.items[*scope].repeats = true;
    uint32_t test = frs_names_a_test(name) ? *scope : outlined->scope_tests.items[outer];
    return err || *scope < known ? err : frs_vec_push(&outlined->scope_tests, test);
}

/* Tests go first, since ranges on other threads lie inside them. */
static int find_scopes(struct frs_outlined_trace *outlined)
{
    const struct frs_nesting *nesting = outlined->analysis->nesting;
    outlined->range_scopes = calloc(nesting->count + 1, sizeof *outlined->range_scopes);
    uint32_t root;
    int err = outlined->range_scopes ? frs_outline_add_scope(&outlined->outline, "", &root)
                                     : frs_fail_memory();
    if (!err)
        err = frs_vec_push(&outlined->scope_tests, 0);
    for (size_t i = 0; i < nesting->process_wide_count && !err; i++) {
        if (nesting->process_wide[i].range->kind == FRS_RANGE_ANNOTATION)
            err = add_scope(outlined, nesting->process_wide[i].range);
    }
    for (size_t i = 0; i < nesting->count && !err; i++) {
        if (nesting->ranges[i].kind == FRS_RANGE_ANNOTATION && outlined->range_scopes[i] == 0)
            err = add_scope(outlined, &nesting->ranges[i]);
    }
    return err;
}

int frs_outline_trace(struct frs_analysis *analysis, struct frs_dictionary *texts,
                      struct frs_outlined_trace *outlined)
{
    *outlined = (struct frs_outlined_trace){.outline.texts = texts, .analysis = analysis};
    int err = find_scopes(outlined);
    if (!err)
        err = frs_find_steps(outlined);
    if (!err)
        err = frs_find_facts(outlined);
    if (!err && analysis->has_polls)
        err = frs_find_settled(outlined);
    return err ? err : analysis->err;
}

void frs_outlined_trace_free(struct frs_outlined_trace *outlined)
{
    frs_outline_free(&outlined->outline);
    frs_vec_free(&outlined->runs);
    frs_vec_free(&outlined->betweens);
    frs_vec_free(&outlined->scope_tests);
    frs_vec_free(&outlined->gaps);
    frs_map_free(&outlined->gap_waits);
    frs_map_free(&outlined->first_polls);
    free(outlined->range_scopes);
    free(outlined->call_runs);
    free(outlined->thread_starts);
    frs_groups_free(&outlined->by_step);
    frs_groups_free(&outlined->by_stream);
}
