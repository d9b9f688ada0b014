/* freshet diff: finds scheduling regressions between two runs, and saves baselines. */
#include <sys/stat.h>

#include "analysis/gate/check/check.h"
#include "analysis/gate/diff/compare.h"
#include "tools/findings.h"
#include "tools/input.h"

struct side {
    struct frs_subject subject; /* of a trace; a baseline has only the outline */
    struct frs_tracing tracing;
};

/* Looking into a pipe would use its contents up. */
static bool is_baseline(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && frs_is_baseline(path);
}

static int open_trace(const char *path, struct frs_dictionary *texts, struct frs_findings *findings,
                      struct side *side)
{
    if (is_baseline(path))
        return frs_fail(-EINVAL, "%s is a baseline, where a trace is needed: only BASE can be one",
                        path);
    struct frs_trace *trace;
    int err = frs_open_input(path, &trace);
    if (!err)
        err = frs_subject_open(trace, &side->subject);
    if (err)
        return err;
    frs_findings_doubt_trace(findings, &side->subject);
    return frs_tracing_draw(&side->subject, texts, &side->tracing);
}

/* Leaves the outline. */
static void close_trace(struct side *side)
{
    struct frs_outline outline = side->tracing.outline;
    side->tracing.outline = (struct frs_outline){0};
    frs_tracing_free(&side->tracing);
    frs_subject_close(&side->subject);
    frs_trace_close(side->subject.trace);
    *side = (struct side){.tracing.outline = outline};
}

static int open_base(const char *path, struct frs_dictionary *texts, struct frs_findings *findings,
                     struct side *base)
{
    base->tracing.outline.texts = texts;
    if (is_baseline(path))
        return frs_outline_read(path, &base->tracing.outline);
    int err = open_trace(path, texts, findings, base);
    /* Only a budget needs two graphs in memory at once. */
    if (findings->policy->budgets.count == 0)
        close_trace(base);
    return err;
}

static int write_baseline(const void *outline, FILE *out)
{
    return frs_outline_write(outline, out);
}

static int save(const struct frs_args *args, struct frs_dictionary *texts,
                struct frs_findings *findings, struct side *side)
{
    int err = open_trace(args->operands[0], texts, findings, side);
    if (!err && findings->doubts.count > 0)
        return frs_fail(-ENODATA, "cannot save a baseline: %s", findings->doubts.items[0]);
    return err ? err : frs_write_output(args, "save", write_baseline, &side->tracing.outline);
}

static int compare(const struct frs_args *args, struct frs_dictionary *texts,
                   struct frs_findings *findings, struct side *base, struct side *new)
{
    int err = open_base(args->operands[0], texts, findings, base);
    if (!err)
        err = open_trace(args->operands[1], texts, findings, new);
    /* Against nothing, all work would be new or gone. */
    bool has_work = base->tracing.outline.steps.count > base->tracing.outline.scopes.count &&
                    new->subject.schedule &&new->subject.schedule->op_count > 0;
    if (!err && has_work)
        err = frs_compare(&base->tracing.outline, &new->tracing, findings);
    else if (!err && findings->doubts.count == 0)
        frs_findings_doubt(findings, "%s holds no call that enqueues GPU work", args->operands[0]);
    if (!err)
        err = frs_check_budgets(findings, base->subject.trace ? &base->subject : NULL);
    return err ? err : frs_conclude(args, findings);
}

static int run(const struct frs_args *args)
{
    bool saves = frs_args_has(args, "save");
    if (args->operand_count != (saves ? 1 : 2))
        return frs_fail(-EINVAL,
                        "diff needs BASE NEW, or one trace and --save; see 'freshet diff --help'");
    struct frs_policy policy;
    struct frs_dictionary texts = {0};
    struct side sides[2] = {0};
    struct frs_findings findings = {
        .command = FRS_GATE_DIFF, .policy = &policy, .subject = &sides[1].subject};
    int status = frs_policy_from_args(args, &policy);
    if (status == 0)
        status = saves ? save(args, &texts, &findings, sides)
                       : compare(args, &texts, &findings, sides, sides + 1);
    frs_findings_free(&findings);
    for (size_t i = 0; i < FRS_COUNT(sides); i++) {
        close_trace(&sides[i]);
        frs_outline_free(&sides[i].tracing.outline);
    }
    frs_dictionary_free(&texts);
    frs_policy_free(&policy);
    return status;
}

const struct frs_command frs_command_diff = {
    .name = "diff",
    .operands = "BASE NEW",
    .summary = "Find scheduling regressions between two runs",
    .description =
        "Compares structure, never times. BASE is a trace, or a baseline saved with\n"
        "'freshet diff TRACE --save FILE'. Errors: new-sync, lost-overlap, lost-dependency,\n"
        "new-default-stream, new-pageable-copy, changed-priority, changed-flags and\n"
        "changed-setting. New ranges, changed kernels and improvements are only shown.\n"
        "Exit status: 0 no error found, 1 an error found, 2 cannot tell.",
    .options =
        (const struct frs_option[]){
            {"save", 0, "FILE", "write the one trace given as a text baseline, to commit"},
            FRS_FINDINGS_OPTIONS,
            {0}},
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
