/* What subject.c and the tests that run it agree on. */
#pragma once

#include <stdatomic.h>

enum {
    SUBJECT_SETUP_CALLS = 4
};

/* The file of the steps "pid" and "count". */
struct subject_progress {
    atomic_int pid;
    atomic_long calls; /* that have returned */
};
