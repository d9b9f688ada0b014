/*
 * Reads the calling thread's Python frames, in CPython 3.10 to 3.14, without the GIL. That is safe
 * because the thread is inside a C call: its frames stand still, and keep their code alive.
 */
#pragma once

#include "common/base.h"

/* A str object's characters, of 1, 2 or 4 bytes each. */
struct frs_python_text {
    const void *characters;
    size_t length;
    size_t width;
};

struct frs_python_frame {
    struct frs_python_text file;
    struct frs_python_text function;
    int line; /* 0 if unknown */
};

/* Call once, first. Returns an address in the interpreter's code; NULL if there is none we know. */
const void *frs_python_find(void);

/* Where frs_python_next() starts; NULL on a thread that runs no Python. */
const void *frs_python_innermost(void);

/* Reads a frame and moves outwards. False at the end. */
bool frs_python_next(const void **cursor, struct frs_python_frame *out);
