/*
 * libfreshet: CUDA streams for C, on a GPU or on the CPU's threads, under the same rules.
 *
 * Errors     A function that returns int gives 0 or a negative errno, and frs_last_error() then
 *            names the call, the stream and the cause. The library never prints or exits.
 *              -EINVAL     a bad argument             -EBADF   a destroyed or foreign handle
 *              -ENODEV     no such device, or driver  -ENOTSUP the backend has no such feature
 *              -ENOMEM     out of memory              -EAGAIN  the work is still pending
 *              -EPERM      not allowed now: during a capture, or inside a host function
 *              -ECANCELED  the capture was invalidated
 *              -EIO        any other driver error
 * Handles    Devices, streams, events and the rest are small values: copy them freely. Whoever
 *            creates an object destroys it, which may be done while its work is pending.
 * Threads    Any thread may call any function on any handle. Host functions and CPU kernels must
 *            not call functions that take a device or a handle.
 * Contexts   Only frs_device_bind() changes the thread's current CUDA context. A device's primary
 *            context is retained from its first use.
 * Options    Set .size to the struct's sizeof, and leave the rest zero for the defaults. NULL means
 *            all defaults. These structs grow at their end.
 * Pointers   Strings and arrays are copied before a call returns, unless it says otherwise. Native
 *            handles are void *, so that this header needs none of CUDA's.
 */
#ifndef FRESHET_H
#define FRESHET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, as "0.1.0". */
const char *frs_version(void);

/* One line about this thread's latest failure, valid until its next one. */
const char *frs_last_error(void);

/* ---- Devices ---- */

/* Only the first two have a backend. The others parse and print; using one gives -ENOTSUP. */
enum frs_device_type {
    FRS_DEVICE_CPU,
    FRS_DEVICE_CUDA,
    FRS_DEVICE_HIP,
    FRS_DEVICE_XPU,
    FRS_DEVICE_MPS,
    FRS_DEVICE_META,
    FRS_DEVICE_XLA,
    FRS_DEVICE_VULKAN,
    FRS_DEVICE_OPENCL,
    FRS_DEVICE_HPU,
    FRS_DEVICE_IPU,
    FRS_DEVICE_MTIA
};

struct frs_device {
    enum frs_device_type type;
    int32_t index; /* FRS_CURRENT_DEVICE: whichever is current on the thread that uses it */
};

enum {
    FRS_CURRENT_DEVICE = -1,
    FRS_PRINT_BYTES = 64 /* holds any printed device or stream */
};

/* "cpu", "cuda" or "cuda:1". Refuses "cuda:", "cuda:-1", "cuda:01" and "cpu:1". */
int frs_device_parse(const char *text, struct frs_device *device);
/* Returns `text`. */
char *frs_device_print(struct frs_device device, char text[FRS_PRINT_BYTES]);
/* These compare values: "cuda" is not "cuda:0". */
bool frs_device_equal(struct frs_device a, struct frs_device b);
uint64_t frs_device_hash(struct frs_device device);

/* A machine with no driver has 0 CUDA devices. The CPU is one device. */
int frs_device_count(enum frs_device_type type, int32_t *count);
/* The first GPU if there is one, and otherwise the CPU. */
struct frs_device frs_device_preferred(void);
/* Each thread has a current device of each type, at first the one with index 0. */
int frs_device_get_current(enum frs_device_type type, struct frs_device *device);
int frs_device_set_current(struct frs_device device);
/*
 * Also makes its primary context current on this thread, as cudaSetDevice() does. Calls on the
 * device then need not switch contexts, which makes them a little faster.
 */
int frs_device_bind(struct frs_device device);

/* On the CPU an "SM" is a core, and the limits of an SM are 0. */
struct frs_device_info {
    size_t size;
    char name[256];
    uint64_t memory_bytes;
    int32_t compute_major;
    int32_t compute_minor;
    int32_t sm_count;
    int32_t threads_per_sm;
    int32_t blocks_per_sm;
    int32_t registers_per_sm;
    int32_t shared_bytes_per_sm;
    int32_t threads_per_block;
    int32_t shared_bytes_per_block; /* the most that a kernel can be allowed */
    int32_t copy_engines;
    int32_t least_priority;    /* 0 */
    int32_t greatest_priority; /* the lowest number, and the most urgent */
    int32_t driver_version;    /* 13000 is CUDA 13.0 */
    bool can_flush_remote_writes;
};

/* Set info->size first. */
int frs_device_get_info(struct frs_device device, struct frs_device_info *info);
int frs_device_priority_range(struct frs_device device, int32_t *least, int32_t *greatest);
int frs_device_free_bytes(struct frs_device device, uint64_t *bytes);
/* Waits for all work so far on all its streams (on CUDA, those of its primary context). */
int frs_device_synchronize(struct frs_device device);

/* ---- Streams ---- */

struct frs_stream {
    struct frs_device device;
    uint64_t id;
};

bool frs_stream_equal(struct frs_stream a, struct frs_stream b);
uint64_t frs_stream_hash(struct frs_stream stream);
/* "stream 3 on cuda:0". Returns `text`. */
char *frs_stream_print(struct frs_stream stream, char text[FRS_PRINT_BYTES]);
/* Its id, device index and device type. They mean nothing in another process. */
void frs_stream_pack(struct frs_stream stream, int64_t packed[3]);
/* Fails unless `packed` names a live stream on a device of this type. */
int frs_stream_unpack(const int64_t packed[3], enum frs_device_type type,
                      struct frs_stream *stream);

/* CUDA's legacy stream: it waits for every blocking stream of the device, and they for it. */
int frs_stream_get_default(struct frs_device device, struct frs_stream *stream);
/* Stands for a different blocking stream in each thread that uses it. */
int frs_stream_get_per_thread(struct frs_device device, struct frs_stream *stream);
/* Each thread has a current stream on each device, at first the default stream. */
int frs_stream_get_current(struct frs_device device, struct frs_stream *stream);
/* Sets it for the stream's device. The current device stays as it is. */
int frs_stream_set_current(struct frs_stream stream);

/* A lower number is more urgent, and any number is clamped to the device's range. */
enum {
    FRS_PRIORITY_NORMAL = 0,
    FRS_PRIORITY_HIGH = -1000000,
    FRS_POOL_STREAMS = 32
};

/*
 * Each device has a pool of FRS_POOL_STREAMS non-blocking streams for each priority, made as they
 * are needed and handed out in turn. They are shared, and cannot be destroyed.
 */
int frs_stream_from_pool(struct frs_device device, int32_t priority, struct frs_stream *stream);
int frs_device_synchronize_pools(struct frs_device device);

enum frs_stream_flag {
    FRS_STREAM_BLOCKING = 1 /* is ordered with the default stream; by default a stream is not */
};

struct frs_stream_opts {
    size_t size;
    const char *name;    /* shown in traces and errors */
    void *context;       /* a CUcontext of the device, which must outlive it; NULL: the primary */
    int32_t priority;    /* only reported on the CPU, where all streams run at once */
    uint32_t flags;      /* enum frs_stream_flag */
    uint32_t max_events; /* that frs_stream_wait_stream() keeps for this stream; 0: 128 */
    uint32_t reserved;
};

int frs_stream_create(struct frs_device device, const struct frs_stream_opts *opts,
                      struct frs_stream *stream);
/* Returns at once. Pending work still runs. */
int frs_stream_destroy(struct frs_stream stream);

enum frs_ownership {
    FRS_BORROWED, /* frs_stream_destroy() only lets go of it */
    FRS_OWNED     /* frs_stream_destroy() destroys it */
};

/*
 * Wraps a CUstream or cudaStream_t. The special handles (NULL, legacy, per-thread) are taken to be
 * of the current context, or else of the current device, and can only be borrowed. Any other must
 * be a live stream: the driver does not check.
 */
int frs_stream_wrap(void *native, enum frs_ownership ownership, struct frs_stream *stream);

/* How a thread waits in frs_stream_synchronize(). */
enum frs_wait_policy {
    FRS_WAIT_AUTO,
    FRS_WAIT_SPIN,
    FRS_WAIT_YIELD,
    FRS_WAIT_BLOCK
};

struct frs_stream_info {
    size_t size;
    char name[128]; /* empty if it has none */
    void *native;   /* the CUstream or cudaStream_t, borrowed; NULL on the CPU */
    void *context;  /* the CUcontext; NULL on the CPU */
    int32_t priority;
    uint32_t flags; /* enum frs_stream_flag */
    enum frs_wait_policy wait_policy;
};

/* Set info->size first. */
int frs_stream_get_info(struct frs_stream stream, struct frs_stream_info *info);
/* The CUstream or cudaStream_t, borrowed, for other CUDA code. -ENOTSUP on the CPU. */
int frs_stream_get_native(struct frs_stream stream, void **native);
/* A name is cut to 127 bytes. */
int frs_stream_set_name(struct frs_stream stream, const char *name);
int frs_stream_set_wait_policy(struct frs_stream stream, enum frs_wait_policy policy);
/* The wait policy, and on CUDA whatever else the driver counts as an attribute. */
int frs_stream_copy_attributes(struct frs_stream to, struct frs_stream from);

/* 0 if all its work so far is done, -EAGAIN if not. */
int frs_stream_query(struct frs_stream stream);
int frs_stream_synchronize(struct frs_stream stream);

/*
 * Makes later work on `stream` wait for all that `other` has so far, which may be on another
 * device of the same type. It records one of the events that `other` keeps for this purpose.
 */
int frs_stream_wait_stream(struct frs_stream stream, struct frs_stream other);
/* Destroys those events. Waits already made still hold. */
int frs_stream_clear_events(struct frs_stream stream);

/* Runs on a thread of the backend, after the stream's earlier work and before its later work. */
typedef void frs_host_fn(void *user);
int frs_stream_call(struct frs_stream stream, frs_host_fn *function, void *user);

/* ---- Events ---- */

struct frs_event {
    uint64_t id;
};

enum frs_event_flag {
    FRS_EVENT_TIMING = 1,        /* can be timed, which makes it dearer */
    FRS_EVENT_BLOCKING_SYNC = 2, /* frs_event_synchronize() sleeps, as it always does on the CPU */
    FRS_EVENT_INTERPROCESS = 4   /* can be exported; not with FRS_EVENT_TIMING */
};

int frs_event_create(struct frs_device device, uint32_t flags, struct frs_event *event);
int frs_event_destroy(struct frs_event event);
/* Makes it stand for the stream's work so far. Both must be of one device and context. */
int frs_event_record(struct frs_event event, struct frs_stream stream);
/* Creates an event in the stream's context, and records it. */
int frs_event_record_new(struct frs_stream stream, uint32_t flags, struct frs_event *event);
/* Binds to the event's latest record, whatever is recorded later. With none, waits for nothing. */
int frs_stream_wait_event(struct frs_stream stream, struct frs_event event);
/* 0 if it is done or was never recorded, -EAGAIN if not. */
int frs_event_query(struct frs_event event);
int frs_event_synchronize(struct frs_event event);
/* Both need FRS_EVENT_TIMING and a record. -EAGAIN while either is pending. */
int frs_event_elapsed_ns(struct frs_event start, struct frs_event end, int64_t *ns);
/* The CUevent or cudaEvent_t, borrowed. -ENOTSUP on the CPU. */
int frs_event_get_native(struct frs_event event, void **native);

/* Plain bytes to send to another process. -ENOTSUP on the CPU. */
struct frs_event_ticket {
    unsigned char bytes[64];
};
int frs_event_export(struct frs_event event, struct frs_event_ticket *ticket);
int frs_event_import(struct frs_device device, const struct frs_event_ticket *ticket,
                     struct frs_event *event);

/* ---- Kernels ---- */

struct frs_module {
    uint64_t id;
};

/* `image` is NUL-terminated PTX, a cubin or a fatbin. The CPU ignores it. */
int frs_module_load(struct frs_device device, const void *image, struct frs_module *module);
/* Its code stays loaded until its kernels are destroyed too. */
int frs_module_unload(struct frs_module module);

struct frs_kernel {
    uint64_t id;
};

struct frs_cpu_launch {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    void *shared; /* that much scratch memory */
};

/* A kernel on the CPU: called once for the whole grid, with pointers to copies of its arguments. */
typedef void frs_cpu_kernel_fn(const struct frs_cpu_launch *launch, void *const *args);

/* One description can serve both backends: each reads only its own fields. */
struct frs_kernel_opts {
    size_t size;
    const char *name; /* the entry point; traces show it */
    /* CUDA needs one of these three. */
    const void *image; /* as for frs_module_load() */
    struct frs_module module;
    void *native; /* a CUfunction or cudaFunction_t, borrowed */
    /* The CPU needs these. */
    frs_cpu_kernel_fn *cpu_function;
    const size_t *arg_sizes;
    size_t arg_count;
};

int frs_kernel_create(struct frs_device device, const struct frs_kernel_opts *opts,
                      struct frs_kernel *kernel);
/* On CUDA, unloading its code may wait for the device, and no graph may still hold it. */
int frs_kernel_destroy(struct frs_kernel kernel);

/* The CPU keeps what is set, has its limit of threads, and otherwise answers 0. */
enum frs_kernel_attribute {
    FRS_KERNEL_REGISTERS,
    FRS_KERNEL_STATIC_SHARED_BYTES,
    FRS_KERNEL_LOCAL_BYTES,
    FRS_KERNEL_MAX_THREADS_PER_BLOCK,
    /* These can be set. */
    FRS_KERNEL_MAX_DYNAMIC_SHARED_BYTES,
    FRS_KERNEL_SHARED_CARVEOUT_PERCENT,
    FRS_KERNEL_LARGE_CLUSTERS /* 1 allows more than 8 blocks */
};

int frs_kernel_get(struct frs_kernel kernel, enum frs_kernel_attribute attribute, int32_t *value);
int frs_kernel_set(struct frs_kernel kernel, enum frs_kernel_attribute attribute, int32_t value);
/* How many such blocks an SM holds at once: 1 on the CPU. */
int frs_kernel_occupancy(struct frs_kernel kernel, uint32_t threads_per_block,
                         uint32_t shared_bytes, int32_t *blocks_per_sm);

/* The CPU reports these and ignores them. */
enum frs_launch_flag {
    FRS_LAUNCH_PRIORITY = 1,  /* .priority holds, and not the stream's */
    FRS_LAUNCH_DEPENDENT = 2, /* may start before the stream's previous kernel ends (sm_90) */
    FRS_LAUNCH_COOPERATIVE = 4
};

/* Memory that a kernel touches: `bytes` from `address`, in each of `rows` rows. */
struct frs_access {
    const void *address;
    size_t bytes;
    bool writes;       /* whether or not it also reads */
    size_t rows;       /* 0 means 1 */
    size_t row_stride; /* in bytes */
};

struct frs_launch_opts {
    size_t size;
    uint32_t grid[3]; /* in blocks; 0 means 1, as in block */
    uint32_t block[3];
    uint32_t cluster[3]; /* all 0: no clusters */
    uint32_t shared_bytes;
    uint32_t flags; /* enum frs_launch_flag */
    int32_t priority;
    /* All that it reads and writes, for `freshet check` to find races. Only a tracer reads them. */
    const struct frs_access *accesses;
    size_t access_count; /* 0: not declared */
};

/*
 * How many blocks of such a launch the whole device holds at once, which is the most that a
 * cooperative launch may have. With clusters, that can be fewer than its SMs hold. 1 on the CPU.
 */
int frs_kernel_resident_blocks(struct frs_kernel kernel, const struct frs_launch_opts *opts,
                               int32_t *blocks);

/* args[i] points to the i-th argument, as for cuLaunchKernel(). */
int frs_kernel_launch(struct frs_kernel kernel, struct frs_stream stream,
                      const struct frs_launch_opts *opts, void **args);

/* ---- Memory ---- */

/* On the CPU all three are host memory, told apart as CUDA would. Anything else is pageable. */
enum frs_memory_type {
    FRS_MEMORY_DEVICE,
    FRS_MEMORY_PINNED,
    FRS_MEMORY_MANAGED
};

/* Aligned to 256 bytes, and not cleared. 0 bytes give NULL. */
int frs_memory_alloc(struct frs_device device, enum frs_memory_type type, size_t bytes,
                     void **memory);
/*
 * Takes what either allocator returned, or NULL. Waits for the device, unless the memory came from
 * frs_memory_alloc_async(): work on that must be done already.
 */
int frs_memory_free(void *memory);

/* The one with id 0 is the device's default pool. */
struct frs_memory_pool {
    uint64_t id;
};

struct frs_memory_pool_opts {
    size_t size;
    uint64_t keep_bytes; /* freed memory to hold on to for reuse; the CPU holds none */
};

int frs_memory_pool_create(struct frs_device device, const struct frs_memory_pool_opts *opts,
                           struct frs_memory_pool *pool);
/* What was allocated from it stays valid. */
int frs_memory_pool_destroy(struct frs_memory_pool pool);
/* Device memory that may be used from this point of the stream... */
int frs_memory_alloc_async(struct frs_stream stream, struct frs_memory_pool pool, size_t bytes,
                           void **memory);
/* ...until this point of this one. */
int frs_memory_free_async(struct frs_stream stream, void *memory);

/* Who may touch a managed allocation. On the CPU anyone always may. */
enum frs_attachment {
    FRS_ATTACH_STREAM,
    FRS_ATTACH_HOST,
    FRS_ATTACH_GLOBAL
};
int frs_memory_attach(struct frs_stream stream, void *memory, enum frs_attachment attachment);

/*
 * As in CUDA, pageable memory makes the caller wait: a copy to it, or between two host buffers,
 * returns when it is done; a copy from it returns once the source may be reused.
 */
int frs_memory_copy_async(struct frs_stream stream, void *to, const void *from, size_t bytes);
int frs_memory_set_async(struct frs_stream stream, void *memory, uint8_t value, size_t bytes);
int frs_memory_zero_async(struct frs_stream stream, void *memory, size_t bytes);

/*
 * CUDA's synchronous forms, so `stream` is a default or per-thread stream. The copy waits unless it
 * is from device to device; the set waits only for pinned and managed memory.
 */
int frs_memory_copy(struct frs_stream stream, void *to, const void *from, size_t bytes);
int frs_memory_set(struct frs_stream stream, void *memory, uint8_t value, size_t bytes);

/* ---- Value operations, on aligned words of device or pinned memory ---- */

enum frs_value_flag {
    /* A wait's test. */
    FRS_VALUE_AT_LEAST = 0, /* (signed)(word - value) >= 0, so a counter may wrap */
    FRS_VALUE_EQUAL = 1,
    FRS_VALUE_AND = 2, /* (word & value) != 0 */
    FRS_VALUE_NOR = 3, /* ~(word | value) != 0 */
    /* With a test: then flush remote writes. Needs can_flush_remote_writes. */
    FRS_VALUE_FLUSH = 4,
    /* For a write: earlier writes need not be visible first. */
    FRS_VALUE_NO_BARRIER = 8,
    /* For a barrier: order only what this device sees, and not the whole system. */
    FRS_VALUE_DEVICE_SCOPE = 16
};

int frs_stream_write32(struct frs_stream stream, uint32_t *word, uint32_t value, uint32_t flags);
int frs_stream_write64(struct frs_stream stream, uint64_t *word, uint64_t value, uint32_t flags);
/* CUDA's scheduler cannot see this ordering: a wait queued before its write may deadlock. */
int frs_stream_wait32(struct frs_stream stream, uint32_t *word, uint32_t value, uint32_t flags);
int frs_stream_wait64(struct frs_stream stream, uint64_t *word, uint64_t value, uint32_t flags);
int frs_stream_flush_remote_writes(struct frs_stream stream);
int frs_stream_barrier(struct frs_stream stream, uint32_t flags);

enum frs_value_action {
    FRS_VALUE_WRITE32,
    FRS_VALUE_WRITE64,
    FRS_VALUE_WAIT32,
    FRS_VALUE_WAIT64,
    FRS_VALUE_FLUSH_REMOTE_WRITES,
    FRS_VALUE_BARRIER
};

struct frs_value_op {
    enum frs_value_action action;
    uint32_t flags; /* enum frs_value_flag */
    void *word;
    uint64_t value;
};

/* Up to 255 of the above, in order. If any is invalid, none is enqueued. */
int frs_stream_batch(struct frs_stream stream, const struct frs_value_op *ops, size_t count);

/* ---- Graphs ---- */

struct frs_graph {
    uint64_t id;
};

struct frs_graph_exec {
    uint64_t id;
};

/*
 * Who is barred from unsafe calls until the capture ends. Those include frs_memory_alloc() and
 * frs_memory_free(); on CUDA also frs_memory_pool_create(), frs_event_query() and
 * frs_event_synchronize(), which the CPU backend allows.
 */
enum frs_capture_mode {
    FRS_CAPTURE_GLOBAL,       /* every thread */
    FRS_CAPTURE_THREAD_LOCAL, /* the one that began it */
    FRS_CAPTURE_RELAXED       /* nobody; and any thread may end it */
};

enum frs_capture_state {
    FRS_CAPTURE_NONE,
    FRS_CAPTURE_ACTIVE,
    FRS_CAPTURE_INVALIDATED /* by a call that it does not allow; it must still be ended */
};

/*
 * From here the stream's work goes into a graph, and does not run. A stream that waits for an event
 * recorded in the capture joins it, and must be waited for in turn before the capture ends. The
 * default stream cannot capture.
 */
int frs_capture_begin(struct frs_stream stream, enum frs_capture_mode mode);
int frs_capture_get_state(struct frs_stream stream, enum frs_capture_state *state);
/* On the stream that began it. */
int frs_capture_end(struct frs_stream stream, struct frs_graph *graph);
int frs_graph_destroy(struct frs_graph graph);

enum frs_graph_flag {
    FRS_GRAPH_NODE_PRIORITIES = 1 /* kernels keep the priorities that they were captured with */
};

/* The graph may be destroyed afterwards. */
int frs_graph_instantiate(struct frs_graph graph, uint32_t flags, struct frs_graph_exec *exec);
/* Does the set-up of the first launch ahead of time. The CPU has none to do. */
int frs_graph_upload(struct frs_graph_exec exec, struct frs_stream stream);
/* Launches of one `exec` run one after another, even on different streams. */
int frs_graph_launch(struct frs_graph_exec exec, struct frs_stream stream);
int frs_graph_exec_destroy(struct frs_graph_exec exec);

/* ---- Tracing. Unless the program is traced, ranges and tags do nothing. ---- */

/* Ranges nest, within a thread. */
void frs_range_push(const char *name);
void frs_range_pop(void);

/*
 * Labels this thread's calls from now on, captured ones too: the name that their ops get (borrowed
 * until the next frs_tag_set(); NULL: their own), and the source_id of the call and of its op (0:
 * none).
 */
void frs_tag_set(const char *op_name, int64_t call_source_id, int64_t op_source_id);

/* Makes this thread's later ops on the CPU last at least this long, to model a slower device. */
void frs_cpu_set_min_op_ns(int64_t ns);

struct frs_hook_call {
    size_t size;
    const char *api;    /* "frs_event_record"; lasts as long as the library */
    const char *action; /* "event_record", as in a trace; likewise */
    const char *kind;   /* "create", "enqueue", "record", "wait", "synchronize"...; likewise */
    struct frs_stream stream; /* only its device is set, unless has_stream */
    struct frs_event event;   /* id 0 if it names none */
    bool has_stream;
    int result;
};

/*
 * Runs on the calling thread, as each primitive call returns; a composite call reports its
 * primitives. It may print and compare handles, but must make no other call.
 */
typedef void frs_hook_fn(const struct frs_hook_call *call, void *user);
/* One hook for the process; NULL removes it. When this returns, the old one is not running. */
void frs_hook_set(frs_hook_fn *function, void *user);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
