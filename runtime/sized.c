/* Structs that start with their own size, so that old programs and new libraries still agree. */
#include <string.h>

#include "runtime/objects.h"

enum {
    MAX_STRUCT_BYTES = 4096
};

static int read_size(const void *given, size_t *size)
{
    memcpy(size, given, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_BYTES)
        return frs_fail(-EINVAL, "the struct's .size is %zu: set it to its sizeof", *size);
    return 0;
}

int frs_options_read(void *ours, size_t our_size, const void *given)
{
    size_t size = 0;
    if (given && read_size(given, &size))
        return -EINVAL;
    for (size_t i = our_size; i < size; i++) {
        if (((const char *)given)[i])
            return frs_fail(-ENOTSUP, "the options set a field that this version does not know");
    }
    if (size < our_size)
        memset(ours, 0, our_size);
    if (given)
        memcpy(ours, given, FRS_MIN(size, our_size));
    return 0;
}

int frs_info_write(void *given, const void *ours, size_t our_size)
{
    size_t size;
    if (!given)
        return frs_fail(-EINVAL, "info is NULL");
    if (read_size(given, &size))
        return -EINVAL;
    memset(given, 0, size);
    memcpy(given, ours, FRS_MIN(size, our_size));
    memcpy(given, &size, sizeof size);
    return 0;
}
