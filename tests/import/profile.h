/* Writes PyTorch profiles of made-up jobs. Times are microseconds, and JSON has ' for ". */
#pragma once

#include "tests/import/samples.h"

struct frs_profile {
    const char *label; /* before each pid, which makes that a string; may be NULL */
    int pid;
    int device;
    int correlation;
    const char *events; /* each with a comma after it; NULL for none */
};

void frs_profile_add(struct frs_profile *profile, const char *category, const char *name, int start,
                     int duration, const char *args);

/* A kernel on stream 7, and its launch 10 us before it. `args` begin with a comma, if there are
 * any. */
void frs_profile_launch(struct frs_profile *profile, const char *name, int start, int duration,
                        const char *args);

/* `header` is members that each end with a comma. */
void frs_write_profile(const char *path, const char *header, const char *events);

/* The same, with just a rank for a header. */
void frs_write_rank(const char *path, int rank, const struct frs_profile *profile);
