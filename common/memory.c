#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base.h"

/* The number after `key` on a line of a file; SIZE_MAX if there is none, as for "max". */
static size_t read_number(const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    size_t number = SIZE_MAX, length = strlen(key);
    for (char line[256]; file && number == SIZE_MAX && fgets(line, sizeof line, file);) {
        char *end = line + length;
        size_t value = strncmp(line, key, length) ? 0 : strtoull(line + length, &end, 10);
        number = end > line + length ? value : number;
    }
    if (file)
        fclose(file);
    return number;
}

/* A container sees its own group as the root. A scheduler such as Slurm nests its groups. */
static size_t limit_of_group(void)
{
    char group[1024] = "", path[1100];
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (file && fscanf(file, "0::%1023s", group) != 1)
        group[0] = '\0';
    if (file)
        fclose(file);
    size_t bytes = read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", "");
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        size_t limit = read_number(path, "");
        bytes = FRS_MIN(bytes, limit);
    }
    return bytes;
}

size_t frs_available_bytes(void)
{
    size_t kib = read_number("/proc/meminfo", "MemAvailable:"), bytes = limit_of_group();
    bytes = kib == SIZE_MAX ? bytes : FRS_MIN(bytes, kib << 10);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        bytes = FRS_MIN(bytes, limit.rlim_cur);
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        bytes = FRS_MIN(bytes, limit.rlim_cur);
    return bytes;
}
