/* The streams that the sketches of this folder share. */
#pragma once

#include "tests/sketch/sketch.h"

/*
 * A sketch of t.db. Stream 1 is the legacy one, 2 a blocking one and 3 a non-blocking one, all on
 * device 1; stream 4 is on device 2.
 */
static inline struct frs_sketch *scene_begin(void)
{
    struct frs_sketch *sketch = frs_sketch_begin("t.db");
    frs_sketch_stream(sketch, 1)->kind = FRS_STREAM_KIND_LEGACY;
    frs_sketch_stream(sketch, 2)->kind = FRS_STREAM_KIND_BLOCKING;
    frs_sketch_stream(sketch, 4)->device_id = frs_sketch_stream(sketch, 4)->context_id = 2;
    return sketch;
}

/* A name that is code in every output format. */
#define HOSTILE_NAME "=a\"b',c</title><script>\x1b[31m\n\xff&"
