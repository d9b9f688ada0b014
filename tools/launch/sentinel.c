#include "tools/launch/sentinel.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

/* A scheduler signals the processes of a job one after another. */
#define SENTINEL_WAIT_NS (20 * FRS_NS_PER_MS)

static _Noreturn void watch_signals(int connection)
{
    /* A name that `pkill freshet` does not match. */
    prctl(PR_SET_NAME, "signal-sentinel");
    dup2(connection, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (int number; recv(STDIN_FILENO, &number, sizeof number, 0) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = frs_timespec(SENTINEL_WAIT_NS);
        bool has_come = sigtimedwait(&wanted, NULL, &patience) == number;
        send(STDIN_FILENO, &has_come, sizeof has_come, MSG_NOSIGNAL);
    }
    _exit(0);
}

int frs_sentinel_start(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return -1;
    pid_t child = fork();
    if (child == 0) {
        if (fork() == 0)
            watch_signals(pair[1]);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    close(pair[1]);
    return pair[0];
}

bool frs_sentinel_got(int sentinel, int signal_number)
{
    bool has_come = false;
    return send(sentinel, &signal_number, sizeof signal_number, MSG_NOSIGNAL) ==
               sizeof signal_number &&
           recv(sentinel, &has_come, sizeof has_come, 0) == sizeof has_come && has_come;
}
