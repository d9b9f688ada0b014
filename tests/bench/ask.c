/* The benchmark's end of a subject's pipes. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

enum {
    MOST_WORDS = 32,
    NOT_INSTALLED = 77,
    LIFE_CHECK_MS = 100,
};

/* For both reading and writing, so that it does not wait for the other end. */
static int open_pipe(const char *path)
{
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    return fd;
}

struct frs_subject frs_subject_start(const char *const *words)
{
    static int started;
    const char *all[MOST_WORDS + 3] = {0};
    size_t count = 0;
    for (; count < MOST_WORDS && words[count]; count++)
        all[count] = words[count];
    all[count] = frs_test_format("questions-%d", ++started);
    all[count + 1] = frs_test_format("answers-%d", started);
    struct frs_subject subject = {.questions = fdopen(open_pipe(all[count]), "w"),
                                  .answers_fd = open_pipe(all[count + 1])};
    subject.job = frs_start(all);
    return subject;
}

static void check_life(const struct frs_subject *subject)
{
    siginfo_t ended = {0};
    waitid(P_PID, subject->job.pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (!ended.si_pid)
        return;
    struct frs_run run = frs_finish(subject->job);
    if (run.status == NOT_INSTALLED)
        frs_test_skip(strsep(&run.out, "\n"));
    ck_abort_msg("the subject ended with status %d: %s", run.status, run.err);
}

double frs_subject_ask(const struct frs_subject *subject, const char *question)
{
    fprintf(subject->questions, "%s\n", question);
    fflush(subject->questions);
    while (poll(&(struct pollfd){subject->answers_fd, POLLIN, 0}, 1, LIFE_CHECK_MS) != 1)
        check_life(subject);
    char answer[64] = "";
    ck_assert_int_gt(read(subject->answers_fd, answer, sizeof answer - 1), 0);
    return strtod(answer, NULL);
}

void frs_subject_stop(struct frs_subject *subject)
{
    fclose(subject->questions);
    frs_assert_status(frs_finish(subject->job), 0);
    close(subject->answers_fd);
}

double frs_bench_ask(void *questions, bool is_baseline)
{
    const struct frs_questions *both = questions;
    return is_baseline ? frs_subject_ask(both->baseline, both->baseline_question)
                       : frs_subject_ask(both->subject, both->question);
}
