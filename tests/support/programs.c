/* Running programs from tests. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/test.h"

static _Noreturn void become(const char *const *words, struct frs_job job)
{
    setpgid(0, 0);
    /* A test that fails or times out must not leave its program running. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(job.out_fd, STDOUT_FILENO);
    dup2(job.err_fd, STDERR_FILENO);
    for (; words[1] && words[0][0] != '/' && strchr(words[0], '='); words++)
        putenv((char *)words[0]);
    execvp(words[0], (char *const *)words);
    _exit(127);
}

static int capture(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(fcntl(fd, F_SETFL, O_APPEND), 0);
    return fd;
}

static char *captured(int fd)
{
    char *text = frs_read_file(frs_test_format("/proc/self/fd/%d", fd), NULL);
    close(fd);
    return text;
}

struct frs_job frs_start(const char *const *words)
{
    struct frs_job job = {.out_fd = capture(), .err_fd = capture()};
    job.pid = fork();
    if (job.pid == 0)
        become(words, job);
    ck_assert_int_gt(job.pid, 0);
    setpgid(job.pid, job.pid);
    return job;
}

struct frs_run frs_finish(struct frs_job job)
{
    int status;
    struct rusage usage;
    ck_assert_int_eq(TEMP_FAILURE_RETRY(wait4(job.pid, &status, 0, &usage)), job.pid);
    return (struct frs_run){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = captured(job.out_fd),
        .err = captured(job.err_fd),
        .peak_kib = usage.ru_maxrss,
    };
}

struct frs_run frs_run(const char *const *words)
{
    return frs_finish(frs_start(words));
}

void frs_check_status(struct frs_run run, int wanted, const char *file, int line)
{
    ck_assert_msg(run.status == wanted, "%s:%d: exit status %d, not %d\n%.4000s%.4000s", file, line,
                  run.status, wanted, run.out, run.err);
}

void frs_check_refused(struct frs_run run, const char *cause, const char *file, int line)
{
    frs_check_status(run, 2, file, line);
    frs_check_contains(run.err, cause, file, line);
    const char *newline = strchr(run.err, '\n');
    ck_assert_msg(newline && !newline[1], "%s:%d: not one line:\n%.4000s", file, line, run.err);
}

char *frs_query(const char *trace, const char *sql)
{
    struct frs_run run = FRESHET("query", "--format", "csv", trace, sql);
    ck_assert_msg(run.status == 0, "%s: %s", sql, run.err);
    char *header_end = strchr(run.out, '\n');
    ck_assert_ptr_nonnull(header_end);
    run.out[strlen(run.out) - 1] = '\0';
    return *header_end ? header_end + 1 : header_end;
}

int64_t frs_query_int(const char *trace, const char *sql)
{
    const char *text = frs_query(trace, sql);
    char *end;
    int64_t value = strtoll(text, &end, 10);
    ck_assert_msg(end != text && !*end, "%s gave \"%.400s\", not one integer", sql, text);
    return value;
}
