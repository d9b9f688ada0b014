#include "tools/launch/launch.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/launch/program.h"
#include "tools/launch/sentinel.h"

struct supervision {
    struct frs_collector *collector;
    pid_t program;
    int signal_fd;
    int sentinel;
    sigset_t early_signals; /* came before there was a program to get them */
    int wait_status;        /* -1 while the program runs */
    bool was_told_to_stop;
};

static bool program_got_it_too(const struct supervision *supervision, int number)
{
    return frs_sentinel_got(supervision->sentinel, number) &&
           getpgid(supervision->program) == getpgrp();
}

static void reap_children(struct supervision *supervision)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == supervision->program)
            supervision->wait_status = status;
        else
            frs_collector_reaped(supervision->collector, child, status);
    }
}

static void handle_signals(struct supervision *supervision)
{
    for (struct signalfd_siginfo info; read(supervision->signal_fd, &info, sizeof info) > 0;) {
        int number = (int)info.ssi_signo;
        bool is_running = supervision->wait_status < 0;
        if (number == SIGCHLD) {
            reap_children(supervision);
            continue;
        }
        if (number == SIGPIPE || number == SIGXFSZ)
            continue;
        bool ends_it = number != SIGUSR1 && number != SIGUSR2;
        if (ends_it)
            frs_collector_flush(supervision->collector);
        if (is_running && (!program_got_it_too(supervision, number) ||
                           sigismember(&supervision->early_signals, number)))
            kill(supervision->program, number);
        sigdelset(&supervision->early_signals, number);
        if (number == SIGTERM || number == SIGHUP)
            frs_collector_save(supervision->collector);
        supervision->was_told_to_stop |= !is_running && ends_it;
    }
}

/* Until the program has ended, and the processes that it left behind have had their time. */
static void supervise(struct supervision *supervision)
{
    while (!supervision->was_told_to_stop) {
        if (frs_collector_step(supervision->collector, supervision->signal_fd))
            handle_signals(supervision);
        if (supervision->wait_status >= 0 && !frs_collector_lingers(supervision->collector))
            break;
    }
    reap_children(supervision);
}

static void say_summary(const struct frs_launch *launch,
                        const struct frs_recording_summary *summary)
{
    const struct frs_tally *tally = &summary->tally;
    if (summary->why_empty) {
        frs_say("%s is empty: %s", summary->output.path, summary->why_empty);
        return;
    }
    char losses[160] = "";
    if (tally->dropped || tally->untimed || tally->problems)
        snprintf(losses, sizeof losses,
                 "; %" PRId64 " records dropped, %" PRId64 " ops untimed%s: see the table notes",
                 tally->dropped, tally->untimed, tally->problems ? ", work may be missing" : "");
    frs_say("%s %" PRId64 " calls, %" PRId64 " ops and %" PRId64 " ranges of %" PRId64
            " process%s in %s (%.1f kB)%s",
            launch->options && launch->options->last_ns ? "kept the last of" : "recorded",
            tally->rows[FRS_TABLE_CALLS], tally->rows[FRS_TABLE_OPS], tally->rows[FRS_TABLE_RANGES],
            summary->process_count, summary->process_count == 1 ? "" : "es", summary->output.path,
            (double)summary->output.bytes / 1000, losses);
}

static void report_other_injection(struct frs_collector *collector, const char *variable)
{
    char message[FRS_MESSAGE_BYTES];
    if (!frs_other_injection(variable))
        return;
    snprintf(message, sizeof message, "%s is taken by %s, so what comes through it is not traced",
             variable, frs_other_injection(variable));
    frs_collector_report_problem(collector, message);
}

static int record(const struct frs_launch *launch, struct supervision *supervision,
                  const char *link, int listener, const sigset_t *program_mask)
{
    struct frs_collector_setup setup = {
        .listener = listener,
        .output = launch->output,
        .clash = launch->overwrite ? FRS_CLASH_OVERWRITE : FRS_CLASH_REFUSE,
        .source = launch->source,
        .options = launch->options ? *launch->options : (struct frs_recording_options){0},
        .say = frs_say,
    };
    int err = frs_collector_open(&setup, &supervision->collector);
    if (err)
        return err;
    sigpending(&supervision->early_signals);
    err = frs_start_program(launch, link, program_mask, &supervision->program);
    if (err) {
        frs_collector_cancel(supervision->collector);
        return err;
    }
    frs_collector_begin(supervision->collector, supervision->program);
    report_other_injection(supervision->collector, FRS_CUDA_INJECTION);
    report_other_injection(supervision->collector, FRS_NVTX_INJECTION);
    supervise(supervision);

    struct frs_recording_summary summary;
    frs_collector_finish(supervision->collector,
                         WIFSIGNALED(supervision->wait_status) || supervision->was_told_to_stop,
                         &summary);
    if (summary.output.failure[0])
        return frs_fail(-EIO, "%s", summary.output.failure);
    if (launch->summarize)
        say_summary(launch, &summary);
    return 0;
}

int frs_launch(const struct frs_launch *launch, int *wait_status)
{
    static const int handled[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    char link[FRS_LINK_NAME_BYTES];
    frs_link_name("record", link);
    *wait_status = -1;
    int listener = frs_link_listen(link);
    if (listener < 0)
        return listener;

    sigset_t blocked;
    sigset_t previous;
    sigemptyset(&blocked);
    for (size_t i = 0; i < FRS_COUNT(handled); i++)
        sigaddset(&blocked, handled[i]);
    sigprocmask(SIG_BLOCK, &blocked, &previous);
    /* If it were ignored, the program's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    struct supervision supervision = {.sentinel = frs_sentinel_start(), .wait_status = -1};
    /* The program's orphans become our children, so that we can see what becomes of them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    supervision.signal_fd = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
    int err = supervision.signal_fd < 0 ? frs_fail_errno("cannot watch for signals")
                                        : record(launch, &supervision, link, listener, &previous);
    *wait_status = supervision.wait_status;
    /* One that came while the file was being finished must not hide the program's status. */
    while (sigtimedwait(&blocked, NULL, &(struct timespec){0}) > 0)
        continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    close(supervision.signal_fd);
    close(supervision.sentinel);
    close(listener);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return err;
}
