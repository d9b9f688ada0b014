/*
 * Starts a collector that the program cannot notice: no atfork handler runs, no SIGCHLD comes, and
 * wait() never returns it. A go-between that ends without a signal starts it and leaves it an
 * orphan.
 *
 * Orphans come back to a program that is process 1 or a subreaper, as ordinary children. There the
 * go-between stays, as the collector's parent.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "tracer/preload/lifecycle.h"
#include "tracer/preload/spawn.h"

enum {
    STACK_BYTES = 256 << 10
};

/* glibc's other name for clone(), which ThreadSanitizer would take for a fork of its own state. */
extern __typeof__(clone) __clone;

struct errand {
    char *argv[4];
    char **environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int cause;
};

static int go_between(void *argument)
{
    struct errand *errand = argument;
    pid_t pid;
    errand->cause = posix_spawn(&pid, errand->argv[0], &errand->files, &errand->attributes,
                                errand->argv, errand->environment);
    return 0;
}

static int go_between_and_stay(void *argument)
{
    go_between(argument);
    prctl(PR_SET_NAME, "freshet");
    closefrom(0);
    waitpid(-1, NULL, 0);
    return 0;
}

static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

static char **environment_without_injection(void)
{
    static const char *const unwanted[] = {"LD_PRELOAD=", FRS_CUDA_INJECTION "=",
                                           FRS_NVTX_INJECTION "="};
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t i = 0, used = 0; kept && i < count; i++) {
        bool is_wanted = true;
        for (size_t j = 0; j < FRS_COUNT(unwanted); j++)
            is_wanted &= strncmp(environ[i], unwanted[j], strlen(unwanted[j])) != 0;
        if (is_wanted)
            kept[used++] = environ[i];
    }
    return kept;
}

/* Returns 0 or an errno. None of the program's handlers may run in the go-between. */
static int run_errand(struct errand *errand, int listener, char *stack)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    int cause = posix_spawn_file_actions_adddup2(&errand->files, listener, FRS_INHERITED_LISTENER);
    for (int fd = STDIN_FILENO; !cause && fd <= STDERR_FILENO; fd++)
        cause = posix_spawn_file_actions_addopen(&errand->files, fd, "/dev/null", O_RDWR, 0);
    if (cause)
        return cause;
    posix_spawnattr_setflags(&errand->attributes, POSIX_SPAWN_SETSID);

    pthread_sigmask(SIG_SETMASK, &all, &previous);
    /* One that stays gets a copy of our memory, since we may give up rights that it keeps. */
    bool stays = adopts_orphans();
    pid_t pid = stays ? __clone(go_between_and_stay, stack + STACK_BYTES, 0, errand)
                      : __clone(go_between, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, errand);
    cause = pid < 0 ? errno : errand->cause;
    if (pid > 0 && !stays)
        waitpid(pid, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return cause;
}

int frs_spawn_collector(const char *command, int listener)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    struct errand errand = {.argv = {(char *)command, "collect", pid},
                            .environment = environment_without_injection()};
    char *stack = malloc(STACK_BYTES);
    posix_spawn_file_actions_init(&errand.files);
    posix_spawnattr_init(&errand.attributes);
    int cause = stack && errand.environment ? run_errand(&errand, listener, stack) : ENOMEM;
    posix_spawnattr_destroy(&errand.attributes);
    posix_spawn_file_actions_destroy(&errand.files);
    free(errand.environment);
    free(stack);
    return cause ? frs_fail(-cause, "cannot start %s: %s", command, strerror(cause)) : 0;
}
