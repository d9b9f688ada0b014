#include "schema/nesting.h"

#include "common/operators.h"
#include "common/search.h"
#include "common/sort.h"
#include "schema/read/state.h"

/* Each op counts towards every range around it, so depth multiplies the work of most analyses. */
enum {
    MAX_DEPTH = 1 << 14
};

struct thread {
    int64_t id;
    size_t number, count;
};

struct collection {
    const struct frs_trace *trace;
    FRS_VEC(struct frs_nested_range) list;
    FRS_VEC(struct frs_nested_range) shapes; /* what similar rows share */
    FRS_VEC(struct frs_range_inputs) inputs;
    /* Until they are linked, a range's `parent` is the number of its thread here. */
    FRS_VEC(struct thread) threads;
    struct frs_map thread_numbers;
};

/*
 * A trace of format version 1 has the ranges of emit_nvtx() and CUB as annotations, and the first
 * releases of PyTorch's profiler filed its steps as operators.
 */
static bool is_operator(const struct frs_trace *trace, const struct frs_range_row *range)
{
    char unused[FRS_OPERATOR_NAME_BYTES];
    const char *name = frs_trace_text(trace, range->name);
    if (frs_is_library_domain(frs_trace_text(trace, range->domain)))
        return true;
    return range->kind == FRS_RANGE_OPERATOR ? !frs_names_profiler_step(name)
                                             : frs_read_emitted_name(name, unused);
}

static int add_shape(struct collection *collection, const struct frs_range_row *range)
{
    struct frs_nested_range shape = {
        .thread_id = range->thread_id,
        .name = range->name == FRS_NULL ? -1 : (int32_t)range->name,
        .inputs = -1,
        .kind = is_operator(collection->trace, range) ? FRS_RANGE_OPERATOR : FRS_RANGE_ANNOTATION,
    };
    if (range->kind == FRS_RANGE_INTERVAL || range->kind == FRS_RANGE_MARK)
        shape.kind = range->kind;
    size_t number = frs_map_get(&collection->thread_numbers, range->thread_id,
                                (int64_t)collection->threads.count);
    shape.parent = (int32_t)number;
    if (number == collection->threads.count &&
        (frs_vec_push(&collection->threads, (struct thread){range->thread_id, number, 0}) ||
         frs_map_put(&collection->thread_numbers, range->thread_id, (int64_t)number)))
        return -ENOMEM;
    if (range->input_shapes != FRS_NULL || range->input_types != FRS_NULL) {
        shape.inputs = (int32_t)collection->inputs.count;
        if (frs_vec_push(&collection->inputs,
                         (struct frs_range_inputs){range->input_shapes, range->input_types}))
            return -ENOMEM;
    }
    return frs_vec_push(&collection->shapes, shape);
}

static int collect(const void *row, uint32_t *shape, void *context)
{
    struct collection *collection = context;
    const struct frs_range_row *range = row;
    if (*shape == UINT32_MAX) {
        *shape = collection->shapes.count;
        if (add_shape(collection, range))
            return -ENOMEM;
    }
    struct frs_nested_range nested = collection->shapes.items[*shape];
    if (range->start_ns == FRS_NULL || nested.kind == FRS_RANGE_MARK)
        return 0;
    nested.id = range->id;
    nested.start_ns = range->start_ns;
    nested.end_ns = range->end_ns == FRS_NULL ? FRS_MAX_TIME_NS : range->end_ns;
    collection->threads.items[nested.parent].count++;
    return frs_vec_push(&collection->list, nested);
}

/* Each thread's ranges come nearly in order, so this leaves little for a sort to move. */
static int group_by_thread(struct collection *collection)
{
    const struct frs_nested_range *ranges = collection->list.items;
    if (collection->threads.count < 2)
        return 0;
    size_t *places = calloc(collection->threads.count, sizeof *places), place = 0;
    struct frs_nested_range *grouped = malloc((collection->list.count + 1) * sizeof *grouped);
    if (!places || !grouped) {
        free(places);
        free(grouped);
        return frs_fail_memory();
    }
    frs_vec_sort(&collection->threads, frs_compare_int64);
    frs_vec_each(thread, &collection->threads) {
        places[thread->number] = place;
        place += thread->count;
    }
    for (size_t i = 0; i < collection->list.count; i++)
        grouped[places[ranges[i].parent]++] = ranges[i];
    free(places);
    free(collection->list.items);
    collection->list.items = grouped;
    return 0;
}

static int compare_ranges(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct frs_nested_range *a = left;
    const struct frs_nested_range *b = right;
    if ((a->kind == FRS_RANGE_INTERVAL) != (b->kind == FRS_RANGE_INTERVAL))
        return a->kind == FRS_RANGE_INTERVAL ? 1 : -1;
    if (a->thread_id != b->thread_id)
        return FRS_COMPARE(a->thread_id, b->thread_id);
    if (a->start_ns != b->start_ns)
        return FRS_COMPARE(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return FRS_COMPARE(b->end_ns, a->end_ns);
    return FRS_COMPARE(a->id, b->id);
}

/* `index` or its nearest ancestor that is on this thread and lasts until end_ns; or -1. */
static int32_t climb(const struct frs_nested_range *ranges, int32_t index, int64_t thread_id,
                     int64_t end_ns)
{
    if (index >= 0 && ranges[index].thread_id != thread_id)
        return -1;
    while (index >= 0 && ranges[index].end_ns < end_ns)
        index = ranges[index].parent;
    return index;
}

static int link_parents(const struct frs_trace *trace, struct frs_nesting *nesting)
{
    for (size_t i = 0; i < nesting->count; i++) {
        struct frs_nested_range *range = &nesting->ranges[i];
        bool nests = range->kind != FRS_RANGE_INTERVAL;
        nesting->nested_count += nests;
        range->parent =
            nests ? climb(nesting->ranges, (int32_t)i - 1, range->thread_id, range->end_ns) : -1;
        range->depth = range->parent < 0 ? 0 : nesting->ranges[range->parent].depth + 1;
        nesting->most_depth = FRS_MAX(nesting->most_depth, range->depth);
        if (range->kind != FRS_RANGE_OPERATOR && frs_vec_push(&nesting->annotations, i))
            return -ENOMEM;
        if (range->depth == MAX_DEPTH)
            return frs_fail(-E2BIG, "the ranges of %s nest more than %d deep, which is the limit",
                            trace->name, MAX_DEPTH);
    }
    return 0;
}

static int compare_process_ranges(const void *left, const void *right)
{
    const struct frs_process_range *a = left, *b = right;
    if (a->process_id != b->process_id)
        return FRS_COMPARE(a->process_id, b->process_id);
    return a->range->start_ns != b->range->start_ns
               ? FRS_COMPARE(a->range->start_ns, b->range->start_ns)
               : FRS_COMPARE(a->range, b->range);
}

static int list_process_wide(const struct frs_trace *trace, struct frs_nesting *nesting)
{
    FRS_VEC(struct frs_process_range) list = {0};
    int err = 0;
    for (size_t i = 0; i < nesting->annotations.count && !err; i++) {
        const struct frs_nested_range *range = &nesting->ranges[nesting->annotations.items[i]];
        const char *name = range->name < 0 ? NULL : frs_trace_text(trace, range->name);
        if (range->kind == FRS_RANGE_ANNOTATION && !frs_names_a_test(name))
            continue;
        const struct frs_thread_row *thread =
            frs_trace_row(trace, FRS_TABLE_THREADS, range->thread_id);
        if (thread)
            err = frs_vec_push(&list, (struct frs_process_range){thread->process_id, range, NULL});
    }
    frs_vec_sort(&list, compare_process_ranges);
    frs_vec_each(each, &list) {
        const struct frs_process_range *earlier = each > list.items ? each - 1 : NULL;
        while (earlier && earlier->range->end_ns <= each->range->end_ns)
            earlier = earlier->outlasting;
        each->outlasting = earlier;
    }
    nesting->process_wide = list.items;
    nesting->process_wide_count = list.count;
    return err;
}

int frs_trace_nesting(struct frs_trace *trace, const struct frs_nesting **out)
{
    *out = &trace->nesting;
    if (trace->has_nesting)
        return 0;
    if (frs_trace_count(trace, FRS_TABLE_RANGES) > INT32_MAX / 2)
        return frs_fail(-E2BIG, "%s has more than 2^30 ranges", trace->name);
    struct collection collection = {.trace = trace};
    int err = frs_vec_reserve(&collection.list, frs_trace_count(trace, FRS_TABLE_RANGES));
    err = err ? err : frs_trace_scan_shaped(trace, FRS_TABLE_RANGES, collect, &collection);
    err = err ? err : group_by_thread(&collection);
    frs_vec_free(&collection.shapes);
    frs_vec_free(&collection.threads);
    frs_map_free(&collection.thread_numbers);
    err = err ? err
              : frs_sort(collection.list.items, collection.list.count,
                         sizeof *collection.list.items, compare_ranges, NULL);
    struct frs_nesting nesting = {.ranges = collection.list.items,
                                  .count = collection.list.count,
                                  .inputs = collection.inputs.items,
                                  .hints = trace->nesting_hints};
    if (!err)
        err = link_parents(trace, &nesting);
    if (!err)
        err = list_process_wide(trace, &nesting);
    if (err) {
        free(nesting.ranges);
        free(nesting.inputs);
        frs_vec_free(&nesting.annotations);
        free(nesting.process_wide);
        return err;
    }
    trace->nesting = nesting;
    trace->has_nesting = true;
    return 0;
}

static bool starts_by(const struct frs_nested_range *range, int64_t thread_id, int64_t at_ns)
{
    return range->thread_id < thread_id ||
           (range->thread_id == thread_id && range->start_ns <= at_ns);
}

/*
 * The place of the first range that starts after at_ns on this thread, or is on a later one. Most
 * searches are for a time near the last, so one widens from there.
 */
static int32_t first_after(const struct frs_nesting *nesting, int64_t thread_id, int64_t at_ns)
{
    if (!nesting->nested_count)
        return 0;
    const struct frs_nested_range *ranges = nesting->ranges;
    atomic_size_t *hint = &nesting->hints[(uint64_t)thread_id % FRS_NESTING_HINTS];
    size_t low = atomic_load_explicit(hint, memory_order_relaxed), high = low;
    for (size_t step = 1; low && !starts_by(&ranges[low - 1], thread_id, at_ns); step *= 2) {
        high = low - 1;
        low -= FRS_MIN(step, low);
    }
    for (size_t step = 1;
         high < nesting->nested_count && starts_by(&ranges[high], thread_id, at_ns); step *= 2) {
        low = high + 1;
        high = FRS_MIN(high + step, nesting->nested_count);
    }
    low += FRS_COUNT_LEADING(i, high - low, starts_by(&ranges[low + i], thread_id, at_ns));
    atomic_store_explicit(hint, low, memory_order_relaxed);
    return (int32_t)low;
}

const struct frs_nested_range *frs_nesting_around(const struct frs_nesting *nesting,
                                                  int64_t thread_id, int64_t start_ns,
                                                  int64_t end_ns)
{
    int32_t index = climb(nesting->ranges, first_after(nesting, thread_id, start_ns) - 1, thread_id,
                          FRS_MAX(start_ns, end_ns));
    return index < 0 ? NULL : &nesting->ranges[index];
}

const struct frs_nested_range *frs_nesting_at(const struct frs_nesting *nesting, int64_t thread_id,
                                              int64_t at_ns, int64_t *until_ns)
{
    int32_t next = first_after(nesting, thread_id, at_ns);
    if ((size_t)next < nesting->nested_count && nesting->ranges[next].thread_id == thread_id)
        *until_ns = FRS_MIN(*until_ns, nesting->ranges[next].start_ns);
    int32_t index = climb(nesting->ranges, next - 1, thread_id, at_ns + 1);
    if (index < 0)
        return NULL;
    *until_ns = FRS_MIN(*until_ns, nesting->ranges[index].end_ns);
    return &nesting->ranges[index];
}

const struct frs_nested_range *frs_nesting_find(const struct frs_nesting *nesting,
                                                const struct frs_range_row *row)
{
    struct frs_nested_range key = {
        .id = row->id,
        .thread_id = row->thread_id,
        .start_ns = row->start_ns,
        .end_ns = row->end_ns == FRS_NULL ? FRS_MAX_TIME_NS : row->end_ns,
    };
    const struct frs_nested_range *ranges = nesting->ranges;
    size_t place =
        FRS_COUNT_LEADING(i, nesting->nested_count, compare_ranges(&ranges[i], &key, NULL) < 0);
    return place < nesting->nested_count && ranges[place].id == row->id ? &ranges[place] : NULL;
}
