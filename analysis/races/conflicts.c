#include "analysis/races/conflicts.h"

#include <search.h>
#include <string.h>

#include "schedule/graph/order.h"

enum {
    /* Past this many views of one interval, an old one is forgotten. */
    MOST_PAST_ACCESSES = 64,
    /* PyTorch's allocator rounds a block up by less than this, or leaves a large one unsplit. */
    LEAST_PADDING = 512,
    PADDING_SHARE = 16,
};

struct past_access {
    uint32_t accessor, access;
    uint32_t stream, call;
};

struct interval {
    int64_t process_id;
    uint64_t first, last;
    FRS_VEC(struct past_access) past; /* oldest first */
};

struct shadow {
    struct frs_analysis *analysis;
    const struct frs_accesses *accesses;
    frs_conflict_list *conflicts;
    void *tree; /* of intervals, none of which overlap */
    struct frs_order *order;
    struct frs_map judged_graphs;

    /* The access at hand. */
    struct past_access now;
    bool has_branches; /* it is in a graph's first launch, whose ops may run side by side */
    bool is_in_launch;
};

/* Intervals that overlap compare as equal, so a search finds one that overlaps the key. */
static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    if (a->process_id != b->process_id)
        return FRS_COMPARE(a->process_id, b->process_id);
    return (a->first > b->last) - (a->last < b->first);
}

static void free_interval(void *interval)
{
    frs_vec_free(&((struct interval *)interval)->past);
    free(interval);
}

/* With the past of `like`. */
static int insert(struct shadow *shadow, const struct interval *like, uint64_t first, uint64_t last)
{
    struct interval *interval = calloc(1, sizeof *interval);
    if (!interval)
        return frs_fail_memory();
    *interval = (struct interval){.process_id = like->process_id, .first = first, .last = last};
    int err = 0;
    frs_vec_each(past, &like->past)
        err = err ? err : frs_vec_push(&interval->past, *past);
    if (!err && tsearch(interval, &shadow->tree, compare_intervals))
        return 0;
    free_interval(interval);
    return frs_fail_memory();
}

/* The overlapping interval with the lowest addresses; NULL if there is none. */
static struct interval *find_first(struct shadow *shadow, struct interval key)
{
    struct interval *first = NULL;
    for (struct interval **found; (found = tfind(&key, &shadow->tree, compare_intervals));) {
        first = *found;
        if (first->first <= key.first)
            break;
        key.last = first->first - 1;
    }
    return first;
}

/* Cuts an interval down to the part inside `key`. What lay outside stays in the tree. */
static int trim(struct shadow *shadow, struct interval *interval, const struct interval *key)
{
    uint64_t first = interval->first, last = interval->last;
    interval->first = FRS_MAX(first, key->first);
    interval->last = FRS_MIN(last, key->last);
    int err = first < key->first ? insert(shadow, interval, first, key->first - 1) : 0;
    return err || last <= key->last ? err : insert(shadow, interval, key->last + 1, last);
}

/* Of a mere pointer, only the byte that it points at counts: chunks of one array do not race. */
static struct frs_footprint footprint_of(const struct frs_memory_access *access)
{
    struct frs_footprint footprint = access->footprint;
    if (!frs_access_is_exact(access) && access->is_partial)
        footprint = (struct frs_footprint){footprint.address, 1, {1, 1}, {0, 0}};
    return footprint;
}

/* Whether `whole` touches whichever of its bytes `part` does. */
static bool covers(const struct frs_memory_access *whole, const struct frs_memory_access *part)
{
    const struct frs_footprint *outer = &whole->footprint, *inner = &part->footprint;
    uint64_t padding =
        frs_access_is_exact(part) ? 0 : FRS_MAX(LEAST_PADDING, inner->bytes / PADDING_SHARE);
    return !whole->is_partial &&
           (memcmp(outer, inner, sizeof *outer) == 0 ||
            (frs_footprint_is_solid(outer) && outer->address <= inner->address &&
             frs_footprint_end(inner) <= frs_footprint_end(outer) + padding));
}

static bool is_certain(const struct frs_memory_access *a, const struct frs_memory_access *b)
{
    return a->source != FRS_SOURCE_INFERRED && b->source != FRS_SOURCE_INFERRED &&
           ((!a->is_partial && !b->is_partial) || covers(a, b) || covers(b, a));
}

/* A graph's own pool is left out: what is freed there is still the graph's. */
static bool is_stale(const struct shadow *shadow, const struct frs_memory_access *past,
                     const struct frs_memory_access *now)
{
    if (!shadow->is_in_launch || past->block == now->block || past->block == FRS_NONE ||
        now->block == FRS_NONE)
        return false;
    const struct frs_allocation_row *own = &shadow->accesses->blocks.items[now->block];
    const struct frs_allocation_row *other = &shadow->accesses->blocks.items[past->block];
    int64_t launch_ns = frs_call_times(shadow->analysis, shadow->now.call).start_ns;
    return !((own->flags | other->flags) & FRS_BLOCK_CAPTURED) && own->end_ns != FRS_NULL &&
           own->end_ns <= other->start_ns &&
           (other->end_ns == FRS_NULL || other->end_ns > launch_ns);
}

static int compare_with(struct shadow *shadow, const struct past_access *past)
{
    const struct frs_accesses *accesses = shadow->accesses;
    const struct past_access *now = &shadow->now;
    const struct frs_memory_access *a = &accesses->all.items[past->access];
    const struct frs_memory_access *b = &accesses->all.items[now->access];
    bool is_in_graph = shadow->has_branches && past->call == now->call;
    bool has_gone = is_stale(shadow, a, b);
    bool needs_order = (a->writes || b->writes) && (past->stream != now->stream || is_in_graph);
    if (past->accessor == now->accessor || !(has_gone || needs_order))
        return 0;
    struct frs_footprint first = footprint_of(a), second = footprint_of(b);
    enum frs_overlap overlap = frs_footprints_overlap(&first, &second);
    if (overlap == FRS_DISJOINT ||
        (is_in_graph &&
         frs_order_precedes(shadow->order, accesses->accessors.items[past->accessor].node,
                            accesses->accessors.items[now->accessor].node)))
        return 0;
    struct frs_conflict conflict = {past->accessor,
                                    now->accessor,
                                    past->access,
                                    now->access,
                                    past->stream,
                                    has_gone ? FRS_STALE : FRS_UNORDERED,
                                    overlap == FRS_OVERLAP && is_certain(a, b),
                                    is_in_graph};
    /* The two may share many intervals. */
    const frs_conflict_list *list = shadow->conflicts;
    for (size_t i = list->count; i-- > 0 && list->count - i <= MOST_PAST_ACCESSES &&
                                 list->items[i].later_access == now->access;) {
        if (list->items[i].earlier == past->accessor && list->items[i].later == now->accessor &&
            list->items[i].earlier_access == past->access)
            return 0;
    }
    return frs_vec_push(shadow->conflicts, conflict);
}

/* Whether the access at hand stands for an earlier one from now on, within an interval. */
static bool replaces(const struct shadow *shadow, const struct past_access *past)
{
    const struct frs_memory_access *old = &shadow->accesses->all.items[past->access];
    const struct frs_memory_access *new = &shadow->accesses->all.items[shadow->now.access];
    if (past->stream != shadow->now.stream ||
        (shadow->has_branches && past->call == shadow->now.call) || old->writes > new->writes)
        return false;
    if (frs_access_is_exact(new) && !new->is_partial && frs_footprint_is_solid(&new->footprint))
        return true;
    return old->source == new->source &&
           old->is_partial ==
               new->is_partial &&memcmp(&old->footprint, &new->footprint, sizeof old->footprint) ==
               0;
}

static int remember(struct shadow *shadow, struct interval *interval)
{
    size_t kept = 0, oldest_alike = SIZE_MAX;
    frs_vec_each(past, &interval->past) {
        if (replaces(shadow, past))
            continue;
        if (past->stream == shadow->now.stream && oldest_alike == SIZE_MAX)
            oldest_alike = kept;
        interval->past.items[kept++] = *past;
    }
    if (kept >= MOST_PAST_ACCESSES) {
        struct past_access *gone =
            interval->past.items + (oldest_alike == SIZE_MAX ? 0 : oldest_alike);
        memmove(gone, gone + 1, (interval->past.items + --kept - gone) * sizeof *gone);
    }
    interval->past.count = kept;
    return frs_vec_push(&interval->past, shadow->now);
}

/* A strided view takes its whole block, or each column of a matrix would cut it once more. */
static struct interval span_of(const struct frs_accesses *accesses,
                               const struct frs_accessor *accessor,
                               const struct frs_memory_access *access)
{
    struct frs_footprint footprint = footprint_of(access);
    struct interval span = {.process_id = accessor->process_id,
                            .first = footprint.address,
                            .last = frs_footprint_end(&footprint) - 1};
    if (!frs_footprint_is_solid(&footprint) && access->block != FRS_NONE) {
        const struct frs_allocation_row *block = &accesses->blocks.items[access->block];
        span.first = FRS_MIN(span.first, (uint64_t)block->address);
        span.last = FRS_MAX(span.last, (uint64_t)(block->address + block->bytes - 1));
    }
    return span;
}

/* Only an op is remembered: the host is done with memory before anything later is enqueued. */
static int apply(struct shadow *shadow, const struct frs_accessor *accessor)
{
    const struct frs_memory_access *access = &shadow->accesses->all.items[shadow->now.access];
    bool is_op = accessor->kind == FRS_ACCESSOR_OP;
    bool overwrites = access->writes && !access->is_partial &&
                      frs_footprint_is_solid(&access->footprint) &&
                      accessor->kind != FRS_ACCESSOR_HOST;
    struct interval rest = span_of(shadow->accesses, accessor, access);
    struct interval fresh = {.process_id = rest.process_id, .past = {&shadow->now, is_op, 1}};
    int err = 0;
    for (struct interval *old;
         !err && rest.first <= rest.last && (old = find_first(shadow, rest));) {
        err = trim(shadow, old, &rest);
        for (size_t i = 0; !err && i < old->past.count && accessor->kind != FRS_ACCESSOR_ALLOCATION;
             i++)
            err = compare_with(shadow, &old->past.items[i]);
        if (overwrites) {
            tdelete(old, &shadow->tree, compare_intervals);
            free_interval(old);
            continue;
        }
        if (!err && is_op)
            err = remember(shadow, old);
        if (!err && is_op && old->first > rest.first)
            err = insert(shadow, &fresh, rest.first, old->first - 1);
        rest.first = old->last + 1;
    }
    return err || !is_op || rest.first > rest.last ? err
                                                   : insert(shadow, &fresh, rest.first, rest.last);
}

static bool is_chain(const struct frs_schedule *schedule, const struct frs_scheduled_call *launch)
{
    for (uint32_t op = launch->first_op + 1; op < launch->first_op + launch->op_count; op++) {
        uint32_t node = schedule->op_nodes[op];
        bool follows = false;
        for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, node, i);
            follows |= edge.from == node - 1 && edge.certainty == FRS_CERTAIN;
        }
        if (!follows)
            return false;
    }
    return true;
}

/* Every launch of a graph has the same edges, so its nodes are compared in the first only. */
static int enter_call(struct shadow *shadow, uint32_t number)
{
    const struct frs_schedule *schedule = shadow->analysis->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, number);
    shadow->now.call = number;
    shadow->is_in_launch = call.is_graph;
    shadow->has_branches = false;
    if (!call.is_graph || frs_map_find(&shadow->judged_graphs, call.shape->graph_id))
        return 0;
    /* Only an imported graph lacks its edges. One of our own may have none, and order by luck. */
    enum frs_edge_set edges = shadow->analysis->is_imported ? FRS_EDGES_ALL : FRS_EDGES_CERTAIN;
    shadow->has_branches = !is_chain(schedule, &call);
    int err = shadow->has_branches && !shadow->order
                  ? frs_order_create(schedule, edges, &shadow->order)
                  : 0;
    return err ? err : frs_map_put(&shadow->judged_graphs, call.shape->graph_id, true);
}

static int take_accessor(struct shadow *shadow, uint32_t number)
{
    const struct frs_accessor *accessor = &shadow->accesses->accessors.items[number];
    int err = 0;
    shadow->now.accessor = number;
    if (accessor->kind == FRS_ACCESSOR_HOST) {
        shadow->now.stream = shadow->now.call = FRS_NONE;
        shadow->has_branches = shadow->is_in_launch = false;
    } else {
        struct frs_node node = frs_schedule_node(shadow->analysis->schedule, accessor->node);
        shadow->now.stream = node.stream;
        err = node.call == shadow->now.call ? 0 : enter_call(shadow, node.call);
    }
    for (uint32_t i = 0; !err && i < accessor->access_count; i++) {
        shadow->now.access = accessor->first_access + i;
        err = apply(shadow, accessor);
    }
    return err;
}

int frs_find_conflicts(struct frs_analysis *analysis, const struct frs_accesses *accesses,
                       frs_conflict_list *conflicts)
{
    struct shadow shadow = {analysis, accesses, conflicts, .now.call = FRS_NONE};
    int err = 0;
    for (uint32_t i = 0; !err && i < accesses->accessors.count; i++)
        err = take_accessor(&shadow, i);
    tdestroy(shadow.tree, free_interval);
    frs_order_free(shadow.order);
    frs_map_free(&shadow.judged_graphs);
    return err;
}
