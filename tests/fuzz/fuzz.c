#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/map.h"
#include "schema/rows.h"

void frs_fuzz_abort(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: %s is false; the last error was: %s\n", file, line, condition,
            frs_error_message());
    abort();
}

uint8_t frs_fuzz_byte(struct frs_bytes_in *input)
{
    struct frs_bytes_in byte = frs_bytes_take(input, 1);
    return byte.failed ? 0 : *byte.next;
}

int64_t frs_fuzz_odd_value(uint8_t choice)
{
    static const int64_t edges[] = {FRS_NULL,        FRS_NULL + 1,     INT64_MAX,        -1,
                                    FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS, INT32_MAX,        INT32_MIN,
                                    UINT32_MAX,      UINT16_MAX,       INT64_C(1) << 32, 600};
    if (choice < 64)
        return choice % 16;
    if (choice < 127)
        return INT64_C(1) << (choice - 64);
    return choice < 160 ? FRS_NULL : edges[choice % FRS_COUNT(edges)];
}

uint64_t frs_fuzz_pick(uint64_t *state, uint64_t bound)
{
    *state = frs_hash_mix(*state + 1, 0);
    return (*state >> 8) % bound;
}

void frs_fuzz_put_noise(uint64_t state, size_t size, struct frs_bytes_out *out)
{
    for (; size; size--)
        frs_bytes_put(out, &(uint8_t){frs_fuzz_pick(&state, 256)}, 1);
}

void frs_fuzz_write_file(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    frs_fuzz_require(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && close(fd) == 0);
}
