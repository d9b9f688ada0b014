/*
 * NCCL's payloads hold no addresses, so the preload stands in front of its functions. A call's
 * buffers wait here until the outermost group ends, since that is what launches the kernels.
 */
#include "tracer/preload/memory/nccl_buffers.h"

#include <pthread.h>

#include "common/vec.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/nvtx/real_nccl.h"

/* Each of their arguments is a number or a pointer, and none has more than nine. */
#define PARAMETERS                                                                             \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h, uintptr_t i
typedef int nccl_function(PARAMETERS);

/* How much of a buffer a rank touches, in multiples of the count. */
enum share {
    NOTHING,
    ONE,
    ALL, /* one for each rank */
    ONE_AT_ROOT,
    ALL_AT_ROOT,
    ONE_BUT_AT_ROOT,
};

/* The positions of its arguments. The type follows the count, and the stream the communicator. */
struct signature {
    enum share read, written;
    uint8_t send, receive, count, communicator;
};

/* The default streams of all devices have the same handles. */
struct device_stream {
    uint64_t handle;
    int ordinal; /* -1 if the handle is enough */
};

struct buffer {
    struct frs_access_part access;
    struct device_stream stream;
};
typedef FRS_VEC(struct buffer) buffer_list;

static _Thread_local struct {
    unsigned depth; /* of groups and calls */
    bool is_in_call;
    buffer_list buffers;
} this_thread;

static pthread_key_t exit_key;

static void free_buffers(void *buffers)
{
    frs_vec_free((buffer_list *)buffers);
}

static void make_exit_key(void)
{
    pthread_key_create(&exit_key, free_buffers);
}

static void keep(uint64_t address, uint64_t bytes, bool writes, struct device_stream stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    pthread_setspecific(exit_key, &this_thread.buffers);
    struct buffer buffer = {frs_access_of(address, bytes, writes, FRS_SOURCE_DECLARED), stream};
    if (frs_vec_push(&this_thread.buffers, buffer))
        frs_emit_note(FRS_NOTE_PROBLEM, 1, "buffers of NCCL's, lost for want of memory");
}

static uint64_t multiple(enum share share, int size, bool is_root)
{
    const uint64_t multiples[] = {[ONE] = 1,
                                  [ALL] = size,
                                  [ONE_AT_ROOT] = is_root,
                                  [ALL_AT_ROOT] = is_root ? size : 0,
                                  [ONE_BUT_AT_ROOT] = !is_root};
    return multiples[share];
}

static void declare(struct signature signature, const uintptr_t *arguments, const void *real)
{
    /* By ncclDataType_t. */
    static const uint8_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    uint32_t type = arguments[signature.count + 1];
    void *communicator = (void *)arguments[signature.communicator];
    int size = 1, rank = 0;
    bool needs_rank = signature.read > ONE || signature.written > ONE;
    if (type >= FRS_COUNT(type_bytes) || !communicator ||
        (needs_rank && !frs_nccl_ask_member(real, communicator, &size, &rank)))
        return;
    bool is_root = (int)arguments[signature.communicator - 1] == rank;
    uint64_t handle = arguments[signature.communicator + 1];
    struct device_stream stream = {
        handle ? handle : FRS_OBSERVED_LEGACY_STREAM,
        handle <= FRS_OBSERVED_PER_THREAD_STREAM ? frs_nccl_ask_device(real, communicator) : -1};
    uint64_t send = arguments[signature.send], receive = arguments[signature.receive];
    uint64_t unit = arguments[signature.count] * type_bytes[type];
    uint64_t read = unit * multiple(signature.read, size, is_root);
    uint64_t written = unit * multiple(signature.written, size, is_root);
    keep(send, read, false, stream);
    /* A broadcast or a gather in place leaves a rank's own part as it is. */
    bool is_copy = signature.read == ONE_AT_ROOT || read < written;
    if (is_copy && read && send - receive < written) {
        keep(receive, send - receive, true, stream);
        keep(send + read, written - FRS_MIN(send - receive + read, written), true, stream);
    } else {
        keep(receive, written, true, stream);
    }
}

void frs_nccl_add_accesses(uint64_t stream, int ordinal)
{
    frs_vec_each(buffer, &this_thread.buffers) {
        if (buffer->stream.handle == stream &&
            (buffer->stream.ordinal < 0 || buffer->stream.ordinal == ordinal))
            frs_accesses_add(buffer->access);
    }
}

static void leave_level(void)
{
    if (this_thread.depth > 0 && --this_thread.depth == 0)
        this_thread.buffers.count = 0;
}

static int pass_on(nccl_function *real, struct signature signature, PARAMETERS)
{
    if (!real)
        return FRS_NCCL_SYSTEM_ERROR;
    /* ncclBcast() calls ncclBroadcast(). */
    bool was_in_call = this_thread.is_in_call;
    int saved_errno = errno;
    if (frs_records_accesses() && !was_in_call)
        declare(signature, (const uintptr_t[]){a, b, c, d, e, f, g, h, i}, real);
    errno = saved_errno;
    this_thread.is_in_call = true;
    this_thread.depth++;
    int result = real(a, b, c, d, e, f, g, h, i);
    leave_level();
    this_thread.is_in_call = was_in_call;
    return result;
}

#define STAND_IN_FRONT(name, ...)                                                                 \
    FRS_EXPORT nccl_function name;                                                                \
    int name(PARAMETERS)                                                                          \
    {                                                                                             \
        return pass_on(FRS_REAL_NCCL(name), (struct signature){__VA_ARGS__}, a, b, c, d, e, f, g, \
                       h, i);                                                                     \
    }
/* The second form has one more argument at its end. */
#define COLLECTIVE(name, read, written, communicator)          \
    STAND_IN_FRONT(name, read, written, 0, 1, 2, communicator) \
    STAND_IN_FRONT(name##Config, read, written, 0, 1, 2, communicator)

COLLECTIVE(ncclAllReduce, ONE, ONE, 5)
COLLECTIVE(ncclReduce, ONE, ONE_AT_ROOT, 6)
COLLECTIVE(ncclBroadcast, ONE_AT_ROOT, ONE, 5)
COLLECTIVE(ncclAllGather, ONE, ALL, 4)
COLLECTIVE(ncclReduceScatter, ALL, ONE, 5)
COLLECTIVE(ncclAlltoAll, ALL, ALL, 4)
COLLECTIVE(ncclGather, ONE, ALL_AT_ROOT, 5)
COLLECTIVE(ncclScatter, ALL_AT_ROOT, ONE, 5)
STAND_IN_FRONT(ncclBcast, ONE_AT_ROOT, ONE_BUT_AT_ROOT, 0, 0, 1, 4)
STAND_IN_FRONT(ncclSend, ONE, NOTHING, 0, 0, 1, 4)
STAND_IN_FRONT(ncclRecv, NOTHING, ONE, 0, 0, 1, 4)

FRS_EXPORT int ncclGroupStart(void);
FRS_EXPORT int ncclGroupEnd(void);
FRS_EXPORT int ncclGroupSimulateEnd(void *info);

int ncclGroupStart(void)
{
    int (*real)(void) = FRS_REAL_NCCL(ncclGroupStart);
    this_thread.depth++;
    return real ? real() : FRS_NCCL_SYSTEM_ERROR;
}

int ncclGroupEnd(void)
{
    int (*real)(void) = FRS_REAL_NCCL(ncclGroupEnd);
    int result = real ? real() : FRS_NCCL_SYSTEM_ERROR;
    leave_level();
    return result;
}

int ncclGroupSimulateEnd(void *info)
{
    int (*real)(void *) = FRS_REAL_NCCL(ncclGroupSimulateEnd);
    int result = real ? real(info) : FRS_NCCL_SYSTEM_ERROR;
    leave_level();
    return result;
}
