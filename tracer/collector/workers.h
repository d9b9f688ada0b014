/*
 * Whether the program's other processes leave the trace complete: those that the tracer could not
 * follow, those that died, and those that outlive the program.
 */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct frs_collector;

/* Of a process that ended without exiting. The pids are as its own namespace has them. */
struct frs_death {
    pid_t own_pid;
    pid_t parent;
    int64_t process_id;
};

/* Says the cause, notes it and leaves the trace incomplete. The process may be FRS_NULL. */
void frs_lack_work(struct frs_collector *collector, int64_t process_id, const char *format, ...)
    FRS_PRINTF(3);
void frs_note_death(struct frs_collector *collector, const struct frs_death *death, bool was_busy);
/* A child that never joined is no loss. */
void frs_note_fault(struct frs_collector *collector, pid_t parent, pid_t child, int signal_number);
/* It has called, and was turned away. */
void frs_note_other_user(struct frs_collector *collector, pid_t pid);
void frs_watch_descendants(struct frs_collector *collector, int64_t now);
