#include "analysis/gate/diff/full_outline.h"

#include <stdio.h>
#include <string.h>

#include "analysis/gate/diff/facts.h"
#include "analysis/gate/diff/items.h"
#include "analysis/gate/diff/settled.h"

enum {
    MAX_PATH_BYTES = 2048 /* ranges that lie deeper count as part of the one around them */
};

uint32_t frs_run_op(const struct frs_full_outline *full, uint32_t run)
{
    return frs_schedule_call(full->analysis->schedule, full->runs.items[run].call).first_op;
}

uint32_t frs_run_node(const struct frs_full_outline *full, uint32_t run)
{
    return frs_schedule_op(full->analysis->schedule, frs_run_op(full, run)).node;
}

uint32_t frs_run_stream(const struct frs_full_outline *full, uint32_t run)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, full->runs.items[run].call);
    return call.stream != FRS_NONE ? call.stream : frs_schedule_op(schedule, call.first_op).stream;
}

uint32_t frs_runs_before(const struct frs_full_outline *full, uint32_t item, uint32_t run)
{
    uint32_t first = full->thread_starts[full->runs.items[run].thread];
    return frs_groups_seek(&full->by_item, item, run) -
           frs_groups_seek(&full->by_item, item, first);
}

uint32_t frs_run_back(const struct frs_full_outline *full, uint32_t item, uint32_t run,
                      uint32_t back)
{
    uint32_t place = frs_groups_seek(&full->by_item, item, run);
    if (place - full->by_item.starts[item] <= back)
        return FRS_NONE;
    uint32_t found = full->by_item.members[place - 1 - back];
    return full->runs.items[found].thread == full->runs.items[run].thread ? found : FRS_NONE;
}

uint32_t frs_scope_of(const struct frs_full_outline *full, const struct frs_nested_range *range)
{
    return range ? full->range_scopes[range - full->analysis->nesting->ranges] : 0;
}

const struct frs_nested_range *frs_scope_range(const struct frs_full_outline *full, uint32_t call)
{
    struct frs_call_ranges ranges = frs_call_ranges(full->analysis, call);
    const struct frs_nested_range *own = frs_annotation_at(full->analysis, ranges.own);
    return own ? own : ranges.test;
}

const struct frs_nested_range *frs_outer_range(const struct frs_full_outline *full,
                                               const struct frs_nested_range *range)
{
    const struct frs_analysis *analysis = full->analysis;
    if (frs_names_a_test(frs_range_name(analysis, range)))
        return NULL;
    const struct frs_nested_range *outer =
        frs_annotation_at(analysis, frs_nesting_parent(analysis->nesting, range));
    return outer ? outer : frs_test_at(analysis, range->thread_id, range->start_ns);
}

static int add_scope(struct frs_full_outline *full, const struct frs_nested_range *range)
{
    struct frs_outline *outline = &full->outline;
    const char *name = frs_range_name(full->analysis, range);
    uint32_t outer = frs_scope_of(full, frs_outer_range(full, range));
    const char *prefix = frs_outline_path(outline, outer);
    uint32_t *scope = &full->range_scopes[range - full->analysis->nesting->ranges];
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
    uint32_t test = frs_names_a_test(name) ? *scope : full->scope_tests.items[outer];
    return err || *scope < known ? err : frs_vec_push(&full->scope_tests, test);
}

/* Tests go first, since ranges on other threads lie inside them. */
static int find_scopes(struct frs_full_outline *full)
{
    const struct frs_nesting *nesting = full->analysis->nesting;
    full->range_scopes = calloc(nesting->count + 1, sizeof *full->range_scopes);
    uint32_t root;
    int err =
        full->range_scopes ? frs_outline_add_scope(&full->outline, "", &root) : frs_fail_memory();
    if (!err)
        err = frs_vec_push(&full->scope_tests, 0);
    for (size_t i = 0; i < nesting->process_wide_count && !err; i++) {
        if (nesting->process_wide[i].range->kind == FRS_RANGE_ANNOTATION)
            err = add_scope(full, nesting->process_wide[i].range);
    }
    for (size_t i = 0; i < nesting->count && !err; i++) {
        if (nesting->ranges[i].kind == FRS_RANGE_ANNOTATION && full->range_scopes[i] == 0)
            err = add_scope(full, &nesting->ranges[i]);
    }
    return err;
}

int frs_full_outline_make(struct frs_analysis *analysis, struct frs_dictionary *texts,
                          struct frs_full_outline *full)
{
    *full = (struct frs_full_outline){.outline.texts = texts, .analysis = analysis};
    int err = find_scopes(full);
    if (!err)
        err = frs_find_items(full);
    if (!err)
        err = frs_find_facts(full);
    if (!err && analysis->has_polls)
        err = frs_find_settled(full);
    return err ? err : analysis->err;
}

void frs_full_outline_free(struct frs_full_outline *full)
{
    frs_outline_free(&full->outline);
    frs_vec_free(&full->runs);
    frs_vec_free(&full->sync_points);
    frs_vec_free(&full->scope_tests);
    frs_vec_free(&full->gaps);
    frs_map_free(&full->gap_waits);
    frs_map_free(&full->first_polls);
    free(full->range_scopes);
    free(full->call_runs);
    free(full->thread_starts);
    frs_groups_free(&full->by_item);
    frs_groups_free(&full->by_stream);
}
