/*
 * The path begins where the latest piece of any process's focus ends, and follows each leg to the
 * one before it. Where none is, it goes on with the latest piece that had ended by then.
 */
#include "analysis/explain/legs.h"

#include "common/bits.h"
#include "common/sort.h"

int frs_emit_leg(const struct frs_leg *leg, void *derivation)
{
    struct frs_derivation *out = derivation;
    frs_map_free(&out->groups);
    return frs_vec_push(&out->legs, (struct frs_leg_rows){*leg, out->cells.count});
}

static int compare_ends(const void *left, const void *right, void *context)
{
    const struct frs_leg_rows *legs = context;
    const struct frs_leg *a = &legs[*(const uint32_t *)left].leg;
    const struct frs_leg *b = &legs[*(const uint32_t *)right].leg;
    return FRS_COMPARE(b->end_ns, a->end_ns) ?: FRS_COMPARE(b->last_op_ns, a->last_op_ns);
}

static int choose_legs(const struct frs_derivation *all, uint64_t *is_chosen)
{
    FRS_VEC(uint32_t) ends = {0};
    struct frs_map entries = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < all->legs.count; i++) {
        const struct frs_leg *leg = &all->legs.items[i].leg;
        if (leg->last_op_ns != FRS_NULL)
            err = frs_vec_push(&ends, i);
        else if (leg->entry_op_id != FRS_NULL)
            err = frs_map_put(&entries, leg->entry_op_id, i);
    }
    err = err ? err
              : frs_sort(ends.items, ends.count, sizeof *ends.items, compare_ends, all->legs.items);
    int64_t now_ns = INT64_MAX;
    for (size_t i = 0; !err && i < ends.count; i++) {
        uint32_t next =
            all->legs.items[ends.items[i]].leg.end_ns <= now_ns ? ends.items[i] : FRS_NONE;
        while (next != FRS_NONE && !frs_bit(is_chosen, next)) {
            const struct frs_leg *leg = &all->legs.items[next].leg;
            frs_bit_set(is_chosen, next);
            now_ns = leg->start_ns;
            next = leg->exit_op_id == FRS_NULL ? leg->earlier
                                               : frs_map_get(&entries, leg->exit_op_id, FRS_NONE);
        }
    }
    frs_vec_free(&ends);
    frs_map_free(&entries);
    return err;
}

int frs_keep_path(struct frs_derivation *all)
{
    uint64_t *is_chosen = frs_bits_new(all->legs.count);
    int err = is_chosen ? choose_legs(all, is_chosen) : frs_fail_memory();
    size_t kept = 0;
    for (size_t i = 0, first = 0; !err && i < all->legs.count;
         first = all->legs.items[i++].end_cell) {
        size_t count = frs_bit(is_chosen, i) ? all->legs.items[i].end_cell - first : 0;
        if (count)
            memmove(all->cells.items + kept, all->cells.items + first, count * sizeof(int64_t));
        kept += count;
    }
    all->cells.count = kept;
    free(is_chosen);
    return err;
}
