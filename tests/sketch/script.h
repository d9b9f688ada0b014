/*
 * Traces written as one line of words, in the order of the calls. Streams are digits, and 0 is the
 * legacy stream; events are digits too.
 *
 *   name@1  name@1*500   a kernel on stream 1, and one that takes 500 us
 *   up@1  down@1  set@1  an async copy of pinned memory, or a memset; ":64+16" adds device memory
 *   UP@1  DOWN@1  get@1  an async copy of pageable memory; a synchronous download
 *   r3@1  w3@1           records event 3 on stream 1; makes stream 1 wait for it
 *   e3  q3  new3:2       syncs on event 3; polls it; creates it with these flags
 *   busy3                polls it before it is ready
 *   sync@1  sync         syncs a stream; the device
 *   alloc:64+16          allocates device memory
 *   [name  ]             opens a range; closes it
 *   T2  at:7             goes on as thread 2; gives the calls from here on stack 7
 *   <  >                 a backward pass, which another thread runs for this one
 *   sleep*500            the host takes 500 us
 *   blocking@1  priority@1:-1
 */
#pragma once

#include "tests/sketch/sketch.h"

/* Not yet written, so that a test can add to it. */
struct frs_sketch *sketch_script(const char *path, const char *script);
/* Returns the path. */
const char *write_script(const char *path, const char *script);

const char *repeat(const char *text, int count);
