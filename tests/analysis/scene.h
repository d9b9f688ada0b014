/*
 * Writes a small trace by hand, as t.db. Times are microseconds. Stream 1 is the legacy one, 2 a
 * blocking one and 3 a non-blocking one, all on device 1; stream 4 is on device 2.
 */
#pragma once

#include "schema/writer.h"

void scene_begin(void);
void scene_end(void);

/* An end may be FRS_NULL. */
struct scene_time {
    int64_t start_us;
    int64_t end_us;
};
#define AT(start_us, end_us) ((struct scene_time){start_us, end_us})

/* Calls must come in order. Returns the id. `stream` and `record` may be 0 for none. */
int64_t scene_call(enum frs_action action, int64_t stream, int64_t record, struct scene_time time);
/* A call that lasts 1 us, and its op. "copy" is a copy. */
void scene_launch(int64_t call_us, const char *name, int64_t stream, struct scene_time ran);
void scene_range(const char *name, struct scene_time time);
void scene_stall(enum frs_stall_kind kind, struct scene_time time);

/* A name that is code in every output format. */
#define HOSTILE_NAME "=a\"b',c</title><script>\x1b[31m\n\xff&"
