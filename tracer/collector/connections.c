#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tracer/collector/state.h"

#define REQUEST_WAIT_NS (10 * FRS_NS_PER_S)

static bool is_meant(struct frs_collector *collector, const struct frs_link_request *request)
{
    bool has_pid = !request->pid || request->pid == getpid() || request->pid == collector->program;
    frs_vec_each(producer, &collector->producers)
        has_pid |= producer->pid == request->pid;
    if (!has_pid || !request->path[0])
        return has_pid;
    struct frs_output_status status;
    frs_output_status(collector->output, &status);
    return strcmp(status.path, request->path) == 0;
}

static void welcome(struct frs_collector *collector, int connection)
{
    struct frs_answer answer = {.waits_at_exit = collector->setup.owner != 0,
                                .rules = collector->rules};
    struct frs_output_status status;
    frs_output_status(collector->output, &status);
    if (status.has_other_name)
        snprintf(answer.message, sizeof answer.message,
                 "the output's name is taken, so this trace goes to %.4000s", status.path);
    frs_link_answer(connection, &answer);
}

/* Returns true if the client has had its answer. */
static bool serve(struct frs_collector *collector, struct frs_connection *client)
{
    struct frs_link_request request;
    int passed_fd;
    int err = frs_link_receive(client->connection, &request, &passed_fd);
    if (!err && request.kind == FRS_REQUEST_JOIN)
        err = frs_admit_producer(collector, frs_link_peer(client->connection), &request, passed_fd);
    else if (!err && request.kind == FRS_REQUEST_FAULT)
        frs_note_fault(collector, request.parent, (pid_t)request.pid, request.signal_number);
    else if (!err && !is_meant(collector, &request))
        err = frs_fail(-ESRCH, "another recording is meant");
    if (passed_fd >= 0)
        close(passed_fd);
    if (err) {
        frs_link_answer_text(client->connection, err, frs_error_message());
    } else if (request.kind == FRS_REQUEST_JOIN) {
        welcome(collector, client->connection);
    } else if (request.kind == FRS_REQUEST_FAULT) {
        close(client->connection);
    } else {
        client->awaits_snapshot = true;
        client->since_ns = frs_now_ns();
    }
    return !client->awaits_snapshot;
}

static void answer_too_late(int connection)
{
    frs_link_answer_text(connection, -ESHUTDOWN, "the recording has ended");
}

/* Returns true if the client has been dealt with. */
static bool attend(struct frs_collector *collector, struct frs_connection *client, int64_t now)
{
    if (!client->awaits_snapshot) {
        struct pollfd request = {.fd = client->connection, .events = POLLIN};
        return (poll(&request, 1, 0) == 1 || now > client->since_ns + REQUEST_WAIT_NS) &&
               serve(collector, client);
    }
    if (now < client->since_ns + FRS_FLUSH_WAIT_NS)
        return false;
    if (!client->awaits_flush)
        frs_flush_stuck_producers(collector, FRS_FLUSH_WAIT_NS);
    client->awaits_flush = true;
    if (frs_producers_are_flushing(collector))
        return false;
    if (collector->is_finished)
        answer_too_late(client->connection);
    else
        frs_request_write(collector, (struct frs_write_request){.kind = FRS_OUTPUT_SAVE,
                                                                .connection = client->connection});
    return true;
}

static void accept_connections(struct frs_collector *collector)
{
    /* Even an accept that finds nobody makes a socket and destroys it. */
    if (poll(&(struct pollfd){.fd = collector->setup.listener, .events = POLLIN}, 1, 0) == 0)
        return;
    for (int fd; (fd = accept4(collector->setup.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        bool is_other_user = frs_link_peer(fd) < 0;
        if (is_other_user)
            frs_note_other_user(collector, frs_link_any_peer(fd));
        if (is_other_user ||
            frs_vec_push(&collector->connections,
                         (struct frs_connection){.connection = fd, .since_ns = frs_now_ns()}))
            close(fd);
    }
}

void frs_serve_connections(struct frs_collector *collector, int64_t now)
{
    accept_connections(collector);
    for (size_t i = collector->connections.count; i-- > 0;) {
        if (attend(collector, &collector->connections.items[i], now))
            collector->connections.items[i] =
                collector->connections.items[--collector->connections.count];
    }
}

void frs_dismiss_connections(struct frs_collector *collector)
{
    frs_vec_each(client, &collector->connections)
        answer_too_late(client->connection);
    frs_vec_free(&collector->connections);
}
