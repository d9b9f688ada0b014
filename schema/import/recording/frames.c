#include <string.h>

#include "schema/import/recording/frames.h"

enum {
    MAX_STACK_FRAMES = 256
};

/* A frame together with all that are around it. */
struct path {
    int32_t parent; /* -1 at the top */
    int32_t name;
    int32_t stack; /* 0 until a call uses it */
};

struct open_frame {
    int64_t end_ns;
    int32_t path;
};

struct builder {
    struct frs_recording *recording;
    FRS_VEC(int32_t) by_thread;                /* indices of calls, by thread and start */
    FRS_VEC(struct frs_recorded_frame) frames; /* those with a call */
    int64_t unused_frames;
    FRS_VEC(struct open_frame) open;
    FRS_VEC(struct path) paths;
    struct frs_map path_numbers;
    int32_t stack_count;
};

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct frs_recorded_call *calls = context;
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return calls[a].thread != calls[b].thread ? FRS_COMPARE(calls[a].thread, calls[b].thread)
                                              : FRS_COMPARE(a, b);
}

/* Of two with the same times, the outer is first in the file. */
static int compare_frames(const void *left, const void *right)
{
    const struct frs_recorded_frame *a = left, *b = right;
    FRS_ORDER_BY(a->thread, b->thread);
    FRS_ORDER_BY(a->start_ns, b->start_ns);
    FRS_ORDER_BY(b->end_ns, a->end_ns);
    return FRS_COMPARE(a->order, b->order);
}

static struct frs_recorded_call *call_at(const struct builder *builder, size_t position)
{
    return &builder->recording->calls.items[builder->by_thread.items[position]];
}

static bool begins_by(const struct frs_recorded_frame *frame, const struct frs_recorded_call *call)
{
    return frame->thread != call->thread ? frame->thread < call->thread
                                         : frame->start_ns <= call->start_ns;
}

static bool holds_a_call(const struct builder *builder, const struct frs_recorded_frame *frame)
{
    size_t count = builder->recording->calls.count;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (begins_by(frame, call_at(builder, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low < count && call_at(builder, low)->thread == frame->thread &&
           call_at(builder, low)->start_ns <= frame->end_ns;
}

static int keep_frame(void *item, void *context)
{
    struct frs_recorded_frame *frame = item;
    struct builder *builder = context;
    int64_t origin_ns = builder->recording->origin_ns;
    frame->order = builder->frames.count;
    /* A frame may begin before the origin. */
    if (frame->end_ns >= frame->start_ns &&
        !__builtin_sub_overflow(frame->start_ns, origin_ns, &frame->start_ns) &&
        !__builtin_sub_overflow(frame->end_ns, origin_ns, &frame->end_ns) &&
        holds_a_call(builder, frame))
        return frs_vec_push(&builder->frames, *frame);
    builder->unused_frames++;
    return 0;
}

static void close_frames(struct builder *builder, int64_t by_ns)
{
    while (builder->open.count && builder->open.items[builder->open.count - 1].end_ns < by_ns)
        builder->open.count--;
}

static int32_t innermost_path(const struct builder *builder)
{
    return builder->open.count ? builder->open.items[builder->open.count - 1].path : -1;
}

static int open_frame(struct builder *builder, const struct frs_recorded_frame *frame)
{
    /* A frame that ends as this one begins is its sibling. */
    close_frames(builder, frame->start_ns + (frame->end_ns > frame->start_ns));
    struct path path = {innermost_path(builder), frame->name, 0};
    uint64_t key = (uint64_t)(uint32_t)path.parent << 32 | (uint32_t)path.name;
    int64_t number = frs_map_get(&builder->path_numbers, key, (int64_t)builder->paths.count);
    if ((size_t)number == builder->paths.count &&
        (frs_map_put(&builder->path_numbers, key, number) || frs_vec_push(&builder->paths, path)))
        return -ENOMEM;
    return frs_vec_push(&builder->open, (struct open_frame){frame->end_ns, (int32_t)number});
}

/* A name is "file(line): function", or has no source: "<built-in function hash>". */
static int describe_frame(struct frs_writer *writer, const char *name, struct frs_frame_row *row)
{
    char *text;
    if (asprintf(&text, "%s%s", name, *name == '<' && !strchr(name, '>') ? ">" : "") < 0)
        return frs_fail_memory();
    const char *function = text;
    char *close = strstr(text, "): ");
    char *open = close ? memrchr(text, '(', close - text) : NULL;
    char *digits_end = NULL;
    int64_t line = open ? strtoll(open + 1, &digits_end, 10) : 0;
    if (open && digits_end == close) {
        *open = '\0';
        function = close + strlen("): ");
        row->file = frs_writer_text(writer, text);
        row->line = line;
    }
    row->function = frs_writer_text(writer, function);
    row->language = frs_writer_text(writer, "python");
    free(text);
    return 0;
}

static int write_stack(struct builder *builder, int32_t path)
{
    struct frs_recording *recording = builder->recording;
    builder->paths.items[path].stack = ++builder->stack_count;
    int err = 0;
    for (int depth = 0; !err && path >= 0 && depth < MAX_STACK_FRAMES; depth++) {
        struct frs_frame_row row = frs_null_frame;
        row.id = builder->stack_count;
        row.depth = depth;
        int32_t name = builder->paths.items[path].name;
        err =
            describe_frame(recording->writer, recording->frame_names.words.items[name].bytes, &row);
        if (!err)
            err = frs_writer_add(recording->writer, FRS_TABLE_STACKS, &row);
        path = builder->paths.items[path].parent;
    }
    frs_recording_note(recording, FRS_NOTE_SKIPPED, path >= 0,
                       "stacks cut to their innermost %d frames", MAX_STACK_FRAMES);
    return err;
}

static int give_stacks(struct builder *builder)
{
    size_t next = 0;
    int err = 0;
    for (size_t i = 0; !err && i < builder->recording->calls.count; i++) {
        struct frs_recorded_call *call = call_at(builder, i);
        if (i > 0 && call_at(builder, i - 1)->thread != call->thread)
            builder->open.count = 0;
        for (; !err && next < builder->frames.count; next++) {
            const struct frs_recorded_frame *frame = &builder->frames.items[next];
            if (!begins_by(frame, call))
                break;
            if (frame->thread == call->thread)
                err = open_frame(builder, frame);
        }
        close_frames(builder, FRS_MAX(call->start_ns, call->end_ns));
        int32_t path = innermost_path(builder);
        if (err || path < 0)
            continue;
        if (!builder->paths.items[path].stack)
            err = write_stack(builder, path);
        call->stack = builder->paths.items[path].stack;
    }
    return err;
}

void frs_recording_link_frames(struct frs_recording *recording)
{
    if (!recording->frames || recording->err)
        return;
    struct builder builder = {.recording = recording};
    for (size_t i = 0; i < recording->calls.count; i++)
        frs_recording_check(recording, frs_vec_push(&builder.by_thread, (int32_t)i));
    if (builder.by_thread.count)
        qsort_r(builder.by_thread.items, builder.by_thread.count, sizeof(int32_t), compare_threads,
                recording->calls.items);
    struct frs_recorded_frame frame;
    if (!recording->err)
        recording->err =
            frs_spill_each(recording->frames, &frame, sizeof frame, keep_frame, &builder);
    frs_recording_note(recording, FRS_NOTE_SKIPPED, builder.unused_frames,
                       "Python frames with no CUDA call");
    frs_vec_sort(&builder.frames, compare_frames);
    if (!recording->err)
        recording->err = give_stacks(&builder);
    frs_vec_free(&builder.by_thread);
    frs_vec_free(&builder.frames);
    frs_vec_free(&builder.open);
    frs_vec_free(&builder.paths);
    frs_map_free(&builder.path_numbers);
}
