#include "tracer/preload/lifecycle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/error.h"
#include "common/locate.h"
#include "config.h"
#include "tracer/preload/children.h"
#include "tracer/preload/connect.h"
#include "tracer/preload/environment.h"
#include "tracer/preload/metadata.h"
#include "tracer/preload/ring.h"
#include "tracer/preload/window.h"

#if FRS_HAVE_CUDA
#include "tracer/preload/cuda/activity.h"
#endif

#define LONGEST_EXIT_WAIT_NS (30 * FRS_NS_PER_S)
#define EXIT_WAIT_STEP_NS (2 * FRS_NS_PER_MS)

struct frs_guest frs_guest;

/* Held while joining, and taken before the lock in ring.c. */
static pthread_mutex_t join_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static char command_path[PATH_MAX];
static uint32_t fork_count;
static void (*next_exit)(int);

void frs_warn(const char *format, ...)
{
    char message[2 * FRS_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    char line[sizeof message] = "freshet: ";
    size_t used = strlen(line);
    /* A path in it must not start a line of its own, or be a CI log's "##[command]". */
    for (const char *next = message; *next && used + sizeof "\\xff" < sizeof line; next++) {
        unsigned char byte = *next;
        bool is_plain = byte >= ' ' && byte <= '~' && strncmp(next, "##", 2) != 0;
        used += snprintf(line + used, sizeof line - used, is_plain ? "%c" : "\\x%02x", byte);
    }
    line[used++] = '\n';
    /* Not through stdio, whose buffers and locks are the program's. */
    if (write(STDERR_FILENO, line, used) < 0)
        return;
}

/* The program, or a child of it, may change folder before the file is made. */
static void anchor_output(void)
{
    const char *output = getenv(FRS_OUTPUT_VARIABLE);
    if (!output || !output[0])
        output = FRS_DEFAULT_OUTPUT;
    char folder[PATH_MAX];
    if (output[0] == '/' || strncmp(output, "%q", 2) == 0 || !getcwd(folder, sizeof folder))
        return;
    char pattern[3 * PATH_MAX];
    size_t used = 0;
    for (const char *next = folder; *next; next++) {
        pattern[used++] = *next;
        if (*next == '%')
            pattern[used++] = '%';
    }
    snprintf(pattern + used, sizeof pattern - used, "/%s", output);
    setenv(FRS_OUTPUT_VARIABLE, pattern, true);
}

static void start_afresh_in_child(void)
{
    pthread_mutex_init(&join_lock, NULL);
    frs_rings_forget();
    fork_count++;
    if (frs_guest.state == FRS_GUEST_JOINED)
        frs_guest.state = FRS_GUEST_UNJOINED;
}

static void prepare(void)
{
    int saved_errno = errno;
    pthread_atfork(NULL, NULL, start_afresh_in_child);
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
    frs_children_prepare();
    frs_environment_remember();
    char own_path[PATH_MAX];
    /* Each variable holds one path, so another tool's stays. */
    if ((!getenv(FRS_CUDA_INJECTION) || !getenv(FRS_NVTX_INJECTION)) &&
        frs_locate(FRS_PRELOAD_FILE, own_path) == 0) {
        setenv(FRS_CUDA_INJECTION, own_path, false);
        setenv(FRS_NVTX_INJECTION, own_path, false);
    }
    if (!frs_remembered(FRS_LINK_VARIABLE)) {
        if (frs_locate("freshet", command_path))
            command_path[0] = '\0';
        anchor_output();
    }
    errno = saved_errno;
}

__attribute__((constructor)) void frs_load(void)
{
    pthread_once(&prepared, prepare);
}

static void join(void)
{
    if (frs_connect(command_path)) {
        if (frs_error_message()[0])
            frs_warn("%s; process %d runs untraced", frs_error_message(), getpid());
        frs_guest.state = FRS_GUEST_UNTRACED;
        return;
    }
    frs_window_reset();
    frs_find_cycle_counter();
    frs_guest.state = FRS_GUEST_JOINED;
    frs_describe_process();
}

bool frs_join(void)
{
    if (frs_guest.state == FRS_GUEST_UNJOINED) {
        int saved_errno = errno;
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        frs_load();
        pthread_mutex_lock(&join_lock);
        if (frs_guest.state == FRS_GUEST_UNJOINED)
            join();
        pthread_mutex_unlock(&join_lock);
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    return frs_guest.state == FRS_GUEST_JOINED;
}

uint32_t frs_join_count(void)
{
    return fork_count + 1;
}

bool frs_collector_has_gone(void)
{
    const struct frs_region *region = frs_guest.region;
    /* In this order, because a collector releases its processes and then exits. */
    bool is_alive = frs_link_is_alive(frs_guest.collector);
    bool is_released = region->is_released;
    if (is_alive && !is_released)
        return false;
    if (atomic_exchange(&frs_guest.state, FRS_GUEST_UNTRACED) != FRS_GUEST_JOINED)
        return true;
    if (!is_released)
        frs_warn("the collector has gone, so the trace of process %d is incomplete", frs_guest.pid);
    else if (region->farewell[0])
        frs_warn("%.*s", FRS_MESSAGE_BYTES, region->farewell);
    return true;
}

/* Safe in a signal handler, and in a child of vfork(), which shares frs_guest. */
static void leave(void)
{
    if (frs_guest.state != FRS_GUEST_JOINED || frs_guest.pid != getpid())
        return;
    frs_guest.region->has_exited = true;
    int64_t deadline = frs_now_ns() + LONGEST_EXIT_WAIT_NS;
    while (frs_guest.waits_at_exit && !frs_collector_has_gone() && frs_now_ns() < deadline)
        frs_sleep_ns(EXIT_WAIT_STEP_NS);
}

static void leave_at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    frs_emit_own_name();
    leave();
}

/* Other libraries' destructors run after this one. A handler registered now runs after them. */
__attribute__((destructor)) static void unload(void)
{
    if (frs_guest.state == FRS_GUEST_JOINED && on_exit(leave_at_exit, NULL))
        leave();
}

/* Workers of Python's multiprocessing end this way, and it is no crash. */
FRS_EXPORT void _exit(int status)
{
#if FRS_HAVE_CUDA
    if (frs_guest.pid == getpid())
        frs_activity_finish();
#endif
    leave();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

FRS_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
FRS_EXPORT const char *__asan_default_options(void);

__attribute__((no_sanitize("address"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
