/*
 * Any page in the user's browser can send requests to loopback, and so can any user of the host.
 * So a request must name loopback as its host, which a page that rebinds its own name does not; and
 * one for the trace must know its secret path, and come from the viewer's origin.
 */
#include "tools/view/server.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.h"

enum {
    STATUS_FORBIDDEN = 403,
    MOST_REQUEST_BYTES = 1 << 14,
};

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

/* Any port will do, since it may have been forwarded. */
static bool is_loopback(const char *host)
{
    size_t length = host ? strcspn(host, ":") : 0;
    return length == strlen("127.0.0.1") &&
           (strncmp(host, "127.0.0.1", length) == 0 || strncmp(host, "localhost", length) == 0);
}

/* Takes the descriptor over. Returns false, with nothing sent, if it is no regular file's. */
static bool send_file(struct evhttp_request *request, int fd, const char *type)
{
    struct stat facts;
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    bool is_file = fd >= 0 && fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode);
    bool is_added = is_file && facts.st_size && evbuffer_add_file(body, fd, 0, facts.st_size) == 0;
    if (!is_added && fd >= 0)
        close(fd);
    if (!is_added && !(is_file && !facts.st_size))
        return false;
    add_header(request, "Content-Type", type);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    return true;
}

static void serve_trace(const struct frs_viewer_server *server, struct evhttp_request *request)
{
    /* A browser names no origin where it is the server's own. */
    const char *origin = header_of(request, "Origin");
    if (*server->folder ? origin != NULL : !origin || strcasecmp(origin, server->origin) != 0) {
        evhttp_send_error(request, STATUS_FORBIDDEN, "Forbidden");
        return;
    }
    if (origin) {
        add_header(request, "Access-Control-Allow-Origin", origin);
        add_header(request, "Access-Control-Allow-Private-Network", "true");
    }
    add_header(request, "Cache-Control", "no-store");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_OPTIONS)
        evhttp_send_reply(request, HTTP_NOCONTENT, "No Content", NULL);
    else if (!send_file(request, fcntl(server->trace_fd, F_DUPFD_CLOEXEC, 0), "application/json"))
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
}

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {
        {"*.html", "text/html"},        {"*.js", "text/javascript"}, {"*.css", "text/css"},
        {"*.wasm", "application/wasm"}, {"*.svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < FRS_COUNT(types); i++)
        if (fnmatch(types[i][0], path, 0) == 0)
            return types[i][1];
    return "application/octet-stream";
}

/* Neither ".." nor a link leads out of the folder. */
static bool serve_viewer(const struct frs_viewer_server *server, struct evhttp_request *request,
                         const char *path)
{
    char wanted[2 * PATH_MAX], real[PATH_MAX];
    size_t length = strlen(server->folder);
    snprintf(wanted, sizeof wanted, "%s%.1024s", server->folder,
             strcmp(path, "/") == 0 ? "/index.html" : path);
    return length && realpath(wanted, real) && strncmp(real, server->folder, length) == 0 &&
           real[length] == '/' &&
           send_file(request, open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK), type_of(real));
}

static void serve(struct evhttp_request *request, void *context)
{
    const struct frs_viewer_server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!is_loopback(header_of(request, "Host")))
        evhttp_send_error(request, STATUS_FORBIDDEN, "Forbidden");
    else if (path && strcmp(path, server->trace_path) == 0)
        serve_trace(server, request);
    else if (!path || !serve_viewer(server, request, path))
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
}

static int read_origin(struct frs_viewer_server *server, const char *url)
{
    struct evhttp_uri *uri = evhttp_uri_parse(url);
    const char *scheme = uri ? evhttp_uri_get_scheme(uri) : NULL;
    int usual_port = !scheme                    ? 0
                     : !strcmp(scheme, "https") ? 443
                     : !strcmp(scheme, "http")  ? 80
                                                : 0;
    bool is_valid = usual_port && evhttp_uri_get_host(uri) && *evhttp_uri_get_host(uri) &&
                    !evhttp_uri_get_fragment(uri);
    if (is_valid) {
        char port[16] = "";
        if (evhttp_uri_get_port(uri) >= 0 && evhttp_uri_get_port(uri) != usual_port)
            snprintf(port, sizeof port, ":%d", evhttp_uri_get_port(uri));
        snprintf(server->origin, sizeof server->origin, "%s://%s%s", scheme,
                 evhttp_uri_get_host(uri), port);
    }
    if (uri)
        evhttp_uri_free(uri);
    return is_valid ? 0 : frs_fail(-EINVAL, "%s is not an http or https address without a #", url);
}

static int read_folder(struct frs_viewer_server *server, const char *folder)
{
    char index[PATH_MAX + 16];
    if (!realpath(folder, server->folder))
        return frs_fail_errno("cannot find the viewer in %s", folder);
    snprintf(index, sizeof index, "%s/index.html", server->folder);
    return access(index, R_OK)
               ? frs_fail_errno("%s is no build of Perfetto's UI: index.html", folder)
               : 0;
}

/* The viewer takes the last part of the path for the trace's title. */
static int make_trace_path(struct frs_viewer_server *server, const char *trace_name)
{
    uint64_t secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return frs_fail_errno("cannot make a secret address");
    char title[128];
    snprintf(title, sizeof title, "%s", *basename(trace_name) ? basename(trace_name) : "trace");
    for (char *next = title; *next; next++)
        *next =
            isalnum((unsigned char)*next) || (next > title && strchr(".-", *next)) ? *next : '_';
    snprintf(server->trace_path, sizeof server->trace_path, "/%016" PRIx64 "%016" PRIx64 "/%s",
             secret[0], secret[1], title);
    return 0;
}

static int listen_on_loopback(struct frs_viewer_server *server, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && evutil_make_listen_socket_reuseable(fd) == 0 &&
        bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
        evhttp_accept_socket(server->http, fd) == 0) {
        server->port = ntohs(address.sin_port);
        return 0;
    }
    int err = errno == EADDRINUSE
                  ? frs_fail(-EADDRINUSE,
                             "port %d is in use, perhaps by another 'freshet view'; "
                             "--port chooses another",
                             port)
                  : frs_fail_errno("cannot listen on port %d", port);
    if (fd >= 0)
        close(fd);
    return err;
}

int frs_viewer_server_open(struct frs_viewer_server *server, const char *viewer, int port,
                           const char *trace_name)
{
    int err = strstr(viewer, "://") ? read_origin(server, viewer) : read_folder(server, viewer);
    if (err || (err = make_trace_path(server, trace_name)))
        return err;
    server->events = event_base_new();
    server->http = server->events ? evhttp_new(server->events) : NULL;
    if (!server->http)
        return frs_fail_errno("cannot start a server");
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_OPTIONS);
    evhttp_set_max_headers_size(server->http, MOST_REQUEST_BYTES);
    evhttp_set_max_body_size(server->http, MOST_REQUEST_BYTES);
    evhttp_set_gencb(server->http, serve, server);
    return listen_on_loopback(server, port);
}

int frs_viewer_server_run(struct frs_viewer_server *server, int trace_fd)
{
    server->trace_fd = trace_fd;
    signal(SIGPIPE, SIG_IGN);
    event_base_dispatch(server->events);
    return frs_fail_errno("the server stopped");
}

void frs_viewer_server_close(struct frs_viewer_server *server)
{
    if (server->http)
        evhttp_free(server->http);
    if (server->events)
        event_base_free(server->events);
}
