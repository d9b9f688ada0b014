/* What holds on the CPU backend alone. */
#include <dirent.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/runtime/fixture.h"

enum {
    MANY = 1000
};

static void meet(void *barrier)
{
    pthread_barrier_wait(barrier);
}

static long context_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

FRS_TEST(a_thousand_streams_run_at_once)
{
    use_backend(FRS_DEVICE_CPU);
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, MANY);
    uint32_t *tickets[MANY];
    for (int i = 0; i < MANY; i++) {
        struct frs_stream stream = new_stream(FRS_STREAM_BLOCKING);
        OK(frs_stream_call(stream, meet, &barrier));
        tickets[i] = take_ticket(stream);
    }
    uint32_t *last = take_ticket(default_stream());
    OK(frs_stream_synchronize(default_stream()));
    for (int i = 0; i < MANY; i++)
        assert_before(tickets[i], last);
}

static int thread_count(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

FRS_TEST(idle_and_waiting_streams_have_no_thread_and_never_wake)
{
    use_backend(FRS_DEVICE_CPU);
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    struct frs_stream first = new_stream(0);
    OK(frs_stream_call(first, meet, &barrier));
    for (int i = 0; i < MANY; i++) {
        struct frs_stream stream = new_stream(0);
        if (i % 2)
            OK(frs_stream_wait_stream(stream, first));
    }
    ck_assert_int_lt(thread_count(), 8);

    /* A thread that polled each millisecond would wake a hundred times. */
    long before = context_switches();
    frs_sleep_ns(100 * FRS_NS_PER_MS);
    ck_assert_int_lt(context_switches() - before, 20);
    meet(&barrier);
    OK(frs_device_synchronize(device));
}

static void synchronize_from_inside(void *result)
{
    *(int *)result = frs_device_synchronize(device);
}

FRS_TEST(a_host_function_that_would_wait_for_itself_is_refused)
{
    use_backend(FRS_DEVICE_CPU);
    int result = 0;
    OK(frs_stream_call(default_stream(), synchronize_from_inside, &result));
    OK(frs_device_synchronize(device));
    ck_assert_int_eq(result, -EPERM);
}

static void report_launch(const struct frs_cpu_launch *launch, void *const *args)
{
    memset(launch->shared, 1, launch->shared_bytes);
    **(struct frs_cpu_launch **)args[1] = *launch;
    ck_assert_int_eq(*(char *)args[0], 'x');
}

FRS_TEST(a_cpu_kernel_gets_its_shape_and_shared_memory)
{
    use_backend(FRS_DEVICE_CPU);
    struct frs_kernel_opts opts = {.size = sizeof opts,
                                   .name = "report",
                                   .cpu_function = report_launch,
                                   .arg_sizes = (size_t[]){1, sizeof(void *)},
                                   .arg_count = 2};
    struct frs_kernel kernel;
    OK(frs_kernel_create(device, &opts, &kernel));
    struct frs_cpu_launch seen;
    struct frs_launch_opts launch = {sizeof launch, {2, 3}, {4, 0, 5}, .shared_bytes = 227 * 1024};
    OK(frs_kernel_launch(kernel, default_stream(), &launch, (void *[]){"x", &(void *){&seen}}));
    OK(frs_kernel_destroy(kernel));
    OK(frs_device_synchronize(device));
    ck_assert_mem_eq(seen.grid, ((uint32_t[]){2, 3, 1}), sizeof seen.grid);
    ck_assert_mem_eq(seen.block, ((uint32_t[]){4, 1, 5}), sizeof seen.block);
}

FRS_TEST(what_has_no_meaning_on_the_cpu_says_so)
{
    use_backend(FRS_DEVICE_CPU);
    void *native;
    struct frs_stream stream;
    struct frs_event event;
    struct frs_stream_opts opts = {.size = sizeof opts, .context = &opts};
    FAILS(ENOTSUP, frs_stream_create(device, &opts, &stream));
    frs_assert_contains(frs_last_error(), "unsupported on the CPU");
    FAILS(ENOTSUP, frs_stream_get_native(default_stream(), &native));
    FAILS(ENOTSUP, frs_event_get_native(new_event(0), &native));
    FAILS(ENOTSUP, frs_event_import(device, &(struct frs_event_ticket){0}, &event));
}

FRS_TEST(a_forked_child_can_use_idle_streams)
{
#ifdef __SANITIZE_THREAD__
    frs_test_skip("ThreadSanitizer allows no threads after such a fork");
#endif
    use_backend(FRS_DEVICE_CPU);
    pid_t child = fork();
    if (child == 0) {
        uint32_t *ticket = take_ticket(default_stream());
        _exit(frs_device_synchronize(device) == 0 && *ticket ? 0 : 1);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
