/* Devices and streams as values, pools, and what is current. */
#include <string.h>

#include "tests/runtime/fixture.h"

FRS_TEST(devices_parse_and_print_back)
{
    static const char *const names[] = {"cpu",     "cpu:0", "cuda", "cuda:0",
                                        "cuda:12", "xpu:1", "meta"};
    struct frs_device parsed[FRS_COUNT(names)];
    char text[FRS_PRINT_BYTES];
    for (size_t i = 0; i < FRS_COUNT(names); i++) {
        OK(frs_device_parse(names[i], &parsed[i]));
        ck_assert_str_eq(frs_device_print(parsed[i], text), names[i]);
        for (size_t j = 0; j <= i; j++) {
            ck_assert(frs_device_equal(parsed[i], parsed[j]) == (i == j));
            ck_assert((frs_device_hash(parsed[i]) == frs_device_hash(parsed[j])) == (i == j));
        }
    }
    ck_assert_int_eq(parsed[2].index, FRS_CURRENT_DEVICE);
}

FRS_TEST(bad_device_names_are_refused)
{
    static const char *const names[] = {
        "cuda:-1", "cuda:01", "cpu:1",    "cuda:",          "", "gpu", "CUDA", ":0", "cuda:1x",
        "cuda: 1", "cuda:+1", "cuda:0:0", "cuda:4294967296"};
    for (size_t i = 0; i < FRS_COUNT(names); i++) {
        FAILS(EINVAL, frs_device_parse(names[i], &device));
        frs_assert_contains(frs_last_error(), frs_test_format("\"%s\"", names[i]));
    }
    FAILS(EINVAL, frs_device_parse(NULL, &device));
}

FRS_TEST(other_device_types_say_that_they_have_no_backend)
{
    struct frs_stream stream;
    int32_t count;
    OK(frs_device_parse("mps", &device));
    FAILS(ENOTSUP, frs_stream_create(device, NULL, &stream));
    ck_assert_str_eq(frs_last_error(), "frs_stream_create: mps has no backend");
    FAILS(ENOTSUP, frs_device_count(FRS_DEVICE_XPU, &count));
    FAILS(ENOTSUP, frs_device_synchronize((struct frs_device){999, 0}));
}

CONFORMANCE(a_device_describes_itself)
{
    int32_t count;
    OK(frs_device_count(device.type, &count));
    ck_assert_int_ge(count, 1);
    FAILS(ENODEV, frs_device_set_current((struct frs_device){device.type, count}));
    FAILS(ENODEV, frs_device_set_current((struct frs_device){device.type, -2}));

    struct frs_device_info info = {.size = sizeof info};
    OK(frs_device_get_info(device, &info));
    ck_assert(info.name[0] && info.sm_count > 0 && info.threads_per_block == 1024);
    ck_assert(info.least_priority == 0 && info.greatest_priority < 0);
    uint64_t free_bytes;
    OK(frs_device_free_bytes(device, &free_bytes));
    ck_assert(free_bytes > 0 && free_bytes <= info.memory_bytes);
}

CONFORMANCE(sized_structs_may_be_shorter_or_longer)
{
    struct {
        struct frs_stream_opts opts;
        uint64_t newer;
    } longer = {.opts.size = sizeof longer};
    struct frs_stream stream;
    OK(frs_stream_create(device, &longer.opts, &stream));
    longer.newer = 1;
    FAILS(ENOTSUP, frs_stream_create(device, &longer.opts, &stream));
    FAILS(EINVAL, frs_stream_create(device, &(struct frs_stream_opts){0}, &stream));

    struct frs_stream_opts shorter = {offsetof(struct frs_stream_opts, priority), "old",
                                      .priority = -1};
    OK(frs_stream_create(device, &shorter, &stream));
    struct frs_stream_info info = {offsetof(struct frs_stream_info, flags), .priority = 7,
                                   .flags = 7};
    OK(frs_stream_get_info(stream, &info));
    ck_assert_str_eq(info.name, "old");
    ck_assert(info.priority == 0 && info.flags == 7);
}

CONFORMANCE(streams_are_values_that_pack_and_unpack)
{
    struct frs_stream a = new_stream(0);
    struct frs_stream b = new_stream(0);
    ck_assert(!frs_stream_equal(a, b) && frs_stream_hash(a) != frs_stream_hash(b));
    char text[FRS_PRINT_BYTES];
    ck_assert_str_eq(frs_stream_print(default_stream(), text),
                     on_cpu() ? "stream 0 on cpu:0" : "stream 0 on cuda:0");

    int64_t packed[3];
    frs_stream_pack(a, packed);
    OK(frs_stream_unpack(packed, device.type, &b));
    ck_assert(frs_stream_equal(a, b) && frs_stream_hash(a) == frs_stream_hash(b));
    FAILS(EINVAL, frs_stream_unpack(packed, on_cpu() ? FRS_DEVICE_CUDA : FRS_DEVICE_CPU, &b));
    OK(frs_stream_destroy(a));
    FAILS(EBADF, frs_stream_unpack(packed, device.type, &b));
}

static struct frs_stream pooled(int32_t priority)
{
    struct frs_stream stream;
    OK(frs_stream_from_pool(device, priority, &stream));
    return stream;
}

static struct frs_stream_info info_of(struct frs_stream stream)
{
    struct frs_stream_info info = {.size = sizeof info};
    OK(frs_stream_get_info(stream, &info));
    return info;
}

CONFORMANCE(the_33rd_pool_stream_is_the_first)
{
    struct frs_stream streams[FRS_POOL_STREAMS];
    for (int i = 0; i < FRS_POOL_STREAMS; i++) {
        streams[i] = pooled(FRS_PRIORITY_NORMAL);
        ck_assert_uint_eq(info_of(streams[i]).flags, 0);
        for (int j = 0; j < i; j++)
            ck_assert(!frs_stream_equal(streams[i], streams[j]));
    }
    ck_assert(frs_stream_equal(pooled(FRS_PRIORITY_NORMAL), streams[0]));
    ck_assert(frs_stream_equal(pooled(INT32_MAX), streams[1]));
    FAILS(EINVAL, frs_stream_destroy(streams[0]));
    FAILS(EINVAL, frs_stream_destroy(default_stream()));
}

CONFORMANCE(priorities_are_clamped_and_each_has_a_pool)
{
    int32_t least;
    int32_t greatest;
    OK(frs_device_priority_range(device, &least, &greatest));
    uint32_t *tickets[16];
    int count = 0;
    for (int32_t priority = least; priority >= greatest; priority--) {
        struct frs_stream stream = pooled(priority);
        ck_assert_int_eq(info_of(stream).priority, priority);
        spin(stream, 2000000);
        tickets[count++] = take_ticket(stream);
    }
    OK(frs_device_synchronize_pools(device));
    for (int level = 0; level < count; level++)
        ck_assert(*tickets[level]);

    ck_assert_int_eq(info_of(pooled(FRS_PRIORITY_HIGH)).priority, greatest);
    struct frs_stream_opts opts = {
        .size = sizeof opts, .priority = INT32_MIN, .flags = FRS_STREAM_BLOCKING};
    struct frs_stream own;
    OK(frs_stream_create(device, &opts, &own));
    ck_assert(info_of(own).priority == greatest && info_of(own).flags == FRS_STREAM_BLOCKING);
}

static void *current_is_default(void *unused)
{
    struct frs_stream current;
    OK(frs_stream_get_current(device, &current));
    ck_assert(frs_stream_equal(current, default_stream()));
    return unused;
}

CONFORMANCE(the_current_stream_is_per_thread)
{
    current_is_default(NULL);
    struct frs_stream stream = new_stream(0);
    struct frs_stream current;
    OK(frs_stream_set_current(stream));
    OK(frs_stream_get_current((struct frs_device){device.type, FRS_CURRENT_DEVICE}, &current));
    ck_assert(frs_stream_equal(current, stream));
    on_other_thread(current_is_default, NULL);
}

CONFORMANCE(a_long_name_is_cut_at_a_whole_character)
{
    struct frs_stream stream = new_stream(0);
    OK(frs_stream_set_name(stream, frs_test_format("%0126d\xc3\xa9", 0)));
    ck_assert_str_eq(info_of(stream).name, frs_test_format("%0126d", 0));
}

CONFORMANCE(every_wait_policy_waits_and_can_be_copied)
{
    struct frs_stream stream = new_stream(0);
    struct frs_stream other = new_stream(0);
    ck_assert_int_eq(info_of(stream).wait_policy, FRS_WAIT_AUTO);
    for (int policy = FRS_WAIT_BLOCK; policy >= FRS_WAIT_AUTO; policy--) {
        OK(frs_stream_set_wait_policy(stream, policy));
        spin(stream, 1000000);
        uint32_t *ticket = take_ticket(stream);
        OK(frs_stream_synchronize(stream));
        ck_assert(*ticket);
        OK(frs_stream_copy_attributes(other, stream));
        ck_assert_int_eq(info_of(other).wait_policy, policy);
    }
    FAILS(EINVAL, frs_stream_set_wait_policy(stream, 4));
}

CONFORMANCE(a_destroyed_or_foreign_handle_is_an_error)
{
    struct frs_stream stream = new_stream(0);
    struct frs_event event = new_event(0);
    OK(frs_stream_destroy(stream));
    struct frs_stream successor = new_stream(0);
    FAILS(EBADF, frs_stream_synchronize(stream));
    frs_assert_contains(frs_last_error(), "frs_stream_synchronize: stream ");
    FAILS(EBADF, frs_stream_destroy(stream));
    FAILS(EBADF, frs_stream_wait_stream(successor, stream));
    FAILS(EBADF, frs_stream_query((struct frs_stream){device, event.id}));
    FAILS(EBADF, frs_event_destroy((struct frs_event){successor.id}));
    OK(frs_event_record(event, successor));
    OK(frs_event_destroy(event));
    FAILS(EBADF, frs_event_record(event, successor));

    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        uint64_t id = i < 100 ? (uint64_t)i : frs_random(&seed, UINT64_MAX);
        FAILS(EBADF, frs_graph_launch((struct frs_graph_exec){id}, successor));
    }
    FAILS(EBADF, frs_memory_free(&seed));
    OK(frs_stream_synchronize(successor));
}

static void *use_until_destroyed(void *argument)
{
    struct frs_stream *stream = argument;
    struct frs_stream mine = pooled(FRS_PRIORITY_NORMAL);
    int err = 0;
    for (int i = 0; i < 200 && !err; i++)
        err = i % 2 ? frs_stream_wait_stream(mine, *stream) : frs_stream_synchronize(*stream);
    ck_assert(err == 0 || err == -EBADF);
    return NULL;
}

CONFORMANCE(a_stream_may_be_destroyed_while_other_threads_use_it)
{
    for (int round = 0; round < 20; round++) {
        struct frs_stream stream = new_stream(0);
        spin(stream, 200000);
        pthread_t threads[3];
        for (size_t i = 0; i < FRS_COUNT(threads); i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, use_until_destroyed, &stream), 0);
        OK(frs_stream_synchronize(stream));
        OK(frs_stream_destroy(stream));
        for (size_t i = 0; i < FRS_COUNT(threads); i++)
            pthread_join(threads[i], NULL);
    }
}
