/*
 * Preloaded into a command, this makes it fail at the point that FAULT_AT counts to: an allocation,
 * or with FAULT_KIND=write a write of SQLite's. With FAULT_LASTS all later ones fail too. At exit
 * it leaves the number of points in the file that FAULT_COUNT_FILE names.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/map.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static long points, failing_point = -1;
static bool fails_writes, lasts;
static char *stack_base;

__attribute__((constructor)) static void read_orders(void)
{
    const char *at = getenv("FAULT_AT");
    const char *kind = getenv("FAULT_KIND");
    fails_writes = kind && strcmp(kind, "write") == 0;
    lasts = getenv("FAULT_LASTS");
    failing_point = at ? strtol(at, NULL, 10) : -1;
    stack_base = __builtin_frame_address(0);
}

__attribute__((destructor)) static void leave_count(void)
{
    const char *path = getenv("FAULT_COUNT_FILE");
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    if (fd >= 0)
        dprintf(fd, "%ld", points);
}

static bool must_fail(bool is_point, int code)
{
    bool has_failed = failing_point >= 0 && points > failing_point;
    bool fails = (is_point && points++ == failing_point) || (lasts && has_failed);
    errno = fails ? code : errno;
    return fails;
}

/*
 * Most allocations repeat one before, so only the 1st, 8th, 64th... from a place are points. The
 * caller and the stack's depth tell places apart. The low bits of an address survive ASLR.
 */
static bool allocation_fails(void *caller)
{
    static uint32_t visits[1 << 18];
    if (!stack_base || fails_writes)
        return false;
    uint64_t depth = stack_base - (char *)__builtin_frame_address(0);
    uint64_t place = frs_hash_mix(frs_hash_mix(0, (uintptr_t)caller % 4096), depth);
    uint32_t visit = ++visits[place % FRS_COUNT(visits)];
    return must_fail(__builtin_popcount(visit) == 1 && __builtin_ctz(visit) % 3 == 0, ENOMEM);
}

FRS_EXPORT void *malloc(size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

FRS_EXPORT void *calloc(size_t nmemb, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

FRS_EXPORT void *realloc(void *ptr, size_t size)
{
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

FRS_EXPORT ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails_writes && must_fail(true, ENOSPC) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}
