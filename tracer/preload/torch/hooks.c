#include "tracer/preload/torch/hooks.h"

#include <dlfcn.h>
#include <errno.h>

#include "common/libraries.h"
#include "config.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/operators.h"
#include "tracer/preload/torch/layout.h"
#include "tracer/preload/torch/tensors.h"

static atomic_bool is_on;

void frs_torch_hooks_start(void)
{
    is_on = true;
}

void frs_torch_hooks_stop(void)
{
    is_on = false;
}

#if FRS_HAVE_CUDA && defined __x86_64__
#include "tracer/preload/cuda/capture.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

struct torch_device {
    int8_t type, index;
};

typedef void report_function(void *block, int64_t bytes, size_t allocated, size_t reserved,
                             struct torch_device device);
FRS_EXPORT report_function frs_report_usage __asm__(REPORT_USAGE);

/* The caching allocator tells its profiler of each block, under the lock that hands it out. */
void frs_report_usage(void *block, int64_t bytes, size_t allocated, size_t reserved,
                      struct torch_device device)
{
    static report_function *_Atomic next;
    int saved_errno = errno;
    /* The emulator stands in front of it too. */
    if (!next)
        next = dlsym(RTLD_NEXT, REPORT_USAGE) ?: frs_library_symbol(REPORT_USAGE, "libc10");
    if (is_on && device.type == FRS_TORCH_DEVICE_CUDA && frs_records_accesses()) {
        uint8_t marks = FRS_BLOCK_CACHED | (frs_capture_is_open() ? FRS_BLOCK_CAPTURED : 0);
        frs_tensors_note_block((uintptr_t)block, bytes);
        if (bytes > 0)
            frs_emit_allocation((uintptr_t)block, bytes, FRS_MEMORY_KIND_DEVICE, marks);
        else
            frs_emit_release((uintptr_t)block, marks);
    }
    errno = saved_errno;
    if (next)
        next(block, bytes, allocated, reserved, device);
}

#define ALLOWS_INFLIGHT "_ZN4c10d40allow_inflight_collective_as_graph_inputEv"

FRS_EXPORT bool frs_allows_inflight(void) __asm__(ALLOWS_INFLIGHT);

/*
 * From 2.16 on, Work::wait() makes no CUDA call for a collective that some poll has seen end, so a
 * program that waits would look like one that does not. But NCCL's backend always asks this there.
 */
bool frs_allows_inflight(void)
{
    static bool (*_Atomic next)(void);
    int saved_errno = errno;
    if (!next)
        next = frs_library_symbol(ALLOWS_INFLIGHT, "");
    if (is_on && frs_records_accesses() &&
        frs_address_is_in(__builtin_return_address(0), "libtorch_cuda")) {
        frs_emit_operator_begin(&next, FRS_WORK_WAIT_RANGE);
        frs_operators_send(&frs_this_thread);
        frs_emit_operator_end(&next);
    }
    errno = saved_errno;
    return next && next();
}
#endif
