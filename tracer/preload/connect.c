/* Making the shared region and handing it to the collector. No descriptor stays open afterwards. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/error.h"
#include "tracer/preload/connect.h"
#include "tracer/preload/environment.h"
#include "tracer/preload/lifecycle.h"
#include "tracer/preload/spawn.h"

enum {
    ANSWER_TIMEOUT_MS = 10000,
    FEW_RINGS = 32,
};

static size_t region_bytes(struct frs_geometry geometry)
{
    return frs_ring_offset(geometry, geometry.ring_count);
}

/* Growing a memfd past the limit on file size would kill the program with SIGXFSZ. */
static int choose_geometry(struct frs_geometry *geometry)
{
    struct rlimit file_size;
    struct rlimit address_space;
    if (getrlimit(RLIMIT_FSIZE, &file_size) || getrlimit(RLIMIT_AS, &address_space))
        return frs_fail_errno("cannot read the resource limits");
    rlim_t allowed = FRS_MIN(file_size.rlim_cur, address_space.rlim_cur / 32);
    *geometry = (struct frs_geometry){FRS_MOST_RINGS, FRS_RING_BYTES};
    while (region_bytes(*geometry) > allowed) {
        if (geometry->ring_count <= FEW_RINGS && geometry->ring_bytes > FRS_SMALLEST_RING_BYTES)
            geometry->ring_bytes /= 2;
        else if (!--geometry->ring_count)
            return frs_fail(-EFBIG, "the limit on file size (ulimit -f) leaves no room for rings");
    }
    return 0;
}

/* Returns its descriptor. */
static int make_region(void)
{
    int err = choose_geometry(&frs_guest.geometry);
    if (err)
        return err;
    size_t size = region_bytes(frs_guest.geometry);
    int fd = memfd_create("freshet-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return frs_fail_errno("cannot make shared memory");
    /* A ring stays inaccessible until it is used, so that mlockall() does not fill them all. */
    void *region = MAP_FAILED;
    if (ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) ||
        (region = mmap(NULL, size, PROT_NONE, MAP_SHARED, fd, 0)) == MAP_FAILED ||
        mprotect(region, frs_ring_offset(frs_guest.geometry, 0), PROT_READ | PROT_WRITE) ||
        madvise(region, size, MADV_DONTFORK)) {
        err = frs_fail_errno("cannot map shared memory");
        if (region != MAP_FAILED)
            munmap(region, size);
        close(fd);
        return err;
    }
    madvise(region, size, MADV_DONTDUMP);
    frs_guest.region = region;
    return fd;
}

static int connect_to_new_collector(const char *command)
{
    if (!command[0])
        return frs_fail(-ENOENT, "cannot find the freshet command beside " FRS_PRELOAD_FILE);
    int listener = frs_link_listen(frs_guest.collector);
    if (listener < 0)
        return listener;
    int err = frs_spawn_collector(command, listener);
    close(listener);
    return err ? err : frs_link_connect(frs_guest.collector);
}

static int connect_to_collector(const char *command)
{
    const char *name = frs_remembered(FRS_LINK_VARIABLE);
    if (name) {
        snprintf(frs_guest.collector, sizeof frs_guest.collector, "%s", name);
        return frs_link_connect(name);
    }
    /* The program that this process ran before an exec may have started one. */
    frs_link_name("preload", frs_guest.collector);
    int connection = frs_link_connect(frs_guest.collector);
    return connection == -ECONNREFUSED ? connect_to_new_collector(command) : connection;
}

int frs_connect(const char *command)
{
    int connection = connect_to_collector(command);
    if (connection < 0)
        return connection;
    int region_fd = make_region();
    struct frs_link_request request = {.version = FRS_LINK_VERSION,
                                       .kind = FRS_REQUEST_JOIN,
                                       .geometry = frs_guest.geometry,
                                       .pid = getpid(),
                                       .parent = getppid()};
    struct frs_answer answer = {0};
    /* Without a region the request is refused, but the trace then tells of the process it lacks. */
    char cause[FRS_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", frs_error_message());
    int err = frs_link_ask(connection, &request, region_fd);
    if (!err)
        err = frs_link_await(connection, ANSWER_TIMEOUT_MS, &answer);
    close(connection);
    if (region_fd < 0)
        return frs_fail(region_fd, "%s", cause);
    close(region_fd);
    if (err) {
        munmap(frs_guest.region, region_bytes(frs_guest.geometry));
        return err;
    }
    if (answer.message[0])
        frs_warn("%s", answer.message);
    frs_guest.pid = getpid();
    frs_guest.rules = answer.rules;
    frs_guest.waits_at_exit = answer.waits_at_exit;
    return 0;
}
