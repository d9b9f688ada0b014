/* Runs the rules of `check` on a trace. */
#pragma once

#include "analysis/gate/findings.h"

/* findings->analysis has the trace. It is opened only if the processes must be judged together. */
int frs_check(struct frs_findings *findings);
