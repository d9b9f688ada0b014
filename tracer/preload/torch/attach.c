/*
 * RecordFunction is a C++ interface with no promise of stability, so it is used only in releases
 * whose headers were compared with what is assumed here and in backward.c. All else about a
 * RecordFunction is asked of libtorch's own functions.
 */
#include "tracer/preload/torch/attach.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "common/libraries.h"
#include "common/torch.h"
#include "tracer/preload/lifecycle.h"
#include "tracer/preload/torch/backward.h"
#include "tracer/preload/torch/hooks.h"
#include "tracer/preload/torch/tensors.h"

#define ADD_CALLBACK "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"

/* at::RecordScope */
enum {
    SCOPE_FUNCTION = 0,
    SCOPE_BACKWARD_FUNCTION = 1,
    SCOPE_TORCHSCRIPT_FUNCTION = 2,
    SCOPE_USER = 7,
    SCOPE_COUNT = 10,
};

/* at::RecordFunctionCallback. `start` returns a std::unique_ptr, which x86-64 does as shown. */
struct callback {
    void **(*start)(void **context, const void *function);
    void (*end)(const void *function, void *context);
    double sampling_probability;
    bool scopes[SCOPE_COUNT];
    bool needs_inputs, needs_outputs, needs_ids;
};

static struct {
    const char *(*name)(const void *function);
    bool (*is_async)(const void *function);
} torch;

/* A forked child cannot use CUDA, and may have inherited the lock in backward.c as it was held. */
static bool is_forked;
static bool has_inputs;

static void on_fork(void)
{
    is_forked = true;
    frs_backward_stop();
    frs_torch_hooks_stop();
    has_inputs = false;
}

static void **on_start(void **context, const void *function)
{
    /* An asynchronous one, such as "nccl:all_reduce", lasts until a thread sees its work done. */
    if (!is_forked && !torch.is_async(function)) {
        frs_backward_notice();
        const char *name = torch.name(function);
        frs_emit_operator_begin(function, name);
        if (has_inputs)
            frs_tensors_begin(function, name);
    }
    *context = NULL;
    return context;
}

static void on_end(const void *function, void *context)
{
    (void)context;
    if (has_inputs)
        frs_tensors_end(function);
    frs_emit_operator_end(function);
}

static void decline(struct frs_torch_release release)
{
    char which[32] = "this PyTorch";
    if (release.major)
        snprintf(which, sizeof which, "PyTorch %u.%u", release.major, release.minor);
    char message[320];
    snprintf(message, sizeof message,
             "the operators of %s%s are left out: Freshet knows those of %d.%d to %d.%d on x86-64. "
             "torch.autograd.profiler.emit_nvtx() gives their names in any release",
             which, frs_guest.rules.records_accesses ? ", and what they read and write," : "",
             FRS_TORCH_MAJOR, FRS_TORCH_FIRST_MINOR, FRS_TORCH_MAJOR, FRS_TORCH_LAST_MINOR);
    frs_warn("%s", message);
    frs_emit_note(FRS_NOTE_UNKNOWN, 1, message);
}

static void attach(void *library)
{
    struct frs_torch_release release = frs_torch_release(dlsym(library, FRS_TORCH_VERSION_SYMBOL));
    uint64_t (*add_callback)(struct callback callback) = dlsym(library, ADD_CALLBACK);
    torch.name = dlsym(library, "_ZNK2at14RecordFunction4nameEv");
    torch.is_async = dlsym(library, "_ZNK2at14RecordFunction7isAsyncEv");
    if (frs_torch_is_checked(release) && torch.name && torch.is_async) {
        pthread_atfork(NULL, NULL, on_fork);
        frs_backward_start(library);
        has_inputs = frs_guest.rules.records_accesses && frs_tensors_start(library, release);
        if (has_inputs)
            frs_torch_hooks_start();
        add_callback((struct callback){
            .start = on_start,
            .end = on_end,
            .sampling_probability = 1,
            .scopes = {[SCOPE_FUNCTION] = true,
                       [SCOPE_BACKWARD_FUNCTION] = true,
                       [SCOPE_TORCHSCRIPT_FUNCTION] = true,
                       [SCOPE_USER] = true},
            .needs_inputs = has_inputs,
        });
    } else {
        decline(release);
    }
    dlerror();
}

void frs_torch_attach(void)
{
    static atomic_bool was_found;
    static _Atomic uint64_t searched_loads;
    if (was_found || frs_guest.rules.omits_operators)
        return;
    uint64_t loads = frs_count_loads();
    if (atomic_exchange(&searched_loads, loads) == loads)
        return;
    void *library = frs_library_with(ADD_CALLBACK, "libtorch_cpu");
    if (library && !atomic_exchange(&was_found, true))
        attach(library);
}
