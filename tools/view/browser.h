/* Gets the user's browser to the viewer. */
#pragma once

#include "schedule/list/list.h"
#include "tools/view/server.h"

#define FRS_PUBLIC_VIEWER "https://ui.perfetto.dev"

enum {
    /* The only one on loopback from which Perfetto's security policy lets it load a file. */
    FRS_VIEWER_PORT = 9001
};

/* Prints the address and opens it, or over SSH says what to forward. `opening` may be FRS_NULL. */
int frs_open_viewer(const struct frs_viewer_server *server, const char *viewer,
                    struct frs_interval opening);
