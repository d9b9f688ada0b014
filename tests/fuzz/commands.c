/*
 * Each command that reads a trace, on a real file, which makes this by far the slowest target. An
 * input is a byte that chooses a command, one for how much of its end a second trace lacks, and
 * then rows (rows.h).
 */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "schema/trace.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rows.h"

/* The command's main(), renamed in meson.build. */
int frs_command_main(int argc, char **argv);

#define REPLAY "replay|t.db|--device|sim|"
static const char *const commands[] = {
    "report|t.db|--format|json",
    "report|t.db",
    "report|t.db|--range|*",
    "report|t.db|--process|1|--from|1us",
    "query|t.db|SELECT * FROM deps; SELECT * FROM op_ranges; SELECT * FROM calls, ranges LIMIT 99",
    "timeline|t.db|other.db",
    "timeline|t.db|--range|*e*|-f|-o|t.html",
    REPLAY "--check|--format|json",
    REPLAY "-f|-o|out.db|--scale|*=3",
    REPLAY "--proxy|footprint|--priority|3=-5|--scale-host|0.5",
    REPLAY "--one-stream|--remove-sync|*",
    REPLAY "--range|*e*|--process|1",
    "check|t.db|--rule|*|--hang-after|1us",
    "check|t.db|--budget|*=1us|--format|junit",
    "diff|t.db|other.db",
    "diff|other.db|t.db|--rule|*|--budget|*=1%|--format|json",
    "export|t.db|--to|chrome|-f|-o|t.json",
    "export|t.db|--to|sqlite|-f|-o|plain.db",
    "import|t.db|other.db|-f|-o|out.db",
};

/* Runs the command in this process, with no output. A "|" ends each word but the last. */
static int run_command(const char *words)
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

/* Every row of a trace that Freshet wrote must be readable. */
static void require_whole(const char *path)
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

static bool run(struct frs_bytes_in input)
{
    const char *command = commands[frs_fuzz_byte(&input) % FRS_COUNT(commands)];
    size_t cut = (size_t)frs_fuzz_byte(&input) % 16 * FRS_FUZZ_STEP_BYTES;
    struct frs_bytes_in shorter = {.next = input.next,
                                   .left = input.left - FRS_MIN(input.left, cut)};
    unlink("t.db");
    unlink("other.db");
    frs_fuzz_write_trace(input, "t.db");
    if (strstr(command, "other.db"))
        frs_fuzz_write_trace(shorter, "other.db");
    int status = run_command(command);
    if (status == 0 && strstr(command, "out.db"))
        require_whole("out.db");
    return status < 2;
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    frs_bytes_put(out, &(uint8_t){number}, 1);
    frs_fuzz_put_noise(number, 1 + (20 + 2 * number) * FRS_FUZZ_STEP_BYTES, out);
}

const struct frs_fuzz_target frs_fuzz_target = {run, seed, 68};
