/* A long trace, in bounded memory. FRESHET_TEST_FULL makes it 10 million ops. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/graph/fixture.h"

/* A pipeline: each step is an upload, then 47 kernels behind an event, then a sync. */
static void write_steps(int64_t op_count)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_copy(frs_sketch_op(s, frs_sketch_call(s, FRS_ACTION_MEMCPY, 1, 0, 1), 1, 5, 105),
                    FRS_MEMORY_KIND_PINNED, FRS_MEMORY_KIND_DEVICE);
    frs_sketch_call(s, FRS_ACTION_EVENT_RECORD, 1, 2, 3)->event_id = 1;
    frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, 2, 4, 5)->event_id = 1;
    for (int64_t i = 0; i < 47; i++)
        frs_sketch_kernel(s, 2, 6 + i, 106 + 20 * i, 125 + 20 * i);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 2, 60, 1050);
    for (int64_t step = 1; step * (int64_t)s->ops.count < op_count; step++) {
        int64_t later_ns = step * 1100000;
        for (size_t i = 0; i < s->calls.count; i++) {
            struct frs_call_row call = *s->calls.items[i];
            call.id += step * (int64_t)s->calls.count;
            call.start_ns += later_ns;
            call.end_ns += later_ns;
            frs_writer_add(s->writer, FRS_TABLE_CALLS, &call);
        }
        for (size_t i = 0; i < s->ops.count; i++) {
            struct frs_op_row op = *s->ops.items[i];
            op.id += step * (int64_t)s->ops.count;
            op.call_id += step * (int64_t)s->calls.count;
            op.start_ns += later_ns;
            op.end_ns += later_ns;
            frs_writer_add(s->writer, FRS_TABLE_OPS, &op);
        }
    }
    frs_sketch_write(s);
}

static long peak_bytes(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss * 1024;
}

FRS_TEST(building_and_simulating_take_under_210_bytes_an_op)
{
    int64_t op_count = frs_test_is_full() ? 10000000 : 1000000;
    write_steps(op_count);
    struct frs_trace *trace;
    struct frs_schedule *schedule;
    struct frs_model model;
    struct frs_simulation run;
    struct frs_activity recorded, simulated;
    struct frs_breaks breaks;
    frs_assert_ok(frs_trace_open("t.db", &trace));
    frs_assert_ok(frs_schedule_load(trace, NULL, &schedule));
    frs_assert_ok(frs_model_fit(schedule, &model));
    frs_assert_ok(frs_simulate(schedule, &model, NULL, &run));
    frs_assert_ok(frs_count_breaks(schedule, run.times, 0, &breaks));
    frs_assert_ok(frs_measure_activity(schedule, frs_schedule_recorded(schedule), &recorded));
    frs_assert_ok(frs_measure_activity(schedule, run.times, &simulated));
    ck_assert_uint_eq(breaks.broken, 0);
    assert_near(simulated.span_ns, recorded.span_ns, 0.001);
    fprintf(stderr, "%u ops, %u calls: %ld MB at the peak\n", schedule->op_count,
            schedule->call_count, peak_bytes() / 1000000);
    ck_assert_int_lt(peak_bytes(), 210 * op_count + 20000000);
    frs_times_free(run.times);
    frs_model_free(&model);
    frs_schedule_free(schedule);
    frs_trace_close(trace);
}
