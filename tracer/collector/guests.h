/* The collector's hold on a process that has joined. */
#pragma once

#include "tracer/collector/process.h"
#include "tracer/link.h"

struct frs_guest_link {
    pid_t pid;
    int pidfd; /* -1 on kernels that have none */
    struct frs_region *region;
    size_t region_bytes;
    struct frs_process *process; /* NULL once it is closed */
};

/* Maps the region that came with a request to join. `setup` lacks only that. */
int frs_guest_admit(struct frs_guest_link *guest, struct frs_process_setup setup, int region_fd);

bool frs_guest_is_alive(const struct frs_guest_link *guest);

/* Tells the process that it is no longer traced, with a warning or "", and unmaps its region. */
void frs_guest_release(struct frs_guest_link *guest, const char *farewell);
