/* Hands one trace to a viewer in the user's browser, over HTTP on loopback. */
#pragma once

#include <limits.h>

#include "common/base.h"

/* Zero it. */
struct frs_viewer_server {
    struct event_base *events;
    struct evhttp *http;
    int port;
    int trace_fd;
    char origin[256];      /* of a viewer that is served from elsewhere; else empty */
    char folder[PATH_MAX]; /* of a viewer that is served from here; else empty */
    char trace_path[192];  /* in a URL. It cannot be guessed, so other users cannot ask for it. */
};

/* `viewer` is a URL or a folder. Port 0 is any. Close the server whatever this returns. */
int frs_viewer_server_open(struct frs_viewer_server *server, const char *viewer, int port,
                           const char *trace_name);
/* Serves that file until a signal ends the program, so it returns only a failure. */
int frs_viewer_server_run(struct frs_viewer_server *server, int trace_fd);
void frs_viewer_server_close(struct frs_viewer_server *server);
