/* Judges a run one process at a time, on all jobs, and puts the findings together. */
#pragma once

#include "analysis/gate/findings.h"

struct frs_process_judge {
    size_t count;
    size_t bytes; /* that one takes */
    /*
     * On any thread. It fills findings that have their command and policy, and ends with
     * frs_findings_detach(). *process is the number of the one that it judged.
     */
    int (*judge)(size_t index, struct frs_findings *findings, uint32_t *process, void *context);
    void *context;
};

int frs_judge_processes(struct frs_findings *all, const struct frs_process_judge *judge);

/* Makes findings outlast their analysis and outlines, by copying the texts that they borrow. */
int frs_findings_detach(struct frs_findings *findings);
