#include "analysis/gate/check/check.h"

#include "analysis/gate/merge.h"
#include "analysis/gate/rules.h"
#include "schedule/communication/kernels.h"
#include "schema/processes.h"

static int check_analysis(struct frs_findings *findings)
{
    int err = frs_analysis_open_ordered(findings->analysis);
    if (err || (err = frs_analysis_open_steps(findings->analysis)))
        return err;
    frs_findings_doubt_trace(findings, findings->analysis);
    return frs_run_checks(findings);
}

static int check_process(size_t index, struct frs_findings *findings, uint32_t *process,
                         void *trace)
{
    struct frs_analysis analysis = {0};
    *process = index;
    findings->analysis = &analysis;
    int err = frs_trace_open_processes(trace, process, 1, &analysis.trace);
    err = err ? err : check_analysis(findings);
    err = err ? err : frs_findings_detach(findings);
    findings->analysis = NULL;
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
    return err;
}

struct search {
    struct frs_trace *trace;
    struct frs_communication_names names;
};

static int is_unfinished_collective(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct search *search = context;
    return op->start_ns == FRS_NULL || op->end_ns == FRS_NULL
               ? frs_op_communicates(&search->names, search->trace, op)
               : 0;
}

/* 1 if a rule looks across processes: a user's query, or the search for the rank that hangs a job.
 */
static int needs_all_at_once(const struct frs_findings *findings)
{
    for (size_t rule = FRS_BUILT_IN_RULES; rule < findings->policy->rules.count; rule++)
        if (frs_findings_want(findings, rule))
            return 1;
    struct search search = {.trace = findings->analysis->trace};
    int found = frs_findings_want(findings, FRS_RULE_HANG) &&
                        frs_column_has_nulls(search.trace, FRS_TABLE_OPS, FRS_COLUMN(op, end_ns))
                    ? frs_trace_scan(search.trace, FRS_TABLE_OPS, is_unfinished_collective, &search)
                    : 0;
    frs_map_free(&search.names.answers);
    return found;
}

int frs_check(struct frs_findings *findings)
{
    struct frs_trace *trace = findings->analysis->trace;
    int is_whole = frs_process_count(trace) == 1 ? 1 : needs_all_at_once(findings);
    if (is_whole)
        return is_whole < 0 ? is_whole : check_analysis(findings);
    int err = frs_trace_split(trace);
    return err ? err
               : frs_judge_processes(findings, &(struct frs_process_judge){frs_process_count(trace),
                                                                           frs_process_bytes(trace),
                                                                           check_process, trace});
}
