/*
 * Seeded random stream programs, and a reference model of CUDA that shares no code with the
 * schedule graph: it keeps whole sets of ops, and applies each rule the slow and obvious way.
 */
#pragma once

#include "common/vocabulary.h"

enum {
    FRS_PROGRAM_STEPS = 256,
    FRS_PROGRAM_STREAMS = 6,
    FRS_PROGRAM_EVENTS = 4,
    FRS_PROGRAM_THREADS = 3,
};

enum frs_step_kind {
    FRS_STEP_NOTHING,
    FRS_STEP_LAUNCH,
    FRS_STEP_MEMSET,
    FRS_STEP_DOWNLOAD, /* a synchronous copy */
    FRS_STEP_RECORD,
    FRS_STEP_WAIT,
    FRS_STEP_STREAM_SYNC,
    FRS_STEP_EVENT_SYNC,
    FRS_STEP_DEVICE_SYNC,
};

struct frs_step {
    enum frs_step_kind kind;
    int thread, stream, event;
    int64_t gap_ns, cost_ns, duration_ns;
};

/*
 * In a trace, step i is call i + 1, and its op, named "op<i>", has that id too. Thread, stream and
 * event n have the id n + 1. The steps are entered in their order, whatever their threads.
 */
struct frs_program {
    struct frs_step steps[FRS_PROGRAM_STEPS];
    int step_count;
    enum frs_stream_kind streams[FRS_PROGRAM_STREAMS];
    int stream_count, thread_count;
};

/* Some of the steps do nothing, and are where a change can be planted. */
struct frs_program frs_random_program(uint64_t seed, int step_count, int thread_count);

enum frs_plant {
    FRS_PLANT_SYNC,
    FRS_PLANT_WAIT,
    FRS_PLANT_NO_WAIT,
};

/* Changes one step and returns its number, or -1 if there is no place for that. */
int frs_plant_change(struct frs_program *program, enum frs_plant plant, uint64_t seed);

bool frs_step_has_op(const struct frs_step *step);

struct frs_outcome {
    bool precedes[FRS_PROGRAM_STEPS][FRS_PROGRAM_STEPS]; /* [a][b]: op a ends before op b starts */
    int64_t entry_ns[FRS_PROGRAM_STEPS], return_ns[FRS_PROGRAM_STEPS];
    int64_t start_ns[FRS_PROGRAM_STEPS], end_ns[FRS_PROGRAM_STEPS];
    int64_t span_ns;
};

/* Runs it with every op's duration multiplied by `factor`. The outcome lasts for the test. */
const struct frs_outcome *frs_reference_run(const struct frs_program *program, double factor);

/* Writes the trace of a reference run, over any file at `path`. */
void frs_write_program(const struct frs_program *program, const char *path);
