/*
 * Under the bare preload, a process whose output name is taken writes NAME.PID. A gate that is then
 * given NAME would judge an earlier run, or one worker of several.
 */
#pragma once

#include "analysis/gate/findings.h"

/* Adds a doubt if `path` has such a trace beside it, which is not older and not in `given`. */
void frs_doubt_namesakes(struct frs_findings *findings, const char *path, const char *const *given);
