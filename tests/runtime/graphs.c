/* Capture, and what it makes. */
#include "tests/runtime/fixture.h"

static enum frs_capture_state state_of(struct frs_stream stream)
{
    enum frs_capture_state state;
    OK(frs_capture_get_state(stream, &state));
    return state;
}

static struct frs_graph_exec finish(struct frs_stream stream)
{
    struct frs_graph graph;
    struct frs_graph_exec exec;
    OK(frs_capture_end(stream, &graph));
    OK(frs_graph_instantiate(graph, 0, &exec));
    OK(frs_graph_destroy(graph));
    return exec;
}

static void count_run(void *runs)
{
    ++*(int *)runs;
}

CONFORMANCE(capture_spreads_through_events_and_keeps_their_order)
{
    struct frs_stream origin = new_stream(0);
    struct frs_stream side = new_stream(0);
    int runs = 0;
    OK(frs_capture_begin(origin, FRS_CAPTURE_GLOBAL));
    ck_assert(state_of(origin) == FRS_CAPTURE_ACTIVE && state_of(side) == FRS_CAPTURE_NONE);
    spin(origin, 1000000);
    uint32_t *top = take_ticket(origin);
    OK(frs_stream_wait_stream(side, origin));
    ck_assert_int_eq(state_of(side), FRS_CAPTURE_ACTIVE);
    spin(side, 1000000);
    uint32_t *right = take_ticket(side);
    uint32_t *left = take_ticket(origin);
    OK(frs_stream_wait_stream(origin, side));
    uint32_t *bottom = take_ticket(origin);
    OK(frs_stream_call(origin, count_run, &runs));
    struct frs_graph_exec exec = finish(origin);
    ck_assert(state_of(origin) == FRS_CAPTURE_NONE && state_of(side) == FRS_CAPTURE_NONE);
    OK(frs_graph_upload(exec, side));
    OK(frs_device_synchronize(device));
    ck_assert(!*top && !runs);

    for (int launch = 1; launch <= 3; launch++) {
        uint32_t *before = take_ticket(side);
        OK(frs_graph_launch(exec, side));
        uint32_t *after = take_ticket(side);
        OK(frs_stream_synchronize(side));
        assert_before(before, top);
        assert_before(top, left);
        assert_before(top, right);
        assert_before(left, bottom);
        assert_before(right, bottom);
        assert_before(bottom, after);
        ck_assert_int_eq(runs, launch);
    }
}

CONFORMANCE(launches_of_one_graph_run_one_after_another)
{
    struct frs_stream first = new_stream(0);
    struct frs_stream second = new_stream(0);
    OK(frs_capture_begin(first, FRS_CAPTURE_THREAD_LOCAL));
    uint32_t *ticket = take_ticket(first);
    struct frs_graph_exec exec = finish(first);
    uint32_t *gate = hold(first);
    OK(frs_graph_launch(exec, first));
    OK(frs_graph_launch(exec, second));
    assert_held(second);
    open_gate(gate);
    OK(frs_graph_exec_destroy(exec));
    OK(frs_stream_synchronize(second));
    ck_assert_uint_eq(*ticket, 2);
    FAILS(EBADF, frs_graph_launch(exec, first));
}

CONFORMANCE(a_graph_holds_memory_copies_and_value_operations)
{
    struct frs_stream stream = new_stream(0);
    uint32_t *input = new_flag();
    uint32_t *output = new_flag();
    uint32_t *done = new_flag();
    void *memory;
    OK(frs_capture_begin(stream, FRS_CAPTURE_GLOBAL));
    OK(frs_memory_alloc_async(stream, (struct frs_memory_pool){0}, 8, &memory));
    OK(frs_memory_set_async(stream, memory, 0xff, 8));
    OK(frs_memory_copy_async(stream, memory, input, 4));
    OK(frs_memory_copy_async(stream, output, memory, 8));
    OK(frs_memory_free_async(stream, memory));
    OK(frs_stream_write32(stream, done, 1, 0));
    struct frs_graph_exec exec = finish(stream);
    for (*input = 1; *input <= 2; ++*input) {
        *done = 0;
        OK(frs_graph_launch(exec, stream));
        OK(frs_stream_synchronize(stream));
        ck_assert(output[0] == *input && output[1] == UINT32_MAX && *done);
    }
    OK(frs_graph_exec_destroy(exec));
}

CONFORMANCE(an_empty_graph_launches)
{
    struct frs_stream stream = new_stream(0);
    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    OK(frs_graph_launch(finish(stream), default_stream()));
    OK(frs_device_synchronize(device));
}

static void assert_invalidated(struct frs_stream stream)
{
    struct frs_graph graph;
    ck_assert_int_eq(state_of(stream), FRS_CAPTURE_INVALIDATED);
    FAILS(ECANCELED, frs_kernel_launch(kernels.spin, stream, NULL, (void *[]){&(uint64_t){0}}));
    FAILS(ECANCELED, frs_capture_end(stream, &graph));
    ck_assert_int_eq(state_of(stream), FRS_CAPTURE_NONE);
    OK(frs_stream_synchronize(stream));
}

CONFORMANCE(calls_that_a_capture_forbids_invalidate_it)
{
    struct frs_stream stream = new_stream(FRS_STREAM_BLOCKING);
    struct frs_event outside;
    OK(frs_event_record_new(new_stream(0), 0, &outside));

    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    FAILS(EPERM, frs_stream_synchronize(stream));
    assert_invalidated(stream);

    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    FAILS(EPERM, frs_device_synchronize(device));
    assert_invalidated(stream);

    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    FAILS(EPERM,
          frs_kernel_launch(kernels.spin, default_stream(), NULL, (void *[]){&(uint64_t){0}}));
    assert_invalidated(stream);

    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    FAILS(EPERM, frs_stream_wait_event(stream, outside));
    assert_invalidated(stream);

    OK(frs_capture_begin(stream, FRS_CAPTURE_RELAXED));
    OK(frs_event_record(outside, stream));
    FAILS(EPERM, frs_event_query(outside));
    assert_invalidated(stream);
}

CONFORMANCE(a_capture_begins_and_ends_on_one_stream_with_all_joined)
{
    struct frs_stream origin = new_stream(0);
    struct frs_stream side = new_stream(0);
    struct frs_graph graph;
    FAILS(EPERM, frs_capture_begin(default_stream(), FRS_CAPTURE_GLOBAL));
    FAILS(EINVAL, frs_capture_end(origin, &graph));
    OK(frs_capture_begin(origin, FRS_CAPTURE_GLOBAL));
    FAILS(EINVAL, frs_capture_begin(origin, FRS_CAPTURE_GLOBAL));
    spin(origin, 0);
    OK(frs_stream_wait_stream(side, origin));
    spin(side, 0);
    FAILS(EPERM, frs_capture_end(origin, &graph));
    ck_assert(state_of(origin) == FRS_CAPTURE_NONE && state_of(side) == FRS_CAPTURE_NONE);
}

static struct frs_event idle_event;

static void *try_to_allocate(void *result)
{
    void *memory;
    *(int *)result = frs_memory_alloc(device, FRS_MEMORY_DEVICE, 4, &memory);
    return NULL;
}

static void *try_to_make_a_pool(void *result)
{
    *(int *)result = frs_memory_pool_create(device, NULL, &(struct frs_memory_pool){0});
    return NULL;
}

static void *try_to_query_an_event(void *result)
{
    *(int *)result = frs_event_query(idle_event);
    return NULL;
}

static void *try_to_wait_for_an_event(void *result)
{
    *(int *)result = frs_event_synchronize(idle_event);
    return NULL;
}

static void try_in_each_mode(struct frs_stream stream, void *(*try_call)(void *result),
                             bool is_unsafe)
{
    for (int mode = FRS_CAPTURE_GLOBAL; mode <= FRS_CAPTURE_RELAXED; mode++) {
        for (int is_ours = 0; is_ours <= 1; is_ours++) {
            int result;
            OK(frs_capture_begin(stream, mode));
            if (is_ours)
                try_call(&result);
            else
                on_other_thread(try_call, &result);
            bool is_barred = is_unsafe && (mode == FRS_CAPTURE_GLOBAL ||
                                           (mode == FRS_CAPTURE_THREAD_LOCAL && is_ours));
            ck_assert_int_eq(result, is_barred ? -EPERM : 0);
            if (is_barred)
                assert_invalidated(stream);
            else
                finish(stream);
        }
    }
}

CONFORMANCE(the_mode_says_who_may_make_unsafe_calls)
{
    struct frs_stream stream = new_stream(0);
    OK(frs_event_record_new(stream, 0, &idle_event));
    OK(frs_stream_synchronize(stream));
    try_in_each_mode(stream, try_to_allocate, true);
    /* Programs on the CPU backend may rely on its allowing these. */
    try_in_each_mode(stream, try_to_make_a_pool, !on_cpu());
    try_in_each_mode(stream, try_to_query_an_event, !on_cpu());
    try_in_each_mode(stream, try_to_wait_for_an_event, !on_cpu());
}
