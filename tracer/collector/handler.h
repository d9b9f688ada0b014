/* Each type of record is read by one function, in the module that it concerns. */
#pragma once

#include "common/map.h"
#include "tracer/collector/process.h"
#include "tracer/records.h"

struct frs_thread_state;
struct frs_open_call;

/* `record` is a private copy, with zeros after it. What it holds is untrusted. */
typedef void frs_record_handler(struct frs_process *process, struct frs_thread_state *thread,
                                const void *record);
