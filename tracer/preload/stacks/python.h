/*
 * Reads a thread's Python frames, in CPython 3.10 to 3.14, without the GIL. That is safe while the
 * thread is inside a C call: its frames stand still, and keep their code alive.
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

/* An address in the interpreter's code; NULL if there is none that we know. */
const void *frs_python_find(void);

/* Of the calling thread, where frs_python_next() starts; NULL if it runs no Python. */
const void *frs_python_innermost(void);

/* Reads a frame and moves outwards. False at the end. */
bool frs_python_next(const void **cursor, struct frs_python_frame *out);

/*
 * Changes before the address of any code object can come to mean another. To learn of that, the
 * first call stands in front of the destructor of Python's code type. Call it only with frames in
 * hand.
 */
uint64_t frs_python_code_epoch(void);

/*
 * Folds in the frames from there outwards, by the addresses of their code and their positions in
 * it. That is quick, but tells frames apart only within one epoch.
 */
uint64_t frs_python_hash(uint64_t hash, const void *cursor);
