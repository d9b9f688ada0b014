/* Prints the simulator's accuracy on the traces given, as the table in docs/simulator.md. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "schedule/simulate/simulate.h"

struct score {
    double span_error; /* all in percent */
    double starts_within;
};

static int score_run(const struct frs_schedule *schedule, const struct frs_model *model,
                     struct frs_simulate_options options, int64_t span_ns, struct score *out)
{
    struct frs_simulation run;
    struct frs_activity activity;
    int err = frs_simulate(schedule, model, &options, &run);
    err = err ? err : frs_measure_activity(schedule, run.times, &activity);
    if (!err) {
        struct frs_divergence starts = frs_compare_starts(schedule, frs_schedule_recorded(schedule),
                                                          run.times, span_ns / 100 * 3);
        *out = (struct score){100.0 * (activity.span_ns - span_ns) / span_ns,
                              100.0 * starts.within / starts.compared};
    }
    frs_times_free(run.times);
    return err;
}

enum {
    THIN,
    FOOTPRINT,
    BASELINE,
    MODELS
};

static int print_row(const struct frs_schedule *schedule, const char *path, struct score *scores)
{
    struct frs_model model = {0};
    struct frs_activity recorded;
    int err = frs_measure_activity(schedule, frs_schedule_recorded(schedule), &recorded);
    if (!err && !recorded.span_ns)
        err = frs_fail(-EINVAL, "it has no timed ops");
    err = err ? err : frs_model_fit(schedule, &model);
    for (int i = 0; !err && i < MODELS; i++)
        err = score_run(schedule, &model,
                        (struct frs_simulate_options){i == FOOTPRINT, i == BASELINE},
                        recorded.span_ns, &scores[i]);
    if (!err) {
        const char *name = basename(path);
        printf("| `%.*s` | %zu | %.1f | %.0f%% | %.1f%% | %+.2f%% | %.1f%% | %+.2f%% | %+.2f%% | "
               "%.1f%% |\n",
               (int)strcspn(name, "."), name, recorded.timed_ops, recorded.span_ns / 1e6,
               100 * model.host_bound, 100.0 * model.unexplained_ns / recorded.span_ns,
               scores[THIN].span_error, scores[THIN].starts_within, scores[FOOTPRINT].span_error,
               scores[BASELINE].span_error, scores[BASELINE].starts_within);
    }
    frs_model_free(&model);
    return err;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: sim-accuracy TRACE.db...\n", stderr);
        return 2;
    }
    puts("| Trace | Ops | Span, ms | Host-bound | Unexplained | Span error | Starts | "
         "With footprint | Baseline | Baseline starts |\n"
         "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    double sums[MODELS] = {0};
    for (int i = 1; i < argc; i++) {
        struct frs_trace *trace = NULL;
        struct frs_schedule *schedule = NULL;
        struct score scores[MODELS];
        int err = frs_trace_open(argv[i], &trace);
        err = err ? err : frs_schedule_build(trace, NULL, &schedule);
        err = err ? err : print_row(schedule, argv[i], scores);
        frs_schedule_free(schedule);
        frs_trace_close(trace);
        if (err) {
            fprintf(stderr, "sim-accuracy: %s: %s\n", argv[i], frs_error_message());
            return 2;
        }
        for (int model = 0; model < MODELS; model++)
            sums[model] += fabs(scores[model].span_error) / (argc - 1);
    }
    printf("| Mean absolute error | | | | | %.2f%% | | %.2f%% | %.2f%% | |\n", sums[THIN],
           sums[FOOTPRINT], sums[BASELINE]);
    return 0;
}
