/* freshet collect: the collector that the bare preload starts for its process. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/launch/options.h"

enum {
    JOIN_TIMEOUT_MS = 10000
};

static bool becomes_readable(int fd)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    return poll(&wanted, 1, JOIN_TIMEOUT_MS) == 1;
}

/* Our own standard error goes nowhere, so the process prints the cause. */
static int refuse(int err)
{
    int connection = accept(FRS_INHERITED_LISTENER, NULL, NULL);
    if (connection < 0 || frs_link_peer(connection) < 0)
        return err;
    struct frs_link_request request;
    int passed_fd;
    if (becomes_readable(connection) && frs_link_receive(connection, &request, &passed_fd) == 0)
        frs_link_answer_text(connection, err, frs_error_message());
    return err;
}

static void collect(struct frs_collector *collector, int signal_fd)
{
    do {
        struct signalfd_siginfo info;
        /* A scheduler warns all processes of a job this way, and kills them soon after. */
        if (frs_collector_step(collector, signal_fd) && read(signal_fd, &info, sizeof info) > 0 &&
            info.ssi_signo == SIGTERM) {
            frs_collector_flush(collector);
            frs_collector_save(collector);
        }
    } while (frs_collector_producers(collector));
    struct frs_recording_summary summary;
    frs_collector_finish(collector, false, &summary);
}

static int run(const struct frs_args *args)
{
    int is_listening = 0;
    socklen_t size = sizeof is_listening;
    getsockopt(FRS_INHERITED_LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size);
    if (!is_listening)
        return frs_fail(-EINVAL,
                        "collect is started by " FRS_PRELOAD_FILE "; use 'freshet record'");
    /* Whoever reads the program's pipes must not have to wait for us. */
    closefrom(FRS_INHERITED_LISTENER + 1);
    if (!becomes_readable(FRS_INHERITED_LISTENER))
        return frs_fail(-ETIMEDOUT, "no process joined");

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct frs_collector_setup setup = {
        .listener = FRS_INHERITED_LISTENER,
        .output = frs_default_output(),
        .clash = FRS_CLASH_ADD_PID,
        .owner = (pid_t)strtol(args->operands[0], NULL, 10),
        .say = frs_say,
    };
    struct frs_collector *collector;
    int err = frs_read_recording_options(args, &setup.options);
    if (err || (err = frs_collector_open(&setup, &collector)))
        return refuse(err);
    frs_collector_begin(collector, setup.owner);
    collect(collector, signalfd(-1, &all, SFD_NONBLOCK));
    return FRS_EXIT_OK;
}

const struct frs_command frs_command_collect = {
    .name = "collect",
    .operands = "PID",
    .summary = "Collect for a process under the bare preload",
    .min_operands = 1,
    .max_operands = 1,
    .is_hidden = true,
    .run = run,
};
