/*
 * Alignment decides which item of the new outline is which item of the base.
 *
 * Scopes pair by path. Within a pair of scopes, the items that agree at the start and at the end
 * pair off. The rest pair by the heaviest common subsequence, in which a kernel whose name is gone
 * may stand for one whose name is new. What is still left has moved, and pairs by name in order.
 *
 * This assumes that a change is local, so that most items keep their order. Where a name comes more
 * or less often than it did, no pairing of it can be trusted, and its items are marked as guessed.
 */
#include "analysis/gate/diff/align.h"

#include "analysis/context/names.h"

enum {
    SAME_NAME_WEIGHT = 6,
    MAX_TABLE_CELLS = 1 << 24 /* beyond this, items are paired by name alone */
};

const struct frs_fact *frs_counterpart(const struct frs_diff_side *side,
                                       const struct frs_diff_side *other, struct frs_fact_key key)
{
    key.item = side->items[key.item];
    if (key.kind == FRS_FACT_AFTER)
        key.object = side->items[key.object];
    return frs_outline_fact(other->outline, key);
}

bool frs_runs_pair_off(const struct frs_diff_side *side, const struct frs_diff_side *other,
                       uint32_t item)
{
    const struct frs_item *facts = frs_side_item(side, item);
    return !side->changed[facts->scope] &&
           facts->runs == frs_side_item(other, side->items[item])->runs;
}

bool frs_scope_is_fixed(const struct frs_diff_side *side, uint32_t scope)
{
    return side->outline->scopes.items[scope].repeats ||
           frs_names_a_test(frs_outline_path(side->outline, scope));
}

/* The items of a scope that are still to be paired. */
struct stretch {
    struct frs_diff_side *side;
    uint32_t first, end;
    struct frs_map names; /* of all the scope's items */
};

static uint64_t name_key(const struct frs_item *item)
{
    return (uint64_t)item->kind << 32 | item->name;
}

static void pair(struct stretch *a, uint32_t item_a, struct stretch *b, uint32_t item_b)
{
    a->side->items[item_a] = item_b;
    b->side->items[item_b] = item_a;
}

static bool are_equal(const struct stretch *a, uint32_t item_a, const struct stretch *b,
                      uint32_t item_b)
{
    const struct frs_item *x = frs_side_item(a->side, item_a), *y = frs_side_item(b->side, item_b);
    return name_key(x) == name_key(y) && x->lane == y->lane;
}

/* The name counts most. A kernel whose name is gone may stand for a new one in the same place. */
static uint32_t likeness(const struct stretch *a, uint32_t item_a, const struct stretch *b,
                         uint32_t item_b)
{
    const struct frs_item *x = frs_side_item(a->side, item_a), *y = frs_side_item(b->side, item_b);
    if (name_key(x) == name_key(y))
        return SAME_NAME_WEIGHT + (x->lane == y->lane) +
               (x->traits[FRS_TRAIT_STREAM] == y->traits[FRS_TRAIT_STREAM]);
    return x->kind == FRS_ITEM_KERNEL && y->kind == FRS_ITEM_KERNEL && x->lane == y->lane &&
           !frs_map_find(&b->names, name_key(x)) && !frs_map_find(&a->names, name_key(y));
}

/* The heaviest common subsequence. */
static int pair_in_order(struct stretch *a, struct stretch *b)
{
    size_t rows = a->end - a->first, width = b->end - b->first + 1;
    if (rows == 0 || width == 1 || (rows + 1) * width > MAX_TABLE_CELLS)
        return 0;
    uint32_t *best = calloc((rows + 1) * width, sizeof *best);
    if (!best)
        return frs_fail_memory();
    for (size_t i = rows; i-- > 0;) {
        for (size_t j = width - 1; j-- > 0;) {
            uint32_t *cell = &best[i * width + j];
            uint32_t paired = cell[width + 1] + likeness(a, a->first + i, b, b->first + j);
            *cell = FRS_MAX(paired, FRS_MAX(cell[1], cell[width]));
        }
    }
    for (size_t i = 0, j = 0; i < rows && j < width - 1;) {
        const uint32_t *cell = &best[i * width + j];
        uint32_t gain = likeness(a, a->first + i, b, b->first + j);
        if (gain > 0 && *cell == cell[width + 1] + gain)
            pair(a, a->first + i++, b, b->first + j++);
        else if (*cell == cell[width])
            i++;
        else
            j++;
    }
    free(best);
    return 0;
}

/* Items that moved: the nth that is left of a name pairs with the nth. */
static int pair_by_name(struct stretch *a, struct stretch *b)
{
    struct stretch *const sides[] = {a, b};
    struct frs_map counts = {0}, waiting = {0};
    int err = 0;
    for (int i = 0; i < 2; i++) {
        frs_map_clear(&counts);
        for (uint32_t item = sides[i]->first; item < sides[i]->end && !err; item++) {
            if (sides[i]->side->items[item] != FRS_NONE)
                continue;
            uint64_t name = name_key(frs_side_item(sides[i]->side, item));
            int64_t nth = frs_map_get(&counts, name, 0);
            uint64_t key = frs_hash_mix(frs_hash_mix(1, name), nth);
            if (frs_map_put(&counts, name, nth + 1) || (i == 0 && frs_map_put(&waiting, key, item)))
                err = -ENOMEM;
            if (i == 1 && frs_map_find(&waiting, key))
                pair(a, frs_map_get(&waiting, key, 0), b, item);
        }
    }
    frs_map_free(&counts);
    frs_map_free(&waiting);
    return err;
}

/* Doing a thing twice in a row adds no item, but shifts how far back the edges from it reach. */
static bool folds_otherwise(const struct frs_diff_side *side, const struct frs_diff_side *other,
                            uint32_t item)
{
    const struct frs_item *ours = frs_side_item(side, item),
                          *theirs = frs_side_item(other, side->items[item]);
    if (!frs_item_is_work(ours))
        return false;
    if (ours->trips != theirs->trips)
        return frs_scope_is_fixed(side, ours->scope) && frs_scope_is_fixed(other, theirs->scope);
    return ours->trips == FRS_MANY && frs_count_positions(side->outline, item) !=
                                          frs_count_positions(other->outline, side->items[item]);
}

/* The names of items that were left over, or that fold otherwise. */
static int list_unsure_names(const struct stretch *ours, const struct stretch *theirs,
                             struct frs_map *names)
{
    int err = 0;
    for (uint32_t item = ours->first; item < ours->end && !err; item++) {
        if (ours->side->items[item] == FRS_NONE || folds_otherwise(ours->side, theirs->side, item))
            err = frs_map_put(names, name_key(frs_side_item(ours->side, item)), 1);
    }
    return err;
}

static int mark_guesses(const struct stretch sides[2])
{
    struct frs_map names = {0};
    int err = list_unsure_names(&sides[0], &sides[1], &names);
    if (!err)
        err = list_unsure_names(&sides[1], &sides[0], &names);
    for (const struct stretch *each = sides; each < sides + 2; each++) {
        each->side->changed[frs_side_item(each->side, each->first)->scope] |= names.count > 0;
        for (uint32_t item = each->first; item < each->end; item++)
            each->side->guessed[item] =
                frs_map_find(&names, name_key(frs_side_item(each->side, item)));
    }
    frs_map_free(&names);
    return err;
}

static int open_stretch(struct frs_diff_side *side, uint32_t scope, struct stretch *stretch)
{
    const struct frs_scope *facts = &side->outline->scopes.items[scope];
    *stretch = (struct stretch){
        .side = side, .first = facts->first_item, .end = facts->first_item + facts->item_count};
    int err = 0;
    for (uint32_t item = stretch->first; item < stretch->end && !err; item++)
        err = frs_map_put(&stretch->names, name_key(frs_side_item(side, item)), 1);
    return err;
}

static int align_scope(struct frs_diff_side *base, uint32_t base_scope, struct frs_diff_side *new,
                       uint32_t new_scope)
{
    struct stretch a, b;
    int err = open_stretch(base, base_scope, &a);
    err = open_stretch(new, new_scope, &b) ? -ENOMEM : err;
    const struct stretch whole[] = {a, b};
    while (a.first < a.end && b.first < b.end && are_equal(&a, a.first, &b, b.first))
        pair(&a, a.first++, &b, b.first++);
    while (a.first < a.end && b.first < b.end && are_equal(&a, a.end - 1, &b, b.end - 1))
        pair(&a, --a.end, &b, --b.end);
    base->changed[base_scope] = new->changed[new_scope] = a.first < a.end || b.first < b.end;
    if (!err)
        err = pair_in_order(&a, &b);
    if (!err)
        err = pair_by_name(&a, &b);
    if (!err)
        err = mark_guesses(whole);
    frs_map_free(&a.names);
    frs_map_free(&b.names);
    return err;
}

static int open_side(struct frs_diff_side *side, const struct frs_outline *other)
{
    const struct frs_outline *outline = side->outline;
    side->scopes = frs_index_array(outline->scopes.count);
    side->homes = frs_index_array(outline->scopes.count);
    side->items = frs_index_array(outline->items.count);
    side->changed = calloc(outline->scopes.count + 1, sizeof *side->changed);
    side->guessed = calloc(outline->items.count + 1, sizeof *side->guessed);
    if (!side->scopes || !side->homes || !side->items || !side->changed || !side->guessed)
        return frs_fail_memory();
    for (size_t scope = 0; scope < outline->scopes.count; scope++)
        side->scopes[scope] = frs_outline_find_scope(other, outline->scopes.items[scope].path);
    return 0;
}

/* A scope's items come after those of the scope around it. */
static void inherit(struct frs_diff_side *side)
{
    frs_vec_each(item, &side->outline->items) {
        if (item->kind != FRS_ITEM_START)
            continue;
        uint32_t scope = item->scope;
        uint32_t parent = frs_outline_parent(side->outline, scope);
        bool is_top = parent == FRS_NONE || !*frs_outline_path(side->outline, parent);
        bool is_test = is_top && frs_names_a_test(frs_outline_path(side->outline, scope));
        bool is_shared = side->scopes[scope] != FRS_NONE;
        side->homes[scope] = is_shared ? scope : is_top ? FRS_NONE : side->homes[parent];
        side->changed[scope] |=
            !is_shared || (parent != FRS_NONE && !is_test && side->changed[parent]);
    }
}

int frs_align(struct frs_diff_side *base, struct frs_diff_side *new)
{
    int err = open_side(base, new->outline);
    if (!err)
        err = open_side(new, base->outline);
    for (size_t scope = 0; scope < new->outline->scopes.count && !err; scope++) {
        if (new->scopes[scope] != FRS_NONE)
            err = align_scope(base, new->scopes[scope], new, scope);
    }
    if (!err) {
        inherit(base);
        inherit(new);
    }
    return err;
}

void frs_side_free(struct frs_diff_side *side)
{
    free(side->scopes);
    free(side->items);
    free(side->homes);
    free(side->changed);
    free(side->guessed);
}
