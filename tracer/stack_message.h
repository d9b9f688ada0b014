/* What the preload sends the collector about a call site. */
#pragma once

#include "common/base.h"

enum frs_stack_message_type {
    FRS_STACK_DEFINITION, /* its frames follow, innermost first */
    FRS_STACK_USE,        /* the thread's next call is made from it */
};

struct frs_stack_message {
    uint64_t key; /* a hash of the frames */
    uint64_t type;
};

/* A frame is this, unaligned, and then two texts with their NULs: a path and a function. */
struct frs_stack_frame {
    /* Native: a return address, as the file at the path numbers it. Python: a line, or 0. */
    uint64_t position;
    uint64_t is_python;
};

enum {
    FRS_MOST_NATIVE_FRAMES = 64,
    FRS_MOST_PYTHON_FRAMES = 128,
};
