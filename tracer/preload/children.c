/*
 * Stands in front of libc's functions that start a program or wait for one. A child keeps the
 * tracer whatever environment it is given, and the collector hears of one that died of a fault,
 * which only its parent can learn. libc does not call these by name, so each needs its own.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer/preload/children.h"
#include "tracer/preload/environment.h"
#include "tracer/preload/lifecycle.h"

#define FUNCTIONS(X) \
    X(execve)        \
    X(execveat)      \
    X(execvpe)       \
    X(fexecve)       \
    X(pclose)        \
    X(popen)         \
    X(posix_spawn)   \
    X(posix_spawnp)  \
    X(system)        \
    X(wait4)         \
    X(waitid)        \
    X(waitpid)

#define DECLARE(name) __typeof__(name) *name;
static struct {
    FUNCTIONS(DECLARE)
} next;

void frs_children_prepare(void)
{
#define FIND(name) next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
    FUNCTIONS(FIND)
}

#define NEXT(name) (frs_load(), next.name)

/* A macro, since the room must last as long as the caller. */
#define RESTORE(environment)                                         \
    frs_load();                                                      \
    size_t room = frs_environment_room(environment);                 \
    if (room) {                                                      \
        void *space = alloca(room);                                  \
        (environment) = frs_environment_restore(environment, space); \
    }

FRS_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    RESTORE(envp)
    return next.execve(path, argv, envp);
}

FRS_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    RESTORE(envp)
    return next.execvpe(file, argv, envp);
}

FRS_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    RESTORE(envp)
    return next.fexecve(fd, argv, envp);
}

FRS_EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    RESTORE(envp)
    return next.execveat(fd, path, argv, envp, flags);
}

FRS_EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

FRS_EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* For the forms that list their arguments, and perhaps the environment after them. */
static int execute_list(__typeof__(execve) *execute, const char *path, const char *first,
                        va_list rest, bool has_environment)
{
    va_list counted;
    size_t count = 0;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return execute(path, argv, has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXECUTE_LIST(execute, path, first, has_environment)                 \
    va_list rest;                                                           \
    va_start(rest, first);                                                  \
    int result = execute_list(execute, path, first, rest, has_environment); \
    va_end(rest);                                                           \
    return result

FRS_EXPORT int execl(const char *path, const char *arg, ...)
{
    EXECUTE_LIST(execve, path, arg, false);
}

FRS_EXPORT int execle(const char *path, const char *arg, ...)
{
    EXECUTE_LIST(execve, path, arg, true);
}

FRS_EXPORT int execlp(const char *file, const char *arg, ...)
{
    EXECUTE_LIST(execvpe, file, arg, false);
}

FRS_EXPORT int posix_spawn(pid_t *pid, const char *path,
                           const posix_spawn_file_actions_t *file_actions,
                           const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    RESTORE(envp)
    return next.posix_spawn(pid, path, file_actions, attrp, argv, envp);
}

FRS_EXPORT int posix_spawnp(pid_t *pid, const char *file,
                            const posix_spawn_file_actions_t *file_actions,
                            const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    RESTORE(envp)
    return next.posix_spawnp(pid, file, file_actions, attrp, argv, envp);
}

static void report_signal(pid_t child, int number)
{
    const char *collector = frs_remembered(FRS_LINK_VARIABLE);
    if (collector && frs_is_fault(number))
        frs_link_tell_fault(collector, child, number);
}

static int report_status(pid_t child, int status)
{
    if (status != -1 && WIFSIGNALED(status))
        report_signal(child, WTERMSIG(status));
    return status;
}

FRS_EXPORT int system(const char *command)
{
    frs_load();
    char *longer = frs_command_with_environment(command);
    int status = next.system(longer ? longer : command);
    free(longer);
    return report_status(FRS_UNKNOWN_CHILD, status);
}

FRS_EXPORT FILE *popen(const char *command, const char *modes)
{
    frs_load();
    char *longer = frs_command_with_environment(command);
    FILE *stream = next.popen(longer ? longer : command, modes);
    free(longer);
    return stream;
}

FRS_EXPORT int pclose(FILE *stream)
{
    return report_status(FRS_UNKNOWN_CHILD, NEXT(pclose)(stream));
}

static pid_t pass_on(pid_t child, int status, int *stat_loc)
{
    if (child > 0)
        report_status(child, status);
    if (child > 0 && stat_loc)
        *stat_loc = status;
    return child;
}

FRS_EXPORT pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
    int status = 0;
    pid_t child = NEXT(wait4)(pid, &status, options, usage);
    return pass_on(child, status, stat_loc);
}

FRS_EXPORT pid_t wait3(int *stat_loc, int options, struct rusage *usage)
{
    return wait4(-1, stat_loc, options, usage);
}

FRS_EXPORT pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
    int status = 0;
    pid_t child = NEXT(waitpid)(pid, &status, options);
    return pass_on(child, status, stat_loc);
}

FRS_EXPORT pid_t wait(int *stat_loc)
{
    return waitpid(-1, stat_loc, 0);
}

FRS_EXPORT int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options)
{
    int result = NEXT(waitid)(idtype, id, infop, options);
    if (!result && infop && infop->si_pid &&
        (infop->si_code == CLD_KILLED || infop->si_code == CLD_DUMPED))
        report_signal(infop->si_pid, infop->si_status);
    return result;
}
