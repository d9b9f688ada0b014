#include <pthread.h>
#include <string.h>

#include "common/thread.h"
#include "tracer/collector/model.h"
#include "tracer/collector/stacks/frames.h"
#include "tracer/stack_message.h"

struct job {
    struct job *next;
    int64_t stack_id;
    struct frs_process *process;
    frs_named_frames frames;
    int err;
    size_t size;
    char bytes[];
};

static struct {
    pthread_mutex_t lock; /* guards the two lists and must_stop */
    pthread_cond_t changed;
    struct job *waiting, *done;
    bool must_stop;

    pthread_t thread;
    struct frs_symbols symbols; /* the thread's own while it runs */
    size_t process_count;       /* it runs while this is not 0 */
} symbolizer = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void hand_over(struct job *job, struct job **list)
{
    pthread_mutex_lock(&symbolizer.lock);
    job->next = *list;
    *list = job;
    pthread_cond_broadcast(&symbolizer.changed);
    pthread_mutex_unlock(&symbolizer.lock);
}

/* Takes a whole list; if `may_wait`, once it is not empty or the thread must stop. */
static struct job *take_all(struct job **list, bool may_wait)
{
    pthread_mutex_lock(&symbolizer.lock);
    while (may_wait && !*list && !symbolizer.must_stop)
        pthread_cond_wait(&symbolizer.changed, &symbolizer.lock);
    struct job *jobs = *list;
    *list = NULL;
    pthread_mutex_unlock(&symbolizer.lock);
    return jobs;
}

static void *name_frames(void *unused)
{
    for (struct job *job; (job = take_all(&symbolizer.waiting, true));) {
        for (struct job *next; job; job = next) {
            next = job->next;
            job->err = frs_frames_name(&symbolizer.symbols, job->bytes, job->size, &job->frames);
            hand_over(job, &symbolizer.done);
        }
    }
    return unused;
}

static bool start_symbolizer(void)
{
    symbolizer.must_stop = false;
    return frs_thread_start(&symbolizer.thread, name_frames, NULL) == 0;
}

static void stop_symbolizer(void)
{
    pthread_mutex_lock(&symbolizer.lock);
    symbolizer.must_stop = true;
    pthread_cond_broadcast(&symbolizer.changed);
    pthread_mutex_unlock(&symbolizer.lock);
    pthread_join(symbolizer.thread, NULL);
    frs_symbols_free(&symbolizer.symbols);
}

static void note_failure(struct frs_sink *sink, int64_t process_id)
{
    frs_sink_note(sink, process_id, FRS_NOTE_UNKNOWN, 1, "call sites lost for want of memory");
}

static void write_job(struct frs_sink *sink, struct job *job)
{
    frs_vec_each(frame, &job->frames) {
        struct frs_frame_row row = {
            .id = job->stack_id,
            .depth = frame - job->frames.items,
            .function = frs_sink_text(sink, frame->location.function),
            .file = frs_sink_text(sink, frame->location.file),
            .line = frame->location.line > 0 ? frame->location.line : FRS_NULL,
            .module = frs_sink_text(sink, frame->module),
            .language = frs_sink_text(sink, frame->is_python ? "python" : "native"),
        };
        frs_sink_add(sink, FRS_TABLE_STACKS, &row);
    }
    if (job->err)
        note_failure(sink, job->process->row.id);
    job->process->stacks.unwritten--;
    frs_vec_free(&job->frames);
    free(job);
}

static void write_done(struct frs_sink *sink, bool may_wait)
{
    for (struct job *job = take_all(&symbolizer.done, may_wait), *next; job; job = next) {
        next = job->next;
        write_job(sink, job);
    }
}

static int define(struct frs_process *process, int64_t stack_id, const char *bytes, size_t size)
{
    struct job *job = malloc(sizeof *job + size);
    if (!job)
        return -ENOMEM;
    *job = (struct job){.stack_id = stack_id, .process = process, .size = size};
    memcpy(job->bytes, bytes, size);
    process->stacks.unwritten++;
    hand_over(job, &symbolizer.waiting);
    return 0;
}

/* A use may come before its definition, which another thread sent. */
static int take_message(struct frs_process *process, struct frs_thread_state *thread,
                        const struct frs_stack_message *message, size_t size)
{
    struct frs_stacks *stacks = &process->stacks;
    if (!stacks->is_started && symbolizer.process_count == 0 && !start_symbolizer())
        return -ENOMEM;
    symbolizer.process_count += !stacks->is_started;
    stacks->is_started = true;
    if (!frs_map_find(&stacks->ids, message->key) &&
        frs_map_put(&stacks->ids, message->key, frs_sink_new_id(process->sink, FRS_TABLE_STACKS)))
        return -ENOMEM;
    int64_t *id = frs_map_find(&stacks->ids, message->key);
    if (message->type == FRS_STACK_USE)
        thread->next_stack_id = llabs(*id);
    if (message->type == FRS_STACK_USE || *id < 0)
        return 0;
    *id = -*id;
    return define(process, -*id, (const char *)(message + 1), size - sizeof *message);
}

void frs_on_stack(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_record *head = record;
    if (head->detail >= sizeof(struct frs_stack_message) &&
        head->detail <= (size_t)head->words * 8 - sizeof *head &&
        take_message(process, thread, (const void *)(head + 1), head->detail))
        note_failure(process->sink, process->row.id);
}

void frs_show_stacks(struct frs_process *process)
{
    write_done(process->sink, false);
}

void frs_end_stacks(struct frs_process *process)
{
    while (process->stacks.unwritten > 0)
        write_done(process->sink, true);
    frs_map_free(&process->stacks.ids);
    if (process->stacks.is_started && --symbolizer.process_count == 0)
        stop_symbolizer();
}
