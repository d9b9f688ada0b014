/* freshet diff: finds scheduling regressions between two runs, and saves baselines. */
#include <sys/stat.h>

#include "analysis/gate/diff/diff.h"
#include "analysis/gate/namesakes.h"
#include "analysis/page/pages.h"
#include "tools/cli/findings.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"
#include "tools/cli/policy.h"

/* Looking into a pipe would use its contents up. */
static bool is_baseline(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && frs_is_baseline(path);
}

static int open_trace(const char *path, struct frs_trace **trace)
{
    if (is_baseline(path))
        return frs_fail(-EINVAL, "%s is a baseline, where a trace is needed: only BASE can be one",
                        path);
    return frs_open_for_analysis(&path, 1, trace);
}

static int write_baseline(void *diff, FILE *out)
{
    return frs_diff_save(diff, out);
}

static int save(const struct frs_args *args, struct frs_diff *diff)
{
    int err = frs_output_check(args, "save");
    if (!err)
        err = open_trace(args->operands[0], &diff->base_analysis.trace);
    if (err)
        return err;
    frs_findings_doubt_trace(&diff->findings, &diff->base_analysis);
    frs_doubt_namesakes(&diff->findings, args->operands[0], args->operands);
    if (diff->findings.doubts.count > 0)
        return frs_fail(-ENODATA, "cannot save a baseline: %s", diff->findings.doubts.items[0]);
    return frs_output_write(args, "save", write_baseline, diff);
}

struct page {
    const struct frs_diff *diff;
    const char *base_name;
};

static int write_page(void *context, FILE *out)
{
    const struct page *page = context;
    return frs_write_diff_page(out, &page->diff->findings, page->base_name,
                               page->diff->base_analysis.trace);
}

static int compare(const struct frs_args *args, struct frs_diff *diff)
{
    const char *base = args->operands[0];
    int err = frs_check_findings_options(args);
    if (!err)
        err = frs_output_check_page(args);
    if (!err)
        err = is_baseline(base) ? frs_outline_read(base, &diff->base)
                                : open_trace(base, &diff->base_analysis.trace);
    if (!err)
        err = open_trace(args->operands[1], &diff->new_analysis.trace);
    if (!err)
        err = frs_diff_judge(diff, base);
    if (!err)
        frs_doubt_namesakes(&diff->findings, args->operands[1], args->operands);
    int status = err ? err : frs_conclude(args, &diff->findings);
    if (status >= 0)
        err = frs_output_write(args, "output", write_page, &(struct page){diff, base});
    return err ? err : status;
}

static int run(const struct frs_args *args)
{
    bool saves = frs_args_has(args, "save");
    if (args->operand_count != (saves ? 1 : 2))
        return frs_fail(-EINVAL,
                        "diff needs BASE NEW, or one trace and --save; see 'freshet diff --help'");
    if (saves && frs_args_has(args, "output"))
        return frs_fail(-EINVAL, "-o is for the page of a comparison, and --save compares nothing");
    struct frs_policy policy;
    struct frs_diff diff;
    frs_diff_init(&diff, &policy);
    int status = frs_policy_from_args(args, FRS_GATE_DIFF, &policy);
    if (status == 0)
        status = saves ? save(args, &diff) : compare(args, &diff);
    frs_diff_free(&diff);
    frs_policy_free(&policy);
    return status;
}

const struct frs_command frs_command_diff = {
    .name = "diff",
    .operands = "BASE NEW",
    .summary = "Find scheduling regressions between two runs",
    .description =
        "Compares structure, and times only for a --budget. BASE is a trace, or a file that "
        "holds a baseline:\n"
        "  freshet diff good.db --save freshet.baseline\n"
        "Errors: new-sync, lost-overlap, lost-dependency, new-default-stream, "
        "new-pageable-copy, new-copy, new-page-faults, lost-graph, more-collectives, "
        "changed-priority, changed-flags, changed-setting and over-budget. "
        "New ranges, changed kernels and improvements are only shown.\n"
        "Exit status: 0 no error found, 1 an error found, 2 cannot tell.",
    .options =
        (const struct frs_option[]){
            {"save", 0, "FILE", "write the one trace given as a text baseline, to commit"},
            FRS_OPTIONS_POLICY,
            FRS_OPTION_PAGE,
            FRS_OPTION_JOBS,
            FRS_OPTIONS_FINDINGS,
            {0}},
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
