#include "tools/view/browser.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/command.h"

/* Perfetto folds groups of tracks. This is its command to unfold them all, as encoded JSON. */
#define EXPAND_TRACKS \
    "%5B%7B%22id%22:%22dev.perfetto.ExpandTracksByRegex%22,%22args%22:%5B%22.%22%5D%7D%5D"

/* In a session of its own, since Ctrl-C is for the server. Returns an errno. */
static int start_browser(const char *program, const char *url)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    int number = posix_spawnp(NULL, program, &files, &attributes,
                              (char *[]){(char *)program, (char *)url, NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return number;
}

static void say_forwarding(int browser_port, int port)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    frs_say("forward port %d from your own machine, and open that address there: "
            "ssh -N -L %d:127.0.0.1:%d %s",
            port, browser_port, port, host);
}

int frs_open_viewer(const struct frs_viewer_server *server, const char *viewer,
                    struct frs_interval opening)
{
    bool is_over_ssh = getenv("SSH_CONNECTION");
    bool needs_usual_port = strcmp(server->origin, FRS_PUBLIC_VIEWER) == 0;
    int port = needs_usual_port && is_over_ssh ? FRS_VIEWER_PORT : server->port;
    char here[32], zoom[64] = "", *url;
    snprintf(here, sizeof here, "http://127.0.0.1:%d", port);
    if (opening.start_ns != FRS_NULL)
        snprintf(zoom, sizeof zoom, "&visStart=%" PRId64 "&visEnd=%" PRId64, opening.start_ns,
                 opening.end_ns);
    if (asprintf(&url, "%s#!/?url=%s%s%s&startupCommands=%s", *server->folder ? here : viewer, here,
                 server->trace_path, zoom, EXPAND_TRACKS) < 0)
        return frs_fail_memory();
    puts(url);
    fflush(stdout);
    if (is_over_ssh)
        say_forwarding(port, server->port);
    else if (needs_usual_port && port != FRS_VIEWER_PORT)
        frs_say("%s loads traces only from port %d", FRS_PUBLIC_VIEWER, FRS_VIEWER_PORT);
    /* An editor that works over SSH sets BROWSER to reach the user's own. */
    const char *browser = getenv("BROWSER");
    browser = browser && *browser ? browser : is_over_ssh ? NULL : "xdg-open";
    int number = browser ? start_browser(browser, url) : 0;
    if (number)
        frs_say("cannot run %s (%s); open that address yourself", browser, strerror(number));
    free(url);
    return 0;
}
