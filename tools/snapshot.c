/* freshet snapshot: makes running recordings write their trace now. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/vec.h"
#include "tools/cli/command.h"
#include "tracer/link.h"

enum {
    ANSWER_TIMEOUT_MS = 120000,
    LISTENING = 0x10000, /* in the Flags of /proc/net/unix */
};

typedef FRS_VEC(struct pollfd) connection_list;

/* Each collector tells for itself whether it is meant. One that has just ended is passed over. */
static int ask_all(const struct frs_link_request *request, connection_list *connections)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return frs_fail_errno("cannot list the collectors in /proc/net/unix");
    char prefix[FRS_LINK_NAME_BYTES];
    frs_link_prefix(prefix);
    int err = 0;
    for (char line[512]; !err && fgets(line, sizeof line, sockets);) {
        unsigned flags;
        char name[sizeof line];
        if (sscanf(line, "%*s %*s %*s %x %*s %*s %*s @%511s", &flags, name) != 2 ||
            !(flags & LISTENING) || strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        int fd = frs_link_connect(name);
        if (fd >= 0 && (frs_link_ask(fd, request, -1) ||
                        (err = frs_vec_push(connections, (struct pollfd){fd, POLLIN, 0}))))
            close(fd);
    }
    fclose(sockets);
    return err;
}

/* Returns how many traces were written, up to `wanted`. */
static int gather(connection_list *connections, size_t wanted, struct frs_table_writer *writer)
{
    size_t written = 0;
    while (connections->count && written < wanted) {
        if (poll(connections->items, connections->count, ANSWER_TIMEOUT_MS) <= 0)
            return frs_fail(-ETIMEDOUT, "a collector does not answer");
        for (size_t i = connections->count; i-- > 0;) {
            struct pollfd *connection = &connections->items[i];
            if (!connection->revents)
                continue;
            struct frs_answer answer;
            int err = frs_link_await(connection->fd, 0, &answer);
            close(connection->fd);
            *connection = connections->items[--connections->count];
            if (err && err != -ESRCH && err != -ESHUTDOWN && err != -ECONNRESET && err != -EPROTO)
                return err;
            if (!err) {
                frs_cell_text(writer, answer.message);
                written++;
            }
        }
    }
    return (int)written;
}

/* `target` is NULL for all. */
static int take(const char *target, struct frs_table_writer *writer)
{
    struct frs_link_request request = {.version = FRS_LINK_VERSION, .kind = FRS_REQUEST_SNAPSHOT};
    if (target && strspn(target, "0123456789") == strlen(target))
        request.pid = strtoll(target, NULL, 10);
    if (target && !request.pid && !realpath(target, request.path))
        return frs_fail_errno("no recording is writing %s", target);

    connection_list connections = {0};
    int result = ask_all(&request, &connections);
    if (!result)
        result = gather(&connections, target ? 1 : SIZE_MAX, writer);
    frs_vec_each(connection, &connections)
        close(connection->fd);
    frs_vec_free(&connections);
    if (result)
        return FRS_MIN(result, 0);
    if (!target)
        return frs_fail(-ESRCH, "no recording of yours is running here");
    return frs_fail(-ESRCH, "no recording of yours %s %s",
                    request.pid ? "has process" : "is writing", target);
}

static int run(const struct frs_args *args)
{
    static const char *const columns[] = {"trace"};
    enum frs_format format;
    struct frs_table_writer *writer;
    int err = frs_args_format(args, &format);
    if (err || (err = frs_table_begin(stdout, format, columns, FRS_COUNT(columns), &writer)))
        return err;
    err = take(args->operands[0], writer);
    for (int i = 1; !err && i < args->operand_count; i++)
        err = take(args->operands[i], writer);
    int end_err = frs_table_end(writer);
    return err ? err : end_err;
}

const struct frs_command frs_command_snapshot = {
    .name = "snapshot",
    .operands = "[TRACE|PID]...",
    .summary = "Make a running flight recorder write its trace now",
    .description =
        "Names a recording by its output, or by any of its processes. With neither, all of "
        "yours on this host write. Returns once they have, and lists the files. A recording "
        "that is no flight recorder commits what it has, and publishes it if it is spooled.",
    .options = (const struct frs_option[]){FRS_OPTION_FORMAT, {0}},
    .max_operands = -1,
    .run = run,
};
