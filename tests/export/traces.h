/* Traces to export. */
#pragma once

#include "tests/import/samples.h"

#define FRS_AWKWARD_NAME "=\"a\\b\"\x1b[2J\n</script>\xc3\xa9"

/* Two ranks of the sample profile, in "ranks.db". */
const char *frs_ranks_trace(void);

/*
 * In "odd.db", what an import never makes: a mangled name, none, and FRS_AWKWARD_NAME; ops that
 * overlap on one stream; an op with no times; a call and a range that never ended; a lost record.
 */
const char *frs_odd_trace(const char *extra_name);

/* A copy of frs_ranks_trace() whose ranges cannot be read. */
const char *frs_damaged_trace(void);
