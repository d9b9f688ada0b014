/*
 * The loops of a program, their steps, and the phase that each call belongs to. They come from the
 * order of calls and from ranges, never from how long anything took. docs/steps.md has the rules.
 */
#pragma once

#include "schedule/graph/times.h"
#include "schema/nesting.h"

#define FRS_PHASES(X)                                                 \
    /* Before a loop's first step. */                                 \
    X(FRS_PHASE_SET_UP, "set-up")                                     \
    /* A loop's first steps, while they do what later ones do not. */ \
    X(FRS_PHASE_WARM_UP, "warm-up")                                   \
    X(FRS_PHASE_STEADY, "steady")                                     \
    /* A marked step that the start or the end of the trace cut. */   \
    X(FRS_PHASE_PARTIAL, "partial")                                   \
    /* After the last step of a process. */                           \
    X(FRS_PHASE_TEAR_DOWN, "tear-down")

enum frs_phase {
    FRS_PHASES(FRS_ENUMERATOR)
};
extern const struct frs_vocabulary frs_phases;

/* Such as training, or evaluation. Its steps need not follow each other directly. */
struct frs_loop {
    int64_t process_id;
    uint32_t thread;                 /* that runs it */
    uint32_t number;                 /* from 1 in its process */
    uint32_t first_step, step_count; /* among frs_steps.steps */
    uint32_t steady_count;           /* at least 1 */
    size_t ops;                      /* that its steps launch */
    bool is_main;                    /* of its process's loops, the one that launches most ops */
};

struct frs_program_step {
    uint32_t loop;
    enum frs_phase phase; /* warm-up, steady or partial */
    /* Its calls are those in [first_call, end_call) for which frs_step_of_call() gives it. */
    uint32_t first_call, end_call;
    const struct frs_nested_range *mark; /* its annotation; NULL if it was found from the calls */
    bool follows_step;                   /* no set-up lies between it and its thread's last step */
};

struct frs_steps {
    const struct frs_schedule *schedule;    /* borrowed */
    FRS_VEC(struct frs_loop) loops;         /* by thread, then by first step */
    FRS_VEC(struct frs_program_step) steps; /* by loop, then in order */
    uint32_t *step_of_call;
    uint8_t *phase_of_call;
};

/* Give it the schedule as recorded, before any what-if. */
int frs_steps_find(const struct frs_schedule *schedule, struct frs_steps **out);
/* Accepts NULL. */
void frs_steps_free(struct frs_steps *steps);

/* FRS_NONE for a call in no step. */
static inline uint32_t frs_step_of_call(const struct frs_steps *steps, uint32_t call)
{
    return steps->step_of_call[call];
}

/* NULL for a call in no step. */
static inline const struct frs_loop *frs_loop_of_call(const struct frs_steps *steps, uint32_t call)
{
    uint32_t step = frs_step_of_call(steps, call);
    return step == FRS_NONE ? NULL : &steps->loops.items[steps->steps.items[step].loop];
}

/*
 * What comes between two steps of a loop, such as the end of an epoch, is part of the first, and
 * every call of a process with no loop is steady. So the steady calls hold all that recurs.
 */
static inline enum frs_phase frs_phase_of_call(const struct frs_steps *steps, uint32_t call)
{
    return steps->phase_of_call[call];
}

/*
 * When each step ran, in a new array to free(). No step is charged with the work before it, and
 * the steps of a loop neither overlap nor leave gaps.
 *
 * `schedule` is the one that the steps were found in, or a what-if of it: calls are matched by id,
 * and one that was inserted goes with the call before it. `times` are any of that schedule's.
 */
int frs_time_steps(const struct frs_steps *steps, const struct frs_schedule *schedule,
                   const struct frs_times *times, struct frs_interval **out);

/* Of the durations of a loop's steady steps; only of those that are whole periods, if any is. */
struct frs_step_time {
    int64_t median_ns, mean_ns;
    int64_t trimmed_mean_ns; /* without the slowest, which may be chance */
    int64_t low_ns, high_ns; /* the quartiles */
};
int frs_loop_time(const struct frs_steps *steps, uint32_t loop, const struct frs_interval *ran,
                  struct frs_step_time *out);
