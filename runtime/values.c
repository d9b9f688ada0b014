/* Writing and waiting for words in stream order. */
#include "runtime/call.h"

enum {
    TESTS = FRS_VALUE_EQUAL | FRS_VALUE_AND | FRS_VALUE_NOR
};

static const struct {
    const char *api;
    enum frs_action action;
    uint32_t word_bytes;
    uint32_t allowed_flags;
} forms[] = {
    [FRS_VALUE_WRITE32] = {"frs_stream_write32", FRS_ACTION_WRITE_VALUE, 4, FRS_VALUE_NO_BARRIER},
    [FRS_VALUE_WRITE64] = {"frs_stream_write64", FRS_ACTION_WRITE_VALUE, 8, FRS_VALUE_NO_BARRIER},
    [FRS_VALUE_WAIT32] = {"frs_stream_wait32", FRS_ACTION_WAIT_VALUE, 4, TESTS | FRS_VALUE_FLUSH},
    [FRS_VALUE_WAIT64] = {"frs_stream_wait64", FRS_ACTION_WAIT_VALUE, 8, TESTS | FRS_VALUE_FLUSH},
    [FRS_VALUE_FLUSH_REMOTE_WRITES] = {"frs_stream_flush_remote_writes", FRS_ACTION_STREAM_MARKER,
                                       0, 0},
    [FRS_VALUE_BARRIER] = {"frs_stream_barrier", FRS_ACTION_STREAM_MARKER, 0,
                           FRS_VALUE_DEVICE_SCOPE},
};

static bool check_word(struct frs_call *call, const struct frs_value_op *op, uint32_t bytes)
{
    int32_t device_index;
    int32_t kind = call->backend->memory_kind(op->word, &device_index);
    return frs_call_check(call, kind == FRS_MEMORY_KIND_DEVICE || kind == FRS_MEMORY_KIND_PINNED,
                          "%p is neither device nor pinned memory", op->word) &&
           frs_call_check(call, (uintptr_t)op->word % bytes == 0, "%p is not aligned", op->word) &&
           frs_call_check(call, bytes == 8 || op->value <= UINT32_MAX, "the value is over 32 bits");
}

static bool check(struct frs_call *call, const struct frs_value_op *op)
{
    if (!frs_call_check(call, (size_t)op->action < FRS_COUNT(forms), "unknown action") ||
        !frs_call_check(call, !(op->flags & ~forms[op->action].allowed_flags),
                        "flags %#x do not go with this operation", op->flags))
        return false;
    bool flushes = op->action == FRS_VALUE_FLUSH_REMOTE_WRITES || op->flags & FRS_VALUE_FLUSH;
    if (flushes && !call->device->info.can_flush_remote_writes)
        return frs_call_refuse(call, -ENOTSUP, "flushing remote writes is unsupported here");
    return !forms[op->action].word_bytes || check_word(call, op, forms[op->action].word_bytes);
}

static int enqueue(struct frs_stream stream, struct frs_value_op op)
{
    static const uint32_t test_flags[] = {
        [FRS_VALUE_EQUAL] = FRS_CALL_FLAG_VALUE_EQUAL,
        [FRS_VALUE_AND] = FRS_CALL_FLAG_VALUE_AND,
        [FRS_VALUE_NOR] = FRS_CALL_FLAG_VALUE_NOR,
    };
    uint32_t word_bytes = forms[op.action].word_bytes;
    FRS_NAMED_CALL(call, forms[op.action].api, forms[op.action].action);
    call.request.flags =
        test_flags[op.flags & TESTS] | (word_bytes == 8 ? FRS_CALL_FLAG_VALUE_64 : 0);
    call.seen.address = word_bytes ? (uintptr_t)op.word : 0;
    call.seen.value = op.value;
    if (frs_call_on_stream(&call, stream) && check(&call, &op) && frs_call_enter(&call))
        call.status = call.backend->value_ops(call.request.stream, &op, 1);
    return frs_call_end(&call);
}

int frs_stream_write32(struct frs_stream stream, uint32_t *word, uint32_t value, uint32_t flags)
{
    return enqueue(stream, (struct frs_value_op){FRS_VALUE_WRITE32, flags, word, value});
}

int frs_stream_write64(struct frs_stream stream, uint64_t *word, uint64_t value, uint32_t flags)
{
    return enqueue(stream, (struct frs_value_op){FRS_VALUE_WRITE64, flags, word, value});
}

int frs_stream_wait32(struct frs_stream stream, uint32_t *word, uint32_t value, uint32_t flags)
{
    return enqueue(stream, (struct frs_value_op){FRS_VALUE_WAIT32, flags, word, value});
}

int frs_stream_wait64(struct frs_stream stream, uint64_t *word, uint64_t value, uint32_t flags)
{
    return enqueue(stream, (struct frs_value_op){FRS_VALUE_WAIT64, flags, word, value});
}

int frs_stream_flush_remote_writes(struct frs_stream stream)
{
    return enqueue(stream, (struct frs_value_op){.action = FRS_VALUE_FLUSH_REMOTE_WRITES});
}

int frs_stream_barrier(struct frs_stream stream, uint32_t flags)
{
    return enqueue(stream, (struct frs_value_op){.action = FRS_VALUE_BARRIER, .flags = flags});
}

int frs_stream_batch(struct frs_stream stream, const struct frs_value_op *ops, size_t count)
{
    FRS_UNSEEN_CALL(call);
    bool is_valid = frs_call_on_stream(&call, stream) && (!count || frs_call_needs(&call, ops)) &&
                    frs_call_check(&call, count <= FRS_MAX_VALUE_OPS, "a batch holds at most %d",
                                   FRS_MAX_VALUE_OPS);
    for (size_t i = 0; is_valid && i < count; i++)
        is_valid = check(&call, &ops[i]);
    if (is_valid && frs_is_watched()) {
        /* One call can report only one word, so a watched batch is made one operation at a time. */
        for (size_t i = 0; i < count && !call.status; i++)
            call.status = enqueue(stream, ops[i]);
    } else if (is_valid && count) {
        call.status = call.backend->value_ops(call.request.stream, ops, count);
    }
    return frs_call_end(&call);
}
