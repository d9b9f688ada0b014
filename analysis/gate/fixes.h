/* Advice that fits the call which a finding is about. */
#pragma once

#include "analysis/context/analysis.h"

const char *frs_fix_for_sync(struct frs_analysis *analysis, uint32_t call);
const char *frs_fix_for_pageable_copy(struct frs_analysis *analysis, uint32_t op);
