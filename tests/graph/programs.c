#include "tests/graph/programs.h"

#include "tests/sketch/sketch.h"

static struct frs_step random_step(const struct frs_program *program, uint64_t *state)
{
    static const enum frs_step_kind mix[] = {FRS_STEP_LAUNCH, FRS_STEP_LAUNCH, FRS_STEP_LAUNCH,
                                             FRS_STEP_LAUNCH, FRS_STEP_LAUNCH, FRS_STEP_MEMSET,
                                             FRS_STEP_RECORD, FRS_STEP_RECORD, FRS_STEP_WAIT,
                                             FRS_STEP_WAIT,   FRS_STEP_NOTHING};
    struct frs_step step;
    step.kind = mix[frs_random(state, FRS_COUNT(mix))];
    uint64_t rare = frs_random(state, 48);
    if (rare < 4)
        step.kind = rare ? FRS_STEP_STREAM_SYNC + rare - 1 : FRS_STEP_DOWNLOAD;
    step.thread = frs_random(state, program->thread_count);
    step.stream = frs_random(state, program->stream_count);
    step.event = frs_random(state, FRS_PROGRAM_EVENTS);
    step.gap_ns = 1000 + frs_random(state, 20000);
    step.cost_ns = 2000 + frs_random(state, 4000);
    step.duration_ns = 10000 + frs_random(state, 200000);
    return step;
}

struct frs_program frs_random_program(uint64_t seed, int step_count, int thread_count)
{
    ck_assert(step_count <= FRS_PROGRAM_STEPS && thread_count <= FRS_PROGRAM_THREADS);
    uint64_t state = seed;
    struct frs_program program = {.step_count = step_count, .thread_count = thread_count};
    program.stream_count = 2 + frs_random(&state, FRS_PROGRAM_STREAMS - 1);
    for (int i = 0; i < program.stream_count; i++)
        program.streams[i] =
            frs_random(&state, 2) ? FRS_STREAM_KIND_BLOCKING : FRS_STREAM_KIND_NONBLOCKING;
    if (frs_random(&state, 2))
        program.streams[0] = FRS_STREAM_KIND_LEGACY;
    for (int i = 0; i < step_count; i++)
        program.steps[i] = random_step(&program, &state);
    return program;
}

int frs_plant_change(struct frs_program *program, enum frs_plant plant, uint64_t seed)
{
    enum frs_step_kind before = plant == FRS_PLANT_NO_WAIT ? FRS_STEP_WAIT : FRS_STEP_NOTHING;
    enum frs_step_kind after[] = {FRS_STEP_STREAM_SYNC, FRS_STEP_WAIT, FRS_STEP_NOTHING};
    int first = frs_random(&seed, program->step_count);
    for (int i = 0; i < program->step_count; i++) {
        int step = (first + i) % program->step_count;
        if (program->steps[step].kind == before) {
            program->steps[step].kind = after[plant];
            return step;
        }
    }
    return -1;
}

bool frs_step_has_op(const struct frs_step *step)
{
    return step->kind >= FRS_STEP_LAUNCH && step->kind <= FRS_STEP_DOWNLOAD;
}

static void write_step(struct frs_sketch *sketch, const struct frs_step *step, int index,
                       const struct frs_outcome *outcome, int64_t *records)
{
    static const enum frs_action actions[] = {
        FRS_ACTION_OTHER,       FRS_ACTION_LAUNCH,       FRS_ACTION_MEMSET,
        FRS_ACTION_MEMCPY,      FRS_ACTION_EVENT_RECORD, FRS_ACTION_STREAM_WAIT,
        FRS_ACTION_STREAM_SYNC, FRS_ACTION_EVENT_SYNC,   FRS_ACTION_DEVICE_SYNC};
    bool has_stream = step->kind != FRS_STEP_NOTHING && step->kind < FRS_STEP_EVENT_SYNC;
    struct frs_call_row *call = frs_sketch_call(sketch, actions[step->kind],
                                                has_stream ? step->stream + 1 : FRS_NULL, 0, 0);
    call->thread_id = step->thread + 1;
    call->start_ns = outcome->entry_ns[index];
    call->end_ns = outcome->return_ns[index];
    call->blocking = step->kind == FRS_STEP_DOWNLOAD || step->kind >= FRS_STEP_STREAM_SYNC;
    if (step->kind == FRS_STEP_RECORD) {
        call->event_id = step->event + 1;
        records[step->event] = call->id;
    } else if (step->kind == FRS_STEP_WAIT || step->kind == FRS_STEP_EVENT_SYNC) {
        call->event_id = step->event + 1;
        call->record_call_id = records[step->event] ? records[step->event] : FRS_NULL;
    }
    if (!frs_step_has_op(step))
        return;
    struct frs_op_row *op = frs_sketch_op(sketch, call, step->stream + 1, 0, 0);
    op->id = call->id;
    op->name = frs_writer_text(sketch->writer, frs_test_format("op%d", index));
    op->start_ns = outcome->start_ns[index];
    op->end_ns = outcome->end_ns[index];
    if (step->kind == FRS_STEP_DOWNLOAD) {
        call->flags = FRS_CALL_FLAG_SYNCHRONOUS;
        frs_sketch_copy(op, FRS_MEMORY_KIND_DEVICE, FRS_MEMORY_KIND_PINNED);
    } else if (step->kind == FRS_STEP_MEMSET) {
        op->kind = FRS_OP_MEMSET;
        op->bytes = 4096;
        op->dst_kind = FRS_MEMORY_KIND_DEVICE;
    }
}

void frs_write_program(const struct frs_program *program, const char *path)
{
    const struct frs_outcome *outcome = frs_reference_run(program, 1);
    struct frs_sketch *sketch = frs_sketch_begin(path);
    for (int i = 0; i < program->stream_count; i++)
        frs_sketch_stream(sketch, i + 1)->kind = program->streams[i];
    int64_t records[FRS_PROGRAM_EVENTS] = {0};
    for (int i = 0; i < program->step_count; i++)
        write_step(sketch, &program->steps[i], i, outcome, records);
    for (int i = 0; i < FRS_PROGRAM_EVENTS; i++) {
        struct frs_call_row *create =
            frs_sketch_call(sketch, FRS_ACTION_EVENT_CREATE, FRS_NULL, 0, 0);
        create->event_id = i + 1;
        frs_sketch_event(sketch, i + 1, FRS_EVENT_FLAG_DISABLE_TIMING);
    }
    frs_sketch_write(sketch);
}
