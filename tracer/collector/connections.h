/* Answers those who connect: processes that join or tell of a fault, and `freshet snapshot`. */
#pragma once

#include "common/base.h"

struct frs_collector;

/* A connection that awaits its answer. */
struct frs_connection {
    int connection;
    int64_t since_ns;
    bool awaits_snapshot;
    bool awaits_flush;
};

void frs_serve_connections(struct frs_collector *collector, int64_t now);
void frs_dismiss_connections(struct frs_collector *collector);
