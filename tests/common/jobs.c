/* Tasks give the same results, and the same failure, on any number of jobs. */
#include "common/jobs.h"

#include <pthread.h>
#include <sys/resource.h>

#include "common/error.h"
#include "common/memory.h"
#include "tests/support/test.h"

enum {
    COUNT = 200
};

struct squares {
    size_t values[COUNT];
    size_t gathered;
    size_t first_failure;
};

static int square(size_t index, struct frs_watcher watcher, void *context)
{
    struct squares *squares = context;
    squares->values[index] = index * index;
    int err = watcher.step(0.5, watcher.context);
    return index >= squares->first_failure ? frs_fail(-EDOM, "task %zu", index) : err;
}

static int gather(size_t index, void *context)
{
    struct squares *squares = context;
    ck_assert_uint_eq(index, squares->gathered++);
    ck_assert_uint_eq(squares->values[index], index * index);
    return 0;
}

static struct frs_tasks tasks_of(struct squares *squares)
{
    return (struct frs_tasks){.count = COUNT, .run = square, .gather = gather, .context = squares};
}

FRS_TEST_LOOP(results_are_gathered_in_order, 5)
{
    frs_jobs.count = _i;
    struct squares squares = {.first_failure = COUNT};
    struct frs_tasks tasks = tasks_of(&squares);
    frs_assert_ok(frs_run_tasks(&tasks));
    ck_assert_uint_eq(squares.gathered, COUNT);
}

FRS_TEST_LOOP(the_first_failure_in_the_list_is_the_result, 5)
{
    frs_jobs.count = _i;
    struct squares squares = {.first_failure = 77};
    struct frs_tasks tasks = tasks_of(&squares);
    ck_assert_int_eq(frs_run_tasks(&tasks), -EDOM);
    ck_assert_str_eq(frs_error_message(), "task 77");
    ck_assert_uint_eq(squares.gathered, 77);
}

static int list_thread(size_t index, struct frs_watcher watcher, void *threads)
{
    (void)watcher;
    ((pthread_t *)threads)[index] = pthread_self();
    return 0;
}

static int run_more_tasks(size_t index, struct frs_watcher watcher, void *stayed)
{
    (void)watcher;
    pthread_t threads[2];
    int err = frs_run_tasks(&(struct frs_tasks){2, .run = list_thread, .context = threads});
    ((bool *)stayed)[index] = !err && pthread_equal(threads[0], pthread_self()) &&
                              pthread_equal(threads[1], pthread_self());
    return err;
}

FRS_TEST(a_task_runs_further_tasks_on_its_own_thread)
{
    frs_jobs.count = 2;
    bool stayed[2] = {0};
    frs_assert_ok(frs_run_tasks(&(struct frs_tasks){2, .run = run_more_tasks, .context = stayed}));
    ck_assert(stayed[0] && stayed[1]);
}

static int stop(double fraction, void *context)
{
    (void)fraction, (void)context;
    return frs_fail(-EINTR, "stopped");
}

FRS_TEST_LOOP(a_watcher_can_end_them, 3)
{
    frs_jobs.count = _i;
    struct squares squares = {.first_failure = COUNT};
    struct frs_tasks tasks = tasks_of(&squares);
    tasks.watcher.step = stop;
    ck_assert_int_eq(frs_run_tasks(&tasks), -EINTR);
    ck_assert_uint_eq(squares.gathered, 0);
}

static int note_thread(size_t index, struct frs_watcher watcher, void *threads)
{
    (void)watcher;
    ((pthread_t *)threads)[index] = pthread_self();
    return 0;
}

FRS_TEST(by_default_tasks_that_fill_the_memory_run_in_turn)
{
    pthread_t threads[COUNT];
    frs_assert_ok(frs_run_tasks(&(struct frs_tasks){
        .count = COUNT, .bytes = frs_available_bytes(), .run = note_thread, .context = threads}));
    for (size_t i = 0; i < COUNT; i++)
        ck_assert(pthread_equal(threads[i], pthread_self()));
}

FRS_TEST(a_low_limit_on_address_space_leaves_no_room_for_threads)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    frs_test_skip("a sanitizer needs the address space");
#endif
    pthread_t threads[COUNT];
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){200 << 20, 200 << 20}), 0);
    frs_assert_ok(frs_run_tasks(
        &(struct frs_tasks){.count = COUNT, .bytes = 1, .run = note_thread, .context = threads}));
    for (size_t i = 0; i < COUNT; i++)
        ck_assert(pthread_equal(threads[i], pthread_self()));
}
