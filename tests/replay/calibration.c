/* What a replay takes its own means to cost, from a made-up trace of the calibration run. */
#include "replay/session/calibrate.h"
#include "tests/replay/fixture.h"

/* Each launch takes 3 us, each proxy 2 us more than its spin, and each sync returns 5 us later. */
static int calibrate(int timed_rounds, struct frs_overheads *overheads)
{
    struct frs_plan plan;
    frs_assert_ok(frs_calibration_plan(&(struct frs_plan_settings){0}, &plan));
    struct frs_sketch *sketch = frs_sketch_begin(TRACE);
    for (size_t round = 0; round < plan.works.count; round++) {
        const struct frs_instruction *instructions = &plan.instructions.items[2 * round];
        const struct frs_planned_work *work = &plan.works.items[instructions[0].object];
        int64_t start_us = 1000 * (int64_t)round;
        int64_t end_us = start_us + 10 + work->duration_ns / FRS_NS_PER_US + 2;
        struct frs_call_row *launch =
            frs_sketch_call(sketch, FRS_ACTION_LAUNCH, 1, start_us, start_us + 3);
        launch->source_id = instructions[0].call_id;
        struct frs_op_row *op = frs_sketch_op(sketch, launch, 1, start_us + 10, end_us);
        op->source_id = work->op_id;
        if ((int)round >= timed_rounds)
            op->start_ns = op->end_ns = FRS_NULL;
        frs_sketch_call(sketch, FRS_ACTION_STREAM_SYNC, 1, start_us + 4, end_us + 5)->source_id =
            instructions[1].call_id;
    }
    frs_sketch_write(sketch);
    frs_plan_free(&plan);
    struct frs_trace *trace;
    frs_assert_ok(frs_trace_open(TRACE, &trace));
    int err = frs_calibration_read(trace, overheads);
    frs_trace_close(trace);
    return err;
}

FRS_TEST_LOOP(overheads_come_from_the_rounds_that_have_times, 2)
{
    struct frs_overheads overheads;
    frs_assert_ok(calibrate(_i ? 3 : INT32_MAX, &overheads));
    ck_assert_int_eq(overheads.call_ns, 3000);
    ck_assert_int_eq(overheads.proxy_ns, 2000);
    ck_assert_int_eq(overheads.wake_ns, 5000);
}

FRS_TEST(a_device_that_gives_no_times_is_refused)
{
    ck_assert_int_eq(calibrate(0, &(struct frs_overheads){0}), -ENODATA);
}
