#include <math.h>
#include <stdlib.h>

#include "tests/graph/programs.h"
#include "tests/support/test.h"

enum {
    LAUNCH_NS = 4000,
    GAP_NS = 1500,
};

/* A set of ops, by their steps. */
struct work {
    bool has[FRS_PROGRAM_STEPS];
};

struct machine {
    const struct frs_program *program;
    struct frs_outcome *outcome;
    struct work streams[FRS_PROGRAM_STREAMS];
    struct work events[FRS_PROGRAM_EVENTS];
    struct work finished[FRS_PROGRAM_THREADS]; /* as far as each thread knows */
};

static void include(struct work *work, const struct work *more)
{
    for (int i = 0; i < FRS_PROGRAM_STEPS; i++)
        work->has[i] |= more->has[i];
}

static int64_t end_of(const struct machine *machine, const struct work *work)
{
    int64_t end_ns = 0;
    for (int i = 0; i < FRS_PROGRAM_STEPS; i++)
        if (work->has[i] && machine->outcome->end_ns[i] > end_ns)
            end_ns = machine->outcome->end_ns[i];
    return end_ns;
}

/* Adds the work of the streams of the other kind, if `stream` is legacy or blocking. */
static void include_by_legacy_rule(const struct machine *machine, struct work *work, int stream)
{
    const enum frs_stream_kind *kinds = machine->program->streams;
    for (int other = 0; other < machine->program->stream_count; other++)
        if ((kinds[stream] == FRS_STREAM_KIND_LEGACY && kinds[other] == FRS_STREAM_KIND_BLOCKING) ||
            (kinds[stream] == FRS_STREAM_KIND_BLOCKING && kinds[other] == FRS_STREAM_KIND_LEGACY))
            include(work, &machine->streams[other]);
}

static void act_on_stream(struct machine *machine, int index, double factor)
{
    const struct frs_step *step = &machine->program->steps[index];
    struct frs_outcome *outcome = machine->outcome;
    struct work *stream = &machine->streams[step->stream];
    include(stream, &machine->finished[step->thread]);
    include_by_legacy_rule(machine, stream, step->stream);
    if (step->kind == FRS_STEP_WAIT)
        include(stream, &machine->events[step->event]);
    if (step->kind == FRS_STEP_RECORD)
        machine->events[step->event] = *stream;
    if (!frs_step_has_op(step))
        return;
    for (int i = 0; i < index; i++)
        outcome->precedes[i][index] = stream->has[i];
    int64_t issued_ns =
        outcome->entry_ns[index] + (step->kind == FRS_STEP_DOWNLOAD ? 0 : step->cost_ns);
    outcome->start_ns[index] = FRS_MAX(issued_ns + LAUNCH_NS, end_of(machine, stream) + GAP_NS);
    outcome->end_ns[index] = outcome->start_ns[index] + llround(step->duration_ns * factor);
    stream->has[index] = true;
}

static struct work awaited_by(const struct machine *machine, const struct frs_step *step)
{
    struct work work = {0};
    if (step->kind == FRS_STEP_DOWNLOAD || step->kind == FRS_STEP_STREAM_SYNC)
        work = machine->streams[step->stream];
    if (step->kind == FRS_STEP_STREAM_SYNC &&
        machine->program->streams[step->stream] == FRS_STREAM_KIND_LEGACY)
        include_by_legacy_rule(machine, &work, step->stream);
    if (step->kind == FRS_STEP_EVENT_SYNC)
        work = machine->events[step->event];
    for (int i = 0; step->kind == FRS_STEP_DEVICE_SYNC && i < machine->program->stream_count; i++)
        include(&work, &machine->streams[i]);
    return work;
}

const struct frs_outcome *frs_reference_run(const struct frs_program *program, double factor)
{
    struct frs_outcome *outcome = frs_test_keep(calloc(1, sizeof *outcome));
    struct machine machine = {.program = program, .outcome = outcome};
    int64_t free_ns[FRS_PROGRAM_THREADS] = {0};
    int64_t first_ns = INT64_MAX;
    for (int i = 0; i < program->step_count; i++) {
        const struct frs_step *step = &program->steps[i];
        outcome->entry_ns[i] =
            FRS_MAX(free_ns[step->thread] + step->gap_ns, i ? outcome->entry_ns[i - 1] + 1 : 0);
        if (step->kind >= FRS_STEP_LAUNCH && step->kind <= FRS_STEP_WAIT)
            act_on_stream(&machine, i, factor);
        struct work awaited = awaited_by(&machine, step);
        include(&machine.finished[step->thread], &awaited);
        free_ns[step->thread] = outcome->return_ns[i] =
            FRS_MAX(outcome->entry_ns[i], end_of(&machine, &awaited)) + step->cost_ns;
        if (frs_step_has_op(step))
            first_ns = FRS_MIN(first_ns, outcome->start_ns[i]);
    }
    for (int i = 0; i < program->step_count; i++)
        outcome->span_ns = FRS_MAX(outcome->span_ns, outcome->end_ns[i] - first_ns);
    return outcome;
}
