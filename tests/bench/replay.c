/*
 * How fast the executor issues calls that have no delay between them, against a bare loop of the
 * same libfreshet calls. Only the issuing thread's CPU time counts, from its first call to its
 * last.
 */
#include <malloc.h>
#include <pthread.h>

#include "replay/execute/execute.h"
#include "replay/execute/pace.h"
#include "replay/execute/stage.h"
#include "runtime/observer.h"
#include "tests/bench/bench.h"
#include "tests/fakecuda/standin.h"

/* Within a launch queue's depth, so that no call blocks. */
enum {
    STEPS = 900,
    STREAMS = 2,
};

/* Holds the streams meanwhile: otherwise the time is mostly that of waking their workers. */
#define HOLD_NS (5 * FRS_NS_PER_MS)

static struct frs_plan plan;
static int64_t first_call_ns, last_call_ns;

/* A replay always runs under an observer. This one only times the tagged first and last calls. */
static frs_call_token on_enter(const struct frs_observed_call *call)
{
    if (call->source_id == 2)
        first_call_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    else if (call->source_id == STEPS)
        last_call_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return 0;
}

static void on_leave(frs_call_token token, const struct frs_observed_call *call, int32_t result)
{
    (void)token;
    (void)call;
    (void)result;
}

static void on_ran(frs_call_token token, int64_t start_ns, int64_t end_ns)
{
    (void)token;
    (void)start_ns;
    (void)end_ns;
}

static void on_stream(const struct frs_observed_place *place, const char *name,
                      enum frs_stream_kind kind, int32_t priority)
{
    (void)place;
    (void)name;
    (void)kind;
    (void)priority;
}

FRS_EXPORT frs_observer_attach_fn frs_trace_attach;

const struct frs_observer *frs_trace_attach(void)
{
    static const struct frs_observer observer = {sizeof observer, on_enter, on_leave, on_ran,
                                                 .describe_stream = on_stream};
    return &observer;
}

/* Eight launches on a stream, a record, and a wait by the other stream, whose turn it then is. */
static struct frs_step step_at(uint32_t i)
{
    return (struct frs_step){.call_id = i + 1,
                             .next = i + 1 < STEPS ? i + 1 : FRS_NONE,
                             .object = i == 0,
                             .stream = (i + 1) / 10 % STREAMS,
                             .kind = i % 10 < 8    ? FRS_STEP_WORK
                                     : i % 10 == 8 ? FRS_STEP_RECORD
                                                   : FRS_STEP_WAIT};
}

static void make_plan(struct frs_device device)
{
    plan.settings = (struct frs_plan_settings){
        .target = {device, .device_count = 1}, .devices_used = 1, .timeout_ns = 60 * FRS_NS_PER_S};
    frs_assert_ok(frs_vec_push(&plan.threads, 0));
    frs_assert_ok(frs_vec_push(&plan.events, (struct frs_planned_event){0}));
    frs_assert_ok(
        frs_vec_push(&plan.works, ((struct frs_planned_work){.blocks = 1, .threads = 1})));
    frs_assert_ok(frs_vec_push(&plan.works, ((struct frs_planned_work){.duration_ns = HOLD_NS,
                                                                       .kind = FRS_WORK_HOST_FN})));
    for (int i = 0; i < STREAMS; i++)
        frs_assert_ok(frs_vec_push(
            &plan.streams,
            ((struct frs_planned_stream){"s", FRS_STREAM_KIND_NONBLOCKING, .thread = 0})));
    for (uint32_t i = 0; i < STEPS; i++)
        frs_assert_ok(frs_vec_push(&plan.steps, step_at(i)));
}

static void *loop_barely(void *argument)
{
    const struct frs_stage stage = *(struct frs_stage *)argument;
    frs_assert_ok(frs_stage_warm_streams(&stage, 0));
    struct frs_launch_opts opts = {.size = sizeof opts, .grid = {1}, .block = {1}};
    int64_t zero = 0;
    frs_pace_until(frs_now_ns() + FRS_NS_PER_MS);
    int err = frs_stage_call(&stage, plan.steps.items);
    frs_tag_set(NULL, 0, 0);
    first_call_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (const struct frs_step *step = plan.steps.items + 1; step < plan.steps.items + STEPS;
         step++) {
        struct frs_stream stream = stage.streams[step->stream];
        if (step->next == FRS_NONE)
            last_call_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (step->kind == FRS_STEP_WORK)
            err |= frs_kernel_launch(stage.devices[0].kernels[FRS_PROXY_THIN], stream, &opts,
                                     (void *[]){&zero, &zero, &zero});
        else if (step->kind == FRS_STEP_RECORD)
            err |= frs_event_record(stage.events[0], stream);
        else
            err |= frs_stream_wait_event(stream, stage.events[0]);
    }
    frs_assert_ok(err);
    return NULL;
}

/* Set up, and on a new thread, just as the executor does it. */
static void execute_barely(void)
{
    struct frs_stage stage;
    pthread_t thread;
    frs_assert_ok(frs_stage_open(&plan, &stage) ||
                  pthread_create(&thread, NULL, loop_barely, &stage) ||
                  pthread_join(thread, NULL) || frs_stage_drain(&stage));
    frs_stage_close(&stage);
}

static void give_up(const char *message)
{
    ck_abort_msg("%s", message);
}

static double measure_rate(void *unused, bool is_baseline)
{
    (void)unused;
    first_call_ns = last_call_ns = 0;
    if (is_baseline)
        execute_barely();
    else
        frs_execute(&plan, give_up);
    ck_assert_int_gt(last_call_ns, first_call_ns);
    return 1e3 * (STEPS - 2) / (double)(last_call_ns - first_call_ns);
}

FRS_TEST_LOOP(issue_rate, 2)
{
    const char *backend = !_i                    ? "the CPU backend"
                          : frs_driver_is_real() ? "a GPU"
                                                 : "the stand-in driver";
    if (_i)
        frs_use_driver();
    /* Else each side would keep an arena of its own, and one is warmer than the other. */
    mallopt(M_ARENA_MAX, 1);
    make_plan((struct frs_device){_i ? FRS_DEVICE_CUDA : FRS_DEVICE_CPU, 0});
    struct frs_comparison comparison = {frs_test_format("Replay's issue rate on %s", backend),
                                        "a bare loop",
                                        "M calls a CPU second",
                                        0.9,
                                        .is_minimum = true,
                                        .rounds = 99,
                                        .measure = measure_rate};
    frs_bench_compare(&comparison, NULL);
    frs_plan_free(&plan);
}
