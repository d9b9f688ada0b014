/*
 * The derived table of steps. A process's steps are its repeated annotation that holds most ops,
 * where names that differ only in digits, as "ProfilerStep#3" and "ProfilerStep#4" do, are one.
 */
#include <ctype.h>

#include "analysis/explain/derived.h"
#include "analysis/explain/usage.h"
#include "common/sort.h"

struct instance {
    const struct frs_nested_range *range;
    int64_t process_id;
    uint64_t family; /* a hash of its thread, and its name without digits */
    struct frs_usage usage;
    int64_t duration_ns;
};

struct census {
    const struct frs_analysis *analysis;
    struct frs_interval ran; /* of the op at hand */
    FRS_VEC(struct instance) instances;
    struct frs_map by_range;
};

static uint64_t family_of(int64_t thread_id, const char *name)
{
    uint64_t hash = frs_hash_mix(1, thread_id);
    for (; name && *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : frs_hash_mix(hash, (unsigned char)*name);
    return hash;
}

static int count_op(const struct frs_nested_range *range, void *context)
{
    struct census *census = context;
    if (range->kind != FRS_RANGE_ANNOTATION)
        return 0;
    int64_t index = frs_map_get(&census->by_range, (uintptr_t)range, -1);
    if (index < 0) {
        index = (int64_t)census->instances.count;
        const struct frs_trace *trace = census->analysis->trace;
        const struct frs_thread_row *thread =
            frs_trace_row(trace, FRS_TABLE_THREADS, range->thread_id);
        struct instance instance = {
            .range = range,
            .process_id = thread ? thread->process_id : FRS_NULL,
            .family = family_of(range->thread_id, frs_trace_text(trace, range->name)),
        };
        if (frs_vec_push(&census->instances, instance) ||
            frs_map_put(&census->by_range, (uintptr_t)range, index))
            return -ENOMEM;
    }
    frs_usage_add(&census->instances.items[index].usage, census->ran);
    return 0;
}

static int compare_instances(const void *left, const void *right)
{
    const struct instance *a = left;
    const struct instance *b = right;
    if (a->process_id != b->process_id)
        return FRS_COMPARE(a->process_id, b->process_id);
    return a->family != b->family ? FRS_COMPARE(a->family, b->family)
                                  : FRS_COMPARE(a->range, b->range);
}

/* The host runs ahead of the device, so a step counts from when the one before it was all done. */
static int emit_steps(struct frs_derivation *out, struct instance *steps, size_t count)
{
    int64_t *durations = calloc(count, sizeof *durations);
    if (!durations)
        return frs_fail_memory();
    int64_t done_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        const struct frs_nested_range *range = steps[i].range;
        int64_t start_ns = FRS_MAX(range->start_ns, done_ns);
        done_ns = FRS_MAX(start_ns, steps[i].usage.last_ns);
        if (range->end_ns != FRS_MAX_TIME_NS)
            done_ns = FRS_MAX(done_ns, range->end_ns);
        steps[i].duration_ns = done_ns - start_ns;
        durations[i] = steps[i].duration_ns;
    }
    qsort(durations, count, sizeof *durations, frs_compare_int64);
    for (size_t i = 0; i < count; i++) {
        const struct frs_nested_range *range = steps[i].range;
        frs_emit(out, range->id, range->thread_id, frs_derived_text(out, range->name),
                 (int64_t)i + 1, steps[i].duration_ns, durations[(count - 1) / 2],
                 steps[i].usage.ops, steps[i].usage.busy_ns);
    }
    free(durations);
    return out->err;
}

/* Emits the steps of the process that *next is in, and moves *next past that process. */
static int emit_process(struct frs_derivation *out, struct instance **next,
                        const struct instance *end)
{
    int64_t process_id = (*next)->process_id;
    struct instance *best = NULL;
    size_t best_count = 0;
    int64_t best_ops = 0;
    int64_t most_ops = 0;
    while (*next < end && (*next)->process_id == process_id) {
        struct instance *first = *next;
        int64_t ops = 0;
        for (; *next < end && (*next)->process_id == process_id && (*next)->family == first->family;
             ++*next)
            ops += (*next)->usage.ops;
        size_t count = *next - first;
        most_ops = FRS_MAX(most_ops, ops);
        /* With the same ops, the outer range is the step. */
        if (count > 1 &&
            (!best || ops > best_ops || (ops == best_ops && first->range < best->range))) {
            best = first;
            best_count = count;
            best_ops = ops;
        }
    }
    /* In a trace of one step, what repeats is only a small part of it. */
    return best && 2 * best_ops > most_ops ? emit_steps(out, best, best_count) : 0;
}

static int derive_steps(struct frs_derivation *out)
{
    const struct frs_analysis *analysis = out->analysis;
    struct census census = {.analysis = analysis};
    int err = 0;
    for (size_t i = 0; !err && i < analysis->by_start.count; i++) {
        struct frs_scheduled_op op =
            frs_schedule_op(analysis->schedule, analysis->by_start.items[i]);
        census.ran = frs_times_get(analysis->times, op.node);
        err = frs_walk_ranges_of_call(analysis, op.call, count_op, &census);
    }
    frs_map_free(&census.by_range);
    frs_vec_sort(&census.instances, compare_instances);
    struct instance *first = census.instances.items;
    for (struct instance *next = first; !err && first && next < first + census.instances.count;)
        err = emit_process(out, &next, first + census.instances.count);
    frs_vec_free(&census.instances);
    return err;
}

FRS_DERIVED_TABLE(steps, FRS_INT(range_id), FRS_INT(thread_id), FRS_TEXT(name), FRS_INT(number),
                  FRS_INT(duration_ns), FRS_INT(median_ns), FRS_INT(ops), FRS_INT(busy_ns));
