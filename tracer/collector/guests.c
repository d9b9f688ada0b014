#include "tracer/collector/guests.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_sound(struct frs_geometry geometry)
{
    return geometry.ring_count >= 1 && geometry.ring_count <= FRS_MOST_RINGS &&
           geometry.ring_bytes >= FRS_SMALLEST_RING_BYTES &&
           geometry.ring_bytes <= FRS_RING_BYTES &&
           (geometry.ring_bytes & (geometry.ring_bytes - 1)) == 0;
}

int frs_guest_admit(struct frs_guest_link *guest, struct frs_process_setup setup, int region_fd)
{
    /* A region that could shrink would let the program kill the collector with SIGBUS. */
    int seals = fcntl(region_fd, F_GET_SEALS);
    size_t size = frs_ring_offset(setup.geometry, setup.geometry.ring_count);
    struct stat status;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || !is_sound(setup.geometry) ||
        fstat(region_fd, &status) || (size_t)status.st_size < size)
        return frs_fail(-EINVAL, "it has no shared memory for its rings");
    setup.region = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, region_fd, 0);
    if (setup.region == MAP_FAILED)
        return frs_fail_errno("the collector cannot map its rings");
    madvise(setup.region, size, MADV_DONTDUMP);
    *guest = (struct frs_guest_link){
        .pid = (pid_t)setup.pid,
        .region = setup.region,
        .region_bytes = size,
        .process = frs_process_open(&setup),
    };
    if (!guest->process) {
        munmap(setup.region, size);
        return frs_fail_memory();
    }
    guest->pidfd = (int)syscall(SYS_pidfd_open, guest->pid, 0);
    return 0;
}

bool frs_guest_is_alive(const struct frs_guest_link *guest)
{
    struct pollfd ended = {.fd = guest->pidfd, .events = POLLIN};
    if (guest->pidfd >= 0)
        return poll(&ended, 1, 0) != 1;
    /* A process outside our pid namespace has no number here. */
    return guest->pid > 0 ? kill(guest->pid, 0) == 0 || errno != ESRCH : !guest->region->has_exited;
}

void frs_guest_release(struct frs_guest_link *guest, const char *farewell)
{
    snprintf(guest->region->farewell, sizeof guest->region->farewell, "%s", farewell);
    guest->region->is_released = true;
    munmap(guest->region, guest->region_bytes);
    if (guest->pidfd >= 0)
        close(guest->pidfd);
}
