/*
 * Copies and memsets that touch the same memory, one of them writing, with nothing to order them.
 *
 * Each stretch of memory remembers its last writer, and the last reader on each stream since then.
 * An op that is ordered after those is ordered after all that came before them, or a race was
 * already reported there.
 */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "analysis/gate/rules.h"

enum {
    MAX_READERS = 8
};

struct stretch {
    int64_t process_id;
    uint64_t first, last;
    uint32_t writer;
    uint32_t readers[MAX_READERS]; /* newest first, then FRS_NONE */
};

/* What a node does to memory. An allocation has no op, and wipes the history. */
struct access {
    uint32_t node;
    uint32_t op;
    uint64_t first;
    uint64_t bytes : 63;
    uint64_t writes : 1;
};

struct shadow {
    struct frs_findings *findings;
    FRS_VEC(struct access) accesses;
    void *tree;           /* of stretches, none of which overlap */
    uint32_t last_blamed; /* an op counts once, however many stretches it spans */
};

static int add_access(struct shadow *shadow, struct access access, int64_t address, int64_t bytes)
{
    if (address == FRS_NULL || address == 0 || bytes <= 0 || (uint64_t)address > UINT64_MAX - bytes)
        return 0;
    access.first = address;
    access.bytes = bytes;
    return frs_vec_push(&shadow->accesses, access);
}

/* The driver is done with pageable memory when the call returns, so that side cannot race. */
static int gather_op(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct shadow *shadow = context;
    const struct frs_schedule *schedule = shadow->findings->analysis->schedule;
    bool is_copy = op->kind == FRS_OP_MEMCPY;
    if ((!is_copy && op->kind != FRS_OP_MEMSET) || frs_has_flag(op->flags, FRS_OP_FLAG_STRIDED))
        return 0;
    uint32_t index = frs_schedule_find_op(schedule, op->id);
    if (index == FRS_NONE || frs_schedule_op(schedule, index).call == FRS_NONE)
        return 0;
    struct access access = {.node = frs_schedule_op(schedule, index).node, .op = index};
    int err = 0;
    if (is_copy && op->src_kind != FRS_MEMORY_KIND_PAGEABLE &&
        op->src_kind != FRS_MEMORY_KIND_ARRAY)
        err = add_access(shadow, access, op->src_address, op->bytes);
    access.writes = true;
    if (!err && op->dst_kind != FRS_MEMORY_KIND_PAGEABLE && op->dst_kind != FRS_MEMORY_KIND_ARRAY)
        err = add_access(shadow, access, op->dst_address, op->bytes);
    return err;
}

static int gather_allocation(const void *row, void *context)
{
    const struct frs_call_row *call = row;
    struct shadow *shadow = context;
    const struct frs_schedule *schedule = shadow->findings->analysis->schedule;
    if (frs_action_kind(call->action) != FRS_CALL_ALLOC)
        return 0;
    uint32_t index = frs_schedule_find_call(schedule, call->id);
    if (index == FRS_NONE)
        return 0;
    struct access access = {
        .node = frs_schedule_call(schedule, index).node, .op = FRS_NONE, .writes = true};
    return add_access(shadow, access, call->address, call->bytes);
}

static int compare_accesses(const void *left, const void *right)
{
    const struct access *a = left, *b = right;
    return a->node != b->node ? FRS_COMPARE(a->node, b->node) : (int)a->writes - (int)b->writes;
}

/* Stretches that overlap compare as equal, so a search finds one that overlaps the key. */
static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    if (a->process_id != b->process_id)
        return FRS_COMPARE(a->process_id, b->process_id);
    return (a->first > b->last) - (a->last < b->first);
}

static int insert(struct shadow *shadow, struct stretch stretch, uint64_t first, uint64_t last)
{
    struct stretch *copy = malloc(sizeof *copy);
    if (!copy)
        return frs_fail_memory();
    *copy = stretch;
    copy->first = first;
    copy->last = last;
    if (tsearch(copy, &shadow->tree, compare_stretches))
        return 0;
    free(copy);
    return frs_fail_memory();
}

static void judge_pair(struct shadow *shadow, uint32_t earlier, bool wrote,
                       const struct access *access)
{
    struct frs_analysis *analysis = shadow->findings->analysis;
    if (earlier == FRS_NONE || access->op == FRS_NONE || access->op == shadow->last_blamed)
        return;
    struct frs_scheduled_op first = frs_schedule_op(analysis->schedule, earlier);
    struct frs_scheduled_op second = frs_schedule_op(analysis->schedule, access->op);
    if (earlier == access->op || frs_may_be_ordered(analysis, earlier, access->op))
        return;
    shadow->last_blamed = access->op;
    char detail[96];
    snprintf(detail, sizeof detail,
             " (first at ops %" PRId64 " and %" PRId64 ", address 0x%" PRIx64 ")", first.id,
             second.id, access->first);
    frs_findings_add(
        shadow->findings,
        (struct frs_violation){.rule = FRS_RULE_RACE,
                               .call = second.call,
                               .op = access->op,
                               .detail = detail,
                               .at_most_warns =
                                   frs_window_may_hide_order(analysis, first.call, second.call)},
        "%s on %s %s memory that %s on %s %s, and nothing orders them",
        frs_op_name(analysis, access->op), frs_stream_name(analysis, second.stream).text,
        access->writes ? "writes" : "reads", frs_op_name(analysis, earlier),
        frs_stream_name(analysis, first.stream).text, wrote ? "writes" : "reads");
}

static void add_reader(const struct frs_schedule *schedule, struct stretch *stretch, uint32_t op)
{
    uint32_t stream = frs_schedule_op(schedule, op).stream;
    int replaced = 0;
    while (replaced < MAX_READERS - 1 && stretch->readers[replaced] != FRS_NONE &&
           frs_schedule_op(schedule, stretch->readers[replaced]).stream != stream)
        replaced++;
    memmove(stretch->readers + 1, stretch->readers, replaced * sizeof *stretch->readers);
    stretch->readers[0] = op;
}

/* The overlapping stretch with the lowest addresses; NULL if there is none. */
static struct stretch *find_first(struct shadow *shadow, struct stretch key)
{
    struct stretch *first = NULL;
    for (struct stretch **found; (found = tfind(&key, &shadow->tree, compare_stretches));) {
        first = *found;
        if (first->first <= key.first)
            break;
        key.last = first->first - 1;
    }
    return first;
}

/* Cuts a stretch down to the part inside `key`. What lay outside stays in the tree. */
static int trim(struct shadow *shadow, struct stretch *stretch, const struct stretch *key)
{
    struct stretch whole = *stretch;
    stretch->first = FRS_MAX(whole.first, key->first);
    stretch->last = FRS_MIN(whole.last, key->last);
    int err = whole.first < key->first ? insert(shadow, whole, whole.first, key->first - 1) : 0;
    return err || whole.last <= key->last ? err : insert(shadow, whole, key->last + 1, whole.last);
}

static int apply(struct shadow *shadow, const struct access *access)
{
    const struct frs_schedule *schedule = shadow->findings->analysis->schedule;
    uint32_t call = frs_schedule_node(schedule, access->node).call;
    struct stretch rest = {
        .process_id = frs_schedule_call(schedule, call).shape->process_id,
        .first = access->first,
        .last = access->first + access->bytes - 1,
        .writer = access->writes ? access->op : FRS_NONE,
    };
    memset(rest.readers, 0xff, sizeof rest.readers);
    rest.readers[0] = access->writes ? FRS_NONE : access->op;

    int err = 0;
    for (struct stretch *old;
         !err && rest.first <= rest.last && (old = find_first(shadow, rest));) {
        err = trim(shadow, old, &rest);
        judge_pair(shadow, old->writer, true, access);
        if (access->writes) {
            for (int i = 0; i < MAX_READERS; i++)
                judge_pair(shadow, old->readers[i], false, access);
            tdelete(old, &shadow->tree, compare_stretches);
            free(old);
            continue;
        }
        add_reader(schedule, old, access->op);
        if (!err && old->first > rest.first)
            err = insert(shadow, rest, rest.first, old->first - 1);
        rest.first = old->last + 1;
    }
    return err || rest.first > rest.last ? err : insert(shadow, rest, rest.first, rest.last);
}

int frs_check_races(struct frs_findings *findings)
{
    struct frs_trace *trace = findings->analysis->trace;
    struct shadow shadow = {.findings = findings, .last_blamed = FRS_NONE};
    int err = frs_trace_scan(trace, FRS_TABLE_OPS, gather_op, &shadow);
    if (!err && shadow.accesses.count > 0)
        err = frs_trace_scan(trace, FRS_TABLE_CALLS, gather_allocation, &shadow);
    frs_vec_sort(&shadow.accesses, compare_accesses);
    for (size_t i = 0; i < shadow.accesses.count && !err; i++)
        err = apply(&shadow, &shadow.accesses.items[i]);
    tdestroy(shadow.tree, free);
    frs_vec_free(&shadow.accesses);
    return err;
}
