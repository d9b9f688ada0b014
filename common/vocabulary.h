/*
 * The words that the runtime, the tracer and the trace file share. Traces store these numbers, so
 * a list only ever grows at its end.
 */
#pragma once

#include <string.h>

#include "common/base.h"

/* The name of the emulator's devices, by which a trace is known to be emulated. */
#define FRS_EMULATOR_DEVICE_NAME "Freshet emulator (not a GPU)"

#define FRS_CALL_KINDS(X)                  \
    X(FRS_CALL_OTHER, "other")             \
    X(FRS_CALL_CREATE, "create")           \
    X(FRS_CALL_DESTROY, "destroy")         \
    X(FRS_CALL_ENQUEUE, "enqueue")         \
    X(FRS_CALL_RECORD, "record")           \
    X(FRS_CALL_WAIT, "wait")               \
    X(FRS_CALL_SYNCHRONIZE, "synchronize") \
    X(FRS_CALL_QUERY, "query")             \
    X(FRS_CALL_ALLOC, "alloc")             \
    X(FRS_CALL_FREE, "free")               \
    X(FRS_CALL_CAPTURE, "capture")

/* What a call does, whichever API it was made through, and the kind that this falls under. */
#define FRS_ACTIONS(X)                                                                      \
    X(FRS_ACTION_OTHER, "other", FRS_CALL_OTHER)                                            \
    X(FRS_ACTION_STREAM_CREATE, "stream_create", FRS_CALL_CREATE)                           \
    X(FRS_ACTION_STREAM_DESTROY, "stream_destroy", FRS_CALL_DESTROY)                        \
    X(FRS_ACTION_EVENT_CREATE, "event_create", FRS_CALL_CREATE)                             \
    X(FRS_ACTION_EVENT_DESTROY, "event_destroy", FRS_CALL_DESTROY)                          \
    X(FRS_ACTION_CONTEXT_CREATE, "context_create", FRS_CALL_CREATE)                         \
    X(FRS_ACTION_CONTEXT_DESTROY, "context_destroy", FRS_CALL_DESTROY)                      \
    X(FRS_ACTION_LAUNCH, "launch", FRS_CALL_ENQUEUE)                                        \
    X(FRS_ACTION_MEMCPY, "memcpy", FRS_CALL_ENQUEUE)                                        \
    X(FRS_ACTION_MEMSET, "memset", FRS_CALL_ENQUEUE)                                        \
    X(FRS_ACTION_HOST_FN, "host_fn", FRS_CALL_ENQUEUE)                                      \
    X(FRS_ACTION_GRAPH_LAUNCH, "graph_launch", FRS_CALL_ENQUEUE)                            \
    X(FRS_ACTION_WRITE_VALUE, "write_value", FRS_CALL_ENQUEUE)                              \
    X(FRS_ACTION_WAIT_VALUE, "wait_value", FRS_CALL_WAIT)                                   \
    X(FRS_ACTION_PREFETCH, "prefetch", FRS_CALL_ENQUEUE)                                    \
    /* Takes a place in a stream and leaves no op: a barrier, an attach, a graph upload. */ \
    X(FRS_ACTION_STREAM_MARKER, "stream_marker", FRS_CALL_ENQUEUE)                          \
    X(FRS_ACTION_EVENT_RECORD, "event_record", FRS_CALL_RECORD)                             \
    X(FRS_ACTION_CONTEXT_RECORD, "context_record", FRS_CALL_RECORD)                         \
    X(FRS_ACTION_STREAM_WAIT, "stream_wait", FRS_CALL_WAIT)                                 \
    X(FRS_ACTION_CONTEXT_WAIT, "context_wait", FRS_CALL_WAIT)                               \
    X(FRS_ACTION_STREAM_SYNC, "stream_sync", FRS_CALL_SYNCHRONIZE)                          \
    X(FRS_ACTION_EVENT_SYNC, "event_sync", FRS_CALL_SYNCHRONIZE)                            \
    X(FRS_ACTION_DEVICE_SYNC, "device_sync", FRS_CALL_SYNCHRONIZE)                          \
    X(FRS_ACTION_STREAM_QUERY, "stream_query", FRS_CALL_QUERY)                              \
    X(FRS_ACTION_EVENT_QUERY, "event_query", FRS_CALL_QUERY)                                \
    X(FRS_ACTION_EVENT_ELAPSED, "event_elapsed", FRS_CALL_OTHER)                            \
    X(FRS_ACTION_ALLOC, "alloc", FRS_CALL_ALLOC)                                            \
    X(FRS_ACTION_FREE, "free", FRS_CALL_FREE)                                               \
    X(FRS_ACTION_ALLOC_HOST, "alloc_host", FRS_CALL_ALLOC)                                  \
    X(FRS_ACTION_FREE_HOST, "free_host", FRS_CALL_FREE)                                     \
    X(FRS_ACTION_ALLOC_ASYNC, "alloc_async", FRS_CALL_ALLOC)                                \
    X(FRS_ACTION_FREE_ASYNC, "free_async", FRS_CALL_FREE)                                   \
    X(FRS_ACTION_CAPTURE_BEGIN, "capture_begin", FRS_CALL_CAPTURE)                          \
    X(FRS_ACTION_CAPTURE_END, "capture_end", FRS_CALL_CAPTURE)                              \
    X(FRS_ACTION_GRAPH_INSTANTIATE, "graph_instantiate", FRS_CALL_CREATE)                   \
    X(FRS_ACTION_GRAPH_UPDATE, "graph_update", FRS_CALL_OTHER)                              \
    X(FRS_ACTION_GRAPH_DESTROY, "graph_destroy", FRS_CALL_DESTROY)                          \
    X(FRS_ACTION_EVENT_EXPORT, "event_export", FRS_CALL_OTHER)                              \
    X(FRS_ACTION_EVENT_IMPORT, "event_import", FRS_CALL_CREATE)                             \
    X(FRS_ACTION_SEMAPHORE_SIGNAL, "semaphore_signal", FRS_CALL_ENQUEUE)                    \
    X(FRS_ACTION_SEMAPHORE_WAIT, "semaphore_wait", FRS_CALL_WAIT)                           \
    X(FRS_ACTION_MODULE_LOAD, "module_load", FRS_CALL_OTHER)                                \
    X(FRS_ACTION_PROFILER_START, "profiler_start", FRS_CALL_OTHER)                          \
    X(FRS_ACTION_PROFILER_STOP, "profiler_stop", FRS_CALL_OTHER)

#define FRS_OP_KINDS(X)          \
    X(FRS_OP_KERNEL, "kernel")   \
    X(FRS_OP_MEMCPY, "memcpy")   \
    X(FRS_OP_MEMSET, "memset")   \
    X(FRS_OP_HOST_FN, "host_fn") \
    X(FRS_OP_GRAPH, "graph")     \
    X(FRS_OP_MIGRATION, "migration")

#define FRS_DIRECTIONS(X)         \
    X(FRS_DIRECTION_HTOD, "HtoD") \
    X(FRS_DIRECTION_DTOH, "DtoH") \
    X(FRS_DIRECTION_DTOD, "DtoD") \
    X(FRS_DIRECTION_HTOH, "HtoH") \
    X(FRS_DIRECTION_PTOP, "PtoP")

#define FRS_MEMORY_KINDS(X)                 \
    X(FRS_MEMORY_KIND_PAGEABLE, "pageable") \
    X(FRS_MEMORY_KIND_PINNED, "pinned")     \
    X(FRS_MEMORY_KIND_DEVICE, "device")     \
    X(FRS_MEMORY_KIND_MANAGED, "managed")   \
    X(FRS_MEMORY_KIND_ARRAY, "array")

#define FRS_STREAM_KINDS(X)                     \
    X(FRS_STREAM_KIND_LEGACY, "legacy")         \
    X(FRS_STREAM_KIND_PER_THREAD, "per_thread") \
    X(FRS_STREAM_KIND_BLOCKING, "blocking")     \
    X(FRS_STREAM_KIND_NONBLOCKING, "nonblocking")

#define FRS_RANGE_KINDS(X)                                                        \
    /* NVTX push and pop, libfreshet's ranges, a framework's user annotations. */ \
    X(FRS_RANGE_ANNOTATION, "annotation")                                         \
    X(FRS_RANGE_OPERATOR, "operator")                                             \
    /* NVTX start and end: it need not nest, and may end on another thread. */    \
    X(FRS_RANGE_INTERVAL, "interval")                                             \
    X(FRS_RANGE_MARK, "mark")

#define FRS_STALL_KINDS(X)                    \
    X(FRS_STALL_LAUNCH_QUEUE, "launch_queue") \
    X(FRS_STALL_LAZY_LOADING, "lazy_loading") \
    X(FRS_STALL_TRACER, "tracer")

#define FRS_NOTE_KINDS(X)                                                                       \
    /* Records that were lost. Their counts add up to meta's dropped_records. */                \
    X(FRS_NOTE_DROPPED, "dropped")                                                              \
    /* Ops that are rows, but whose times never came or made no sense. */                       \
    X(FRS_NOTE_UNTIMED, "untimed")                                                              \
    /* Input that has no place in a trace. */                                                   \
    X(FRS_NOTE_SKIPPED, "skipped")                                                              \
    /* What the source could not tell. */                                                       \
    X(FRS_NOTE_UNKNOWN, "unknown")                                                              \
    /* Why work may be missing altogether: CUPTI was taken, the input was cut off. */           \
    X(FRS_NOTE_PROBLEM, "problem")                                                              \
    X(FRS_NOTE_INFO, "info")                                                                    \
    /* No work is missing, but the input may not be what was meant: a trace was passed over. */ \
    X(FRS_NOTE_WARNING, "warning")

#define FRS_ACCESS_MODES(X)  \
    X(FRS_MODE_READ, "read") \
    X(FRS_MODE_WRITE, "write")

/* How an access is known. */
#define FRS_ACCESS_SOURCES(X)                                                                 \
    /* By the program to libfreshet, or by the arguments of a copy or of an NCCL function. */ \
    X(FRS_SOURCE_DECLARED, "declared")                                                        \
    X(FRS_SOURCE_SCHEMA, "schema")                                                            \
    /* A tensor that a kernel of torch.compile's was given. It may write one that it seems to \
     * read. */                                                                               \
    X(FRS_SOURCE_ARGUMENT, "argument")                                                        \
    /* A word among a kernel's parameters that points into a live block. */                   \
    X(FRS_SOURCE_INFERRED, "inferred")

#define FRS_ENUMERATOR(symbol, ...) symbol,
enum frs_call_kind {
    FRS_CALL_KINDS(FRS_ENUMERATOR)
};
enum frs_action {
    FRS_ACTIONS(FRS_ENUMERATOR) FRS_ACTION_COUNT
};
enum frs_op_kind {
    FRS_OP_KINDS(FRS_ENUMERATOR)
};
enum frs_direction {
    FRS_DIRECTIONS(FRS_ENUMERATOR)
};
enum frs_memory_kind {
    FRS_MEMORY_KINDS(FRS_ENUMERATOR)
};
enum frs_stream_kind {
    FRS_STREAM_KINDS(FRS_ENUMERATOR)
};
enum frs_range_kind {
    FRS_RANGE_KINDS(FRS_ENUMERATOR)
};
enum frs_stall_kind {
    FRS_STALL_KINDS(FRS_ENUMERATOR)
};
enum frs_note_kind {
    FRS_NOTE_KINDS(FRS_ENUMERATOR)
};
enum frs_access_mode {
    FRS_ACCESS_MODES(FRS_ENUMERATOR)
};
enum frs_access_source {
    FRS_ACCESS_SOURCES(FRS_ENUMERATOR)
};

/* allocations.flags */
enum {
    FRS_BLOCK_CACHED = 1,   /* PyTorch's allocator cut it from one of the driver's */
    FRS_BLOCK_CAPTURED = 2, /* allocated while a graph was being captured */
    FRS_BLOCK_FREED_IN_CAPTURE = 4,
};

/* An access is a run of bytes, which may repeat in rows, and those in planes. */
enum {
    FRS_STRIDE_LEVELS = 2
};

/* The name of a range, of no length, that marks where Work::wait() of torch.distributed returned.
 */
#define FRS_WORK_WAIT_RANGE "c10d::Work::wait"

/* calls.result is CUDA's own code, whichever backend ran the call. */
enum {
    FRS_RESULT_SUCCESS = 0,
    FRS_RESULT_NOT_READY = 600,
    FRS_RESULT_UNKNOWN_ERROR = 999
};

/* events.flags are CUDA's. */
enum {
    FRS_EVENT_FLAG_BLOCKING_SYNC = 1,
    FRS_EVENT_FLAG_DISABLE_TIMING = 2,
    FRS_EVENT_FLAG_INTERPROCESS = 4,
};

/* calls.flags */
enum {
    FRS_CALL_FLAG_CAPTURED = 1,    /* went into a graph, and ran nothing */
    FRS_CALL_FLAG_SYNCHRONOUS = 2, /* a copy or memset without "Async" in its name */
    FRS_CALL_FLAG_VALUE_64 = 4,    /* a value operation on 64 bits */
    /* A value wait's test. With none of these, it is a wrapping "at least". */
    FRS_CALL_FLAG_VALUE_EQUAL = 8,
    FRS_CALL_FLAG_VALUE_AND = 16,
    FRS_CALL_FLAG_VALUE_NOR = 32,
    /* Made before the capture window opened, and kept because its work was still pending. */
    FRS_CALL_FLAG_BEFORE_WINDOW = 64,
    /* A launch whose attributes record calls.event_id once its blocks have begun or triggered. */
    FRS_CALL_FLAG_EARLY_EVENT = 128,
};

/* ops.flags */
enum {
    FRS_OP_FLAG_DEPENDENT_LAUNCH = 1, /* may start before its predecessor on the stream ends */
    FRS_OP_FLAG_COOPERATIVE = 2,
    FRS_OP_FLAG_STRIDED = 4, /* 2D, 3D or batched: the addresses do not bound what it touches */
    /* CUPTI was made to hand over its record before it had ended, so it has no times. */
    FRS_OP_FLAG_UNFINISHED = 8,
    FRS_OP_FLAG_PREFETCH = 32, /* a migration that the program asked for, and no page fault */
    /* Its source gave it times that cannot be true, so it has none. */
    FRS_OP_FLAG_IMPOSSIBLE_TIMES = 16,
};

struct frs_vocabulary {
    const char *const *words;
    int64_t count;
};

extern const struct frs_vocabulary frs_call_kinds, frs_actions, frs_op_kinds, frs_directions,
    frs_memory_kinds, frs_stream_kinds, frs_range_kinds, frs_stall_kinds, frs_note_kinds,
    frs_access_modes, frs_access_sources;

/* NULL for FRS_NULL and for a number outside the list. */
const char *frs_word(const struct frs_vocabulary *vocabulary, int64_t number);
/* FRS_NULL for NULL and for a word outside the list. */
int64_t frs_word_number(const struct frs_vocabulary *vocabulary, const char *word);

#define FRS_ACTION_KIND(symbol, word, kind) kind,

static inline enum frs_call_kind frs_action_kind(int64_t action)
{
    static const uint8_t kinds[] = {FRS_ACTIONS(FRS_ACTION_KIND)};
    return action >= 0 && action < FRS_ACTION_COUNT ? kinds[action] : FRS_CALL_OTHER;
}

/* By its name as the driver has it. */
static inline bool frs_is_nccl_kernel(const char *name)
{
    /* A mangled name begins with "_Z" and its length. */
    if (name[0] == '_' && name[1] == 'Z')
        name += 2 + strspn(name + 2, "0123456789");
    return name[0] == 'n' && strncmp(name, "nccl", 4) == 0;
}
