/* Finds PyTorch's functions. Python loads its libraries locally, out of reach of RTLD_NEXT. */
#include <dlfcn.h>

#include "runtime/emulator/torch/torch.h"

void *torch_next(void *_Atomic *next, const char *library, const char *symbol)
{
    if (!*next)
        *next = frs_library_symbol(symbol, library) ?: dlsym(RTLD_NEXT, symbol);
    if (!*next)
        die("cannot find %s in PyTorch's %s", symbol, library);
    return *next;
}

/* c10::cuda::CUDAStream */
struct stream {
    int8_t device_type, device;
    int64_t id;
};

static struct stream (*current_stream)(int8_t device);
static CUstream (*handle_of)(const struct stream *stream);

static void find_stream_functions(void)
{
    current_stream = frs_library_symbol("_ZN3c104cuda20getCurrentCUDAStreamEa", "libc10_cuda.so");
    handle_of = frs_library_symbol("_ZNK3c104cuda10CUDAStream6streamEv", "libc10_cuda.so");
}

bool torch_stream(int device, CUstream *stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_stream_functions);
    if (!current_stream || !handle_of)
        return false;
    struct stream current = current_stream((int8_t)device);
    *stream = handle_of(&current);
    return true;
}
