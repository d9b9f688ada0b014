/* Preloaded into a collector: the folder "slow" stops answering while the file "stalled" exists. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base.h"
#include "common/clock.h"

static void wait_if_stalled(const char *path)
{
    while (strstr(path, "/slow/") && access("stalled", F_OK) == 0) {
        close(creat("waited", 0600));
        frs_sleep_ns(FRS_NS_PER_MS);
    }
}

FRS_EXPORT int rename(const char *old, const char *new)
{
    wait_if_stalled(new);
    return ((__typeof__(rename) *)dlsym(RTLD_NEXT, "rename"))(old, new);
}

FRS_EXPORT ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0)
        wait_if_stalled(path);
    return ((__typeof__(pwrite64) *)dlsym(RTLD_NEXT, "pwrite64"))(fd, buf, n, offset);
}
