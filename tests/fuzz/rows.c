#include "tests/fuzz/rows.h"

#include "schema/writer.h"
#include "tests/fuzz/fuzz.h"

/* Odd threads and streams are the first process's, and even ones the second's. */
enum {
    PROCESSES = 2,
    THREADS = 4,
    STREAMS = 8,
    EVENTS = 4,
    GRAPH_NODES = 4,
    MOST_REPEATS = 1200,
};

enum text {
    TEXT_CUDA,
    TEXT_ONE,
    TEXT_FIRST_SETTING,
    TEXT_FIRST_NAME = TEXT_FIRST_SETTING + 2,
};

static const char *const texts[] = {"cuda",
                                    "1",
                                    "CUDA_LAUNCH_BLOCKING",
                                    "CUDA_DEVICE_MAX_CONNECTIONS",
                                    "step",
                                    "gemm",
                                    "ncclDevKernel_AllReduce",
                                    "ProfilerStep#2",
                                    "_Z4axpyPf",
                                    "test_a.py::test_b",
                                    "python",
                                    "void a::b<c(d), e<",
                                    "\xff\x1b\n\"<%s",
                                    ""};

/* The names say what each byte means for a call. Other kinds of step use them as they need. */
struct step {
    uint8_t kind, variant, thread, place, name, gap, length, size;
};
_Static_assert(sizeof(struct step) == FRS_FUZZ_STEP_BYTES, "seeds count in steps");

/* A step is of the first of these that its kind is below, or else spoils a cell. */
enum step_kind {
    USUAL_CALL = 80,
    ANY_CALL = 144,
    OTHER_ROW = 180,
    META = 184,
    LOOP = 192,
};

struct program {
    struct frs_fuzz_rows *rows;
    int64_t now_ns;
    int repeats;
    int64_t busy_until_ns[STREAMS + 1];
    int64_t record_ids[EVENTS + 1];
    int64_t recorded_ns[EVENTS + 1];
};

const char *frs_fuzz_text(int64_t cell)
{
    return cell == FRS_NULL ? NULL : texts[(uint64_t)cell % FRS_COUNT(texts)];
}

static int64_t name_for(uint8_t choice)
{
    return TEXT_FIRST_NAME + choice % (FRS_COUNT(texts) - TEXT_FIRST_NAME);
}

static int64_t process_of(int64_t id)
{
    return 2 - id % 2;
}

static size_t row_count(const struct program *program, enum frs_table table)
{
    return program->rows->cells[table].count / frs_tables[table].column_count;
}

/* A row with the next id and NULLs, good until the table's next. */
static void *add_row(struct program *program, enum frs_table table)
{
    int64_t id = (int64_t)row_count(program, table) + 1;
    __typeof__(program->rows->cells[0]) *cells = &program->rows->cells[table];
    for (int i = 0; i < frs_tables[table].column_count; i++)
        frs_fuzz_require(frs_vec_push(cells, i ? FRS_NULL : id) == 0);
    return cells->items + cells->count - frs_tables[table].column_count;
}

#define ADD(program, table, row, ...) \
    (*(struct frs_##row##_row *)add_row(program, table) = (struct frs_##row##_row){__VA_ARGS__})

static void add_objects(struct program *program)
{
    for (int64_t id = 1; id <= PROCESSES; id++) {
        ADD(program, FRS_TABLE_PROCESSES, process, id, id, .rank = id - 1);
        ADD(program, FRS_TABLE_DEVICES, device, id, id, TEXT_CUDA, 0, TEXT_CUDA, 4, 9, 0, 2048, 32,
            65536, 65536, 2, 1 << 30);
    }
    for (int64_t id = 1; id <= THREADS; id++)
        ADD(program, FRS_TABLE_THREADS, thread, id, process_of(id), id, name_for(id));
    for (int64_t id = 1; id <= STREAMS; id++)
        ADD(program, FRS_TABLE_STREAMS, stream, id, process_of(id), process_of(id), 1, id,
            name_for(id), -(id % 3), (id - 1) / 2);
    for (int64_t id = 1; id <= EVENTS; id++) {
        ADD(program, FRS_TABLE_EVENTS, event, id, process_of(id), id - 1);
        ADD(program, FRS_TABLE_STACKS, frame, id, 0, name_for(id), name_for(id + 1), id, FRS_NULL,
            name_for(id + 2));
    }
}

static struct frs_op_row *add_op(struct program *program, const struct frs_call_row *call,
                                 enum frs_op_kind kind, const struct step *step)
{
    int64_t *busy_until_ns = &program->busy_until_ns[call->stream_id];
    struct frs_op_row *op = add_row(program, FRS_TABLE_OPS);
    op->call_id = call->id;
    op->device_id = call->device_id;
    op->stream_id = call->stream_id;
    op->kind = kind;
    op->name = name_for(step->name);
    op->start_ns = FRS_MAX(*busy_until_ns, call->end_ns) + 1000;
    op->end_ns = *busy_until_ns = op->start_ns + 20 * step->length * step->length;
    op->flags = step->size / 32;
    if (kind == FRS_OP_KERNEL) {
        op->grid_x = op->registers = 1 + step->size;
        op->block_x = op->shared_bytes = 256;
        op->grid_y = op->grid_z = op->block_y = op->block_z = 1;
    } else {
        op->bytes = INT64_C(1) << step->size % 28;
        op->direction = step->size % 5;
        op->src_kind = step->name % 4;
        op->dst_kind = step->name / 4 % 4;
        op->src_address = 4096 * (1 + step->name % 2);
        op->dst_address = 4096 * (1 + step->size % 2);
    }
    return op;
}

static void add_work(struct program *program, struct frs_call_row *call, const struct step *step)
{
    if (call->action >= FRS_ACTION_LAUNCH && call->action <= FRS_ACTION_HOST_FN)
        add_op(program, call, call->action - FRS_ACTION_LAUNCH, step);
    if (call->action != FRS_ACTION_GRAPH_LAUNCH)
        return;
    call->graph_id = 1 + step->name % 2;
    for (int64_t node = 0; node <= step->size % GRAPH_NODES; node++) {
        struct frs_op_row *op = add_op(program, call, (step->name + node) % 6, step);
        op->graph_id = call->graph_id;
        op->graph_node = node;
    }
}

/* Roughly as CUDA would, so that the code that infers edges from times finds some. */
static void add_order(struct program *program, struct frs_call_row *call, int64_t event)
{
    int64_t *busy_until_ns = &program->busy_until_ns[call->stream_id];
    enum frs_call_kind kind = frs_action_kind(call->action);
    if (kind == FRS_CALL_RECORD) {
        program->record_ids[event] = call->id;
        program->recorded_ns[event] = *busy_until_ns;
    } else if (kind >= FRS_CALL_WAIT && kind <= FRS_CALL_QUERY && program->record_ids[event]) {
        call->record_call_id = program->record_ids[event];
    }
    if (kind == FRS_CALL_WAIT)
        *busy_until_ns = FRS_MAX(*busy_until_ns, program->recorded_ns[event]);
    if (kind == FRS_CALL_QUERY && *busy_until_ns > call->start_ns)
        call->result = FRS_RESULT_NOT_READY;
    call->blocking = kind == FRS_CALL_SYNCHRONIZE || call->flags & FRS_CALL_FLAG_SYNCHRONOUS;
    if (call->blocking)
        call->end_ns = FRS_MAX(call->end_ns, *busy_until_ns + 2000);
}

static void add_call(struct program *program, int64_t action, const struct step *step)
{
    struct frs_call_row *call = add_row(program, FRS_TABLE_CALLS);
    call->process_id = call->device_id = step->thread < 200 ? 1 : 2;
    call->thread_id = call->process_id + (step->thread % 4 ? 0 : 2);
    call->stream_id = call->process_id + 2 * (step->place % 4);
    call->event_id = call->process_id + 2 * (step->place / 4 % 2);
    call->action = action;
    call->api = name_for(action);
    call->stack_id = 1 + step->name % EVENTS;
    call->start_ns = program->now_ns + 4 * step->gap * step->gap;
    call->end_ns = call->start_ns + 3000;
    call->result = FRS_RESULT_SUCCESS;
    call->context_id = 1;
    call->flags = step->place < 224 ? 0 : 1 << step->name % 8;
    call->address = call->bytes = 4096 * (1 + step->name % 2);
    call->value = step->size % 4;
    add_work(program, call, step);
    add_order(program, call, call->event_id);
    /* Most profilers do not say what a call acted on, unless it left an op. */
    if (program->rows->is_imported && frs_action_kind(action) != FRS_CALL_ENQUEUE && step->size % 4)
        call->stream_id = call->event_id = call->record_call_id = FRS_NULL;
    program->now_ns = step->thread % 8 == 1 ? call->start_ns : call->end_ns;
}

static void add_other(struct program *program, const struct step *step)
{
    int64_t thread = 1 + step->thread % THREADS;
    int64_t end_ns = program->now_ns + 30 * step->length * step->length;
    int64_t id;
    switch (step->variant % 8) {
    case 0:
        id = (int64_t)row_count(program, FRS_TABLE_STALLS) + 1;
        ADD(program, FRS_TABLE_STALLS, stall, id, process_of(thread), thread,
            (int64_t)row_count(program, FRS_TABLE_CALLS) + 1, step->place % 3, program->now_ns,
            end_ns);
        break;
    case 1:
    case 2:
        id = (int64_t)row_count(program, FRS_TABLE_GRAPH_EDGES) + 1;
        ADD(program, FRS_TABLE_GRAPH_EDGES, graph_edge, id, 1 + step->thread % 2,
            step->place % GRAPH_NODES, step->name % GRAPH_NODES, step->gap % 2);
        break;
    case 3:
        ADD(program, FRS_TABLE_SETTINGS, setting, step->thread, process_of(thread),
            TEXT_FIRST_SETTING + step->place % 2, TEXT_ONE);
        if (step->name < 64)
            ADD(program, FRS_TABLE_NOTES, note, 1, 1, step->name % 6, step->gap,
                name_for(step->length));
        break;
    default:
        id = (int64_t)row_count(program, FRS_TABLE_RANGES) + 1;
        ADD(program, FRS_TABLE_RANGES, range, id, process_of(thread), thread, name_for(step->name),
            program->now_ns, end_ns, step->place % 4, FRS_NULL, FRS_NULL, FRS_NULL);
    }
}

static void set_meta(struct program *program, const struct step *step)
{
    struct frs_fuzz_rows *rows = program->rows;
    rows->is_imported = step->variant & 1;
    rows->is_windowed = step->variant & 2;
    rows->is_stalled = step->variant & 4;
    rows->end_ns =
        step->gap < 128 ? program->now_ns << step->gap % 8 : frs_fuzz_odd_value(step->length);
}

/* Changes one cell, or a column from some row on. Rows count from the last. */
static void spoil(struct program *program, const struct step *step)
{
    enum frs_table table =
        step->variant < 128 ? FRS_TABLE_CALLS + step->variant % 2 : step->variant % FRS_TABLE_COUNT;
    size_t count = row_count(program, table);
    size_t width = frs_tables[table].column_count;
    size_t column = step->place % width;
    int64_t *cells = program->rows->cells[table].items;
    for (size_t row = count ? count - 1 - step->thread % count : 0; row < count; row++) {
        int64_t *cell = &cells[row * width + column];
        if (step->name % 4 == 0)
            *cell = frs_wrapping_add(*cell, (int8_t)step->gap * (INT64_C(1) << step->length % 24));
        else if (step->name % 4 == 1)
            *cell = cells[step->gap % count * width + column];
        else
            *cell = frs_fuzz_odd_value(step->gap);
        if (frs_column_is_time(&frs_tables[table].columns[column]) && *cell != FRS_NULL)
            *cell = FRS_MAX(-FRS_MAX_TIME_NS, FRS_MIN(*cell, FRS_MAX_TIME_NS));
        if (step->name < 192)
            break;
    }
}

static void take_step(struct program *program, const struct step *step)
{
    static const enum frs_action usual[] = {FRS_ACTION_LAUNCH,       FRS_ACTION_LAUNCH,
                                            FRS_ACTION_LAUNCH,       FRS_ACTION_MEMCPY,
                                            FRS_ACTION_EVENT_RECORD, FRS_ACTION_STREAM_WAIT,
                                            FRS_ACTION_STREAM_SYNC,  FRS_ACTION_GRAPH_LAUNCH};
    if (step->kind < USUAL_CALL)
        add_call(program, usual[step->variant % FRS_COUNT(usual)], step);
    else if (step->kind < ANY_CALL)
        add_call(program, step->variant % FRS_ACTION_COUNT, step);
    else if (step->kind < OTHER_ROW)
        add_other(program, step);
    else if (step->kind < META)
        set_meta(program, step);
    else if (step->kind >= LOOP)
        spoil(program, step);
}

/* Takes the last few steps again: mostly a few times, and rarely enough to fill a launch queue. */
static void loop(struct program *program, const struct step *first, const struct step *step)
{
    const struct step *from = step - FRS_MIN(step - first, 1 + step->variant % 8);
    for (int turns = step->gap ? step->length % 8 : 5 * step->length; turns; turns--) {
        for (const struct step *again = from; again < step && program->repeats++ < MOST_REPEATS;
             again++)
            take_step(program, again);
    }
}

void frs_fuzz_rows_make(struct frs_bytes_in input, struct frs_fuzz_rows *rows)
{
    *rows = (struct frs_fuzz_rows){.end_ns = FRS_NULL};
    struct program program = {.rows = rows};
    add_objects(&program);
    const struct step *steps = (const void *)input.next;
    for (size_t i = 0; i < input.left / sizeof *steps; i++) {
        if (steps[i].kind >= META && steps[i].kind < LOOP)
            loop(&program, steps, &steps[i]);
        else
            take_step(&program, &steps[i]);
    }
}

void frs_fuzz_rows_free(struct frs_fuzz_rows *rows)
{
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        frs_vec_free(&rows->cells[table]);
}

void frs_fuzz_write_trace(struct frs_bytes_in input, const char *path)
{
    struct frs_fuzz_rows rows;
    frs_fuzz_rows_make(input, &rows);
    struct frs_writer *writer;
    const char *source = rows.is_imported ? "kineto" : "freshet";
    frs_fuzz_require(frs_writer_open(path, FRS_WRITE_WHOLE, source, &writer) == 0);
    frs_writer_meta_int(writer, "windowed", rows.is_windowed);
    frs_writer_meta_int(writer, "stalled", rows.is_stalled);
    frs_writer_meta_int(writer, "end_ns", rows.end_ns);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        const struct frs_table_info *info = &frs_tables[table];
        for (size_t at = 0; at < rows.cells[table].count; at += info->column_count) {
            int64_t *row = rows.cells[table].items + at;
            for (int i = 0; i < info->column_count; i++) {
                if (info->columns[i].is_text)
                    row[i] = frs_writer_text(writer, frs_fuzz_text(row[i]));
            }
            frs_writer_add(writer, table, row);
        }
    }
    frs_fuzz_require(frs_writer_finish(writer, true) == 0);
    frs_fuzz_rows_free(&rows);
}
