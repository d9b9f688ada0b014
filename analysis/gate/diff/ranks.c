#include "analysis/gate/diff/ranks.h"

#include "analysis/gate/merge.h"
#include "common/jobs.h"
#include "common/sort.h"
#include "schema/processes.h"

/* Where a run has a rank: as a process of a trace, or as some items of a baseline. */
struct rank {
    int64_t rank;
    uint32_t process;
    size_t first_item, end_item;
};
typedef FRS_VEC(struct rank) rank_list;

/* Leaves the list empty unless it has several, and each has a rank of its own. */
static void keep_if_distinct(rank_list *ranks)
{
    frs_vec_sort(ranks, frs_compare_int64);
    bool are_distinct = ranks->count > 1 && ranks->items->rank != FRS_NULL;
    for (size_t i = 1; i < ranks->count; i++)
        are_distinct &= ranks->items[i].rank != ranks->items[i - 1].rank;
    ranks->count = are_distinct ? ranks->count : 0;
}

static int list_trace(struct frs_trace *trace, rank_list *ranks)
{
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    size_t count = frs_process_count(trace);
    int err = count > 1 ? frs_trace_split(trace) : 0;
    for (uint32_t i = 0; !err && count > 1 && i < count; i++)
        if (frs_process_rows(trace, i, FRS_TABLE_OPS))
            err = frs_vec_push(ranks, (struct rank){processes[i].rank, .process = i});
    keep_if_distinct(ranks);
    return err;
}

static int list_baseline(const struct frs_outline *outline, rank_list *ranks)
{
    for (size_t i = 0; i < outline->items.count; i++) {
        const struct frs_scope *scope = frs_scope_of_item(outline, i);
        if (i == 0 || scope->process != frs_scope_of_item(outline, i - 1)->process) {
            const char *name = frs_outline_string(outline, scope->process);
            bool is_rank = strncmp(name, "rank ", strlen("rank ")) == 0;
            if (frs_vec_push(
                    ranks,
                    (struct rank){is_rank ? strtoll(name + strlen("rank "), NULL, 10) : FRS_NULL,
                                  .first_item = i}))
                return -ENOMEM;
        }
        ranks->items[ranks->count - 1].end_item = i + 1;
    }
    keep_if_distinct(ranks);
    return 0;
}

struct runs {
    const struct frs_diff *diff;
    const char *base_name;
    rank_list base, new;
};

static int judge_rank(size_t index, struct frs_findings *findings, uint32_t *process, void *context)
{
    const struct runs *runs = context;
    struct rank base = runs->base.items[index];
    struct frs_trace *base_trace = runs->diff->base_analysis.trace;
    struct frs_diff diff;
    frs_diff_init(&diff, findings->policy);
    diff.findings.is_of_one_process = true;
    *process = runs->new.items[index].process;
    int err =
        base_trace
            ? frs_trace_open_processes(base_trace, &base.process, 1, &diff.base_analysis.trace)
            : frs_outline_extract(&runs->diff->base, base.first_item, base.end_item, &diff.base);
    err = err ? err
              : frs_trace_open_processes(runs->diff->new_analysis.trace, process, 1,
                                         &diff.new_analysis.trace);
    err = err ? err : frs_diff_whole(&diff, runs->base_name);
    if (!err && !(err = frs_findings_detach(&diff.findings))) {
        *findings = diff.findings;
        diff.findings = (struct frs_findings){0};
    }
    frs_diff_free(&diff);
    return err;
}

int frs_diff_ranks(struct frs_diff *diff, const char *base_name)
{
    struct runs runs = {.diff = diff, .base_name = base_name};
    struct frs_trace *base = diff->base_analysis.trace, *new = diff->new_analysis.trace;
    int err = base ? list_trace(base, &runs.base) : list_baseline(&diff->base, &runs.base);
    err = err ? err : list_trace(new, &runs.new);
    bool are_same = !err && runs.new.count &&runs.new.count == runs.base.count;
    for (size_t i = 0; are_same && i < runs.new.count; i++)
        are_same = runs.new.items[i].rank == runs.base.items[i].rank;
    if (are_same)
        err = frs_judge_processes(
            &diff->findings, &(struct frs_process_judge){runs.new.count, 2 * frs_process_bytes(new),
                                                         judge_rank, &runs});
    frs_vec_free(&runs.base);
    frs_vec_free(&runs.new);
    return err ? err : are_same;
}

struct saver {
    struct frs_trace *trace;
    const struct frs_policy *policy;
    rank_list ranks;
    struct frs_diff *diffs; /* each with the outline of a rank */
};

static int outline_rank(size_t index, struct frs_watcher watcher, void *context)
{
    (void)watcher;
    const struct saver *saver = context;
    struct frs_diff *diff = &saver->diffs[index];
    frs_diff_init(diff, saver->policy);
    int err = frs_trace_open_processes(saver->trace, &saver->ranks.items[index].process, 1,
                                       &diff->base_analysis.trace);
    err = err ? err : frs_diff_outline_base(diff);
    frs_analysis_close(&diff->base_analysis);
    frs_trace_close(diff->base_analysis.trace);
    diff->base_analysis.trace = NULL;
    return err;
}

static int write_ranks(const struct saver *saver, FILE *out)
{
    struct frs_outline all = {.is_emulated = saver->diffs->base.is_emulated};
    for (size_t i = 0; i < saver->ranks.count; i++) {
        all.knows_settings |= saver->diffs[i].base.knows_settings;
        all.has_wide_syncs |= saver->diffs[i].base.has_wide_syncs;
        all.hides_waits |= saver->diffs[i].base.hides_waits;
    }
    frs_baseline_begin(&all, out);
    int err = 0;
    for (size_t i = 0; !err && i < saver->ranks.count; i++)
        err = frs_baseline_write_items(&saver->diffs[i].base, 0, saver->diffs[i].base.items.count,
                                       out);
    frs_baseline_end(out);
    return err;
}

int frs_save_ranks(struct frs_diff *diff, FILE *out)
{
    struct saver saver = {.trace = diff->base_analysis.trace, .policy = diff->findings.policy};
    int err = list_trace(saver.trace, &saver.ranks);
    size_t count = saver.ranks.count;
    if (!err && count && !(saver.diffs = calloc(count, sizeof *saver.diffs)))
        err = frs_fail_memory();
    if (!err && count)
        err = frs_run_tasks(&(struct frs_tasks){count, frs_process_bytes(saver.trace), outline_rank,
                                                .context = &saver})
                  ?: write_ranks(&saver, out);
    for (size_t i = 0; saver.diffs && i < count; i++)
        frs_diff_free(&saver.diffs[i]);
    free(saver.diffs);
    frs_vec_free(&saver.ranks);
    return err ? err : count > 0;
}
