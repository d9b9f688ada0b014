#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/collector/state.h"

/* How long an exiting process waits for a disk that does not answer. */
#define EXIT_PATIENCE_NS (2 * FRS_NS_PER_S)
#define FLUSH_PATIENCE_NS (2 * FRS_NS_PER_S)

static bool is_sound(struct frs_geometry geometry)
{
    return geometry.ring_count >= 1 && geometry.ring_count <= FRS_MOST_RINGS &&
           geometry.ring_bytes >= FRS_SMALLEST_RING_BYTES &&
           geometry.ring_bytes <= FRS_RING_BYTES &&
           (geometry.ring_bytes & (geometry.ring_bytes - 1)) == 0;
}

/* `setup` lacks only the region. */
static int map_region(struct frs_producer *producer, struct frs_process_setup setup, int region_fd)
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
    *producer = (struct frs_producer){
        .pid = (pid_t)setup.pid,
        .region = setup.region,
        .region_bytes = size,
        .process = frs_process_open(&setup),
    };
    if (!producer->process) {
        munmap(setup.region, size);
        return frs_fail_memory();
    }
    producer->pidfd = (int)syscall(SYS_pidfd_open, producer->pid, 0);
    return 0;
}

static bool is_alive(const struct frs_producer *producer)
{
    struct pollfd ended = {.fd = producer->pidfd, .events = POLLIN};
    if (producer->pidfd >= 0)
        return poll(&ended, 1, 0) != 1;
    /* A process outside our pid namespace has no number here. */
    return producer->pid > 0 ? kill(producer->pid, 0) == 0 || errno != ESRCH
                             : !producer->region->has_exited;
}

/* `farewell` is a warning for the process to print, or "". */
static void release(struct frs_producer *producer, const char *farewell)
{
    snprintf(producer->region->farewell, sizeof producer->region->farewell, "%s", farewell);
    producer->region->is_released = true;
    munmap(producer->region, producer->region_bytes);
    if (producer->pidfd >= 0)
        close(producer->pidfd);
}

void frs_close_producer(struct frs_collector *collector, struct frs_producer *producer,
                        bool was_killed)
{
    if (!producer->process)
        return;
    frs_process_drain(producer->process);
    bool was_busy = frs_process_unfinished(producer->process).is_at_work;
    struct frs_death death = {producer->own_pid, producer->parent,
                              frs_process_close(producer->process)};
    producer->process = NULL;
    if (was_killed)
        frs_note_death(collector, &death, was_busy);
}

void frs_remove_producer(struct frs_collector *collector, size_t index, bool was_killed)
{
    struct frs_producer *producer = &collector->producers.items[index];
    frs_close_producer(collector, producer, was_killed);
    release(producer, "");
    *producer = collector->producers.items[--collector->producers.count];
}

void frs_remove_dead_producers(struct frs_collector *collector)
{
    for (size_t i = collector->producers.count; i-- > 0;) {
        const struct frs_producer *producer = &collector->producers.items[i];
        if (!is_alive(producer))
            frs_remove_producer(collector, i, !producer->region->has_exited);
    }
}

int frs_admit_producer(struct frs_collector *collector, pid_t pid,
                       const struct frs_link_request *request, int region_fd)
{
    if (collector->is_finished)
        return frs_fail(-ESHUTDOWN, "%s", "");
    /* A process that joins again has run another program. */
    for (size_t i = collector->producers.count; pid > 0 && i-- > 0;) {
        if (collector->producers.items[i].pid == pid)
            frs_remove_producer(collector, i, false);
    }
    struct frs_process_setup setup = {
        .sink = collector->sink,
        .geometry = request->geometry,
        .pid = pid,
        .origin_ns = collector->origin_ns,
        .has_window = frs_rules_have_window(&collector->rules),
        .is_flight_recorder = collector->setup.options.last_ns > 0,
    };
    int err = frs_vec_reserve(&collector->producers, collector->producers.count + 1);
    if (!err)
        err = map_region(&collector->producers.items[collector->producers.count], setup, region_fd);
    if (err) {
        frs_lack_work(collector, FRS_NULL, "a process could not share its rings");
        return err;
    }
    struct frs_producer *producer = &collector->producers.items[collector->producers.count++];
    producer->own_pid = (pid_t)request->pid;
    producer->parent = request->parent;
    collector->process_count++;
    return 0;
}

void frs_flush_stuck_producers(struct frs_collector *collector, int64_t stuck_ns)
{
    int64_t now = frs_now_ns();
    collector->flush_deadline_ns = now + FLUSH_PATIENCE_NS;
    frs_vec_each(producer, &collector->producers) {
        if (!producer->process)
            continue;
        struct frs_unfinished unfinished = frs_process_unfinished(producer->process);
        /* One op alone holds no other back. */
        if (unfinished.pending_ops > 1 && unfinished.stuck_since_ns <= now - stuck_ns)
            frs_process_flush(producer->process);
    }
}

bool frs_producers_are_flushing(const struct frs_collector *collector)
{
    frs_vec_each(producer, &collector->producers) {
        if (producer->process && frs_process_is_flushing(producer->process) && is_alive(producer))
            return frs_now_ns() < collector->flush_deadline_ns;
    }
    return false;
}

void frs_release_producers(struct frs_collector *collector)
{
    struct frs_output_status status;
    frs_output_status(collector->output, &status);
    while (collector->producers.count && !status.is_done && status.busy_ns < EXIT_PATIENCE_NS) {
        frs_sleep_ns(FRS_NS_PER_MS);
        frs_output_status(collector->output, &status);
    }
    const char *farewell = status.is_done ? status.failure : "the trace is still being written";
    frs_vec_each(producer, &collector->producers)
        release(producer, collector->setup.owner ? farewell : "");
    frs_vec_free(&collector->producers);
}
