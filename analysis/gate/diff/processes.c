/*
 * A rank pairs with the same rank, and the only process of one run with the only one of the other.
 * Processes with no rank may start in any order, so those pair by what they run, the most alike
 * first.
 */
#include "analysis/gate/diff/processes.h"

#include <string.h>

struct process {
    uint32_t root;
    struct frs_map features; /* the names of its items, and of those with a sync after them */
};

typedef FRS_VEC(struct process) processes;

struct candidate {
    double likeness;
    uint32_t base, new; /* roots */
};

static bool is_rank(const struct frs_outline *outline, uint32_t root)
{
    const char *name = frs_outline_string(outline, outline->scopes.items[root].process);
    return strncmp(name, "rank ", 5) == 0;
}

static void pair(struct frs_diff_side *base, uint32_t base_root, struct frs_diff_side *new,
                 uint32_t new_root)
{
    base->scopes[base_root] = new_root;
    new->scopes[new_root] = base_root;
}

static int add_features(const struct frs_outline *outline, uint32_t index, struct process *process)
{
    const struct frs_item *item = &outline->items.items[index];
    int err = frs_map_put(&process->features, item->name, 1);
    for (uint32_t i = item->first_fact; i < item->first_fact + item->fact_count && !err; i++) {
        if (outline->facts.items[i].key.kind == FRS_FACT_SYNC)
            err = frs_map_put(&process->features, UINT64_C(1) << 32 | item->name, 1);
    }
    return err;
}

/* The items of a process are consecutive. */
static int list_unpaired(const struct frs_diff_side *side, processes *list)
{
    int err = 0;
    for (uint32_t item = 0; item < side->outline->items.count && !err; item++) {
        uint32_t root = frs_scope_of_item(side->outline, item)->root;
        if (side->scopes[root] != FRS_NONE)
            continue;
        if (list->count == 0 || list->items[list->count - 1].root != root)
            err = frs_vec_push(list, (struct process){.root = root});
        if (!err)
            err = add_features(side->outline, item, &list->items[list->count - 1]);
    }
    return err;
}

static double likeness_of(const struct process *a, const struct process *b)
{
    size_t shared = 0;
    frs_map_each(feature, &a->features)
        shared += frs_map_find(&b->features, feature->key) != NULL;
    return (double)shared / (double)(a->features.count + b->features.count - shared);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->likeness != b->likeness)
        return FRS_COMPARE(b->likeness, a->likeness);
    return a->base != b->base ? FRS_COMPARE(a->base, b->base) : FRS_COMPARE(a->new, b->new);
}

static int pair_by_likeness(struct frs_diff_side *base, const processes *before,
                            struct frs_diff_side *new, const processes *after, bool are_alone)
{
    FRS_VEC(struct candidate) candidates = {0};
    int err = 0;
    frs_vec_each(a, before) {
        frs_vec_each(b, after) {
            bool are_ranks = is_rank(base->outline, a->root) && is_rank(new->outline, b->root);
            if (!err && (are_alone || !are_ranks))
                err = frs_vec_push(&candidates,
                                   (struct candidate){likeness_of(a, b), a->root, b->root});
        }
    }
    frs_vec_sort(&candidates, compare_candidates);
    frs_vec_each(candidate, &candidates) {
        if (base->scopes[candidate->base] == FRS_NONE && new->scopes[candidate->new] == FRS_NONE)
            pair(base, candidate->base, new, candidate->new);
    }
    frs_vec_free(&candidates);
    return err;
}

int frs_pair_processes(struct frs_diff_side *base, struct frs_diff_side *new)
{
    bool has_paired = false;
    for (uint32_t scope = 0; scope < new->outline->scopes.count; scope++) {
        const struct frs_scope *facts = &new->outline->scopes.items[scope];
        uint32_t match = facts->root == scope && is_rank(new->outline, scope)
                             ? frs_outline_find_scope(base->outline, facts->process, facts->path)
                             : FRS_NONE;
        if (match != FRS_NONE)
            pair(base, match, new, scope);
        has_paired |= match != FRS_NONE;
    }
    processes before = {0}, after = {0};
    int err = list_unpaired(base, &before);
    if (!err)
        err = list_unpaired(new, &after);
    if (!err)
        err = pair_by_likeness(base, &before, new, &after,
                               !has_paired && before.count == 1 && after.count == 1);
    frs_vec_each(process, &before)
        frs_map_free(&process->features);
    frs_vec_each(process, &after)
        frs_map_free(&process->features);
    frs_vec_free(&before);
    frs_vec_free(&after);
    return err;
}
