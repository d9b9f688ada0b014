/* Preloaded into the executor, this breaks libfreshet in the way that REPLAY_FAULT names. */
#include <dlfcn.h>
#include <freshet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_fault(const char *name)
{
    const char *fault = getenv("REPLAY_FAULT");
    return fault && strcmp(fault, name) == 0;
}

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int frs_stream_wait_event(struct frs_stream stream, struct frs_event event)
{
    return has_fault("drop-waits") ? 0 : REAL(frs_stream_wait_event)(stream, event);
}

int frs_device_synchronize(struct frs_device device)
{
    while (has_fault("hang"))
        pause();
    return REAL(frs_device_synchronize)(device);
}
