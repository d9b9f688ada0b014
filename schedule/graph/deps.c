/*
 * Projects the graph onto its ops. Every other node carries a frontier: for each stream, the latest
 * op that it comes after. An op takes its edges from the frontiers that lead into it.
 */
#include "schedule/graph/deps.h"

#include "common/bits.h"
#include "common/search.h"

/* A wider frontier is cleared of ops that others in it are known to follow. */
#define WIDE 16
/* Each sync carries an entry for each stream, so with thousands of both the work is quadratic. */
#define STEPS_OF_ANY_GRAPH (UINT64_C(1) << 24)
#define STEPS_PER_NODE UINT64_C(256)

struct entry {
    uint32_t stream;
    uint32_t node; /* an op, or the closing marker of a graph launch for all of its ops */
    uint32_t call;
    uint8_t reason;
    bool is_inferred;
    bool may_overlap;
};

/* Never changed once made, and shared by the nodes that add nothing to it. */
struct frontier {
    size_t users;
    uint64_t serial;
    size_t count;
    struct entry entries[]; /* by key() */
};

struct stream_state {
    uint64_t launch_serial; /* of the host's frontier when it last enqueued here */
    uint32_t followed_node; /* the latest of its ops with a certain edge to another stream... */
    struct entry follower;  /* ...and where that led */
};

struct projection {
    const struct frs_schedule *schedule;
    enum frs_edge_set set;
    frs_dep_visitor *visit;
    void *context;
    uint64_t *is_used;        /* by node: an edge leaves it */
    uint64_t *is_last_use;    /* by edge, in node order: no later one leaves the same node */
    struct frs_map frontiers; /* of nodes that are still to be used */
    /* By two streams: the latest op of one that the host put before the other. */
    struct frs_map known;
    struct stream_state *streams;
    FRS_VEC(struct entry) gathered;
    uint64_t serial;
    uint64_t steps;
};

static uint64_t key(const struct entry *entry)
{
    return (uint64_t)entry->stream << 3 | (entry->reason == FRS_REASON_HOST) << 2 |
           entry->is_inferred << 1 | entry->may_overlap;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (key(a) != key(b))
        return FRS_COMPARE(key(a), key(b));
    if (a->node != b->node)
        return FRS_COMPARE(b->node, a->node);
    return a->reason != b->reason ? FRS_COMPARE(a->reason, b->reason)
                                  : FRS_COMPARE(a->call, b->call);
}

static struct frontier *frontier_of(const struct projection *p, uint32_t node)
{
    return (struct frontier *)(intptr_t)frs_map_get(&p->frontiers, node, 0);
}

static void release(struct frontier *frontier)
{
    if (frontier && --frontier->users == 0)
        free(frontier);
}

static bool is_closing(const struct projection *p, uint32_t node, const struct frs_node *info)
{
    return info->kind == FRS_NODE_MARKER && node > p->schedule->call_nodes[info->call] + 1;
}

/* An entry keeps the reason of the last edge that says more than "next in line". */
static struct entry carry(const struct projection *p, struct entry entry, struct frs_edge edge,
                          const struct frs_node *target)
{
    entry.is_inferred |= edge.certainty != FRS_CERTAIN;
    entry.may_overlap |= edge.may_overlap;
    if (entry.reason == FRS_REASON_HOST || edge.reason == FRS_REASON_STREAM ||
        edge.reason > FRS_REASON_VALUE)
        return entry;
    entry.reason = edge.reason;
    entry.call = target->call;
    if (edge.reason == FRS_REASON_LEGACY && target->stream != FRS_NONE &&
        p->schedule->streams[target->stream].kind != FRS_STREAM_KIND_LEGACY)
        entry.call = frs_schedule_node(p->schedule, edge.from).call;
    return entry;
}

/* Returns 1 if the host has not already put this entry before the stream. */
static int is_news(struct projection *p, const struct entry *entry, uint32_t stream)
{
    uint64_t pair = ((uint64_t)stream << 32 | entry->stream) << 1;
    if (frs_map_get(&p->known, pair, -1) >= entry->node ||
        frs_map_get(&p->known, pair | entry->is_inferred, -1) >= entry->node)
        return 0;
    if (!entry->may_overlap && frs_map_put(&p->known, pair | entry->is_inferred, entry->node))
        return -ENOMEM;
    return 1;
}

static int gather(struct projection *p, struct entry entry, struct frs_edge edge,
                  const struct frs_node *target)
{
    if (++p->steps > STEPS_OF_ANY_GRAPH + STEPS_PER_NODE * p->schedule->node_count)
        return frs_fail(-E2BIG, "%s synchronises too many streams (%u) to order their ops",
                        frs_trace_name(p->schedule->trace), p->schedule->stream_count);
    entry = carry(p, entry, edge, target);
    if (target->stream != FRS_NONE && edge.reason != FRS_REASON_STREAM) {
        if (entry.stream == target->stream)
            return 0;
        int news = entry.reason == FRS_REASON_HOST ? is_news(p, &entry, target->stream) : 1;
        if (news <= 0)
            return news;
    }
    return frs_vec_push(&p->gathered, entry);
}

static int emit_one(struct projection *p, const struct entry *entry, uint32_t from_node,
                    const struct frs_node *target)
{
    struct frs_dep dep = {frs_schedule_node(p->schedule, from_node).op,
                          target->op,
                          entry->call == FRS_NONE ? target->call : entry->call,
                          entry->reason,
                          entry->is_inferred,
                          entry->may_overlap};
    return p->visit(&dep, p->context);
}

static int emit(struct projection *p, const struct entry *entry, uint32_t node,
                const struct frs_node *target)
{
    struct stream_state *source = &p->streams[entry->stream];
    if (target->stream != FRS_NONE && entry->stream != target->stream && !entry->may_overlap &&
        !entry->is_inferred && entry->node >= source->followed_node) {
        source->followed_node = entry->node;
        source->follower = (struct entry){.stream = target->stream, .node = node};
    }
    struct frs_node from = frs_schedule_node(p->schedule, entry->node);
    if (from.kind == FRS_NODE_OP)
        return emit_one(p, entry, entry->node, target);
    int err = 0;
    for (uint32_t i = 0; !err && i < from.edge_count; i++)
        err = emit_one(p, entry, frs_schedule_edge(p->schedule, entry->node, i).from, target);
    return err;
}

static int take_edge(struct projection *p, uint32_t node, const struct frs_node *target,
                     struct frs_edge edge)
{
    struct frs_node from = frs_schedule_node(p->schedule, edge.from);
    if (from.kind == FRS_NODE_OP || is_closing(p, edge.from, &from)) {
        struct entry own = {from.stream, edge.from, FRS_NONE, FRS_REASON_STREAM, false, false};
        if (from.stream == FRS_NONE)
            return 0;
        if (target->kind != FRS_NODE_OP)
            return gather(p, own, edge, target);
        own = carry(p, own, edge, target);
        return emit(p, &own, node, target);
    }
    const struct frontier *frontier = frontier_of(p, edge.from);
    if (!frontier)
        return 0;
    if (edge.reason == FRS_REASON_LAUNCH && edge.certainty == FRS_CERTAIN &&
        target->stream != FRS_NONE) {
        if (p->streams[target->stream].launch_serial == frontier->serial)
            return 0;
        p->streams[target->stream].launch_serial = frontier->serial;
    }
    int err = 0;
    for (size_t i = 0; !err && i < frontier->count; i++)
        err = gather(p, frontier->entries[i], edge, target);
    return err;
}

static bool is_superseded(const struct projection *p, const struct entry *entry)
{
    const struct stream_state *state = &p->streams[entry->stream];
    if (state->followed_node < entry->node || !state->follower.node)
        return false;
    const struct entry *entries = p->gathered.items;
    size_t low =
        FRS_COUNT_LEADING(i, p->gathered.count, entries[i].stream < state->follower.stream);
    for (; low < p->gathered.count && entries[low].stream == state->follower.stream; low++)
        if (entries[low].node >= state->follower.node && !entries[low].may_overlap &&
            entries[low].is_inferred <= entry->is_inferred)
            return true;
    return false;
}

/* Keeps the latest entry of each key. */
static void settle(struct projection *p)
{
    frs_vec_sort(&p->gathered, compare_entries);
    size_t count = 0;
    frs_vec_each(entry, &p->gathered)
        if (count == 0 || key(entry) != key(&p->gathered.items[count - 1]))
            p->gathered.items[count++] = *entry;
    p->gathered.count = count;
}

static int keep(struct projection *p, uint32_t node, struct frontier *frontier)
{
    frontier->users++;
    int err = frs_map_put(&p->frontiers, node, (intptr_t)frontier);
    if (err)
        release(frontier);
    return err;
}

static int keep_gathered(struct projection *p, uint32_t node)
{
    struct frontier *frontier = malloc(sizeof *frontier + p->gathered.count * sizeof(struct entry));
    if (!frontier)
        return frs_fail_memory();
    *frontier = (struct frontier){.serial = ++p->serial};
    frs_vec_each(entry, &p->gathered)
        if (p->gathered.count <= WIDE || !is_superseded(p, entry))
            frontier->entries[frontier->count++] = *entry;
    return keep(p, node, frontier);
}

static int project_node(struct projection *p, uint32_t node, const struct frs_node *info)
{
    bool is_used = frs_bit(p->is_used, node);
    if (is_closing(p, node, info) || (info->kind != FRS_NODE_OP && !is_used))
        return 0;
    p->gathered.count = 0;
    int err = 0;
    for (uint32_t i = 0; !err && i < info->edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(p->schedule, node, i);
        if (edge.reason == FRS_REASON_THREAD && info->edge_count == 1) {
            struct frontier *same = frontier_of(p, edge.from);
            return same ? keep(p, node, same) : 0;
        }
        if (frs_edge_is_in(edge, p->set))
            err = take_edge(p, node, info, edge);
    }
    if (err || !p->gathered.count)
        return err;
    settle(p);
    if (info->kind != FRS_NODE_OP)
        return keep_gathered(p, node);
    uint32_t certain = FRS_NONE; /* an inferred twin of this one would say nothing new */
    for (size_t i = 0; !err && i < p->gathered.count; i++) {
        const struct entry *entry = &p->gathered.items[i];
        if (!entry->is_inferred || entry->node != certain)
            err = emit(p, entry, node, info);
        if (!entry->is_inferred && !entry->may_overlap)
            certain = entry->node;
    }
    return err;
}

static void find_uses(struct projection *p)
{
    const struct frs_schedule *schedule = p->schedule;
    size_t edge = schedule->edges.count;
    for (uint32_t node = schedule->node_count; node-- > 0;) {
        for (uint32_t i = frs_schedule_node(schedule, node).edge_count; i-- > 0;) {
            uint32_t from = frs_schedule_edge(schedule, node, i).from;
            edge--;
            if (!frs_bit(p->is_used, from))
                frs_bit_set(p->is_last_use, edge);
            frs_bit_set(p->is_used, from);
        }
    }
}

static int project(struct projection *p)
{
    const struct frs_schedule *schedule = p->schedule;
    find_uses(p);
    size_t edge = 0;
    int err = 0;
    for (uint32_t node = 0; !err && node < schedule->node_count; node++) {
        struct frs_node info = frs_schedule_node(schedule, node);
        err = project_node(p, node, &info);
        for (uint32_t i = 0; i < info.edge_count; i++, edge++) {
            if (p->frontiers.count && frs_bit(p->is_last_use, edge)) {
                uint32_t from = frs_schedule_edge(schedule, node, i).from;
                release(frontier_of(p, from));
                frs_map_remove(&p->frontiers, from);
            }
        }
    }
    return err;
}

int frs_schedule_deps(const struct frs_schedule *schedule, enum frs_edge_set set,
                      frs_dep_visitor *visit, void *context)
{
    struct projection p = {.schedule = schedule,
                           .set = set,
                           .visit = visit,
                           .context = context,
                           .is_used = frs_bits_new(schedule->node_count),
                           .is_last_use = frs_bits_new(schedule->edges.count),
                           .streams = calloc(schedule->stream_count + 1, sizeof *p.streams)};
    int err = p.is_used && p.is_last_use && p.streams ? project(&p) : frs_fail_memory();
    frs_map_each(entry, &p.frontiers)
        release((struct frontier *)(intptr_t)entry->value);
    frs_map_free(&p.frontiers);
    frs_map_free(&p.known);
    frs_vec_free(&p.gathered);
    free(p.is_used);
    free(p.is_last_use);
    free(p.streams);
    return err;
}
