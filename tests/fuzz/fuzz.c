#include "tests/fuzz/fuzz.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/map.h"
#include "schema/trace.h"

const struct frs_fuzz_target *const frs_fuzz_targets[] = {&frs_fuzz_chunk, &frs_fuzz_ring,
                                                          &frs_fuzz_import, &frs_fuzz_graph};

/* The command's main(), renamed in meson.build. */
int frs_command_main(int argc, char **argv);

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

int frs_fuzz_command(const char *words)
{
    char line[1024];
    snprintf(line, sizeof line, "freshet|%s", words);
    char *argv[32] = {0};
    int argc = 0;
    for (char *rest = line; rest;)
        argv[argc++] = strsep(&rest, "|");

    FILE *out = stdout;
    FILE *err = stderr;
    FILE *nowhere = fopen("/dev/null", "we");
    frs_fuzz_require(nowhere);
    stdout = stderr = nowhere;
    optind = 0;
    int status = frs_command_main(argc, argv);
    stdout = out;
    stderr = err;
    fclose(nowhere);
    return status;
}

static int count_row(const void *row, void *count)
{
    (void)row;
    ++*(size_t *)count;
    return 0;
}

void frs_fuzz_require_whole(const char *path)
{
    struct frs_trace *trace;
    frs_fuzz_require(frs_trace_open(path, &trace) == 0);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        size_t rows = 0;
        frs_fuzz_require(frs_trace_scan(trace, table, count_row, &rows) == 0);
        frs_fuzz_require(rows == frs_trace_count(trace, table));
    }
    frs_trace_close(trace);
}
