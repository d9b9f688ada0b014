/* The contract, probes 12 to 15: what blocks, what overlaps, and how long it takes. */
#include <math.h>
#include <stdatomic.h>

#include "replay/plan/ptx.h"
#include "tests/gpu/probe.h"

enum action {
    ALLOC,
    FREE,
    ALLOC_HOST,
    FREE_HOST,
    FIRST_LAUNCH,
    UPLOAD,
    DOWNLOAD,
    DEVICE_COPY,
    FILL_DEVICE,
    FILL_PINNED
};

enum blocking {
    NEVER,
    ON_STREAM,
    ON_DEVICE,
    UNSPECIFIED /* only measured */
};

static const struct rule {
    const char *name;
    enum action action;
    enum blocking blocking;
    size_t size;
    bool is_async;
    bool is_pageable;
} rules[] = {
    {"alloc", ALLOC, .blocking = UNSPECIFIED},
    {"free", FREE, .blocking = ON_DEVICE},
    {"host alloc", ALLOC_HOST, .blocking = UNSPECIFIED},
    {"host free", FREE_HOST, .blocking = ON_DEVICE},
    {"first launch", FIRST_LAUNCH, .blocking = UNSPECIFIED},
    {"pageable upload, 4 KiB", UPLOAD, ON_STREAM, 4096, false, true},
    {"pageable upload, 16 MiB", UPLOAD, ON_STREAM, RIG_BYTES, false, true},
    {"async pageable upload, 4 KiB", UPLOAD, UNSPECIFIED, 4096, true, true},
    {"async pageable upload, 16 MiB", UPLOAD, ON_STREAM, RIG_BYTES, true, true},
    {"async pageable download, 4 KiB", DOWNLOAD, ON_STREAM, 4096, true, true},
    {"async pageable download, 16 MiB", DOWNLOAD, ON_STREAM, RIG_BYTES, true, true},
    {"pinned upload", UPLOAD, ON_STREAM, 4096, false, false},
    {"async pinned upload", UPLOAD, NEVER, 4096, true, false},
    {"pinned download", DOWNLOAD, ON_STREAM, 4096, false, false},
    {"async pinned download", DOWNLOAD, NEVER, 4096, true, false},
    {"device copy", DEVICE_COPY, NEVER, 4096, false, false},
    {"device memset", FILL_DEVICE, NEVER, 4096, false, false},
    {"pinned memset", FILL_PINNED, ON_STREAM, 4096, false, false},
};

/* What an action uses up. */
struct stock {
    CUdeviceptr block;
    void *host_block;
    CUkernel unloaded;
    void *pageable;
};

static struct stock take_stock(void)
{
    static const char ptx[] =
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry fresh()\n{\nret;\n}\n";
    static char pageable[RIG_BYTES];
    struct stock stock = {.pageable = pageable};
    CUlibrary library;
    CALL(cuMemAlloc, &stock.block, RIG_BYTES);
    CALL(cuMemAllocHost, &stock.host_block, 4096);
    CALL(cuLibraryLoadData, &library, ptx, NULL, NULL, 0, NULL, NULL, 0);
    CALL(cuLibraryGetKernel, &stock.unloaded, library, "fresh");
    return stock;
}

/* On the legacy stream. */
static void act(const struct rule *rule, struct stock stock)
{
    CUdeviceptr host = (uintptr_t)(rule->is_pageable ? stock.pageable : rig.pinned);
    CUdeviceptr to = rule->action == DOWNLOAD || rule->action == FILL_PINNED ? host : rig.device;
    CUdeviceptr from = rule->action == UPLOAD ? host : stock.block;
    if (rule->action == ALLOC)
        CALL(cuMemAlloc, &to, RIG_BYTES);
    else if (rule->action == FREE)
        CALL(cuMemFree, stock.block);
    else if (rule->action == ALLOC_HOST)
        CALL(cuMemAllocHost, &stock.host_block, RIG_BYTES);
    else if (rule->action == FREE_HOST)
        CALL(cuMemFreeHost, stock.host_block);
    else if (rule->action == FIRST_LAUNCH)
        LAUNCH((CUfunction)stock.unloaded, NULL, NULL);
    else if (rule->action >= FILL_DEVICE)
        CALL(cuMemsetD8, to, 1, rule->size);
    else if (rule->is_async)
        CALL(cuMemcpyAsync, to, from, rule->size, NULL);
    else
        CALL(cuMemcpy, to, from, rule->size);
}

/* True if the call returned only once a kernel on `busy` had ended. */
static bool outlasts_kernel(const struct rule *rule, CUstream busy, bool should_return)
{
    struct stock stock = take_stock();
    CUevent ended = rig_event(CU_EVENT_DISABLE_TIMING);
    rig_hold(busy, should_return ? sized(2 * FRS_NS_PER_S, GATE_LIMIT_NS)
                                 : sized(50, 10) * FRS_NS_PER_MS);
    CALL(cuEventRecord, ended, busy);
    int64_t start_ns = frs_now_ns();
    act(rule, stock);
    int64_t took_ns = frs_now_ns() - start_ns;
    bool has_ended = TRY_CALL(cuEventQuery, ended) == CUDA_SUCCESS;
    rig_open_gate();
    CALL(cuCtxSynchronize);
    measured("%s, kernel on %s stream: %" PRId64 " us, %s", rule->name, busy ? "another" : "its",
             took_ns / FRS_NS_PER_US, has_ended ? "blocked" : "did not block");
    return has_ended;
}

FRS_TEST(probe_12_calls_block_as_the_graph_assumes)
{
    begin();
    CUstream other = rig_stream(CU_STREAM_NON_BLOCKING);
    const char *surprises = "";
    for (const struct rule *rule = rules; rule < rules + FRS_COUNT(rules); rule++) {
        /* The driver loads its own copy and memset kernels on first use. */
        act(rule, take_stock());
        CALL(cuCtxSynchronize);
        enum blocking wanted = rule->blocking;
        bool on_stream = outlasts_kernel(rule, NULL, wanted == NEVER);
        bool on_device = outlasts_kernel(rule, other, wanted <= ON_STREAM);
        if (wanted != UNSPECIFIED &&
            (on_stream != (wanted != NEVER) || on_device != (wanted == ON_DEVICE)))
            surprises = frs_test_format("%s%s; ", surprises, rule->name);
    }
    ck_assert_str_eq(surprises, "");
}

static _Atomic int64_t launched;

/* A busy machine may stop the launcher for a while, so the emulator's depth must be reached. */
static void *open_gate_when_launches_stop(void *depth)
{
    int64_t least = frs_driver_is_real() ? 1 : 1023;
    do {
        *(int64_t *)depth = launched;
        frs_sleep_ns(100 * FRS_NS_PER_MS);
    } while (launched != *(int64_t *)depth || launched < least);
    rig_open_gate();
    return NULL;
}

FRS_TEST(probe_13_a_launch_blocks_on_a_full_queue_and_cupti_says_so)
{
    begin_watched();
    rig_hold(NULL, GATE_LIMIT_NS);
    int64_t depth;
    pthread_t opener;
    ck_assert_int_eq(pthread_create(&opener, NULL, open_gate_when_launches_stop, &depth), 0);
    for (; launched < 10000; launched++)
        rig_empty(NULL);
    pthread_join(opener, NULL);
    CALL(cuCtxSynchronize);
    watch_flush();
    int stalls = 0;
    frs_vec_each(overhead, &watch.overheads)
        stalls += overhead->overhead == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL &&
                  watch_op_of(overhead->correlation);
    measured("%" PRId64 " launches fit; %d queue-full records name a launch", depth, stalls);
    ck_assert(depth >= 500 && depth <= 2000);
    ck_assert_int_gt(stalls, 0);
}

/* Each stream gets two kernels, as only the second can hold up a shared hardware queue. */
FRS_TEST_LOOP(probe_13_streams_overlap_up_to_the_number_of_connections, 2)
{
    const int streams = 16;
    int connections = _i ? 32 : 8;
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", frs_test_format("%d", connections), 1);
    frs_use_gpu();
    begin_watched();
    CUstream handles[16];
    for (int i = 0; i < streams; i++)
        handles[i] = rig_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 2 * streams; i++)
        rig_spin(handles[i / 2], 50 * FRS_NS_PER_MS);
    CALL(cuCtxSynchronize);
    watch_flush();
    int most = 0;
    frs_vec_each(op, &watch.ops) {
        int running = 0;
        frs_vec_each(other, &watch.ops)
            running += other->start_ns <= op->start_ns && op->start_ns < other->end_ns;
        most = FRS_MAX(most, running);
    }
    measured("%d connections: %d of %d streams ran at once", connections, most, streams);
    ck_assert_int_ge(most, FRS_MIN(connections, streams) - 1);
}

static CUfunction load_proxy(int variant)
{
    CUmodule module;
    CALL(cuModuleLoadData, &module, frs_test_keep(frs_proxy_ptx(variant, 0)));
    return rig_function(module, frs_proxy_name(variant).text);
}

FRS_TEST(probe_14_proxies_keep_their_registers_after_the_jit)
{
    frs_use_gpu();
    rig_open();
    for (int variant = FRS_PROXY_THIN + 1; variant < FRS_PROXY_VARIANTS; variant++) {
        int registers;
        CALL(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, load_proxy(variant));
        measured("%s has %d registers", frs_proxy_name(variant).text, registers);
        ck_assert_int_eq(frs_proxy_variant(registers), variant);
    }
}

/* The mean of several launches back to back, so that it includes the gap between two. */
static double time_proxy_us(CUfunction proxy, int blocks, int threads, int64_t spin_ns)
{
    const int count = blocks > 100000 ? 2 : 20;
    CUevent start = rig_event(0);
    CUevent end = rig_event(0);
    void *arguments[] = {&spin_ns, &(uint64_t){frs_proxy_most_turns(spin_ns)}, &(uint64_t){0}};
    rig_hold(NULL, GATE_LIMIT_NS);
    CALL(cuEventRecord, start, NULL);
    for (int i = 0; i < count; i++)
        CALL(cuLaunchKernel, proxy, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL);
    CALL(cuEventRecord, end, NULL);
    rig_open_gate();
    CALL(cuEventSynchronize, end);
    float ms;
    CALL(cuEventElapsedTime, &ms, start, end);
    return 1000.0 * ms / count;
}

/* Untraced, then traced. */
FRS_TEST_LOOP(probe_14_proxies_take_their_time_in_each_wave, 2)
{
    frs_use_driver();
    if (_i)
        watch_start();
    rig_open();
    const int threads = 128;
    CUfunction proxy = load_proxy(frs_proxy_variant(64));
    int per_sm;
    CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_sm, proxy, threads, 0);
    ck_assert_int_eq(per_sm, 8);
    int wave = per_sm * rig_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    const int grids[] = {1, wave, 4 * wave, 1000000};
    const int spins_us[] = {0, 1, 10, 1000};
    for (size_t g = 0; g < FRS_COUNT(grids); g++) {
        double waves = ceil((double)grids[g] / wave);
        /* A million blocks of a millisecond would only repeat what four waves show. */
        for (size_t s = 0; s < FRS_COUNT(spins_us) && waves * spins_us[s] < 100000; s++) {
            double took_us = time_proxy_us(proxy, grids[g], threads, spins_us[s] * FRS_NS_PER_US);
            double wanted_us = waves * spins_us[s];
            measured("%s, %d blocks of %d us: %.2f us for %.0f", _i ? "traced" : "untraced",
                     grids[g], spins_us[s], took_us, wanted_us);
            /* The emulator's kernel clock is exact, whatever the load. */
            ck_assert(spins_us[s] < 1000 || fabs(took_us / wanted_us - 1) < 0.02);
        }
    }
}

FRS_TEST(probe_15_a_dependent_launch_still_overlaps_when_traced)
{
    begin_watched();
    load_dependent_pair();
    CUstream stream = rig_stream(CU_STREAM_NON_BLOCKING);
    rig_hold(stream, GATE_LIMIT_NS);
    launch_dependent_pair(stream, 100 * FRS_NS_PER_US);
    uint32_t second_id = watch_last_id();
    rig_open_gate();
    CALL(cuCtxSynchronize);
    watch_flush();
    const struct seen_op *second = watch_op_of(second_id);
    const struct seen_op *first = watch_op_of(watch.calls.items[watch.calls.count - 3].correlation);
    ck_assert(first && second);
    const int64_t *own = (const int64_t *)rig.pinned;
    measured("overlap: %" PRId64 " ns by the kernels' timers, %" PRId64 " ns by their records",
             own[1] - own[2], first->end_ns - second->start_ns);
    measured("the second took %" PRId64 " ns by its timer, %" PRId64 " ns by its record",
             own[3] - own[2], second->end_ns - second->start_ns);
    ck_assert_int_lt(own[2], own[1]);
    ck_assert_int_ge(own[3] - own[1], 100 * FRS_NS_PER_US);
    ck_assert_int_lt(second->start_ns, first->end_ns);
}
