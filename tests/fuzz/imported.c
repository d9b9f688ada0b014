#include "tests/fuzz/imported.h"

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/memory.h"

static int check_progress(double fraction, void *context)
{
    (void)context;
    frs_fuzz_require(fraction >= 0 && fraction <= 1);
    return 0;
}

const struct frs_watcher frs_fuzz_watcher = {check_progress, NULL};

static bool is_row_or_null(const struct frs_trace *trace, enum frs_table table, int64_t id)
{
    return id == FRS_NULL || (id > 0 && (size_t)id <= frs_trace_count(trace, table));
}

static int check_call(const void *row, void *trace)
{
    const struct frs_call_row *call = row;
    frs_fuzz_require(frs_trace_row(trace, FRS_TABLE_THREADS, call->thread_id));
    frs_fuzz_require(is_row_or_null(trace, FRS_TABLE_STREAMS, call->stream_id));
    frs_fuzz_require(is_row_or_null(trace, FRS_TABLE_STREAMS, call->source_stream_id));
    frs_fuzz_require(is_row_or_null(trace, FRS_TABLE_EVENTS, call->event_id));
    frs_fuzz_require(call->record_call_id < call->id);
    frs_fuzz_require(call->start_ns >= 0);
    frs_fuzz_require(call->end_ns == FRS_NULL || call->end_ns >= call->start_ns);
    return 0;
}

static int check_op(const void *row, void *trace)
{
    const struct frs_op_row *op = row;
    frs_fuzz_require(frs_trace_row(trace, FRS_TABLE_DEVICES, op->device_id));
    frs_fuzz_require(is_row_or_null(trace, FRS_TABLE_STREAMS, op->stream_id));
    frs_fuzz_require(is_row_or_null(trace, FRS_TABLE_CALLS, op->call_id));
    frs_fuzz_require(op->start_ns == FRS_NULL ? op->end_ns == FRS_NULL
                                              : op->start_ns >= 0 && op->end_ns >= op->start_ns);
    return 0;
}

void frs_fuzz_check_import(bool is_linked)
{
    struct frs_trace *trace = frs_fuzz_take_trace();
    if (is_linked) {
        frs_trace_scan(trace, FRS_TABLE_CALLS, check_call, trace);
        frs_trace_scan(trace, FRS_TABLE_OPS, check_op, trace);
    }
    frs_trace_close(trace);
}
