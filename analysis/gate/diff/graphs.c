/*
 * A node is known by its name and, among namesakes, by the order in which they were added to the
 * graph: "gemm (2 of 5)". So a graph that gains or loses a gemm has other nodes than it had, and no
 * edge of a gemm is compared with the wrong one. Each graph is looked at in its first launch only.
 */
#include "analysis/gate/diff/graphs.h"

#include <stdio.h>

struct launch {
    uint32_t item;
    struct frs_scheduled_call call;
    uint32_t index;
    FRS_VEC(uint32_t) labels; /* a text for each op */
    struct frs_map ops;       /* the reverse */
};

typedef int launch_visitor(const struct launch *launch, void *context);

static int compare_nodes(const void *left, const void *right, void *schedule)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_node = frs_schedule_op(schedule, a).shape->graph_node;
    int64_t b_node = frs_schedule_op(schedule, b).shape->graph_node;
    return a_node != b_node ? FRS_COMPARE(a_node, b_node) : FRS_COMPARE(a, b);
}

static int label_nodes(struct frs_full_outline *full, struct launch *launch)
{
    struct frs_analysis *analysis = full->analysis;
    uint32_t first = launch->call.first_op, count = launch->call.op_count;
    struct frs_map totals = {0}, seen = {0}; /* by the address of a name */
    uint32_t *order = frs_index_array(count);
    int err = order ? frs_vec_reserve(&launch->labels, count) : -ENOMEM;
    for (uint32_t i = 0; i < count && !err; i++) {
        uintptr_t name = (uintptr_t)frs_op_name(analysis, order[i] = first + i);
        err = frs_map_put(&totals, name, frs_map_get(&totals, name, 0) + 1);
    }
    if (!err)
        qsort_r(order, count, sizeof *order, compare_nodes, analysis->schedule);
    frs_map_clear(&launch->ops);
    for (uint32_t i = 0; i < count && !err; i++) {
        const char *name = frs_op_name(analysis, order[i]);
        int nth = (int)frs_map_get(&seen, (uintptr_t)name, 0) + 1;
        int total = (int)frs_map_get(&totals, (uintptr_t)name, 0);
        struct frs_name label;
        snprintf(label.text, sizeof label.text, total > 1 ? "%s (%d of %d)" : "%s", name, nth,
                 total);
        uint32_t text = frs_outline_intern(&full->outline, label.text);
        launch->labels.items[order[i] - first] = text;
        if (frs_map_put(&seen, (uintptr_t)name, nth) || frs_map_put(&launch->ops, text, order[i]))
            err = -ENOMEM;
    }
    free(order);
    frs_map_free(&totals);
    frs_map_free(&seen);
    return err;
}

/* The first launch of each graph by each item. */
static int visit_launches(struct frs_full_outline *full, launch_visitor *visit, void *context)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    struct launch launch = {0};
    struct frs_map visited = {0};
    int err = 0;
    frs_vec_each(run, &full->runs) {
        if (err || full->outline.items.items[run->item].kind != FRS_ITEM_GRAPH)
            continue;
        launch.item = run->item;
        launch.index = run->call;
        launch.call = frs_schedule_call(schedule, run->call);
        int64_t graph =
            frs_graph_of(launch.call.shape, frs_schedule_op(schedule, launch.call.first_op).shape);
        uint64_t key =
            frs_hash_mix(frs_hash_mix(1, graph), (uint64_t)run->item << 32 | launch.call.op_count);
        if (frs_map_find(&visited, key))
            continue;
        err = frs_map_put(&visited, key, true);
        err = err ? err : label_nodes(full, &launch);
        err = err ? err : visit(&launch, context);
    }
    frs_vec_free(&launch.labels);
    frs_map_free(&launch.ops);
    frs_map_free(&visited);
    return err;
}

static int add_edges(const struct launch *launch, void *context)
{
    struct frs_full_outline *full = context;
    const struct frs_schedule *schedule = full->analysis->schedule;
    int err = 0;
    for (uint32_t i = 0; i < launch->call.op_count; i++) {
        uint32_t node = frs_schedule_op(schedule, launch->call.first_op + i).node;
        for (uint32_t j = 0; j < frs_schedule_node(schedule, node).edge_count && !err; j++) {
            struct frs_edge edge = frs_schedule_edge(schedule, node, j);
            struct frs_node from = frs_schedule_node(schedule, edge.from);
            if (from.kind != FRS_NODE_OP || from.call != launch->index ||
                edge.certainty != FRS_CERTAIN)
                continue;
            err = frs_outline_add_fact(
                &full->outline,
                (struct frs_fact_key){launch->item, FRS_FACT_EDGE, launch->labels.items[i],
                                      launch->labels.items[from.op - launch->call.first_op]});
        }
    }
    return err;
}

int frs_find_graph_edges(struct frs_full_outline *full)
{
    return visit_launches(full, add_edges, full);
}

/* Graphs that one item launches may share nodes, so an edge is lost only if none of them has it. */
struct edge_search {
    struct frs_comparison *comparison;
    struct frs_map
        lacking; /* by fact of the base: the op that lacks it, or FRS_NONE if one has it */
};

/* An importer has no graph's edges, and a window may have opened after a graph was made. */
static bool knows_edges(const struct frs_analysis *analysis)
{
    return !analysis->is_imported && analysis->has_all_records;
}

static int try_edges(const struct launch *launch, void *context)
{
    struct edge_search *search = context;
    const struct frs_diff_side *base = &search->comparison->base, *new = &search->comparison->new;
    const struct frs_analysis *analysis = search->comparison->full->analysis;
    if (new->items[launch->item] == FRS_NONE)
        return 0;
    const struct frs_item *item = frs_side_item(base, new->items[launch->item]);
    int err = 0;
    for (uint32_t i = item->first_fact; i < item->first_fact + item->fact_count && !err; i++) {
        struct frs_fact_key key = base->outline->facts.items[i].key;
        if (key.kind != FRS_FACT_EDGE || frs_counterpart(base, new, key))
            continue;
        uint32_t from = frs_map_get(&launch->ops, key.number, FRS_NONE);
        uint32_t to = frs_map_get(&launch->ops, key.object, FRS_NONE);
        if (from == FRS_NONE || to == FRS_NONE)
            continue;
        if (frs_order_precedes(knows_edges(analysis) ? analysis->certain_order
                                                     : analysis->any_order,
                               frs_schedule_op(analysis->schedule, from).node,
                               frs_schedule_op(analysis->schedule, to).node))
            err = frs_map_put(&search->lacking, i, FRS_NONE);
        else if (!frs_map_find(&search->lacking, i))
            err = frs_map_put(&search->lacking, i, to);
    }
    return err;
}

int frs_find_lost_graph_edges(struct frs_comparison *comparison)
{
    struct edge_search search = {.comparison = comparison};
    const struct frs_outline *base = comparison->base.outline;
    const struct frs_analysis *analysis = comparison->full->analysis;
    int err = visit_launches(comparison->full, try_edges, &search);
    for (size_t i = 0; i < base->facts.count && !err; i++) {
        uint32_t op = frs_map_get(&search.lacking, i, FRS_NONE);
        if (op == FRS_NONE)
            continue;
        struct frs_violation violation = frs_violation(
            FRS_RULE_LOST_DEPENDENCY, frs_schedule_op(analysis->schedule, op).call, op);
        violation.at_most_warns = !knows_edges(analysis);
        frs_findings_add(comparison->findings, violation, "in a graph, %s no longer waits for %s",
                         frs_outline_string(base, base->facts.items[i].key.object),
                         frs_outline_string(base, base->facts.items[i].key.number));
    }
    frs_map_free(&search.lacking);
    return err;
}
