#include "analysis/gate/merge.h"

#include "common/jobs.h"
#include "common/sort.h"

struct verdict {
    struct frs_findings findings;
    uint32_t process;
};

struct merger {
    struct frs_findings *all;
    const struct frs_process_judge *judge;
    struct verdict **verdicts;
};

static void keep_texts(struct frs_findings *findings, struct frs_finding *finding)
{
    const char **texts[] = {&finding->message,       &finding->fix,   &finding->site,
                            &finding->operator_name, &finding->range, &finding->thread,
                            &finding->pattern};
    for (size_t i = 0; i < FRS_COUNT(texts); i++)
        *texts[i] = frs_findings_keep(findings, *texts[i]);
}

static void keep_contrasts(struct frs_findings *findings)
{
    frs_vec_each(row, &findings->contrasts.rows)
        row->name = frs_findings_keep(findings, row->name);
}

int frs_findings_detach(struct frs_findings *findings)
{
    frs_vec_each(finding, &findings->list)
        keep_texts(findings, finding);
    keep_contrasts(findings);
    int err = findings->analysis->err;
    findings->analysis = findings->base = NULL;
    return err ? err : findings->err;
}

static int add_repeats(struct frs_finding *group, const struct frs_finding *more)
{
    /* A finding that names no call is about the policy or the program, and is no repeat. */
    group->count =
        more->call_ids.count ? group->count + more->count : FRS_MAX(group->count, more->count);
    group->phase = more->phase ? group->phase : NULL;
    group->thread = group->thread == more->thread ? group->thread : "several";
    group->operator_name =
        group->operator_name == more->operator_name ? group->operator_name : "several";
    group->range = group->range == more->range ? group->range : group->pattern;
    group->host_ns = frs_add_capped(group->host_ns, more->host_ns);
    if (more->worst_host_ns > group->worst_host_ns) {
        group->worst_host_ns = more->worst_host_ns;
        group->worst_process = more->worst_process;
    }
    for (size_t i = 0; i < more->op_id_count && group->op_id_count < FRS_SHOWN_IDS; i++)
        group->op_ids[group->op_id_count++] = more->op_ids[i];
    int err = frs_vec_append(&group->call_ids, &more->call_ids);
    frs_vec_each(rank, &more->ranks) {
        if (!err && !(group->ranks.count && bsearch(rank, group->ranks.items, group->ranks.count,
                                                    sizeof *rank, frs_compare_int64)))
            err = frs_vec_push(&group->ranks, *rank);
        frs_vec_sort(&group->ranks, frs_compare_int64);
    }
    return err;
}

static int add_finding(struct frs_findings *all, struct frs_finding *finding, uint32_t process)
{
    keep_texts(all, finding);
    finding->worst_process = process;
    finding->worst_host_ns = finding->host_ns;
    size_t index = frs_map_get(&all->groups, finding->key, (int64_t)all->list.count);
    if (index < all->list.count)
        return add_repeats(&all->list.items[index], finding);
    if (frs_vec_push(&all->list, *finding))
        return -ENOMEM;
    *finding = (struct frs_finding){0}; /* its lists have moved */
    return frs_map_put(&all->groups, all->list.items[index].key, (int64_t)index);
}

static bool has_doubt(const frs_doubts *doubts, const char *text)
{
    frs_vec_each(doubt, doubts)
        if (strcmp(*doubt, text) == 0)
            return true;
    return false;
}

/* Ranks mostly have the same doubts, in figures of their own, so the first that has any speaks. */
static int merge_doubts(struct frs_findings *all, const struct frs_findings *one, bool is_first)
{
    int err = 0;
    bool has_doubts = all->doubts.count;
    frs_vec_each(doubt, &one->doubts)
        err = err || has_doubts ? err : frs_vec_push(&all->doubts, frs_findings_keep(all, *doubt));
    frs_vec_each(lack, &one->lacks)
        err = err || !is_first ? err : frs_vec_push(&all->lacks, frs_findings_keep(all, *lack));
    size_t kept = 0;
    frs_vec_each(lack, &all->lacks)
        if (*lack && has_doubt(&one->lacks, *lack))
            all->lacks.items[kept++] = *lack;
    all->lacks.count = kept;
    return err;
}

static void merge_counts(struct frs_findings *all, struct frs_findings *one)
{
    all->waived += one->waived;
    all->accesses.was_run |= one->accesses.was_run;
    all->accesses.exact += one->accesses.exact;
    all->accesses.inferred += one->accesses.inferred;
    all->accesses.unknown += one->accesses.unknown;
    struct frs_contrasts before = all->contrasts, more = one->contrasts;
    if (more.rows.count && (!before.rows.count || more.change > before.change)) {
        all->contrasts = more;
        one->contrasts = before;
        keep_contrasts(all);
    }
    all->contrasts.ops = before.ops + more.ops;
    all->contrasts.compared_ops = before.compared_ops + more.compared_ops;
}

static int judge_one(size_t index, struct frs_watcher watcher, void *context)
{
    (void)watcher;
    const struct merger *merger = context;
    struct verdict *verdict = merger->verdicts[index] = malloc(sizeof *verdict);
    if (!verdict)
        return frs_fail_memory();
    *verdict = (struct verdict){
        {.command = merger->all->command, .policy = merger->all->policy, .is_of_one_process = true},
        0};
    return merger->judge->judge(index, &verdict->findings, &verdict->process,
                                merger->judge->context);
}

static void free_verdict(struct verdict **verdict)
{
    if (*verdict)
        frs_findings_free(&(*verdict)->findings);
    free(*verdict);
    *verdict = NULL;
}

static int merge_one(size_t index, void *context)
{
    const struct merger *merger = context;
    struct frs_findings *all = merger->all, *one = &merger->verdicts[index]->findings;
    int err = merge_doubts(all, one, index == 0);
    frs_vec_each(finding, &one->list)
        err = err ? err : add_finding(all, finding, merger->verdicts[index]->process);
    frs_map_each(use, &one->filter_uses)
        if (!err && use->value > frs_map_get(&all->filter_uses, use->key, 0))
            err = frs_map_put(&all->filter_uses, use->key, use->value);
    merge_counts(all, one);
    free_verdict(&merger->verdicts[index]);
    return err ? err : all->err;
}

int frs_judge_processes(struct frs_findings *all, const struct frs_process_judge *judge)
{
    struct merger merger = {all, judge, calloc(judge->count + 1, sizeof(struct verdict *))};
    if (!merger.verdicts)
        return frs_fail_memory();
    int err = frs_run_tasks(
        &(struct frs_tasks){judge->count, judge->bytes, judge_one, merge_one, .context = &merger});
    for (size_t i = 0; i < judge->count; i++)
        free_verdict(&merger.verdicts[i]);
    free(merger.verdicts);
    return err ? err : frs_vec_append(&all->doubts, &all->lacks);
}
