/* The contract, probes 1 to 8: getting into a program, and seeing all that it does. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/gpu/probe.h"

#define UNDER_TOOL(...) \
    START(frs_test_format("LD_PRELOAD=%s", frs_built("tests/gpu/libprobe-tool.so")), __VA_ARGS__)
#define PROGRAM(mode) frs_built("tests/gpu/probe-program"), mode

/* The line that the tool printed. */
static const char *seen_by_tool(const char *label, struct frs_job job)
{
    const char *errors = finish_workload(job).err;
    frs_assert_contains(errors, "probe:");
    const char *line = strstr(errors, "probe:") + strlen("probe:");
    measured("%s:%.*s", label, (int)strcspn(line, "\n"), line);
    ck_assert_int_eq(figure(line, "injections"), 1);
    return line;
}

FRS_TEST(probe_01_a_constructor_can_ask_for_injection)
{
    frs_use_driver();
    ck_assert_int_eq(figure(seen_by_tool("C", UNDER_TOOL(PROGRAM("one-kernel"))), "kernels"), 1);
}

FRS_TEST(probe_01_injection_works_under_pytorch)
{
    frs_use_gpu();
    ck_assert_int_eq(
        figure(seen_by_tool("PyTorch", UNDER_TOOL(WORKLOAD("torch_one_kernel"))), "kernels"), 1);
}

FRS_TEST(probe_02_records_carry_their_callbacks_ids)
{
    begin_watched();
    rig_empty(NULL);
    uint32_t kernel = watch_last_id();
    CALL(cuMemcpyHtoDAsync, rig.device, rig.pinned, 1 << 20, NULL);
    uint32_t copy = watch_last_id();
    CALL(cuMemsetD8Async, rig.device, 0, 1 << 20, NULL);
    uint32_t fill = watch_last_id();
    CALL(cuCtxSynchronize);
    watch_flush();
    measured("callbacks: kernel %u, copy %u, memset %u; the first traced call is %s", kernel, copy,
             fill, watch.calls.items[0].name);
    frs_vec_each(op, &watch.ops)
        measured("record of kind %d: id %u, runtime id %u", op->kind, op->correlation,
                 op->runtime_correlation);
    ck_assert_int_eq(watch.op_count, 3);
    ck_assert(watch_op_of(kernel) &&
              watch_op_of(kernel)->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    ck_assert(watch_op_of(copy) && watch_op_of(copy)->kind == CUPTI_ACTIVITY_KIND_MEMCPY);
    ck_assert(watch_op_of(fill) && watch_op_of(fill)->kind == CUPTI_ACTIVITY_KIND_MEMSET);
}

static void assert_every_op_has_a_call(const char *line)
{
    ck_assert_int_gt(figure(line, "kernels"), 0);
    ck_assert_int_eq(figure(line, "orphans"), 0);
}

FRS_TEST(probe_02_ids_match_under_a_static_cudart)
{
    frs_use_gpu();
    assert_every_op_has_a_call(seen_by_tool("static cudart", UNDER_TOOL(cudart_program())));
}

static const char *const libraries[] = {"torch_libraries", "triton", "cupy", "jax"};

FRS_TEST_LOOP(probe_03_driver_callbacks_see_all_work, FRS_COUNT(libraries))
{
    frs_use_gpu();
    assert_every_op_has_a_call(seen_by_tool(libraries[_i], UNDER_TOOL(WORKLOAD(libraries[_i]))));
}

/* One thread's launches on NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD: plain, then _ptsz. */
static const CUstream default_handles[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
static struct default_launch {
    CUstream parameter;
    uint32_t id_in_callback;
    uint32_t correlation;
} default_launches[2 * 6];
static size_t default_count;

static void note_default_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_CallbackData *call = data;
    bool per_thread = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER ||
        (id != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel && !per_thread))
        return;
    struct default_launch *launch = &default_launches[default_count++];
    launch->parameter = ((const cuLaunchKernel_params *)call->functionParams)->hStream;
    launch->correlation = call->correlationId;
    /* The tracer takes its ids from records, so this one is only shown. */
    TRY_CALL(cuptiGetStreamIdEx, call->context, launch->parameter, per_thread,
             &launch->id_in_callback);
}

static void *launch_on_defaults(void *unused)
{
    CALL(cuCtxSetCurrent, rig.context);
    for (int i = 0; i < 6; i++) {
        __typeof__(cuLaunchKernel) *launch =
            rig_symbol(i < 3 ? "cuLaunchKernel" : "cuLaunchKernel_ptsz");
        ck_assert_int_eq(launch(rig.empty, 1, 1, 1, 1, 1, 1, 0, default_handles[i % 3], NULL, NULL),
                         0);
    }
    CALL(cuCtxSynchronize);
    return unused;
}

FRS_TEST(probe_04_default_streams_resolve_by_handle_variant_and_thread)
{
    watch.on_callback = note_default_launch;
    begin_watched();
    launch_on_defaults(NULL);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, launch_on_defaults, NULL), 0);
    pthread_join(thread, NULL);
    watch_flush();
    ck_assert_int_eq(watch.kernel_count, FRS_COUNT(default_launches));
    uint32_t ids[FRS_COUNT(default_launches)];
    for (size_t i = 0; i < FRS_COUNT(ids); i++) {
        const struct default_launch *launch = &default_launches[i];
        ck_assert_ptr_nonnull(watch_op_of(launch->correlation));
        ids[i] = watch_op_of(launch->correlation)->stream_id;
        measured("thread %zu, %s, parameter %p: cuptiGetStreamIdEx %u, record %u", i / 6,
                 i % 6 < 3 ? "plain" : "_ptsz", (void *)launch->parameter, launch->id_in_callback,
                 ids[i]);
    }
    for (size_t i = 0; i < FRS_COUNT(ids); i++) {
        bool is_legacy = i % 3 == 1 || i % 6 == 0;
        ck_assert(default_launches[i].parameter == default_handles[i % 3]);
        ck_assert_int_eq(ids[i], is_legacy ? ids[0] : ids[i / 6 * 6 + 2]);
    }
    ck_assert(ids[2] != ids[0] && ids[8] != ids[0] && ids[8] != ids[2]);
}

/* One kernel has ended and one is running. The second may lack its times, but not its record. */
static void assert_complete_at_exit(const char *line)
{
    ck_assert_int_eq(figure(line, "kernels"), 2);
    ck_assert_int_le(figure(line, "untimed"), 1);
}

static const char *const exits[] = {"return", "reset", "fork"};

FRS_TEST_LOOP(probe_05_the_exit_flush_is_complete_and_returns, FRS_COUNT(exits))
{
    frs_use_driver();
    assert_complete_at_exit(seen_by_tool(exits[_i], UNDER_TOOL(PROGRAM(exits[_i]))));
}

FRS_TEST(probe_05_the_exit_flush_works_under_python)
{
    frs_use_gpu();
    assert_complete_at_exit(seen_by_tool("Python", UNDER_TOOL(WORKLOAD("torch_leaves_running"))));
}

FRS_TEST(probe_06_the_default_clock_is_causal)
{
    begin_watched();
    struct {
        uint32_t correlation;
        int64_t entry_ns, return_ns;
    } rounds[600];
    /* A minute would take an eighth of the bundle's time. */
    size_t count = frs_test_is_full() ? FRS_COUNT(rounds) : (size_t)sized(200, 3);
    for (size_t i = 0; i < count; i++) {
        rounds[i].entry_ns = watch_clock_ns();
        rig_empty(NULL);
        rounds[i].correlation = watch_last_id();
        CALL(cuStreamSynchronize, NULL);
        rounds[i].return_ns = watch_clock_ns();
        frs_sleep_ns(100 * FRS_NS_PER_MS);
    }
    watch_flush();
    int64_t before_ns = INT64_MAX;
    int64_t after_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct seen_op *op = watch_op_of(rounds[i].correlation);
        ck_assert_ptr_nonnull(op);
        before_ns = FRS_MIN(before_ns, op->start_ns - rounds[i].entry_ns);
        after_ns = FRS_MIN(after_ns, rounds[i].return_ns - op->end_ns);
    }
    measured("%zu rounds: least start - entry %" PRId64 " ns, least return - end %" PRId64 " ns",
             count, before_ns, after_ns);
    ck_assert_int_gt(FRS_MIN(before_ns, after_ns), -10 * FRS_NS_PER_US);
}

enum {
    LAUNCHERS = 4
};
static atomic_int launchers_done;

static void *launch_many(void *count)
{
    CALL(cuCtxSetCurrent, rig.context);
    CUstream stream = rig_stream(CU_STREAM_NON_BLOCKING);
    for (int64_t i = 0; i < *(int64_t *)count; i++)
        rig_empty(stream);
    CALL(cuStreamSynchronize, stream);
    launchers_done++;
    return NULL;
}

FRS_TEST(probe_07_periodic_flushes_lose_nothing_and_get_past_a_long_kernel)
{
    watch.counts_only = true;
    begin_watched();
    CUstream stuck = rig_stream(CU_STREAM_NON_BLOCKING);
    rig_hold(stuck, GATE_LIMIT_NS);
    int64_t each = sized(250000, 10000);
    pthread_t threads[LAUNCHERS];
    for (int i = 0; i < LAUNCHERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, launch_many, &each), 0);
    int64_t until_ns = frs_now_ns() + sized(5 * FRS_NS_PER_S, 0);
    for (bool is_last = false; !is_last;) {
        is_last = launchers_done == LAUNCHERS && frs_now_ns() > until_ns;
        frs_sleep_ns(100 * FRS_NS_PER_MS);
        CALL(cuptiActivityFlushAll, 0);
    }
    int64_t early = watch.kernel_count;
    rig_open_gate();
    for (int i = 0; i < LAUNCHERS; i++)
        pthread_join(threads[i], NULL);
    CALL(cuCtxSynchronize);
    size_t dropped = watch_flush();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    measured("%" PRId64 " of %" PRId64
             " records came while one kernel ran on; longest delay %" PRId64 " ms; peak %ld MiB",
             early, watch.kernel_count, watch.longest_delay_ns / FRS_NS_PER_MS,
             usage.ru_maxrss >> 10);
    ck_assert_int_eq(watch.kernel_count, LAUNCHERS * each + 1);
    ck_assert(dropped == 0 && watch.untimed_count == 0);
    ck_assert_int_gt(early, watch.kernel_count / 2);
}

static void never_called(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void *data)
{
    ck_abort_msg("callback %d/%u (%p, %p) went to the second subscriber", domain, id, user, data);
}

FRS_TEST(probe_08_a_second_subscriber_is_refused_and_the_first_goes_on)
{
    begin_watched();
    CUpti_SubscriberHandle second;
    assert_result(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, cuptiSubscribe, &second,
                  never_called, NULL);
    rig_empty(NULL);
    uint32_t kernel = watch_last_id();
    CALL(cuCtxSynchronize);
    watch_flush();
    ck_assert_ptr_nonnull(watch_op_of(kernel));
}

/* A copy of libcupti under another path, which the dynamic linker takes for another library. */
static const char *second_cupti(void)
{
    Dl_info library;
    ck_assert(dladdr(rig_symbol("cuptiSubscribe"), &library));
    size_t size;
    const char *bytes = frs_read_file(library.dli_fname, &size);
    frs_write_file("libcupti.so.13", bytes, size);
    return "PROBE_OWN_CUPTI=./libcupti.so.13";
}

/* Each program launches 100 kernels before its profiler runs, 100 during and 100 after. */
FRS_TEST_LOOP(probe_08_tracing_survives_a_frameworks_profiler, 3)
{
    frs_use_gpu();
    const char *name = _i == 1 ? "jax_profiler" : "torch_profiler";
    struct frs_job job =
        _i == 2 ? UNDER_TOOL(second_cupti(), WORKLOAD(name)) : UNDER_TOOL(WORKLOAD(name));
    ck_assert_int_ge(
        figure(seen_by_tool(_i == 2 ? "with a second libcupti" : name, job), "kernels"), 300);
}
