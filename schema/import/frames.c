/* Turns Python frames, which are spans of time on a thread, into the stacks of the calls inside. */
#include <string.h>

#include "common/sort.h"
#include "schema/import/recording.h"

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

struct stacker {
    struct frs_recording *recording;
    int32_t *by_thread;                        /* indices of calls, by thread and start */
    FRS_VEC(struct frs_recorded_frame) frames; /* those with a call, in the file's order */
    uint32_t *frame_order;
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
static int compare_frames(const void *left, const void *right, void *context)
{
    const struct frs_recorded_frame *frames = context;
    const struct frs_recorded_frame *a = &frames[*(const uint32_t *)left];
    const struct frs_recorded_frame *b = &frames[*(const uint32_t *)right];
    if (a->thread != b->thread)
        return FRS_COMPARE(a->thread, b->thread);
    return a->start_ns != b->start_ns ? FRS_COMPARE(a->start_ns, b->start_ns)
                                      : FRS_COMPARE(b->end_ns, a->end_ns);
}

static struct frs_recorded_call *call_at(const struct stacker *stacker, size_t position)
{
    return &stacker->recording->calls.items[stacker->by_thread[position]];
}

static bool begins_by(const struct frs_recorded_frame *frame, const struct frs_recorded_call *call)
{
    return frame->thread != call->thread ? frame->thread < call->thread
                                         : frame->start_ns <= call->start_ns;
}

static bool holds_a_call(const struct stacker *stacker, const struct frs_recorded_frame *frame)
{
    size_t count = stacker->recording->calls.count;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (begins_by(frame, call_at(stacker, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low < count && call_at(stacker, low)->thread == frame->thread &&
           call_at(stacker, low)->start_ns <= frame->end_ns;
}

static int keep_frame(void *item, void *context)
{
    struct frs_recorded_frame *frame = item;
    struct stacker *stacker = context;
    int64_t origin_ns = stacker->recording->origin_ns;
    /* A frame may begin before the origin. */
    if (frame->end_ns >= frame->start_ns &&
        !__builtin_sub_overflow(frame->start_ns, origin_ns, &frame->start_ns) &&
        !__builtin_sub_overflow(frame->end_ns, origin_ns, &frame->end_ns) &&
        holds_a_call(stacker, frame))
        return frs_vec_push(&stacker->frames, *frame);
    stacker->unused_frames++;
    return 0;
}

static int load_frames(struct stacker *stacker)
{
    struct frs_recording *recording = stacker->recording;
    struct frs_recorded_frame frame;
    int err = frs_spill_each(recording->frames, &frame, sizeof frame, keep_frame, stacker);
    if (err)
        return err;
    frs_recording_note(recording, FRS_NOTE_SKIPPED, stacker->unused_frames,
                       "Python frames with no CUDA call");
    size_t count = stacker->frames.count;
    stacker->frame_order = calloc(count + 1, sizeof *stacker->frame_order);
    if (!stacker->frame_order)
        return frs_fail_memory();
    for (size_t i = 0; i < count; i++)
        stacker->frame_order[i] = i;
    return frs_sort_numbers(stacker->frame_order, count, compare_frames, stacker->frames.items);
}

static void close_frames(struct stacker *stacker, int64_t by_ns)
{
    while (stacker->open.count && stacker->open.items[stacker->open.count - 1].end_ns < by_ns)
        stacker->open.count--;
}

static int32_t innermost_path(const struct stacker *stacker)
{
    return stacker->open.count ? stacker->open.items[stacker->open.count - 1].path : -1;
}

static int open_frame(struct stacker *stacker, const struct frs_recorded_frame *frame)
{
    /* A frame that ends as this one begins is its sibling. */
    close_frames(stacker, frame->start_ns + (frame->end_ns > frame->start_ns));
    struct path path = {innermost_path(stacker), frame->name, 0};
    uint64_t key = (uint64_t)(uint32_t)path.parent << 32 | (uint32_t)path.name;
    int64_t number = frs_map_get(&stacker->path_numbers, key, (int64_t)stacker->paths.count);
    if ((size_t)number == stacker->paths.count &&
        (frs_map_put(&stacker->path_numbers, key, number) || frs_vec_push(&stacker->paths, path)))
        return -ENOMEM;
    return frs_vec_push(&stacker->open, (struct open_frame){frame->end_ns, (int32_t)number});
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

static int write_stack(struct stacker *stacker, int32_t path)
{
    struct frs_recording *recording = stacker->recording;
    stacker->paths.items[path].stack = ++stacker->stack_count;
    int err = 0;
    for (int depth = 0; !err && path >= 0 && depth < MAX_STACK_FRAMES; depth++) {
        struct frs_frame_row row = frs_null_frame;
        row.id = stacker->stack_count;
        row.depth = depth;
        int32_t name = stacker->paths.items[path].name;
        err =
            describe_frame(recording->writer, recording->frame_names.words.items[name].bytes, &row);
        if (!err)
            err = frs_writer_add(recording->writer, FRS_TABLE_STACKS, &row);
        path = stacker->paths.items[path].parent;
    }
    frs_recording_note(recording, FRS_NOTE_SKIPPED, path >= 0,
                       "stacks cut to their innermost %d frames", MAX_STACK_FRAMES);
    return err;
}

static int give_stacks(struct stacker *stacker)
{
    size_t next = 0;
    int err = 0;
    for (size_t i = 0; !err && i < stacker->recording->calls.count; i++) {
        struct frs_recorded_call *call = call_at(stacker, i);
        if (i > 0 && call_at(stacker, i - 1)->thread != call->thread)
            stacker->open.count = 0;
        for (; !err && next < stacker->frames.count; next++) {
            const struct frs_recorded_frame *frame =
                &stacker->frames.items[stacker->frame_order[next]];
            if (!begins_by(frame, call))
                break;
            if (frame->thread == call->thread)
                err = open_frame(stacker, frame);
        }
        close_frames(stacker, FRS_MAX(call->start_ns, call->end_ns));
        int32_t path = innermost_path(stacker);
        if (err || path < 0)
            continue;
        if (!stacker->paths.items[path].stack)
            err = write_stack(stacker, path);
        call->stack = stacker->paths.items[path].stack;
    }
    return err;
}

void frs_recording_link_frames(struct frs_recording *recording)
{
    if (!recording->frames || recording->err)
        return;
    size_t count = recording->calls.count;
    struct stacker stacker = {.recording = recording};
    stacker.by_thread = calloc(count + 1, sizeof *stacker.by_thread);
    if (!stacker.by_thread) {
        frs_recording_check(recording, frs_fail_memory());
        return;
    }
    for (size_t i = 0; i < count; i++)
        stacker.by_thread[i] = (int32_t)i;
    qsort_r(stacker.by_thread, count, sizeof(int32_t), compare_threads, recording->calls.items);
    if (frs_recording_check(recording, load_frames(&stacker)))
        frs_recording_check(recording, give_stacks(&stacker));
    free(stacker.by_thread);
    free(stacker.frame_order);
    frs_vec_free(&stacker.frames);
    frs_vec_free(&stacker.open);
    frs_vec_free(&stacker.paths);
    frs_map_free(&stacker.path_numbers);
}
