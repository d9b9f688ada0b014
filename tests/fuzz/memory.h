/*
 * A stand-in for schema/writer.h that keeps a trace in memory. Making an SQLite file and reading it
 * back takes many times as long as all else that a small input does.
 */
#pragma once

#include "schema/trace.h"

/*
 * The trace that was finished last, for the caller to close. It has no SQL connection and no
 * cursors, and its plain tables may repeat an id, as a file that was tampered with can.
 */
struct frs_trace *frs_fuzz_take_trace(void);
