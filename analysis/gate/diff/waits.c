#include "analysis/gate/diff/waits.h"

#include <string.h>

#include "analysis/gate/diff/gaps.h"
#include "common/search.h"

enum {
    MAX_LOOKS = 64 /* along a stream, for work that the base has too */
};

/* The nearest run on a stream that has a match: before a call, or after it. Else FRS_NONE. */
static uint32_t known_run(const struct frs_comparison *comparison, uint32_t stream, uint32_t call,
                          int direction)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_groups *groups = &full->by_stream;
    uint32_t nearest = FRS_NONE;
    /* A stream's runs are listed thread by thread. */
    for (uint32_t first = groups->starts[stream], end; first < groups->starts[stream + 1];
         first = end) {
        const uint32_t *runs = groups->members + first;
        end = frs_groups_seek(groups, stream,
                              full->thread_starts[full->runs.items[*runs].thread + 1]);
        int64_t place =
            (int64_t)FRS_COUNT_LEADING(i, end - first, full->runs.items[runs[i]].call < call) -
            (direction < 0);
        for (int looks = 0; looks < MAX_LOOKS && place >= 0 && place < end - first;
             looks++, place += direction) {
            const struct frs_item_run *run = &full->runs.items[runs[place]];
            if (comparison->new.items[run->item] == FRS_NONE)
                continue;
            if (nearest == FRS_NONE ||
                (run->call < full->runs.items[nearest].call) == (direction > 0))
                nearest = runs[place];
            break;
        }
    }
    return nearest;
}

/* Streams with no name are numbered in each thread, and only order tells that they are one. */
static bool shared_a_stream(const struct frs_diff_side *base, uint32_t from, uint32_t to)
{
    uint32_t stream = frs_side_item(base, from)->traits[FRS_TRAIT_STREAM];
    const char *name = frs_outline_string(base->outline, stream);
    if (stream != frs_side_item(base, to)->traits[FRS_TRAIT_STREAM] ||
        strcmp(name, FRS_SEVERAL) == 0)
        return false;
    return *name != '#' || frs_has_order(base->outline, from, to, 0);
}

void frs_judge_new_wait(const struct frs_comparison *comparison, uint32_t call)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_diff_side *new = &comparison->new;
    uint32_t awaited = frs_awaited_run(full, call);
    uint32_t stream = frs_schedule_call(full->analysis->schedule, call).stream;
    char detail[1200] = "";
    if (awaited != FRS_NONE && stream != FRS_NONE) {
        uint32_t source = known_run(comparison, frs_run_stream(full, awaited),
                                    full->runs.items[awaited].call + 1, -1);
        uint32_t target = known_run(comparison, stream, call, 1);
        /* Work that is new, or that left the stream that now waits for it, had no overlap. */
        if (source == FRS_NONE || target == FRS_NONE)
            return;
        uint32_t from = full->runs.items[source].item, to = full->runs.items[target].item;
        if (shared_a_stream(&comparison->base, new->items[from], new->items[to]))
            return;
        snprintf(detail, sizeof detail, ": %s now waits for %s", frs_item_name(new, to),
                 frs_item_name(new, from));
    }
    struct frs_violation violation = frs_violation(FRS_RULE_LOST_OVERLAP, call, FRS_NONE);
    /* Each collective that is added brings its waits. */
    violation.at_most_warns =
        comparison->base.outline->hides_waits || comparison->has_more_collectives;
    violation.detail = detail;
    violation.fix = FRS_WAIT_FIX;
    frs_findings_add(comparison->findings, violation,
                     "a new %s orders work that several threads take part in",
                     frs_call_name(full->analysis, call));
}

/* A new sync in its place is judged by itself. */
static bool host_waits_instead(const struct frs_comparison *comparison, uint32_t item,
                               const struct frs_excess *gained)
{
    const struct frs_diff_side *new = &comparison->new;
    const struct frs_item *owner = frs_side_item(new, item);
    for (uint32_t i = owner->first_fact; i < owner->first_fact + owner->fact_count; i++) {
        if (new->outline->facts.items[i].key.kind == FRS_FACT_SYNC && gained[i].classes)
            return true;
    }
    return false;
}

static bool uses_one_stream(const struct frs_full_outline *full)
{
    const uint32_t *starts = full->by_stream.starts;
    size_t count = 0;
    for (uint32_t stream = 0; stream < full->analysis->schedule->stream_count; stream++)
        count += starts[stream + 1] > starts[stream];
    return count == 1;
}

void frs_judge_lost_wait(const struct frs_comparison *comparison, const struct frs_fact *wait,
                         const struct frs_excess *gained)
{
    const struct frs_diff_side *base = &comparison->base;
    const struct frs_full_outline *full = comparison->full;
    uint32_t match = base->items[wait->key.item];
    if (uses_one_stream(full) ||
        (match != FRS_NONE && host_waits_instead(comparison, match, gained)))
        return;
    struct frs_violation violation = frs_violation_in(
        FRS_RULE_LOST_DEPENDENCY,
        frs_outline_path(base->outline, frs_side_item(base, wait->key.item)->scope));
    if (match != FRS_NONE && frs_item_is_work(frs_side_item(&comparison->new, match)))
        violation.call = full->runs.items[full->by_item.members[full->by_item.starts[match]]].call;
    /* Collectives that are merged, or that change threads, take their waits along. */
    violation.at_most_warns = comparison->new.outline->hides_waits ||
                              comparison->has_earlier_collectives ||
                              comparison->has_fewer_collectives;
    violation.cause = comparison->move_cause;
    const char *name = frs_item_name(base, wait->key.item);
    frs_findings_add(comparison->findings, violation, "a %s between threads is gone%s%s",
                     frs_outline_string(base->outline, wait->key.object), *name ? ", after " : "",
                     name);
}
