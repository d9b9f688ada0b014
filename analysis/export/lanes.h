/*
 * Gives each slice a Chrome process and thread. A viewer drops a slice that overlaps another of its
 * thread without nesting, as dependent launches do, so a track has as many lanes as that takes.
 */
#pragma once

#include "analysis/output/json.h"
#include "common/map.h"
#include "common/vec.h"
#include "schema/trace.h"

/* In the order in which they are shown. */
enum frs_track_kind {
    FRS_TRACK_LEFT_OUT,
    FRS_TRACK_STEPS,
    FRS_TRACK_FINDINGS,
    FRS_TRACK_ADVICE,
    FRS_TRACK_CRITICAL_PATH, /* this and those before it are one group */
    FRS_TRACK_RANGES,
    FRS_TRACK_CALLS,
    FRS_TRACK_STALLS,
    FRS_TRACK_STREAM,
};

struct frs_track {
    enum frs_track_kind kind;
    int64_t owner_id; /* a process, or a stream's device */
    int64_t id;       /* a thread, a stream, or the number of a loop or a fix */
};

struct frs_chrome_lane {
    int pid;
    int tid;
    int64_t last_start_ns;
    FRS_VEC(int64_t) open_ends_ns;
};

/* Set the first two and zero the rest. */
struct frs_chrome_lanes {
    const struct frs_trace *trace;
    struct frs_json_writer *json; /* gets the events that name a new lane */
    FRS_VEC(struct frs_chrome_lane) all;
    struct frs_map by_track;
    struct frs_map pids;
};

/* The one in its lane's name. */
static inline int64_t frs_stream_number(const struct frs_stream_row *stream)
{
    return stream->native_id == FRS_NULL ? stream->id : stream->native_id;
}

/* Begins an event of the kind that viewers do not draw. */
void frs_chrome_begin_metadata(struct frs_json_writer *json, const char *name, int pid, int tid);

/* Points *lane at where a slice goes, until the next call. */
int frs_lanes_assign(struct frs_chrome_lanes *lanes, struct frs_track track, int64_t start_ns,
                     int64_t end_ns, const struct frs_chrome_lane **lane);
/* 0 if no slice of the device has been assigned. */
int frs_lanes_pid_of_device(const struct frs_chrome_lanes *lanes, int64_t device_id);
void frs_lanes_free(struct frs_chrome_lanes *lanes);
