/* How the commands that build the schedule graph grow with a trace. */
#include <sys/stat.h>

#include "tests/bench/bench.h"

struct command {
    const char *name;
    const char *option; /* NULL: the trace again */
    long peak_kib;
};

static double time_command(void *context, bool is_baseline)
{
    struct command *command = context;
    const char *path = is_baseline ? "tenth.db" : "big.db";
    double start = frs_bench_seconds();
    struct frs_run run = FRESHET(command->name, path, command->option ? command->option : path);
    ck_assert_msg(run.status <= 1, "%s", run.err);
    command->peak_kib = FRS_MAX(command->peak_kib, run.peak_kib);
    return frs_bench_seconds() - start;
}

FRS_TEST(analysis)
{
    struct command commands[] = {{"report", "--top=3", 0},
                                 {"check", "--format=json", 0},
                                 {"diff", NULL, 0},
                                 {"replay", "--device=sim", 0}};
    frs_bench_repeat("kineto/a100_nccl.json.gz", frs_bench_ops(), "big.db");
    frs_bench_repeat("kineto/a100_nccl.json.gz", frs_bench_ops() / 10, "tenth.db");
    for (size_t i = 0; i < FRS_COUNT(commands); i++) {
        struct frs_comparison growth = {commands[i].name, "a tenth of the ops",   "s", 12,
                                        .rounds = 3,      .measure = time_command};
        frs_bench_compare(&growth, &commands[i]);
        frs_bench_figure(frs_test_format("%s, memory", commands[i].name),
                         (double)commands[i].peak_kib * 1024 / 1e6, "MB", 3000);
    }
    frs_assert_status(FRESHET("timeline", "big.db", "-o", "big.svg"), 0);
    struct stat picture;
    ck_assert_int_eq(stat("big.svg", &picture), 0);
    frs_bench_figure("timeline, size", (double)picture.st_size / 1e6, "MB", 5);
}
