/*
 * The emulator's insides. One lock guards all of it. An ENTRY runs with that lock held, and
 * gives it up only to wait; so does a worker, except while it does an op's work.
 */
#pragma once

#include <string.h>

#include "common/clock.h"
#include "common/vocabulary.h"
#include "runtime/emulator/emulator.h"
#include "runtime/emulator/library.h"
#include "runtime/emulator/ptx/ptx.h"
#include "runtime/emulator/tools.h"

/* Defines a driver function, with its arguments in `p`. entries.py exports it. */
#define ENTRY(name) DEFINE_ENTRY(do_##name, run_##name, name##_params)
/* Names are pasted before they get here, or cuda.h's macros would rename them. */
#define DEFINE_ENTRY(outer, inner, type)  \
    static CUresult inner(const type *p); \
    CUresult outer(const void *params);   \
    CUresult outer(const void *params)    \
    {                                     \
        return inner(params);             \
    }                                     \
    static CUresult inner(const type *p)
#define ENTRY_VOID(name)                    \
    CUresult do_##name(const void *params); \
    CUresult do_##name(const void *params __attribute__((unused)))

#define VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)
/* Declares `name` as the object behind a handle. */
#define FIND(type, name, handle)                            \
    struct type *name = handle_find(HANDLE_##type, handle); \
    REQUIRE(name, CUDA_ERROR_INVALID_HANDLE)
#define CURRENT(name)     \
    struct context *name; \
    TRY(context_current(&name))
#define STREAM(name, handle) \
    struct stream *name;     \
    TRY(stream_resolve(handle, &name))

enum {
    MOST_DEVICES = FRS_EMULATOR_MOST_DEVICES,
    MOST_URGENT = -5,
    SHARED_DEFAULT = 48 << 10,
    SHARED_OPT_IN = 227 << 10,
    SHARED_PER_SM = 228 << 10,
    SHARED_RESERVED = 1 << 10,
    REGISTERS_PER_SM = 64 << 10,
    THREADS_PER_SM = 2048,
    THREADS_PER_BLOCK = 1024,
    BLOCKS_PER_SM = 32,
};

/* call.c and the generated entries.c */

struct entry {
    const char *symbol;
    const char *base;
    int version;
    CUpti_CallbackId cbid;
    bool per_thread;
    void *function;
    CUresult (*run)(const void *params);
};

struct result_name {
    CUresult result;
    const char *name;
    const char *words;
};

extern const struct entry entries[];
extern const struct result_name result_names[];
extern const char *const callback_names[CUPTI_DRIVER_TRACE_CBID_SIZE];

struct caller {
    bool holds_lock;
    bool in_host_function;
    bool per_thread; /* the call is a _ptsz or _ptds one */
    uint32_t correlation;
    CUstreamCaptureMode capture_mode;
    int context_count;
    struct context *contexts[32];
};

extern _Thread_local struct caller caller;

CUresult driver_call(const struct entry *entry, const void *params, CUfunction kernel);
const struct knobs *knobs(void);
bool driver_is_initialised(void);
void driver_lock(void);
void driver_unlock(void);
void driver_wait(pthread_cond_t *condition);

/* handle.c */

enum handle_type {
    HANDLE_closed,
    HANDLE_context,
    HANDLE_stream,
    HANDLE_event,
    HANDLE_module,
    HANDLE_function,
    HANDLE_pool,
    HANDLE_physical,
    HANDLE_graph,
    HANDLE_node,
    HANDLE_exec,
    HANDLE_user_object,
    HANDLE_TYPES
};

void *handle_open(enum handle_type type, void *object);
/* NULL unless it is an open handle of that type. */
void *handle_find(enum handle_type type, const void *handle);
void handle_close(void *handle);
/* The objects of a type, from a cursor that starts at 0. */
void *handle_next(enum handle_type type, size_t *cursor);

#define each_object(type, name)                           \
    for (size_t cursor_ = 0, once_ = 1; once_; once_ = 0) \
        for (struct type * name; (name = handle_next(HANDLE_##type, &cursor_));)

/* device.c and context.c */

struct context {
    CUcontext handle;
    uint32_t id;
    CUdevice device;
    unsigned flags;
    bool is_primary;
    _Atomic bool is_active; /* the libraries read it without the lock */
    size_t limits[CU_LIMIT_MAX];
    int retains;
    CUresult error; /* a kernel's fault, which every later call returns */
    uint32_t last_stream_id;
    struct stream *legacy;
    FRS_VEC(struct stream *) streams; /* with destroyed ones that still have work */
    FRS_VEC(struct context *) peers;
};

CUresult device_check(CUdevice device);
int device_attribute(CUdevice_attribute attribute);
CUuuid device_uuid(CUdevice device);
struct context *context_primary(CUdevice device);
/* The top of the calling thread's stack, in whatever state, or NULL. */
struct context *context_top(void);
CUresult context_current(struct context **context);
/* A marker behind all work so far. The caller owns a reference. */
struct op *context_mark(struct context *context);
CUresult context_synchronize(struct context *context);

/* What an op or a graph node does. */

enum work_kind {
    WORK_MARKER,
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_HOST,
    WORK_VALUES,
    WORK_UNSEEN, /* the emulator's own, and never in a graph */
    /* In a graph, those from here on do no work of their own. */
    WORK_ALLOC,
    WORK_FREE,
    WORK_CHILD,
    WORK_RECORD,
    WORK_WAIT,
};

struct place {
    char *bytes;
    CUpti_ActivityMemoryKind kind;
    struct context *context; /* of device memory */
    struct storage *storage; /* likewise */
};

struct work {
    enum work_kind kind;
    /* A kernel's arguments, a staged copy's source, or an array of value operations. */
    char *payload;
    size_t payload_size;
    union {
        struct {
            struct function *function;
            CUDA_KERNEL_NODE_PARAMS params;
            unsigned cluster[3];
            bool is_cooperative;
            bool is_dependent;
        } kernel;
        struct {
            CUDA_MEMCPY3D params;
            struct place to, from;
            bool is_async;
        } copy;
        struct {
            CUDA_MEMSET_NODE_PARAMS params;
            struct place to;
            bool is_async;
        } memset;
        struct {
            CUDA_HOST_NODE_PARAMS params;
            CUstreamCallback callback;
            CUstream stream;
        } host;
        struct {
            struct place place;
            size_t size;
            emulator_routine *routine;
        } unseen;
        CUdeviceptr address;
        struct graph *child;
        CUevent event;
    };
};

void work_set_payload(struct work *work, const void *bytes, size_t size);

/* schedule.c */

struct op {
    struct work work;
    struct context *context;
    struct stream *stream; /* whose queue it takes a place in, if any */
    int references;
    int blockers;
    bool is_done;
    bool is_awaited;
    int64_t start_ns; /* until it runs, when it became ready */
    int64_t end_ns;
    struct op *trigger; /* a marker that ends when dependents may launch */
    struct op *primary; /* the kernel that a dependent launch overlaps */
    struct ticket ticket;
    FRS_VEC(struct op *) followers;
    struct op *next;
};

/* Takes over the work's payload; NULL makes a marker. The caller owns a reference. */
struct op *op_create(struct context *context, const struct work *work);
void op_after(struct op *op, struct op *before);
/* Ends the op's set-up: it runs once those it comes after have ended. */
void op_start(struct op *op);
void op_wait(struct op *op);
void op_release(struct op *op);
/* Makes *slot hold a reference to `op` in place of its old one. Either may be NULL. */
void op_assign(struct op **slot, struct op *op);
/* For a running kernel, without the lock. */
void op_launch_dependents(void *owner, int64_t now_ns);
int64_t op_await_primary(void *owner);
/* Waits until some op of a full stream has ended. */
void schedule_wait_for_room(void);

/* stream.c */

typedef FRS_VEC(struct node *) node_list;

struct stream {
    CUstream handle; /* NULL once destroyed */
    struct context *context;
    uint32_t id;
    unsigned flags;
    int priority;
    struct caller *owner; /* of a per-thread stream */
    CUstreamAttrValue window, policy;
    int64_t pending;
    struct op *tail;
    struct op *last_kernel; /* while nothing else has followed it */
    struct capture *capture;
    node_list frontier;
    FRS_VEC(CUgraphNode) frontier_handles; /* as last given to the program */
};

struct stream *stream_create(struct context *context, unsigned flags, int priority);
struct stream *stream_of_thread(struct context *context);
CUresult stream_resolve(CUstream handle, struct stream **stream);
void stream_destroy(struct stream *stream);
/* Frees a destroyed stream that has run dry. */
void stream_reap(struct stream *stream);
/* Puts an op behind the stream's work and starts it. May wait for room in the queue. */
void stream_append(struct stream *stream, struct op *op);
/* Enqueues or captures work, and takes over its payload. */
CUresult stream_submit(struct stream *stream, const struct work *work);
CUresult stream_synchronize(struct stream *stream);

/* event.c */

struct event {
    CUevent handle;
    struct context *context;
    unsigned flags;
    struct op *op;       /* of the latest record */
    uint64_t capture_id; /* if that was captured */
    node_list frontier;
    struct shared_event *shared;
    int shared_fd;
};

void event_destroy(struct event *event);
void event_bind(struct event *event, struct op *op);

/* storage.c: none of these needs the lock. */

struct storage *storage_create(char *bytes, size_t size);
/* For memory that is written through a bare pointer. May be given NULL. */
void storage_expose(struct storage *storage);
struct place place_at(struct place place, size_t offset);
/* How many of `size` bytes are, like the first, all written or all untouched. */
size_t place_run(struct place place, size_t size, bool *is_written);
void place_mark_written(struct place place, size_t size);
void place_clear(struct place place, size_t size);
void place_copy(struct place to, struct place from, size_t size);

/* memory.c, pool.c, copy.c and value.c */

struct pool;

CUresult memory_allocate(struct context *context, CUpti_ActivityMemoryKind kind, size_t size,
                         struct pool *pool, CUdeviceptr *address);
/* Zeros that take no room until they are written; NULL if there are no addresses left. */
char *memory_map(size_t size);
CUresult memory_charge(CUdevice device, size_t size);
void memory_refund(CUdevice device, size_t size);
CUresult memory_reserve(size_t size, size_t alignment, CUdeviceptr *address);
bool memory_is_reservation(CUdeviceptr address, size_t size);
/* Finds part of a reservation, and gives the whole to that device. */
CUresult memory_assign(CUdeviceptr address, size_t size, CUdevice device, struct place *place);
/* The pool is NULL for other memory. */
CUresult memory_origin(CUdeviceptr address, struct pool **pool, size_t *size);
void memory_release(CUdeviceptr address);
void memory_release_context(struct context *context);
/* Unknown addresses are pageable. Fails for a range that overruns its allocation. */
CUresult memory_locate(CUdeviceptr address, size_t size, struct place *place);
/* Without the lock. */
bool memory_find_region(uint64_t address, struct ptx_region *region);
void pool_release(CUdeviceptr address);

CUresult copy_prepare(const CUDA_MEMCPY3D *params, struct work *work);
CUresult memset_prepare(const CUDA_MEMSET_NODE_PARAMS *params, struct work *work);
void copy_run(const struct work *work);
void memset_run(const struct work *work);

struct value_operation {
    void *place; /* NULL for a barrier */
    uint64_t value;
    bool is_wide;
    bool is_wait;
    unsigned test;
};

bool value_is_reached(const struct value_operation *operation);
void values_run(const struct work *work);

/* module.c and launch.c */

struct function {
    CUfunction handle;
    struct module *module;
    struct ptx_kernel *kernel;
    struct context *context; /* NULL for a library's CUkernel */
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
};

void module_unload_context(struct context *context);
/* A library's kernel, as a CUkernel. */
CUfunction module_builtin(const char *name, emulator_routine *routine);
/* The function to run in a context for a CUfunction or a CUkernel, which this may have to load. */
CUresult function_resolve(CUfunction handle, struct context *context, struct function **function);
CUresult function_parameter(const struct function *function, size_t index, size_t *offset,
                            size_t *size);
/* On one SM, as far as registers go. */
int warps_that_fit(const struct ptx_kernel *kernel);
/* On the whole device, in clusters of that many blocks. */
int resident_clusters(const struct ptx_kernel *kernel, int threads, size_t dynamic_bytes,
                      int blocks);
int blocks_per_sm(const struct ptx_kernel *kernel, int threads, size_t dynamic_bytes);
CUresult kernel_prepare(struct context *context, const CUDA_KERNEL_NODE_PARAMS *params,
                        struct work *work);
CUresult kernel_run(struct op *op);

/* graph.c, objects.c, exec.c and capture.c */

struct edge {
    struct node *from;
    bool is_programmatic;
};

struct node {
    CUgraphNode handle;
    struct graph *graph;
    uint64_t id;
    CUgraphNode original; /* of a clone */
    struct context *context;
    struct work work;
    FRS_VEC(struct edge) edges;
    void **arguments;
    bool is_disabled;
    /* In use only while a graph is checked, cloned or launched. */
    struct node *clone;
    struct op *op;
    int scratch;
    bool has_heir;
};

struct graph {
    CUgraph handle;
    uint32_t id;
    uint32_t nodes_made;
    bool is_owned; /* by a node, an executable graph or a capture */
    node_list nodes;
    FRS_VEC(struct user_object *) objects; /* one reference to each */
};

struct exec {
    CUgraphExec handle;
    struct graph *graph;
    struct op *last_launch;
};

struct graph *graph_create(void);
/* `numbering` is the graph whose ids the new nodes get, or NULL for the clone's own. */
struct graph *graph_clone(struct graph *original, struct graph *numbering);
void graph_destroy(struct graph *graph);
struct node *graph_add(struct graph *graph, struct context *context, const struct work *work);
void node_depend(struct node *node, struct node *from, bool is_programmatic);
void node_set_work(struct node *node, const struct work *work);
CUgraphNodeType node_type(const struct node *node);
void user_objects_share(struct graph *clone, const struct graph *original);
void user_objects_release(struct graph *graph);

/* Fails, and spoils the capture, if using this stream would break a capture's rules. */
CUresult capture_check(struct stream *stream);
/* The same for a call that no capturing stream allows. */
CUresult capture_refuse(struct stream *stream);
/* The same for a call such as cuMemAlloc, which the capture mode may bar. */
CUresult capture_check_unsafe(void);
void capture_add(struct stream *stream, const struct work *work);
void capture_record(struct stream *stream, struct event *event);
CUresult capture_wait(struct stream *stream, struct event *event);
CUresult capture_refuse_event(const struct event *event);
void capture_leave(struct stream *stream);

/* report.c: what CUPTI hears. */

const struct hooks *report_hooks(void);
void report_resource(CUpti_CallbackId id, struct context *context, CUstream stream, void *details);
void report_graph(CUpti_CallbackId id, CUpti_GraphData data);
void report_devices(void);
void report_context(const struct context *context);
void report_stream(const struct stream *stream);
void report_overhead(CUpti_ActivityOverheadKind kind, int64_t start_ns);
/* `node` is NULL outside graphs. */
void report_op(struct op *op, uint32_t stream_id, const struct node *node);
