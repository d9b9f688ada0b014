/*
 * A program to trace: subject DEVICE STEP... does each step in turn. A step is a word from the
 * table at the end, perhaps with ":ARGUMENT".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <freshet.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base.h"
#include "common/clock.h"
#include "runtime/observer.h"
#include "tests/tracer/subject.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static char **next_step;
static char *device_name;
static struct frs_device device;
static struct frs_stream stream;
static struct frs_event event;
static void *memory;
static uint32_t *gate;
static struct subject_progress *progress;
static long thread_count = 1;
static volatile sig_atomic_t terminations;

static _Noreturn void fail(const char *what)
{
    fprintf(stderr, "subject: not %s (%s)\n", what, frs_last_error());
    exit(99);
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static struct frs_stream new_stream(const char *name)
{
    struct frs_stream made;
    struct frs_stream_opts opts = {.size = sizeof opts, .name = name, .priority = -1};
    REQUIRE(frs_stream_create(device, &opts, &made) == 0);
    return made;
}

/* SUBJECT_SETUP_CALLS calls. */
static void set_up(void)
{
    REQUIRE(frs_device_parse(device_name, &device) == 0);
    stream = new_stream("main");
    REQUIRE(frs_event_create(device, FRS_EVENT_TIMING, &event) == 0);
    REQUIRE(frs_memory_alloc(device, FRS_MEMORY_DEVICE, 4096, &memory) == 0);
    REQUIRE(frs_memory_alloc(device, FRS_MEMORY_PINNED, sizeof *gate, (void **)&gate) == 0);
    *gate = 0;
}

static void fill(const char *bytes)
{
    REQUIRE(frs_memory_set_async(stream, memory, 0, number(bytes)) == 0);
}

static void record(void)
{
    REQUIRE(frs_event_record(event, stream) == 0);
}

static void wait_and_fill(const char *bytes)
{
    struct frs_stream other = new_stream("other");
    REQUIRE(frs_stream_wait_event(other, event) == 0);
    REQUIRE(frs_memory_set_async(other, memory, 0, number(bytes)) == 0);
}

static void synchronize(void)
{
    REQUIRE(frs_stream_synchronize(stream) == 0);
}

static void block(void)
{
    REQUIRE(frs_stream_wait32(stream, gate, 1, FRS_VALUE_EQUAL) == 0);
}

static void unblock(void)
{
    atomic_store((_Atomic uint32_t *)gate, 1);
}

static void switch_stream(const char *name)
{
    stream = new_stream(name);
}

/* The nth call of an endless mix, in which every sixteenth has an op. */
static void mixed_call(struct frs_stream on, void *bytes, long n)
{
    if (n % 16 == 0)
        REQUIRE(frs_memory_set_async(on, bytes, 0, 8) == 0);
    else if (n % 512 == 511)
        REQUIRE(frs_stream_synchronize(on) == 0);
    else
        frs_stream_query(on);
}

/* `count` calls, and two for the stream. */
static void *work(void *count)
{
    struct frs_stream own = new_stream(NULL);
    pthread_setname_np(pthread_self(), "worker");
    for (long n = 0; n + 1 < (long)count; n++)
        mixed_call(own, memory, n);
    REQUIRE(frs_stream_synchronize(own) == 0);
    REQUIRE(frs_stream_destroy(own) == 0);
    return NULL;
}

static void set_threads(const char *count)
{
    thread_count = number(count);
}

static void work_in_threads(const char *count)
{
    pthread_t threads[64];
    for (long i = 0; i < thread_count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, (void *)number(count)) == 0);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static void churn(const char *rounds)
{
    for (long i = 0; i < number(rounds); i++)
        work_in_threads("2");
}

static void share_pid(const char *path)
{
    int fd = open(path, O_RDWR);
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(progress != MAP_FAILED);
    progress->pid = getpid();
}

/* Calls until it is killed, keeping count in a file. */
static void count_calls(const char *path)
{
    share_pid(path);
    for (long n = 0;; n++) {
        mixed_call(stream, memory, n);
        progress->calls = n + 1;
        if (n % 256 == 0)
            frs_sleep_ns(FRS_NS_PER_US);
    }
}

static void keep_errno(const char *count)
{
    for (long i = 0; i < number(count); i++) {
        errno = EDOM;
        frs_range_push("errno");
        frs_range_pop();
        REQUIRE(errno == EDOM);
    }
}

/* What cudaProfilerStart() and cudaProfilerStop() come to. */
static void profile(const char *is_on)
{
    frs_observer_attach_fn *attach =
        (frs_observer_attach_fn *)dlsym(RTLD_DEFAULT, FRS_OBSERVER_SYMBOL);
    const struct frs_observer *observer = attach();
    struct frs_observed_call call = {
        .api = "profile",
        .action = number(is_on) ? FRS_ACTION_PROFILER_START : FRS_ACTION_PROFILER_STOP,
        .ref.ordinal = -1,
    };
    observer->leave(observer->enter(&call), &call, 0);
}

static void touch(const char *path)
{
    REQUIRE(close(creat(path, 0600)) == 0);
}

static void await(const char *path)
{
    while (access(path, F_OK))
        frs_sleep_ns(FRS_NS_PER_MS);
}

static void sleep_ms(const char *ms)
{
    for (int64_t until = frs_now_ns() + number(ms) * FRS_NS_PER_MS; frs_now_ns() < until;)
        frs_sleep_ns(FRS_NS_PER_MS);
}

static void change_folder(const char *path)
{
    REQUIRE(chdir(path) == 0);
}

static void clear_environment(void)
{
    REQUIRE(clearenv() == 0);
}

static void change_user(const char *user)
{
    REQUIRE(setuid((uid_t)number(user)) == 0);
}

static void print_next_library(const char *symbol)
{
    Dl_info found;
    REQUIRE(dladdr(dlsym(RTLD_NEXT, symbol), &found));
    puts(basename(found.dli_fname));
}

static void close_all(void)
{
    closefrom(0);
}

static void count_termination(int signal_number)
{
    (void)signal_number;
    terminations++;
}

static void complain(int signal_number)
{
    (void)signal_number;
    _exit(98);
}

static void handle_signals(void)
{
    signal(SIGTERM, count_termination);
    signal(SIGCHLD, complain);
}

static void print_terminations(void)
{
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    printf("%d\n", terminations);
}

static void adopt_orphans(void)
{
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
}

static void expect_no_child(void)
{
    REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void await_termination(void)
{
    while (!terminations)
        frs_sleep_ns(FRS_NS_PER_MS);
}

/* The child does the next `count` steps, the last of which ends it. The parent skips them. */
static void fork_child(const char *count)
{
    pid_t child = fork();
    if (child == 0)
        return;
    REQUIRE(waitpid(child, NULL, 0) == child);
    next_step += number(count);
}

static void execute(void)
{
    next_step[-2] = "subject";
    next_step[-1] = device_name;
    execv("/proc/self/exe", next_step - 2);
    fail("executed");
}

static void exit_with(const char *status)
{
    exit((int)number(status));
}

static void exit_at_once(const char *status)
{
    _exit((int)number(status));
}

static void raise_signal(const char *signal_number)
{
    raise((int)number(signal_number));
}

static const struct {
    const char *word;
    void (*run)(void);
    void (*run_with)(const char *argument);
} steps[] = {
    {"setup", .run = set_up},
    {"fill", .run_with = fill},
    {"record", .run = record},
    {"wait-and-fill", .run_with = wait_and_fill},
    {"sync", .run = synchronize},
    {"block", .run = block},
    {"unblock", .run = unblock},
    {"stream", .run_with = switch_stream},
    {"threads", .run_with = set_threads},
    {"work", .run_with = work_in_threads},
    {"churn", .run_with = churn},
    {"pid", .run_with = share_pid},
    {"count", .run_with = count_calls},
    {"errno", .run_with = keep_errno},
    {"profile", .run_with = profile},
    {"push", .run_with = frs_range_push},
    {"pop", .run = frs_range_pop},
    {"touch", .run_with = touch},
    {"await", .run_with = await},
    {"sleep", .run_with = sleep_ms},
    {"cd", .run_with = change_folder},
    {"clear-env", .run = clear_environment},
    {"user", .run_with = change_user},
    {"next", .run_with = print_next_library},
    {"close-all", .run = close_all},
    {"handle", .run = handle_signals},
    {"await-term", .run = await_termination},
    {"print-terms", .run = print_terminations},
    {"adopt", .run = adopt_orphans},
    {"no-child", .run = expect_no_child},
    {"fork", .run_with = fork_child},
    {"exec", .run = execute},
    {"exit", .run_with = exit_with},
    {"_exit", .run_with = exit_at_once},
    {"raise", .run_with = raise_signal},
};

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    device_name = argv[1];
    for (next_step = argv + 2; *next_step;) {
        const char *step = *next_step++;
        size_t length = strcspn(step, ":");
        size_t i = 0;
        while (strlen(steps[i].word) != length || strncmp(steps[i].word, step, length) != 0)
            REQUIRE(++i < FRS_COUNT(steps));
        if (steps[i].run)
            steps[i].run();
        else
            steps[i].run_with(step + length + 1);
    }
    return 0;
}
