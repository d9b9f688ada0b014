#include "tests/sketch/script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIGITS = 10,
    LEGACY_ID = 10,
    AUTOGRAD_THREAD = 9,
    MAX_DEPTH = 8
};

struct writing {
    struct frs_sketch *sketch;
    int64_t now_us, thread, stack;
    bool is_backward;
    int64_t stream_ends[DIGITS + 1], event_ends[DIGITS], records[DIGITS];
    struct {
        const char *name;
        int64_t start_us;
    } ranges[DIGITS][MAX_DEPTH];
    int depths[DIGITS];
};

struct word {
    const char *name;
    int64_t stream, event, duration_us, value, bytes;
};

static int64_t number_after(const char *text, char mark, int64_t fallback)
{
    const char *found = strchr(text, mark);
    return found ? strtoll(found + 1, NULL, 10) : fallback;
}

static struct word parse(const char *text)
{
    char *name = frs_test_format("%.*s", (int)strcspn(text, "@:*"), text);
    int64_t stream = number_after(text, '@', FRS_NULL);
    char last = name[strlen(name) - 1];
    return (struct word){name,
                         stream == 0 ? LEGACY_ID : stream,
                         isdigit(last) ? last - '0' : -1,
                         number_after(text, '*', 5),
                         number_after(text, ':', FRS_NULL),
                         number_after(text, '+', 1)};
}

/* Whether it is this verb, followed by an event's digit. */
static bool is_on_event(struct word word, const char *verb)
{
    return word.event >= 0 && strlen(word.name) == strlen(verb) + 1 &&
           strncmp(word.name, verb, strlen(verb)) == 0;
}

static struct frs_call_row *add_call(struct writing *writing, enum frs_action action,
                                     struct word word, int64_t until_us)
{
    int64_t end_us = FRS_MAX(writing->now_us, until_us) + 1;
    struct frs_call_row *call =
        frs_sketch_call(writing->sketch, action, word.stream, writing->now_us, end_us);
    call->thread_id = writing->is_backward ? AUTOGRAD_THREAD : writing->thread;
    call->caller_thread_id = writing->is_backward ? writing->thread : FRS_NULL;
    call->stack_id = writing->stack;
    writing->now_us = end_us + 1;
    return call;
}

static void add_op(struct writing *writing, struct word word)
{
    bool is_upload = strcasecmp(word.name, "up") == 0;
    bool is_synchronous = strcmp(word.name, "get") == 0;
    bool is_copy = is_upload || is_synchronous || strcasecmp(word.name, "down") == 0;
    bool is_memset = strcmp(word.name, "set") == 0;
    bool blocks = is_synchronous || strcmp(word.name, "DOWN") == 0;
    int64_t start_us = FRS_MAX(writing->now_us + 1, writing->stream_ends[word.stream]);
    int64_t end_us = writing->stream_ends[word.stream] = start_us + word.duration_us;
    enum frs_action action = is_copy     ? FRS_ACTION_MEMCPY
                             : is_memset ? FRS_ACTION_MEMSET
                                         : FRS_ACTION_LAUNCH;
    struct frs_call_row *call = add_call(writing, action, word, blocks ? end_us : 0);
    call->blocking = blocks;
    call->flags = is_synchronous ? FRS_CALL_FLAG_SYNCHRONOUS : 0;

    struct frs_op_row *op = frs_sketch_op(writing->sketch, call, word.stream, start_us, end_us);
    enum frs_memory_kind host =
        isupper(*word.name) ? FRS_MEMORY_KIND_PAGEABLE : FRS_MEMORY_KIND_PINNED;
    if (is_copy)
        frs_sketch_copy(op, is_upload ? host : FRS_MEMORY_KIND_DEVICE,
                        is_upload ? FRS_MEMORY_KIND_DEVICE : host);
    op->kind = is_memset ? FRS_OP_MEMSET : op->kind;
    op->name = frs_writer_text(writing->sketch->writer, is_copy || is_memset ? NULL : word.name);
    *(is_upload || is_memset ? &op->dst_address : &op->src_address) = word.value;
    op->bytes = word.bytes;
}

/* False if the word is not about an event. */
static bool add_event_call(struct writing *writing, struct word word)
{
    struct frs_call_row *call;
    if (is_on_event(word, "new")) {
        frs_sketch_event(writing->sketch, word.event + 1, word.value);
        call = add_call(writing, FRS_ACTION_EVENT_CREATE, word, 0);
    } else if (is_on_event(word, "r")) {
        call = add_call(writing, FRS_ACTION_EVENT_RECORD, word, 0);
        writing->records[word.event] = call->id;
        writing->event_ends[word.event] = writing->stream_ends[word.stream];
    } else if (is_on_event(word, "w")) {
        call = add_call(writing, FRS_ACTION_STREAM_WAIT, word, 0);
        writing->stream_ends[word.stream] =
            FRS_MAX(writing->stream_ends[word.stream], writing->event_ends[word.event]);
    } else if (is_on_event(word, "e") || is_on_event(word, "q")) {
        call = add_call(writing, *word.name == 'e' ? FRS_ACTION_EVENT_SYNC : FRS_ACTION_EVENT_QUERY,
                        word, writing->event_ends[word.event]);
    } else if (is_on_event(word, "busy")) {
        call = add_call(writing, FRS_ACTION_EVENT_QUERY, word, 0);
        call->result = FRS_RESULT_NOT_READY;
    } else {
        return false;
    }
    call->event_id = word.event + 1;
    if (writing->records[word.event] && writing->records[word.event] != call->id)
        call->record_call_id = writing->records[word.event];
    return true;
}

static void add_sync(struct writing *writing, struct word word)
{
    int64_t until_us = 0;
    for (int stream = 0; stream <= DIGITS; stream++) {
        if (word.stream == FRS_NULL || word.stream == stream)
            until_us = FRS_MAX(until_us, writing->stream_ends[stream]);
    }
    struct frs_call_row *call =
        add_call(writing, word.stream == FRS_NULL ? FRS_ACTION_DEVICE_SYNC : FRS_ACTION_STREAM_SYNC,
                 word, until_us);
    call->device_id = call->context_id = 1;
}

static void add_word(struct writing *writing, struct word word)
{
    if (word.stream == LEGACY_ID)
        frs_sketch_stream(writing->sketch, LEGACY_ID)->kind = FRS_STREAM_KIND_LEGACY;
    if (is_on_event(word, "T")) {
        writing->thread = word.event;
    } else if (strcmp(word.name, "sleep") == 0) {
        writing->now_us += word.duration_us;
    } else if (strcmp(word.name, "at") == 0) {
        writing->stack = word.value;
    } else if (strcmp(word.name, "blocking") == 0) {
        frs_sketch_stream(writing->sketch, word.stream)->kind = FRS_STREAM_KIND_BLOCKING;
    } else if (strcmp(word.name, "priority") == 0) {
        frs_sketch_stream(writing->sketch, word.stream)->priority = word.value;
    } else if (strcmp(word.name, "alloc") == 0) {
        struct frs_call_row *call = add_call(writing, FRS_ACTION_ALLOC, word, 0);
        call->address = word.value;
        call->bytes = word.bytes;
    } else if (strcmp(word.name, "sync") == 0) {
        add_sync(writing, word);
    } else if (!add_event_call(writing, word)) {
        add_op(writing, word);
    }
}

struct frs_sketch *sketch_script(const char *path, const char *script)
{
    struct writing writing = {.sketch = frs_sketch_begin(path), .thread = 1, .stack = FRS_NULL};
    char *rest = frs_test_format("%s", script);
    for (const char *text; (text = strsep(&rest, " "));) {
        int *depth = &writing.depths[writing.thread];
        if (*text == '[') {
            writing.ranges[writing.thread][*depth].name = text + 1;
            writing.ranges[writing.thread][(*depth)++].start_us = writing.now_us++;
        } else if (*text == ']') {
            --*depth;
            frs_sketch_range(writing.sketch, writing.ranges[writing.thread][*depth].name,
                             writing.thread, writing.ranges[writing.thread][*depth].start_us,
                             writing.now_us++);
        } else if (*text == '<' || *text == '>') {
            writing.is_backward = *text == '<';
        } else if (*text) {
            add_word(&writing, parse(text));
        }
    }
    return writing.sketch;
}

const char *write_script(const char *path, const char *script)
{
    frs_sketch_write(sketch_script(path, script));
    return path;
}

const char *repeat(const char *text, int count)
{
    const char *all = "";
    for (int i = 0; i < count; i++)
        all = frs_test_format("%s%s ", all, text);
    return all;
}
