#include "tracer/link.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/error.h"

#define NAME_START "freshet/"

enum {
    HANG_UP_WAIT_MS = 1000
};

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

void frs_link_prefix(char prefix[FRS_LINK_NAME_BYTES])
{
    snprintf(prefix, FRS_LINK_NAME_BYTES, NAME_START "%u/", geteuid());
}

void frs_link_name(const char *role, char name[FRS_LINK_NAME_BYTES])
{
    /* Containers that share a network share these names, but not their process ids. */
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    frs_link_prefix(name);
    size_t used = strlen(name);
    snprintf(name + used, FRS_LINK_NAME_BYTES - used, "%s/%ju/%d", role,
             (uintmax_t) namespace.st_ino, getpid());
}

/* Leaves the cause of a failure in errno. */
static int open_socket(const char *name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, FRS_LINK_NAME_BYTES);
    memcpy(address.sun_path + 1, name, length);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (listens ? bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN)
                : connect(fd, (struct sockaddr *)&address, size)) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

int frs_link_listen(const char *name)
{
    int fd = open_socket(name, true);
    return fd >= 0 ? fd : frs_fail_errno("cannot open the collector's socket");
}

int frs_link_connect(const char *name)
{
    int fd = open_socket(name, false);
    if (fd < 0)
        return frs_fail_errno("cannot reach the collector");
    if (frs_link_peer(fd) >= 0)
        return fd;
    /* It hangs up once it has seen whether this is a process that its trace will lack. */
    poll(&(struct pollfd){.fd = fd}, 1, HANG_UP_WAIT_MS);
    close(fd);
    return frs_fail(-EPERM, "the collector belongs to another user");
}

bool frs_link_is_alive(const char *name)
{
    int fd = open_socket(name, false);
    if (fd < 0)
        return errno != ECONNREFUSED;
    close(fd);
    return true;
}

static struct ucred peer_of(int connection)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

pid_t frs_link_peer(int connection)
{
    struct ucred peer = peer_of(connection);
    return peer.uid == geteuid() ? peer.pid : -EPERM;
}

pid_t frs_link_any_peer(int connection)
{
    return peer_of(connection).pid;
}

void frs_link_tell_fault(const char *name, pid_t child, int signal_number)
{
    int saved_errno = errno;
    /* A call from another user would be taken for a process that tried to join. */
    bool is_own = strncmp(name, NAME_START, strlen(NAME_START)) == 0 &&
                  strtoul(name + strlen(NAME_START), NULL, 10) == geteuid();
    int fd = is_own ? open_socket(name, false) : -1;
    if (fd >= 0) {
        struct frs_link_request request = {.version = FRS_LINK_VERSION,
                                           .kind = FRS_REQUEST_FAULT,
                                           .pid = child,
                                           .parent = getpid(),
                                           .signal_number = signal_number};
        send(fd, &request, sizeof request, MSG_NOSIGNAL);
        close(fd);
    }
    errno = saved_errno;
}

int frs_link_ask(int connection, const struct frs_link_request *request, int passed_fd)
{
    struct iovec body = {(void *)request, sizeof *request};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    union one_descriptor control = {.bytes = {0}};
    if (passed_fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof passed_fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    if (sendmsg(connection, &message, MSG_NOSIGNAL) < 0)
        return frs_fail_errno("cannot reach the collector");
    return 0;
}

int frs_link_await(int connection, int timeout_ms, struct frs_answer *answer)
{
    struct pollfd ready = {.fd = connection, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&ready, 1, timeout_ms)) != 1)
        return frs_fail(-ETIMEDOUT, "the collector does not answer");
    if (recv(connection, answer, sizeof *answer, 0) != sizeof *answer)
        return frs_fail(-ECONNRESET, "the collector has gone, or is of another Freshet version");
    answer->message[sizeof answer->message - 1] = '\0';
    answer->rules.range[sizeof answer->rules.range - 1] = '\0';
    return answer->err ? frs_fail(answer->err, "%s", answer->message) : 0;
}

int frs_link_receive(int connection, struct frs_link_request *request, int *passed_fd)
{
    union one_descriptor control;
    struct iovec body = {request, sizeof *request};
    struct msghdr message = {
        .msg_iov = &body,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(sizeof *passed_fd),
    };
    *passed_fd = -1;
    ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (size <= 0)
        return frs_fail(-ECONNRESET, "no request came");
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(passed_fd, CMSG_DATA(header), sizeof *passed_fd);
    request->path[sizeof request->path - 1] = '\0';
    if (size != sizeof *request || request->version != FRS_LINK_VERSION)
        return frs_fail(-EPROTO, "the collector is of another Freshet version");
    return 0;
}

void frs_link_answer(int connection, const struct frs_answer *answer)
{
    send(connection, answer, sizeof *answer, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(connection);
}

void frs_link_answer_text(int connection, int err, const char *message)
{
    struct frs_answer answer = {.err = err};
    snprintf(answer.message, sizeof answer.message, "%s", message);
    frs_link_answer(connection, &answer);
}
