/*
 * backward() makes a GraphTask and passes it to Engine::execute_with_graph_task(), which returns
 * when the engine's threads, one for each device, have run it. No operator marks that on the
 * calling thread, so the preload stands in front of the function and lists the tasks that are under
 * way. As an operator begins on any thread, libtorch says which task that thread is running.
 *
 * A thread keeps its caller until it runs another task. That covers the callbacks at the end of a
 * pass, such as DistributedDataParallel's, which run outside every operator.
 */
#include "tracer/preload/torch/backward.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "common/libraries.h"
#include "tracer/preload/lifecycle.h"
#include "tracer/preload/stacks/python.h"

enum {
    MOST_TASKS = 256,
    /* A GraphTask is larger than this, and its exec_info_ lies nearer than this to its start. */
    TASK_HEAD_BYTES = 512,
};

/* One call of backward(). Those that it makes in turn, as checkpointing does, are part of it. */
struct pass {
    uint64_t serial; /* 0 for none */
    pthread_t thread;
    uint32_t thread_number;
    const void *frames;
};

/* Guards the tasks. Only the ring's lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct task {
    uintptr_t address;
    struct pass pass;
} tasks[MOST_TASKS];
static _Atomic size_t task_count;
/* Goes up with each task, whose address may be that of an earlier one. */
static _Atomic uint64_t epoch;

/* NULL outside a task, and otherwise the address of the task's exec_info_. */
static const void *(*_Atomic current_task)(void);

static _Thread_local struct {
    const void *task;
    uint64_t epoch;
    uint64_t serial; /* of the pass that it works for; 0 if that is its own, or unknown */
} served;

void frs_backward_start(void *libtorch)
{
    current_task = dlsym(libtorch, "_ZN5torch8autograd32get_current_graph_task_exec_infoEv");
}

void frs_backward_stop(void)
{
    current_task = NULL;
    task_count = 0;
    served.serial = 0;
}

/* Under the lock. The latest comes first, since an exception leaves its task behind. */
static struct pass pass_around(const void *inside)
{
    for (size_t i = task_count; inside && i-- > 0;) {
        if ((uintptr_t)inside - tasks[i].address < TASK_HEAD_BYTES)
            return tasks[i].pass;
    }
    return (struct pass){0};
}

void frs_backward_notice(void)
{
    const void *task = task_count ? current_task() : NULL;
    if (!task || (task == served.task && epoch == served.epoch))
        return;
    served.task = task;
    served.epoch = epoch;
    pthread_mutex_lock(&lock);
    struct pass pass = pass_around(task);
    pthread_mutex_unlock(&lock);
    /* The caller itself runs what belongs on the CPU. */
    if (pass.serial && pthread_equal(pass.thread, pthread_self()))
        pass = (struct pass){0};
    if (pass.serial != served.serial)
        frs_emit_caller(pass.thread_number);
    served.serial = pass.serial;
}

const void *frs_backward_borrow_frames(void)
{
    if (!served.serial)
        return NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < task_count; i++) {
        if (tasks[i].pass.serial == served.serial && tasks[i].pass.frames)
            return tasks[i].pass.frames;
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

void frs_backward_give_back(void)
{
    pthread_mutex_unlock(&lock);
}

#ifdef __x86_64__
/* Under the lock. A thread that is in no task has no pass under way. */
static void remove_tasks(uintptr_t address, bool with_own_passes)
{
    size_t kept = 0;
    for (size_t i = 0; i < task_count; i++) {
        if (tasks[i].address != address &&
            !(with_own_passes && pthread_equal(tasks[i].pass.thread, pthread_self())))
            tasks[kept++] = tasks[i];
    }
    task_count = kept;
}

static void begin_task(uintptr_t address, const void *outer_task)
{
    static uint64_t last_serial;
    struct pass own = {0, pthread_self(), frs_emit_own_number(), frs_python_innermost()};
    pthread_mutex_lock(&lock);
    own.serial = ++last_serial;
    struct pass pass = outer_task ? pass_around(outer_task) : own;
    remove_tasks(address, !outer_task);
    if (pass.serial && task_count < MOST_TASKS)
        tasks[task_count++] = (struct task){address, pass};
    epoch++;
    pthread_mutex_unlock(&lock);
}

static void end_task(uintptr_t address, const void *outer_task)
{
    pthread_mutex_lock(&lock);
    remove_tasks(address, !outer_task);
    pthread_mutex_unlock(&lock);
}

/* Each argument is an address, and the first is that of the result. `task` is a shared_ptr's. */
typedef void *execute_function(void *result, void *engine, const uintptr_t *task, void *root,
                               void *inputs);

/* In a release that is not known, this only passes the call on. */
static void *execute(execute_function *_Atomic *next, const char *symbol, void *result,
                     void *engine, const uintptr_t *task, void *root, void *inputs)
{
    int saved_errno = errno;
    /* Whoever calls the function was linked against a library that defines it. */
    if (!*next)
        *next = frs_library_symbol(symbol, "");
    bool is_followed = current_task != NULL;
    uintptr_t address = is_followed ? *task : 0;
    const void *outer_task = is_followed ? current_task() : NULL;
    if (is_followed)
        begin_task(address, outer_task);
    errno = saved_errno;
    result = (*next)(result, engine, task, root, inputs);
    if (is_followed && current_task)
        end_task(address, outer_task);
    return result;
}

#define STAND_IN_FRONT(name, symbol)                                                        \
    FRS_EXPORT execute_function name __asm__(symbol);                                       \
    void *name(void *result, void *engine, const uintptr_t *task, void *root, void *inputs) \
    {                                                                                       \
        static execute_function *_Atomic next;                                              \
        return execute(&next, symbol, result, engine, task, root, inputs);                  \
    }

#define EXECUTE \
    "_ZN5torch8autograd6Engine23execute_with_graph_taskERKSt10shared_ptrINS0_9GraphTaskEE"

/* The root node is a shared_ptr until 2.12, and then an intrusive_ptr. */
STAND_IN_FRONT(frs_execute_shared_root, EXECUTE "S2_INS0_4NodeEEONS0_11InputBufferE")
STAND_IN_FRONT(frs_execute_intrusive_root,
               EXECUTE "N3c1013intrusive_ptrINS0_4NodeENS7_6detail34intrusive_target_default_null_"
                       "typeIS9_EEEEONS0_11InputBufferE")
#endif
