/*
 * The collector's socket. It lies in the abstract namespace, so it needs no folder and leaves
 * nothing behind. A connection carries one request and one answer, between processes of one user.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "tracer/records.h"
#include "tracer/region.h"

#define FRS_PRELOAD_FILE "libfreshet-trace.so"
#define FRS_LINK_VARIABLE "FRESHET_COLLECTOR"
#define FRS_OUTPUT_VARIABLE "FRESHET_OUTPUT"
#define FRS_DEFAULT_OUTPUT "freshet-%p.db"
/* Before the name of a variable, gives what a child that lacks the variable is to get. */
#define FRS_KEEP_PREFIX "FRESHET_CHILD_"
#define FRS_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define FRS_NVTX_INJECTION "NVTX_INJECTION64_PATH"

enum {
    /* Goes up with every change to this file, region.h or records.h. */
    FRS_LINK_VERSION = 9,
    FRS_LINK_NAME_BYTES = 100,
    /* Where a collector that the preload started finds its socket. */
    FRS_INHERITED_LISTENER = 3,
    FRS_RANGE_GLOB_BYTES = 256,
    /* system() and pclose() do not say which process they waited for. */
    FRS_UNKNOWN_CHILD = 0,
};

enum frs_request_kind {
    FRS_REQUEST_JOIN, /* comes with the region's descriptor */
    FRS_REQUEST_SNAPSHOT,
    FRS_REQUEST_FAULT, /* a child died of one; there is no answer */
};

struct frs_link_request {
    uint32_t version;
    uint32_t kind;
    struct frs_geometry geometry;
    /* A snapshot is only of the recording with this process, or this output, where one is given. */
    int64_t pid;
    char path[PATH_MAX];
    /* Of the process that joins or has died, which is `pid`. */
    pid_t parent;
    int32_t signal_number;
};

/* Whether this signal comes of what a process did, where others come of what was done to it. */
static inline bool frs_is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS || number == SIGXCPU ||
           number == SIGXFSZ;
}

/* What to record. */
struct frs_capture_rules {
    int64_t open_ns;     /* on the monotonic clock; may be 0 if there is no duration */
    int64_t duration_ns; /* from then, or from the first trigger; 0 is no limit */
    int32_t stacks;      /* enum frs_stack_mode */
    bool watches_progress;
    bool omits_operators;
    bool keeps_arguments;
    bool records_accesses;
    /* The triggers: with either, only while the profiler is started or a matching range is open. */
    bool follows_profiler;
    char range[FRS_RANGE_GLOB_BYTES];
};

static inline bool frs_rules_have_trigger(const struct frs_capture_rules *rules)
{
    return rules->follows_profiler || rules->range[0];
}

static inline bool frs_rules_have_window(const struct frs_capture_rules *rules)
{
    return rules->open_ns || rules->duration_ns || frs_rules_have_trigger(rules);
}

struct frs_answer {
    int32_t err;            /* 0 or a negative errno */
    char message[PATH_MAX]; /* its cause, a warning or ""; or a snapshot's path */
    bool waits_at_exit;     /* the file is this process's own, and is finished when it exits */
    struct frs_capture_rules rules;
};

/* How all names of this user's collectors begin. */
void frs_link_prefix(char prefix[FRS_LINK_NAME_BYTES]);
/* A name that belongs to this process, and stays the same across exec. */
void frs_link_name(const char *role, char name[FRS_LINK_NAME_BYTES]);

/* These return a descriptor or a negative errno. A listener does not block. */
int frs_link_listen(const char *name);
int frs_link_connect(const char *name);

/* False only if nothing listens there any more. Never waits. */
bool frs_link_is_alive(const char *name);

/* The process at the other end, or -EPERM if it is another user's. */
pid_t frs_link_peer(int connection);
/* The same, whoever's it is. */
pid_t frs_link_any_peer(int connection);

/* Never waits, keeps errno and is safe in a signal handler. */
void frs_link_tell_fault(const char *name, pid_t child, int signal_number);

/* Sends `request`, and `passed_fd` unless it is -1. */
int frs_link_ask(int connection, const struct frs_link_request *request, int passed_fd);
/* Returns the collector's failure as its own. */
int frs_link_await(int connection, int timeout_ms, struct frs_answer *answer);

/* *passed_fd is -1 if none came. */
int frs_link_receive(int connection, struct frs_link_request *request, int *passed_fd);

/* Closes the connection too. */
void frs_link_answer(int connection, const struct frs_answer *answer);
void frs_link_answer_text(int connection, int err, const char *message);
