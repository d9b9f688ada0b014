/* A graph is large, so each is freed, as is each list of runs, as soon as it has served. */
#include "analysis/gate/diff/diff.h"

#include <string.h>

#include "analysis/gate/diff/compare.h"
#include "analysis/gate/diff/ranks.h"
#include "analysis/gate/rules.h"

void frs_diff_init(struct frs_diff *diff, const struct frs_policy *policy)
{
    *diff = (struct frs_diff){
        .findings = {.command = FRS_GATE_DIFF, .policy = policy, .analysis = &diff->new_analysis},
        .base.texts = &diff->texts,
    };
}

static void close_analysis(struct frs_analysis *analysis)
{
    frs_analysis_close(analysis);
    frs_trace_close(analysis->trace);
    *analysis = (struct frs_analysis){0};
}

void frs_diff_free(struct frs_diff *diff)
{
    frs_findings_free(&diff->findings);
    close_analysis(&diff->base_analysis);
    close_analysis(&diff->new_analysis);
    frs_outline_free(&diff->base);
    frs_dictionary_free(&diff->texts);
}

static int outline_trace(struct frs_diff *diff, struct frs_analysis *analysis,
                         struct frs_full_outline *full)
{
    int err = frs_analysis_open_ordered(analysis);
    if (err || (err = frs_analysis_open_steps(analysis)))
        return err;
    full->analysis = analysis;
    full->outline.texts = &diff->texts;
    full->base = analysis == &diff->new_analysis ? &diff->base : NULL;
    return frs_full_outline_make(full);
}

/* Earlier releases took the ranges of emit_nvtx() and of NCCL for annotations. */
static bool has_operator_scopes(const struct frs_outline *outline)
{
    for (uint32_t scope = 0; scope < outline->scopes.count; scope++) {
        const char *path = frs_outline_path(outline, scope);
        if (strstr(path, ", op_id = *") || strstr(path, "ncclCommInit") ||
            strstr(path, "ncclGroupEnd"))
            return true;
    }
    return false;
}

/* Why the two outlines may differ though the program does not, said of the base; or NULL. */
static const char *find_mismatch(const struct frs_outline *base, const struct frs_outline *new)
{
    if (has_operator_scopes(base) && !has_operator_scopes(new))
        return "has the ranges of emit_nvtx() or NCCL as scopes, and they are now operators: "
               "record it again";
    if (base->joins_backward && !new->joins_backward)
        return "has a backward pass in the order of its caller, and the new run does not: record "
               "both with operators, or save a new baseline";
    return NULL;
}

int frs_diff_outline_base(struct frs_diff *diff)
{
    struct frs_full_outline full = {0};
    int err = outline_trace(diff, &diff->base_analysis, &full);
    diff->base = full.outline;
    full.outline = (struct frs_outline){0};
    frs_full_outline_free(&full);
    if (diff->findings.policy->budgets.count == 0)
        frs_analysis_close(&diff->base_analysis);
    return err;
}

static int compare(struct frs_diff *diff, const char *base_name, struct frs_full_outline *full)
{
    const char *new_name = frs_trace_name(diff->new_analysis.trace);
    bool is_emulated = diff->base.is_emulated;
    /* Against nothing, all work would be new or gone. Each scope has an item for its start. */
    bool have_work = diff->base.items.count > diff->base.scopes.count &&
                     diff->new_analysis.schedule->op_count > 0;
    if (have_work && is_emulated == full->outline.is_emulated)
        return frs_compare(&diff->base, full, &diff->findings);
    if (have_work)
        frs_findings_doubt(&diff->findings,
                           "%s is emulated and %s is not, so their libraries launch different "
                           "work; record both in the same way",
                           is_emulated ? base_name : new_name, is_emulated ? new_name : base_name);
    else if (diff->findings.doubts.count == 0)
        frs_findings_doubt(&diff->findings, "%s holds no call that enqueues GPU work", base_name);
    return 0;
}

int frs_diff_whole(struct frs_diff *diff, const char *base_name)
{
    struct frs_full_outline full = {0};
    int err = diff->base_analysis.trace ? frs_diff_outline_base(diff) : 0;
    if (diff->base_analysis.trace)
        frs_findings_doubt_trace(&diff->findings, &diff->base_analysis);
    frs_findings_doubt_trace(&diff->findings, &diff->new_analysis);
    err = err ? err : outline_trace(diff, &diff->new_analysis, &full);
    const char *mismatch = err ? NULL : find_mismatch(&diff->base, &full.outline);
    diff->findings.has_other_base = mismatch;
    if (!err)
        err = compare(diff, base_name, &full);
    if (mismatch && (diff->findings.doubts.count > 0 ||
                     frs_findings_count(&diff->findings, FRS_SEVERITY_WARNING) > 0))
        frs_findings_doubt(&diff->findings, "%s %s", base_name, mismatch);
    frs_full_outline_free(&full);
    diff->findings.base = diff->base_analysis.schedule ? &diff->base_analysis : NULL;
    if (!err)
        err = frs_run_checks(&diff->findings);
    frs_analysis_close(&diff->base_analysis);
    return err;
}

int frs_diff_judge(struct frs_diff *diff, const char *base_name)
{
    int is_done = frs_diff_ranks(diff, base_name);
    return is_done ? FRS_MIN(is_done, 0) : frs_diff_whole(diff, base_name);
}

int frs_diff_save(struct frs_diff *diff, FILE *out)
{
    int is_done = frs_save_ranks(diff, out);
    if (is_done)
        return FRS_MIN(is_done, 0);
    return frs_diff_outline_base(diff) ?: frs_outline_write(&diff->base, out);
}
