/* What waits for what: streams, events, the default streams and value operations. */
#include <stdatomic.h>
#include <string.h>

#include "common/clock.h"
#include "tests/runtime/fixture.h"

/* Holds `first`, and asserts that work enqueued on `second` after `link` does or does not wait. */
static void check_order(struct frs_stream first, struct frs_stream second,
                        int (*link)(struct frs_stream, struct frs_stream), bool is_ordered)
{
    uint32_t *gate = hold(first);
    uint32_t *early = take_ticket(first);
    if (link)
        OK(link(second, first));
    uint32_t *late = take_ticket(second);
    if (is_ordered)
        assert_held(second);
    else
        OK(frs_stream_synchronize(second));
    open_gate(gate);
    OK(frs_device_synchronize(device));
    if (is_ordered)
        assert_before(early, late);
    else
        assert_before(late, early);
}

CONFORMANCE(a_stream_runs_in_order_and_streams_run_at_once)
{
    struct frs_stream stream = new_stream(FRS_STREAM_BLOCKING);
    check_order(stream, stream, NULL, true);
    check_order(stream, new_stream(FRS_STREAM_BLOCKING), NULL, false);
}

CONFORMANCE(the_default_stream_is_ordered_with_blocking_streams_only)
{
    const struct frs_stream others[] = {new_stream(0), new_stream(FRS_STREAM_BLOCKING),
                                        per_thread_stream()};
    for (size_t i = 0; i < FRS_COUNT(others); i++) {
        check_order(default_stream(), others[i], NULL, i > 0);
        check_order(others[i], default_stream(), NULL, i > 0);
    }
    check_order(others[1], others[2], NULL, false);
}

static void *run_on_own_stream(void *unused)
{
    take_ticket(per_thread_stream());
    OK(frs_stream_synchronize(per_thread_stream()));
    return unused;
}

CONFORMANCE(each_thread_has_its_own_per_thread_stream)
{
    uint32_t *gate = hold(per_thread_stream());
    on_other_thread(run_on_own_stream, NULL);
    assert_held(per_thread_stream());
    open_gate(gate);
    OK(frs_stream_synchronize(per_thread_stream()));
}

CONFORMANCE(one_call_makes_a_stream_wait_for_another)
{
    check_order(new_stream(0), new_stream(0), frs_stream_wait_stream, true);
    check_order(default_stream(), new_stream(0), frs_stream_wait_stream, true);
}

static void count_events(const struct frs_hook_call *call, void *user)
{
    int *alive = user;
    *alive += !strcmp(call->action, "event_create") - !strcmp(call->action, "event_destroy");
}

CONFORMANCE(the_events_of_such_waits_are_recycled)
{
    struct frs_stream_opts opts = {.size = sizeof opts, .max_events = 2};
    struct frs_stream few;
    OK(frs_stream_create(device, &opts, &few));
    struct frs_stream many = new_stream(0);
    struct frs_stream waiter = new_stream(0);
    int alive = 0;
    frs_hook_set(count_events, &alive);

    uint32_t *gate = hold(few);
    for (int i = 0; i < 140; i++)
        OK(frs_stream_wait_stream(waiter, i < 5 ? few : many));
    ck_assert_int_eq(alive, 2 + 128);
    OK(frs_stream_clear_events(few));
    ck_assert_int_eq(alive, 128);
    OK(frs_stream_destroy(many));
    ck_assert_int_eq(alive, 0);
    take_ticket(waiter);
    assert_held(waiter);
    open_gate(gate);
    OK(frs_stream_synchronize(waiter));
    frs_hook_set(NULL, NULL);
}

CONFORMANCE(a_wait_binds_to_the_record_before_it)
{
    struct frs_stream held = new_stream(0);
    struct frs_stream idle = new_stream(0);
    struct frs_stream bound_early = new_stream(0);
    struct frs_stream bound_late = new_stream(0);
    struct frs_event event;
    uint32_t *gate = hold(held);
    OK(frs_event_record_new(held, FRS_EVENT_BLOCKING_SYNC, &event));
    OK(frs_stream_wait_event(bound_early, event));
    take_ticket(bound_early);
    FAILS(EAGAIN, frs_event_query(event));

    OK(frs_event_record(event, idle));
    OK(frs_stream_wait_event(bound_late, event));
    take_ticket(bound_late);
    OK(frs_event_synchronize(event));
    OK(frs_event_query(event));
    OK(frs_stream_synchronize(bound_late));
    OK(frs_event_destroy(event));
    assert_held(bound_early);
    open_gate(gate);
    OK(frs_stream_synchronize(bound_early));
}

CONFORMANCE(an_event_that_was_never_recorded_is_done)
{
    struct frs_stream stream = new_stream(0);
    struct frs_event event = new_event(FRS_EVENT_TIMING);
    int64_t ns;
    OK(frs_event_query(event));
    OK(frs_event_synchronize(event));
    OK(frs_stream_wait_event(stream, event));
    OK(frs_stream_synchronize(stream));
    FAILS(EINVAL, frs_event_elapsed_ns(event, event, &ns));
}

CONFORMANCE(elapsed_time_runs_from_one_record_to_another)
{
    struct frs_stream stream = new_stream(0);
    struct frs_event start = new_event(FRS_EVENT_TIMING);
    struct frs_event end = new_event(FRS_EVENT_TIMING);
    struct frs_event untimed;
    int64_t forward_ns;
    int64_t backward_ns;
    OK(frs_event_record(start, stream));
    uint32_t *gate = hold(stream);
    spin(stream, 1000000);
    OK(frs_event_record(end, stream));
    OK(frs_event_record_new(stream, 0, &untimed));
    FAILS(EAGAIN, frs_event_elapsed_ns(start, end, &forward_ns));
    open_gate(gate);
    OK(frs_event_synchronize(untimed));
    OK(frs_event_elapsed_ns(start, end, &forward_ns));
    OK(frs_event_elapsed_ns(start, start, &backward_ns));
    ck_assert(forward_ns > 0 && backward_ns == 0);
    FAILS(EINVAL, frs_event_elapsed_ns(start, untimed, &forward_ns));
}

CONFORMANCE(only_interprocess_events_are_exported)
{
    struct frs_event event;
    struct frs_event_ticket ticket = {0};
    FAILS(EINVAL, frs_event_create(device, FRS_EVENT_TIMING | FRS_EVENT_INTERPROCESS, &event));
    FAILS(EINVAL, frs_event_export(new_event(0), &ticket));
    event = new_event(FRS_EVENT_INTERPROCESS);
    OK(frs_event_record(event, new_stream(0)));
    OK(frs_event_synchronize(event));
    FAILS(on_cpu() ? ENOTSUP : 0, frs_event_export(event, &ticket));
}

CONFORMANCE(work_outlives_its_destroyed_stream)
{
    struct frs_stream stream = new_stream(FRS_STREAM_BLOCKING);
    uint32_t *gate = hold(stream);
    uint32_t *early = take_ticket(stream);
    OK(frs_stream_destroy(stream));
    uint32_t *late = take_ticket(default_stream());
    assert_held(default_stream());
    open_gate(gate);
    OK(frs_device_synchronize((struct frs_device){device.type, FRS_CURRENT_DEVICE}));
    assert_before(early, late);
}

static void copy_ticket(void *user)
{
    uint32_t **words = user;
    frs_sleep_ns(FRS_NS_PER_MS);
    *words[1] = *words[0];
}

CONFORMANCE(a_host_function_runs_between_its_neighbours)
{
    struct frs_stream stream = new_stream(0);
    uint32_t *on_device = new_words(FRS_MEMORY_DEVICE, 1);
    uint32_t *last = new_flag();
    spin(stream, 1000000);
    uint32_t *words[] = {take_ticket(stream), new_flag()};
    OK(frs_stream_call(stream, copy_ticket, words));
    OK(frs_memory_copy_async(stream, on_device, words[1], sizeof *last));
    OK(frs_memory_copy_async(stream, last, on_device, sizeof *last));
    OK(frs_stream_synchronize(stream));
    ck_assert_uint_eq(*last, 1);
}

static int wait_for(struct frs_stream stream, uint32_t *word, bool is_wide, uint64_t value,
                    uint32_t test)
{
    return is_wide ? frs_stream_wait64(stream, (uint64_t *)word, value, test)
                   : frs_stream_wait32(stream, word, (uint32_t)value, test);
}

CONFORMANCE(a_value_wait_ends_when_its_test_passes)
{
    static const struct {
        uint32_t test;
        uint64_t value, failing, passing;
    } cases[] = {
        {FRS_VALUE_AT_LEAST, 5, 4, 6}, {FRS_VALUE_AT_LEAST, -2, -3, 1}, {FRS_VALUE_EQUAL, 5, 6, 5},
        {FRS_VALUE_AND, 6, 9, 4},      {FRS_VALUE_NOR, -2, 1, 0},
    };
    struct frs_stream stream = new_stream(0);
    for (size_t i = 0; i < 2 * FRS_COUNT(cases); i++) {
        uint32_t *word = new_flag();
        *(uint64_t *)word = cases[i / 2].failing;
        OK(wait_for(stream, word, i % 2, cases[i / 2].value, cases[i / 2].test));
        take_ticket(stream);
        assert_held(stream);
        atomic_store((_Atomic uint64_t *)word, cases[i / 2].passing);
        OK(frs_stream_synchronize(stream));
    }
}

static int link_by_value(struct frs_stream second, struct frs_stream first)
{
    uint64_t *word = (uint64_t *)new_flag();
    OK(frs_stream_write64(first, word, UINT64_C(1) << 40, 0));
    return frs_stream_wait64(second, word, UINT64_C(1) << 40, FRS_VALUE_EQUAL);
}

CONFORMANCE(a_write_on_one_stream_releases_another)
{
    check_order(new_stream(0), new_stream(0), link_by_value, true);
}

CONFORMANCE(a_batch_runs_in_order_or_not_at_all)
{
    struct frs_stream stream = new_stream(0);
    uint32_t *word = new_flag();
    uint32_t *gate = new_flag();
    struct frs_value_op ops[] = {
        {FRS_VALUE_WAIT32, FRS_VALUE_EQUAL, gate, 1},
        {FRS_VALUE_WRITE64, FRS_VALUE_NO_BARRIER, word, UINT64_MAX},
        {FRS_VALUE_BARRIER, FRS_VALUE_DEVICE_SCOPE, NULL, 0},
        {FRS_VALUE_WRITE32, 0, word, 7},
        {FRS_VALUE_WRITE64, 0, word + 1, 0},
    };
    FAILS(EINVAL, frs_stream_batch(stream, ops, 5));
    OK(frs_stream_query(stream));
    OK(frs_stream_batch(stream, ops, 4));
    OK(frs_stream_barrier(stream, 0));
    assert_held(stream);
    open_gate(gate);
    OK(frs_stream_synchronize(stream));
    ck_assert(word[0] == 7 && word[1] == UINT32_MAX);

    struct frs_device_info info = {.size = sizeof info};
    OK(frs_device_get_info(device, &info));
    int code = info.can_flush_remote_writes ? 0 : ENOTSUP;
    FAILS(code, frs_stream_flush_remote_writes(stream));
    FAILS(code, frs_stream_wait32(stream, word, 7, FRS_VALUE_EQUAL | FRS_VALUE_FLUSH));
    OK(frs_stream_synchronize(stream));
    FAILS(EINVAL, frs_stream_write32(stream, &(uint32_t){0}, 1, 0));
    FAILS(EINVAL, frs_stream_write32(stream, new_words(FRS_MEMORY_MANAGED, 1), 1, 0));
    FAILS(EINVAL, frs_stream_write32(stream, word, 1, FRS_VALUE_EQUAL));
}
