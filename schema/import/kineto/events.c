#include <string.h>

#include "schema/import/kineto/kineto.h"

enum {
    PROCESS = 1,
    MAX_SKIPPED_CATEGORIES = 12,
};

static const char *text_of(struct frs_kineto *kineto, struct frs_json value,
                           struct frs_json_buffer *buffer)
{
    return frs_json_text(value, buffer, &kineto->recording->err);
}

int64_t frs_kineto_remember(struct frs_kineto *kineto, struct frs_json value)
{
    const char *text = text_of(kineto, value, &kineto->text);
    int64_t number = text ? frs_dictionary_add(&kineto->texts, text, strlen(text)) : -1;
    frs_recording_check(kineto->recording, number == -ENOMEM ? -ENOMEM : 0);
    return FRS_MAX(number, -1);
}

static const char *event_name(struct frs_kineto *kineto)
{
    return text_of(kineto, frs_json_get(kineto->event, "name"), &kineto->name);
}

static void read_args(struct frs_kineto *kineto)
{
    frs_recording_check(kineto->recording,
                        frs_json_members(frs_json_get(kineto->event, "args"), &kineto->args));
}

static int64_t arg_id(const struct frs_kineto *kineto, const char *key)
{
    return frs_cupti_id(frs_json_int(&kineto->args, key));
}

static int64_t arg_text(struct frs_kineto *kineto, const char *key)
{
    return frs_writer_text(kineto->recording->writer,
                           text_of(kineto, frs_json_get(&kineto->args, key), &kineto->text));
}

/* Some versions cut a pthread_t to 32 bits, and give it a sign in some events only. */
static int64_t thread_key(const struct frs_kineto *kineto)
{
    struct frs_json tid = frs_json_get(kineto->event, "tid");
    int64_t number = frs_json_number(tid, 0);
    uint64_t key = number == FRS_NULL ? frs_hash_bytes(tid.at, tid.size)
                   : number < 0       ? (uint32_t)number
                                      : (uint64_t)number;
    return (int64_t)frs_hash_mix(frs_hash_mix(0, frs_json_int(kineto->event, "pid")), key);
}

static int32_t event_thread(struct frs_kineto *kineto)
{
    int64_t key = thread_key(kineto);
    int32_t id =
        frs_recording_thread(kineto->recording, PROCESS, key, frs_json_int(kineto->event, "tid"));
    if ((size_t)id > kineto->thread_keys.count) {
        frs_recording_check(kineto->recording, frs_vec_push(&kineto->thread_keys, key));
        if (id == 1)
            frs_kineto_process(kineto)->pid = frs_json_int(kineto->event, "pid");
    }
    return id;
}

static struct frs_native_ids event_ids(const struct frs_kineto *kineto)
{
    struct frs_native_ids ids = {PROCESS, arg_id(kineto, "device"), arg_id(kineto, "context"),
                                 arg_id(kineto, "stream")};
    if (!frs_json_get(&kineto->args, "device").at)
        ids.device = frs_json_int(kineto->event, "pid");
    if (!frs_json_get(&kineto->args, "stream").at && frs_json_int(kineto->event, "tid") >= 0)
        ids.stream = frs_json_int(kineto->event, "tid");
    return ids;
}

static void read_call(struct frs_kineto *kineto)
{
    read_args(kineto);
    struct frs_recorded_call call = {
        .correlation = frs_json_int(&kineto->args, "correlation"),
        .thread = event_thread(kineto),
        .result = FRS_NO_RESULT,
    };
    frs_event_span(kineto->event, &call.start_ns, &call.end_ns);
    struct frs_process_row *process = frs_kineto_process(kineto);
    if (!kineto->recording->calls.count)
        process->pid = frs_json_int(kineto->event, "pid");
    kineto->foreign_calls += process->pid != frs_json_int(kineto->event, "pid");
    const char *name = event_name(kineto);
    kineto->is_hip = kineto->is_hip || (name && strncmp(name, "hip", 3) == 0);
    frs_recording_add_call(kineto->recording, name, call);
}

static void read_triple(const struct frs_kineto *kineto, const char *key, int64_t *x, int64_t *y,
                        int64_t *z)
{
    int64_t *fields[] = {x, y, z};
    struct frs_json array = frs_json_get(&kineto->args, key), element = {0};
    for (size_t i = 0; i < FRS_COUNT(fields) && frs_json_next(array, &element); i++)
        *fields[i] = frs_json_number(element, 0);
}

static int64_t element_bytes(const char *type)
{
    static const struct {
        const char *prefix;
        int bytes;
    } types[] = {
        {"Float8", 1}, {"Float4", 1},   {"Byte", 1},         {"Char", 1},           {"Bool", 1},
        {"Half", 2},   {"BFloat16", 2}, {"Short", 2},        {"UInt16", 2},         {"Float", 4},
        {"Int", 4},    {"UInt32", 4},   {"ComplexHalf", 4},  {"Long", 8},           {"UInt64", 8},
        {"Double", 8}, {"QInt8", 1},    {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"QUInt8", 1},
    };
    for (size_t i = 0; type && i < FRS_COUNT(types); i++) {
        if (strncmp(type, types[i].prefix, strlen(types[i].prefix)) == 0)
            return types[i].bytes;
    }
    return 0;
}

static void read_collective(struct frs_kineto *kineto, struct frs_op_row *row)
{
    row->collective = arg_text(kineto, "Collective name");
    if (row->collective == FRS_NULL)
        return;
    row->communicator = arg_text(kineto, "Process Group Name");
    row->group_size = frs_json_int(&kineto->args, "Group size");
    int64_t size =
        element_bytes(text_of(kineto, frs_json_get(&kineto->args, "dtype"), &kineto->text));
    int64_t elements = FRS_MAX(frs_json_int(&kineto->args, "In msg nelems"),
                               frs_json_int(&kineto->args, "Out msg nelems"));
    if (!size || elements < 0 || __builtin_mul_overflow(elements, size, &row->bytes))
        row->bytes = FRS_NULL;
}

static void read_kernel(struct frs_kineto *kineto, struct frs_op_row *row)
{
    read_triple(kineto, "grid", &row->grid_x, &row->grid_y, &row->grid_z);
    read_triple(kineto, "block", &row->block_x, &row->block_y, &row->block_z);
    row->registers = frs_json_int(&kineto->args, "registers per thread");
    row->shared_bytes = frs_json_int(&kineto->args, "shared memory");
    row->priority = frs_json_int(&kineto->args, "priority");
    read_collective(kineto, row);
}

/* From text that begins "Pinned", "Device Static" or the like. */
static int64_t memory_kind(const char *text)
{
    for (int64_t kind = 0; kind < frs_memory_kinds.count; kind++) {
        const char *word = frs_memory_kinds.words[kind];
        if (strncasecmp(text, word, strlen(word)) == 0)
            return kind;
    }
    return FRS_NULL;
}

/* "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)". An array, A, is device memory. */
static void read_memory_name(const char *name, struct frs_op_row *row)
{
    char direction[] = "?to?";
    if (sscanf(name, "Memcpy %cto%c", &direction[0], &direction[3]) == 2) {
        for (char *array; (array = strchr(direction, 'A'));)
            *array = 'D';
        row->direction = frs_word_number(&frs_directions, direction);
    }
    const char *open = strchr(name, '(');
    const char *arrow = strstr(name, " -> ");
    if (open && row->kind == FRS_OP_MEMSET) {
        row->dst_kind = memory_kind(open + 1);
    } else if (open && arrow) {
        row->src_kind = memory_kind(open + 1);
        row->dst_kind = memory_kind(arrow + strlen(" -> "));
    }
}

static void read_op(struct frs_kineto *kineto)
{
    read_args(kineto);
    struct frs_op_row row = frs_null_op;
    row.kind = kineto->kind;
    frs_event_span(kineto->event, &row.start_ns, &row.end_ns);
    row.bytes = frs_json_int(&kineto->args, "bytes");
    if (frs_json_int(&kineto->args, "graph id") > 0) {
        row.graph_id = frs_json_int(&kineto->args, "graph id");
        row.graph_node = frs_json_int(&kineto->args, "graph node id");
    }
    const char *name = event_name(kineto);
    if (row.kind == FRS_OP_KERNEL)
        read_kernel(kineto, &row);
    else if (name)
        read_memory_name(name, &row);
    frs_recording_add_op(kineto->recording, event_ids(kineto),
                         frs_json_int(&kineto->args, "correlation"), name, &row);
}

static void read_range(struct frs_kineto *kineto)
{
    struct frs_recorded_range range = {
        .domain = FRS_NULL, .thread = event_thread(kineto), .kind = kineto->kind};
    frs_event_span(kineto->event, &range.start_ns, &range.end_ns);
    frs_recording_add_range(kineto->recording, event_name(kineto), range);
}

static void read_frame(struct frs_kineto *kineto)
{
    struct frs_recorded_frame frame = {.thread = event_thread(kineto)};
    frs_event_span(kineto->event, &frame.start_ns, &frame.end_ns);
    const char *name = event_name(kineto);
    frs_recording_add_frame(kineto->recording, name ? name : "?", frame);
}

static void read_sync(struct frs_kineto *kineto)
{
    read_args(kineto);
    struct frs_recorded_sync sync = {
        .ids = event_ids(kineto),
        .correlation = frs_json_int(&kineto->args, "correlation"),
        .event = arg_id(kineto, "wait_on_cuda_event_id"),
        .record_correlation = arg_id(kineto, "wait_on_cuda_event_record_corr_id"),
        .record_number = FRS_NULL,
        .source_stream = arg_id(kineto, "wait_on_stream"),
    };
    int64_t end_ns;
    frs_event_span(kineto->event, &sync.start_ns, &end_ns);
    frs_recording_add_sync(kineto->recording, &sync);
}

static void count_skipped(struct frs_kineto *kineto)
{
    int64_t category = frs_kineto_remember(kineto, frs_json_get(kineto->event, "cat"));
    if (kineto->skipped.count >= MAX_SKIPPED_CATEGORIES &&
        !frs_map_find(&kineto->skipped, category))
        category = -1;
    frs_recording_check(
        kineto->recording,
        frs_map_put(&kineto->skipped, category, frs_map_get(&kineto->skipped, category, 0) + 1));
}

static void read_overhead(struct frs_kineto *kineto)
{
    struct frs_stall_row stall = frs_null_stall;
    stall.process_id = PROCESS;
    frs_event_span(kineto->event, &stall.start_ns, &stall.end_ns);
    if (!frs_recording_add_stall(kineto->recording, event_name(kineto), stall))
        count_skipped(kineto);
}

static void read_metadata(struct frs_kineto *kineto)
{
    struct frs_json kind = frs_json_get(kineto->event, "name");
    bool is_thread = frs_json_equals(kind, "thread_name");
    if (!is_thread && !frs_json_equals(kind, "process_name"))
        return;
    read_args(kineto);
    int64_t name = frs_kineto_remember(kineto, frs_json_get(&kineto->args, "name"));
    frs_recording_check(
        kineto->recording,
        is_thread ? frs_map_put(&kineto->thread_names, thread_key(kineto), name)
                  : frs_map_put(&kineto->process_names, frs_json_int(kineto->event, "pid"), name));
}

static const struct {
    const char *name;
    void (*read)(struct frs_kineto *kineto);
    int kind;
} categories[] = {
    {"cpu_op", read_range, FRS_RANGE_OPERATOR},
    {"cuda_runtime", read_call, 0},
    {"python_function", read_frame, 0},
    {"kernel", read_op, FRS_OP_KERNEL},
    {"gpu_memcpy", read_op, FRS_OP_MEMCPY},
    {"gpu_memset", read_op, FRS_OP_MEMSET},
    {"cuda_driver", read_call, 0},
    {"cuda_sync", read_sync, 0},
    {"user_annotation", read_range, FRS_RANGE_ANNOTATION},
    {"overhead", read_overhead, 0},
    /* As they were called before 2022. */
    {"Operator", read_range, FRS_RANGE_OPERATOR},
    {"Runtime", read_call, 0},
    {"Kernel", read_op, FRS_OP_KERNEL},
    {"Memcpy", read_op, FRS_OP_MEMCPY},
    {"Memset", read_op, FRS_OP_MEMSET},
};

void frs_kineto_read_event(struct frs_kineto *kineto, const struct frs_json_object *event)
{
    kineto->event = event;
    struct frs_json phase = frs_json_get(event, "ph");
    /* Flow arrows repeat the correlation ids. */
    if (frs_json_equals(phase, "f") || frs_json_equals(phase, "s") || !frs_kineto_process(kineto))
        return;
    if (frs_json_equals(phase, "M")) {
        read_metadata(kineto);
        return;
    }
    struct frs_json category = frs_json_get(event, "cat");
    for (size_t i = 0; frs_json_equals(phase, "X") && i < FRS_COUNT(categories); i++) {
        if (frs_json_equals(category, categories[i].name)) {
            kineto->kind = categories[i].kind;
            categories[i].read(kineto);
            return;
        }
    }
    count_skipped(kineto);
}
