/*
 * A thread's open operators, and the thread that it works for. Most operators make no CUDA call, so
 * each is only noted here as it begins, and the collector hears of it just before its first call.
 */
#include "tracer/preload/operators.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "tracer/preload/window.h"

/* Operators past either limit are left out, and their calls belong to the one around them. */
enum {
    MOST_OPERATORS = 256,
    NAME_BYTES = FRS_LONGEST_TEXT,
};

struct open_operator {
    const void *key;
    int64_t start_ns;
    /* Its place in `names`. A copy, since an operator may be ended, and freed, by another thread.
     */
    uint16_t name, name_end;
    bool is_sent;
};

struct frs_operators {
    uint32_t caller;
    bool is_caller_due;
    uint32_t count;
    uint32_t keyless_left_out; /* whose ends must not be taken for those of outer ones */
    struct open_operator open[MOST_OPERATORS];
    char names[NAME_BYTES];
};

static pthread_key_t exit_key;
static bool has_exit_key;

static void free_operators(void *operators)
{
    frs_this_thread.operators = NULL;
    frs_this_thread.has_unsent_operators = false;
    free(operators);
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, free_operators) == 0;
}

/* On the heap, since thread-local storage comes out of every thread's stack. */
static struct frs_operators *make_operators(struct frs_thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_exit_key);
    thread->operators = has_exit_key ? calloc(1, sizeof *thread->operators) : NULL;
    if (thread->operators)
        pthread_setspecific(exit_key, thread->operators);
    errno = saved_errno;
    return thread->operators;
}

static struct frs_operators *operators_of(struct frs_thread *thread)
{
    return thread->operators ? thread->operators : make_operators(thread);
}

/* By the stamper of the thread's calls, so that the two never disagree about their order. */
static int64_t stamp(struct frs_thread *thread)
{
    struct frs_ring_writer *writer = thread->writer;
    return writer && !writer->is_busy ? frs_stamp(&writer->stamper) : frs_now_ns();
}

/* Of the innermost operator. False if there is no room. */
static bool set_name(struct frs_operators *operators, struct open_operator *open, const char *name)
{
    size_t size = strlen(name) + 1;
    if (size > sizeof operators->names - open->name)
        return false;
    memcpy(operators->names + open->name, name, size);
    open->name_end = open->name + size;
    return true;
}

void frs_emit_operator_begin(const void *key, const char *name)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    struct frs_operators *operators = operators_of(thread);
    if (!operators)
        return;
    if (operators->count < MOST_OPERATORS && !operators->keyless_left_out) {
        struct open_operator *open = &operators->open[operators->count];
        *open = (struct open_operator){.key = key,
                                       .start_ns = stamp(thread),
                                       .name = operators->count ? open[-1].name_end : 0};
        if (set_name(operators, open, name)) {
            operators->count++;
            thread->has_unsent_operators = true;
            return;
        }
    }
    operators->keyless_left_out += !key;
}

bool frs_emit_operator_detail(const char *name)
{
    struct frs_operators *operators = frs_this_thread.operators;
    if (!operators || !operators->count)
        return false;
    struct open_operator *open = &operators->open[operators->count - 1];
    size_t length = open->name_end - open->name - 1;
    if (!open->key || open->is_sent || strncmp(name, operators->names + open->name, length) != 0 ||
        (name[length] && name[length] != ','))
        return false;
    set_name(operators, open, name);
    return true;
}

/* With a name it begins, at the time in its key. */
static bool send_operator(struct frs_thread *thread, const struct open_operator *open,
                          const char *name)
{
    enum frs_loss loss = name ? FRS_LOSS_RANGE : FRS_LOSS_OTHER;
    struct frs_ring_writer *writer = frs_ring_begin(thread, loss);
    if (!writer)
        return false;
    struct frs_range_record record = {
        {.type = name ? FRS_RECORD_RANGE_BEGIN : FRS_RECORD_RANGE_END, .marks = FRS_RANGE_OPERATOR},
        open->start_ns};
    bool is_sent = frs_ring_put(writer, loss, &record.head, sizeof record, name);
    frs_ring_end(writer);
    return is_sent;
}

void frs_emit_operator_end(const void *key)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    struct frs_operators *operators = thread->operators;
    if (!operators)
        return;
    if (!key && operators->keyless_left_out) {
        operators->keyless_left_out--;
        return;
    }
    /* A generator that yields inside record_function() ends it out of turn. */
    uint32_t depth = operators->count;
    while (depth > 0 && operators->open[depth - 1].key != key)
        depth--;
    if (depth == 0)
        return;
    if (operators->open[depth - 1].is_sent && frs_guest.state == FRS_GUEST_JOINED)
        send_operator(thread, &operators->open[depth - 1], NULL);
    for (; depth < operators->count; depth++)
        operators->open[depth - 1] = operators->open[depth];
    operators->count--;
}

uint32_t frs_emit_own_number(void)
{
    const struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    if (frs_guest.state != FRS_GUEST_JOINED)
        return 0;
    /* Any record tells the collector which thread has the ring. */
    if (!thread->writer || !thread->writer->is_introduced)
        frs_emit(&(struct frs_record){.type = FRS_RECORD_CALLER}, sizeof(struct frs_record), NULL);
    if (!thread->writer || !thread->writer->is_introduced)
        return 0;
    return thread->writer->control - frs_guest.region->rings + 1;
}

void frs_emit_caller(uint32_t number)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    struct frs_operators *operators = operators_of(thread);
    if (operators) {
        operators->caller = number;
        operators->is_caller_due = thread->has_unsent_operators = true;
    }
}

void frs_operators_send(struct frs_thread *thread)
{
    struct frs_operators *operators = thread->operators;
    if (!frs_window_is_open())
        return;
    if (operators->is_caller_due) {
        struct frs_record record = {.type = FRS_RECORD_CALLER, .detail = operators->caller};
        operators->is_caller_due = !frs_emit(&record, sizeof record, NULL);
    }
    uint32_t first = operators->count;
    while (first > 0 && !operators->open[first - 1].is_sent)
        first--;
    for (struct open_operator *open = operators->open + first;
         open < operators->open + operators->count; open++)
        open->is_sent = send_operator(thread, open, operators->names + open->name);
    thread->has_unsent_operators = operators->is_caller_due;
}
