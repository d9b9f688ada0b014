/*
 * How fast the executor issues calls that have no delay between them, against a bare loop of the
 * same libfreshet calls. Both make bursts of calls behind a host function that holds the streams,
 * or the time would mostly be that of waking their workers. One observer times both.
 */
#include <malloc.h>
#include <pthread.h>

#include "common/sort.h"
#include "replay/execute/execute.h"
#include "replay/execute/resources.h"
#include "replay/session/measure.h"
#include "runtime/observer.h"
#include "tests/bench/bench.h"
#include "tests/emulator/driver.h"

/* In a turn, a stream launches and records, and the other stream waits. The next turn is its. */
enum {
    STREAMS = 2,
    TURN_LAUNCHES = 8,
    BURST_TURNS = 90,
    BURST_CALLS = BURST_TURNS * (TURN_LAUNCHES + 2), /* within a launch queue, so none blocks */
    BURSTS = 5,
};

#define HOLD_NS (3 * FRS_NS_PER_MS)

static struct frs_plan plan;

/* The issuing thread's CPU time, from the host function to the sync that ends the burst. */
static struct {
    int64_t start_ns;
    int calls; /* since then */
    int64_t bursts_ns[BURSTS];
    int bursts;
} stopwatch;

static frs_call_token on_enter(const struct frs_observed_call *call)
{
    if (stopwatch.calls++ == BURST_CALLS && call->action == FRS_ACTION_DEVICE_SYNC)
        stopwatch.bursts_ns[stopwatch.bursts++ % BURSTS] =
            frs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - stopwatch.start_ns;
    return 0;
}

static void on_leave(frs_call_token token, const struct frs_observed_call *call, int32_t result)
{
    (void)token;
    (void)result;
    if (call->action == FRS_ACTION_HOST_FN) {
        stopwatch.calls = 0;
        stopwatch.start_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
}

static void on_stream(const struct frs_stream_ref *ref, const char *name, enum frs_stream_kind kind,
                      int32_t priority)
{
    (void)ref;
    (void)name;
    (void)kind;
    (void)priority;
}

FRS_EXPORT frs_observer_attach_fn frs_trace_attach;

/* It gives out no token, so it hears of no op. */
const struct frs_observer *frs_trace_attach(void)
{
    static const struct frs_observer observer = {sizeof observer, on_enter, on_leave,
                                                 .describe_stream = on_stream};
    return &observer;
}

static void add_instruction(enum frs_instruction_kind kind, int stream, uint32_t object)
{
    uint32_t number = plan.instructions.count;
    struct frs_instruction instruction = {
        .call_id = number + 1, .next = FRS_NONE, .object = object, .stream = stream, .kind = kind};
    frs_assert_ok(frs_vec_push(&plan.instructions, instruction));
    if (number)
        plan.instructions.items[number - 1].next = number;
}

/* As in a plan made from a trace, each op has a work of its own. */
static void add_work(enum frs_planned_kind kind, int stream, int64_t duration_ns)
{
    uint32_t number = plan.works.count;
    struct frs_planned_work work = {
        .op_id = number + 1, .duration_ns = duration_ns, .blocks = 1, .threads = 1, .kind = kind};
    frs_assert_ok(frs_vec_push(&plan.works, work));
    add_instruction(FRS_INSTRUCTION_WORK, stream, number);
}

static void plan_burst(void)
{
    add_work(FRS_PLANNED_HOST_FN, 0, HOLD_NS);
    for (int turn = 0; turn < BURST_TURNS; turn++) {
        for (int i = 0; i < TURN_LAUNCHES; i++)
            add_work(FRS_PLANNED_PROXY, turn % STREAMS, 0);
        add_instruction(FRS_INSTRUCTION_RECORD, turn % STREAMS, 0);
        add_instruction(FRS_INSTRUCTION_WAIT, (turn + 1) % STREAMS, 0);
    }
    add_instruction(FRS_INSTRUCTION_SYNC_DEVICE, 0, 0);
}

static void make_plan(struct frs_device device)
{
    plan.settings = (struct frs_plan_settings){
        .target = {device, .device_count = 1}, .devices_used = 1, .timeout_ns = 60 * FRS_NS_PER_S};
    frs_assert_ok(frs_vec_push(&plan.threads, 0));
    frs_assert_ok(frs_vec_push(&plan.events, (struct frs_planned_event){0}));
    struct frs_planned_stream stream = {.kind = FRS_STREAM_KIND_NONBLOCKING};
    for (int i = 0; i < STREAMS; i++)
        frs_assert_ok(frs_vec_push(&plan.streams, stream));
    for (int i = 0; i < BURSTS; i++)
        plan_burst();
}

static void hold(void *unused)
{
    (void)unused;
    frs_sleep_ns(HOLD_NS);
}

/* It reads no plan, sets no tag, and uses the same options for every launch. */
static int make_bare_burst(const struct frs_plan_resources *resources)
{
    struct frs_kernel kernel = resources->devices[0].kernels[0][FRS_PROXY_THIN];
    struct frs_launch_opts opts = {.size = sizeof opts, .grid = {1}, .block = {1}};
    int64_t zero = 0;
    void *args[] = {&zero, &zero, &zero};
    int err = frs_stream_call(resources->streams[0], hold, NULL);
    for (int turn = 0; turn < BURST_TURNS; turn++) {
        for (int i = 0; i < TURN_LAUNCHES; i++)
            err |= frs_kernel_launch(kernel, resources->streams[turn % STREAMS], &opts, args);
        err |= frs_event_record(resources->events[0], resources->streams[turn % STREAMS]);
        err |=
            frs_stream_wait_event(resources->streams[(turn + 1) % STREAMS], resources->events[0]);
    }
    return err | frs_device_synchronize(resources->devices[0].device);
}

static void *loop_barely(void *resources)
{
    int err = frs_resources_warm_thread(resources, 0);
    for (int i = 0; i < BURSTS && !err; i++)
        err = make_bare_burst(resources);
    ck_assert_msg(!err, "%s", frs_last_error());
    return NULL;
}

/* Set up, and on a new thread, just as the executor does it. */
static void execute_barely(void)
{
    struct frs_plan_resources resources;
    pthread_t thread;
    frs_assert_ok(frs_resources_open(&plan, &resources) ||
                  pthread_create(&thread, NULL, loop_barely, &resources) ||
                  pthread_join(thread, NULL));
    frs_resources_close(&resources);
}

static void give_up(const char *message)
{
    ck_abort_msg("%s", message);
}

static double measure_rate(void *unused, bool is_baseline)
{
    (void)unused;
    stopwatch.bursts = 0;
    if (is_baseline)
        execute_barely();
    else
        frs_execute(&plan, give_up);
    ck_assert_int_eq(stopwatch.bursts, BURSTS);
    return (double)BURST_CALLS * FRS_NS_PER_US /
           (double)frs_quantile(stopwatch.bursts_ns, BURSTS, 0.5);
}

FRS_TEST_LOOP(issue_rate, 2)
{
    const char *backend = !_i ? "the CPU backend" : frs_driver_is_real() ? "a GPU" : "the emulator";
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
