/*
 * The table `windows`. A process has rows there once it has launched work between two openings of
 * its capture window. What the device did meanwhile is unknown, so that time must not look idle.
 */
#pragma once

#include "schema/rows.h"

struct frs_process;
struct frs_thread_state;

struct frs_latest_window {
    int64_t id; /* 0 while it is the only one */
    int64_t start_ns;
    int64_t last_call_ns; /* 0 while it has none */
};

void frs_on_window(struct frs_process *process, struct frs_thread_state *thread,
                   const void *record);

/* Writes the latest window's row, as far as it has come. */
void frs_show_window(struct frs_process *process);
