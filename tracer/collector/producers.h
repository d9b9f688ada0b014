/* The processes that have joined: mapping their rings, noticing their end and letting them go. */
#pragma once

#include "tracer/collector/process.h"
#include "tracer/link.h"

struct frs_collector;

/* A process that has joined. */
struct frs_producer {
    pid_t pid;
    pid_t own_pid; /* these two are as its own namespace has them */
    pid_t parent;
    int pidfd; /* -1 on kernels that have none */
    struct frs_region *region;
    size_t region_bytes;
    struct frs_process *process; /* NULL once it is closed */
};

int frs_admit_producer(struct frs_collector *collector, pid_t pid,
                       const struct frs_link_request *request, int region_fd);
/* Writes the rest of its rows. Removing it also tells it that it is no longer traced. */
void frs_close_producer(struct frs_collector *collector, struct frs_producer *producer,
                        bool was_killed);
void frs_remove_producer(struct frs_collector *collector, size_t index, bool was_killed);
void frs_remove_dead_producers(struct frs_collector *collector);
/* Has those flush whose work seems not to have moved for so long. The others would lose times. */
void frs_flush_stuck_producers(struct frs_collector *collector, int64_t stuck_ns);
/* False once they have, or have had their time. */
bool frs_producers_are_flushing(const struct frs_collector *collector);
/* Lets all go, once the file is finished or the disk has stopped answering. */
void frs_release_producers(struct frs_collector *collector);
