/* Turns the definition of a call site into named frames. */
#pragma once

#include "tracer/collector/stacks/symbols.h"

/* Its texts are kept by the frs_symbols. */
struct frs_named_frame {
    struct frs_source_location location;
    const char *module; /* NULL for Python */
    bool is_python;
};

typedef FRS_VEC(struct frs_named_frame) frs_named_frames;

/* `bytes` are what follows a frs_stack_message, and untrusted. */
int frs_frames_name(struct frs_symbols *symbols, const char *bytes, size_t size,
                    frs_named_frames *frames);
