/* Which scope and item of one outline stands for which of the other. */
#pragma once

#include "analysis/gate/diff/outline.h"

/* An outline, and what stands for each of its parts in the other; FRS_NONE if nothing does. */
struct frs_diff_side {
    const struct frs_outline *outline;
    uint32_t *scopes;
    uint32_t *items;
    /*
     * For each scope, the nearest at or around it that both have. FRS_NONE for a scope that is new
     * or gone and lies in no other range: there is nothing to compare its work with.
     */
    uint32_t *homes;
    /* For each scope: whether its items differ, or those of one around it. */
    bool *changed;
    /* For each item: its name now comes more or less often there, so its match is only a guess. */
    bool *guessed;
};

/* Set each side's outline, and zero the rest. Free both whatever this returns. */
int frs_align(struct frs_diff_side *base, struct frs_diff_side *new);
void frs_side_free(struct frs_diff_side *side);

static inline const struct frs_item *frs_side_item(const struct frs_diff_side *side, uint32_t item)
{
    return &side->outline->items.items[item];
}

static inline const char *frs_item_name(const struct frs_diff_side *side, uint32_t item)
{
    return frs_outline_string(side->outline, frs_side_item(side, item)->name);
}

/* The same fact in the other outline; NULL if it has none. */
const struct frs_fact *frs_counterpart(const struct frs_diff_side *side,
                                       const struct frs_diff_side *other, struct frs_fact_key key);
/* Whether an item's runs pair off with those of its match, so that their classes can be compared.
 */
bool frs_runs_pair_off(const struct frs_diff_side *side, const struct frs_diff_side *other,
                       uint32_t item);
/* Whether each instance of a scope should do the same, so that its trips are no loop count. */
bool frs_scope_is_fixed(const struct frs_diff_side *side, uint32_t scope);
