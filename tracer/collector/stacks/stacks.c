/*
 * Gives each call site an id at once, and its frames later. Reading a large library's symbols takes
 * seconds, so that is done on a thread of its own while the rings go on being drained.
 */
#include <pthread.h>
#include <string.h>

#include "common/thread.h"
#include "tracer/collector/extension.h"
#include "tracer/collector/stacks/frames.h"
#include "tracer/stack_message.h"

struct job {
    struct job *next;
    int64_t stack_id;
    struct process *process;
    frs_named_frames frames;
    int err;
    size_t size;
    char bytes[];
};

struct process {
    int64_t id;
    struct frs_map stack_ids; /* by key; negated once the definition has come */
    size_t unwritten;
};

static struct {
    pthread_mutex_t lock; /* guards the two lists and must_stop */
    pthread_cond_t changed;
    struct job *waiting, *done;
    bool must_stop;

    pthread_t thread;
    struct frs_symbols symbols; /* the thread's own while it runs */
    size_t process_count;       /* it runs while this is not 0 */
} namer = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void hand_over(struct job *job, struct job **list)
{
    pthread_mutex_lock(&namer.lock);
    job->next = *list;
    *list = job;
    pthread_cond_broadcast(&namer.changed);
    pthread_mutex_unlock(&namer.lock);
}

/* Takes a whole list; if `may_wait`, once it is not empty or the thread must stop. */
static struct job *take_all(struct job **list, bool may_wait)
{
    pthread_mutex_lock(&namer.lock);
    while (may_wait && !*list && !namer.must_stop)
        pthread_cond_wait(&namer.changed, &namer.lock);
    struct job *jobs = *list;
    *list = NULL;
    pthread_mutex_unlock(&namer.lock);
    return jobs;
}

static void *name_frames(void *unused)
{
    for (struct job *job; (job = take_all(&namer.waiting, true));) {
        for (struct job *next; job; job = next) {
            next = job->next;
            job->err = frs_frames_name(&namer.symbols, job->bytes, job->size, &job->frames);
            hand_over(job, &namer.done);
        }
    }
    return unused;
}

static bool start_namer(void)
{
    namer.must_stop = false;
    return frs_thread_start(&namer.thread, name_frames, NULL) == 0;
}

static void stop_namer(void)
{
    pthread_mutex_lock(&namer.lock);
    namer.must_stop = true;
    pthread_cond_broadcast(&namer.changed);
    pthread_mutex_unlock(&namer.lock);
    pthread_join(namer.thread, NULL);
    frs_symbols_free(&namer.symbols);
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
            .function = frs_sink_text(sink, frame->place.function),
            .file = frs_sink_text(sink, frame->place.file),
            .line = frame->place.line > 0 ? frame->place.line : FRS_NULL,
            .module = frs_sink_text(sink, frame->module),
            .language = frs_sink_text(sink, frame->is_python ? "python" : "native"),
        };
        frs_sink_add(sink, FRS_TABLE_STACKS, &row);
    }
    if (job->err)
        note_failure(sink, job->process->id);
    job->process->unwritten--;
    frs_vec_free(&job->frames);
    free(job);
}

static void write_done(struct frs_sink *sink, bool may_wait)
{
    for (struct job *job = take_all(&namer.done, may_wait), *next; job; job = next) {
        next = job->next;
        write_job(sink, job);
    }
}

static struct process *process_of(const struct frs_origin *origin)
{
    if (*origin->state)
        return *origin->state;
    struct process *process = calloc(1, sizeof *process);
    if (!process || (namer.process_count == 0 && !start_namer())) {
        free(process);
        return NULL;
    }
    namer.process_count++;
    process->id = origin->process_id;
    *origin->state = process;
    return process;
}

static int define(struct process *process, int64_t stack_id, const char *bytes, size_t size)
{
    struct job *job = malloc(sizeof *job + size);
    if (!job)
        return -ENOMEM;
    *job = (struct job){.stack_id = stack_id, .process = process, .size = size};
    memcpy(job->bytes, bytes, size);
    process->unwritten++;
    hand_over(job, &namer.waiting);
    return 0;
}

/* A use may come before its definition, which another thread sent. */
static int take_message(const struct frs_origin *origin, struct process *process,
                        const struct frs_stack_message *message, size_t size)
{
    if (!frs_map_find(&process->stack_ids, message->key) &&
        frs_map_put(&process->stack_ids, message->key,
                    frs_sink_new_id(origin->sink, FRS_TABLE_STACKS)) != 0)
        return -ENOMEM;
    int64_t *id = frs_map_find(&process->stack_ids, message->key);
    if (message->type == FRS_STACK_USE)
        *origin->stack_id = llabs(*id);
    if (message->type == FRS_STACK_USE || *id < 0)
        return 0;
    *id = -*id;
    return define(process, -*id, (const char *)(message + 1), size - sizeof *message);
}

static void on_record(const struct frs_origin *origin, const void *payload, size_t size)
{
    if (size < sizeof(struct frs_stack_message))
        return;
    struct process *process = process_of(origin);
    if (!process || take_message(origin, process, payload, size) != 0)
        note_failure(origin->sink, origin->process_id);
}

static void on_tick(const struct frs_origin *origin)
{
    write_done(origin->sink, false);
}

static void on_process_ended(const struct frs_origin *origin)
{
    struct process *process = *origin->state;
    if (!process)
        return;
    while (process->unwritten > 0)
        write_done(origin->sink, true);
    frs_map_free(&process->stack_ids);
    free(process);
    *origin->state = NULL;
    if (--namer.process_count == 0)
        stop_namer();
}

const struct frs_extension frs_stacks_extension = {
    .record = on_record,
    .tick = on_tick,
    .process_ended = on_process_ended,
};
