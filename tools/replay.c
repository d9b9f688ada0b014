/* freshet replay: runs a trace's schedule again, and compares. */
#include <inttypes.h>
#include <string.h>

#include "tools/baseline.h"
#include "tools/input.h"
#include "tools/output.h"
#include "tools/progress.h"
#include "tools/runs.h"
#include "tools/selection.h"
#include "tools/verdict.h"

enum {
    MOST_REPEATS = 1000,
    CHECK_REPEATS = 3,
    /* A GPU's engines stamp their ops separately, and ordered ones can seem to touch. */
    GPU_SLACK_NS = 2000,
};
#define DEFAULT_TOLERANCE_PERCENT 5.0

struct replay {
    const struct frs_args *args;
    enum frs_format format;
    bool is_check;
    double tolerance_percent;
    char device[FRS_PRINT_BYTES];
    struct frs_runs_options options;
    struct frs_selection selection;

    struct frs_trace *trace;
    struct frs_schedule *schedule;
    struct frs_model model;
    struct frs_runs runs;
    struct frs_progress progress; /* begun only for runs on a device, which leave files */
    struct frs_comparison comparison;
    int median_run;
    struct frs_times *times, *baseline_times;
};

static int choose_device(struct replay *replay)
{
    struct frs_comparison *comparison = &replay->comparison;
    struct frs_target *target = &replay->options.target;
    const char *name = frs_args_text(replay->args, "device", NULL);
    if (name && strcmp(name, "sim") == 0) {
        comparison->is_simulated = true;
        comparison->device = name;
        comparison->device_name = "the simulator";
        return 0;
    }
    int err = frs_target_open(name, target);
    if (err)
        return err;
    bool is_on_cpu = comparison->is_on_cpu = target->device.type == FRS_DEVICE_CPU;
    if (is_on_cpu && !name && replay->is_check)
        return frs_fail(-ENODEV, "there is no GPU, and --check does not fall back; name "
                                 "--device cpu or --device sim to check on that");
    if (is_on_cpu && replay->options.has_footprint)
        return frs_fail(-EINVAL, "--proxy footprint needs a GPU or --device sim: a CPU has no SMs");
    comparison->device = is_on_cpu ? "cpu" : frs_device_print(target->device, replay->device);
    comparison->device_name = target->info.name;
    return 0;
}

static int read_tolerance(const struct frs_args *args, double *percent)
{
    const char *text = frs_args_text(args, "tolerance", NULL);
    *percent = DEFAULT_TOLERANCE_PERCENT;
    if (!text)
        return 0;
    char *end;
    *percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= 1e6))
        return frs_fail(-EINVAL, "--tolerance takes a percentage, such as 2.5, not '%s'", text);
    return 0;
}

static int read_options(struct replay *replay)
{
    static const char *const proxies[] = {"thin", "footprint", NULL};
    const struct frs_args *args = replay->args;
    int proxy = 0;
    replay->is_check = frs_args_has(args, "check");
    int err = frs_selection_read(args, &replay->selection);
    if (!err)
        err = frs_args_format(args, &replay->format);
    if (!err)
        err = frs_args_choice(args, "proxy", proxies, &proxy);
    if (!err)
        err = frs_args_duration(args, "timeout", &replay->options.timeout_ns);
    if (!err)
        err = read_tolerance(args, &replay->tolerance_percent);
    replay->options.has_footprint = proxy == 1;
    replay->comparison.proxy = proxies[proxy];
    if (!err)
        err = choose_device(replay);
    bool is_noisy = replay->is_check && !replay->comparison.is_simulated;
    replay->comparison.repeats = is_noisy ? CHECK_REPEATS : 1;
    return err ? err : frs_args_int(args, "repeat", 1, MOST_REPEATS, &replay->comparison.repeats);
}

static int build_schedule(struct replay *replay)
{
    struct frs_part *part = &replay->selection.part;
    if (part->process_id && !frs_trace_row(replay->trace, FRS_TABLE_PROCESSES, part->process_id))
        return frs_fail(-ENOENT, "%s has no process with the id %" PRId64,
                        frs_trace_name(replay->trace), part->process_id);
    int err = frs_schedule_build(replay->trace, part, &replay->schedule);
    if (err || part->process_id || replay->comparison.is_simulated)
        return err;
    err = frs_choose_process(replay->schedule, &replay->options.target, &part->process_id);
    if (err || !part->process_id)
        return err;
    frs_warn(&replay->comparison,
             "too few GPUs for all processes: replaying only process %" PRId64 "; see --process",
             part->process_id);
    frs_schedule_free(replay->schedule);
    replay->schedule = NULL;
    return frs_schedule_build(replay->trace, part, &replay->schedule);
}

/* Everything that is taken from the recording, before a what-if changes the schedule. */
static int read_recording(struct replay *replay)
{
    struct frs_comparison *comparison = &replay->comparison;
    int err = frs_open_input(replay->args->operands[0], &replay->trace);
    if (err || (err = build_schedule(replay)))
        return err;
    const struct frs_schedule *schedule = comparison->schedule = replay->schedule;
    const struct frs_part *part = &replay->selection.part;
    if (schedule->op_count == frs_schedule_summary(schedule).untimed_ops)
        return frs_fail(-ENODATA, "nothing to replay: %s%s has no timed ops",
                        part->range || part->has_window || part->process_id ? "that part of " : "",
                        frs_trace_name(replay->trace));
    comparison->model = &replay->model;
    comparison->recorded.times = frs_schedule_recorded(schedule);
    err =
        frs_measure_figures(schedule, comparison->recorded.times, comparison->recorded.figures_ns);
    return err ? err : frs_model_fit(schedule, &replay->model);
}

static int apply_what_if(struct replay *replay)
{
    const struct frs_what_if *what_if = &replay->selection.what_if;
    struct frs_comparison *comparison = &replay->comparison;
    struct frs_what_if_effect effect;
    int err = frs_schedule_change(replay->schedule, what_if, &effect);
    if (err)
        return err;
    if (effect.unmatched)
        frs_warn(comparison, "'%s' matches nothing", effect.unmatched);
    if (what_if->scale_count)
        frs_note(comparison, "ops scaled: %zu", effect.scaled_ops);
    if (what_if->sync_glob_count)
        frs_note(comparison, "syncs removed: %zu", effect.removed_syncs);
    if (what_if->priority_count && !replay->options.has_footprint)
        frs_warn(comparison, "a priority matters only when kernels contend: see --proxy footprint");
    return 0;
}

/* Replaces replay->times with those of a run: a new one, or one that was made before. */
static int measure_run(struct replay *replay, int run)
{
    frs_times_free(replay->times);
    replay->times = NULL;
    if (replay->comparison.is_simulated) {
        struct frs_simulate_options options = {.footprint = replay->options.has_footprint};
        struct frs_simulation simulation;
        int err = frs_simulate(replay->schedule, &replay->model, &options, &simulation);
        if (err)
            return err;
        replay->times = simulation.times;
        replay->comparison.fixed_collectives = simulation.fixed_collectives;
        return frs_forget_untimed(replay->schedule, replay->times);
    }
    replay->comparison.fixed_collectives = frs_schedule_summary(replay->schedule).collectives;
    struct frs_trace *trace;
    int err = run == replay->runs.count ? frs_runs_add(&replay->runs) : 0;
    if (err || (err = frs_runs_open(&replay->runs, run, &trace)))
        return err;
    err = frs_measure_replay(replay->schedule, trace, &replay->times);
    frs_trace_close(trace);
    return err;
}

static int judge_run(struct replay *replay, int64_t figures_ns[FRS_FIGURE_COUNT])
{
    struct frs_comparison *comparison = &replay->comparison;
    bool is_gpu = !comparison->is_simulated && !comparison->is_on_cpu;
    struct frs_breaks breaks;
    int err = frs_count_breaks(replay->schedule, replay->times, is_gpu ? GPU_SLACK_NS : 0, &breaks);
    if (err)
        return err;
    if (breaks.broken >= comparison->breaks.broken)
        comparison->breaks = breaks;
    size_t missing_ops = frs_count_missing(replay->schedule, replay->times);
    comparison->missing_ops = FRS_MAX(comparison->missing_ops, missing_ops);
    return frs_measure_figures(replay->schedule, replay->times, figures_ns);
}

static void sum_up(struct frs_side *side, int64_t (*runs)[FRS_FIGURE_COUNT], int count)
{
    for (int figure = 0; figure < FRS_FIGURE_COUNT; figure++) {
        int64_t values[MOST_REPEATS];
        size_t known = 0;
        for (int run = 0; run < count; run++) {
            if (runs[run][figure] != FRS_NULL)
                values[known++] = runs[run][figure];
        }
        side->figures_ns[figure] = frs_quartile(values, known, 2);
        side->spreads_ns[figure] =
            known ? frs_quartile(values, known, 3) - frs_quartile(values, known, 1) : FRS_NULL;
    }
}

static int run_all(struct replay *replay)
{
    struct frs_side *replayed = &replay->comparison.replayed;
    int count = replay->comparison.repeats;
    int64_t runs[MOST_REPEATS][FRS_FIGURE_COUNT];
    int err = 0;
    for (int run = 0; run < count && !err; run++) {
        if (replay->progress.verb)
            err = frs_progress_step((double)run / count, &replay->progress);
        if (!err)
            err = measure_run(replay, run);
        if (!err)
            err = judge_run(replay, runs[run]);
    }
    if (err)
        return err;
    sum_up(replayed, runs, count);
    for (int run = 0; run < count; run++) {
        if (runs[run][FRS_FIGURE_SPAN] == replayed->figures_ns[FRS_FIGURE_SPAN])
            replay->median_run = run;
    }
    if (replay->median_run != count - 1)
        err = measure_run(replay, replay->median_run);
    replayed->times = replay->times;
    return err;
}

static int keep(const struct replay *replay, const char *path)
{
    struct frs_trace *measured = NULL;
    int err = replay->comparison.is_simulated
                  ? 0
                  : frs_runs_open(&replay->runs, replay->median_run, &measured);
    if (!err)
        err = frs_baseline_write(&replay->comparison, measured, path);
    frs_trace_close(measured);
    return err;
}

static int prepare_and_run(struct replay *replay)
{
    struct frs_comparison *comparison = &replay->comparison;
    const char *baseline = frs_args_text(replay->args, "baseline", NULL);
    int err = read_recording(replay);
    if (!err && baseline)
        err = frs_baseline_read(baseline, comparison, &replay->baseline_times);
    if (!err && replay->selection.has_what_if)
        err = apply_what_if(replay);
    if (err)
        return err;
    if (!frs_args_has(replay->args, "device"))
        frs_say("replaying on %s%s", comparison->device,
                comparison->is_on_cpu ? ": no GPU was found" : "");
    replay->options.process_id = replay->selection.part.process_id;
    err = frs_warn_of_gaps(comparison);
    if (!err && !comparison->is_simulated) {
        frs_progress_begin(&replay->progress, "replaying");
        err = frs_runs_begin(&replay->runs, &replay->options, comparison);
    }
    return err ? err : run_all(replay);
}

static int conclude(struct replay *replay)
{
    struct frs_comparison *comparison = &replay->comparison;
    bool has_finding = frs_judge_edges(comparison);
    if (replay->is_check || comparison->baseline.times)
        has_finding |= frs_judge_figures(comparison, replay->tolerance_percent / 100);
    frs_note_limits(comparison, replay->is_check);
    int err = frs_comparison_print(comparison, replay->format);
    if (err || !replay->is_check)
        return err;
    if (!has_finding && (comparison->missing_ops || frs_trace_is_lossy(replay->trace)))
        return frs_fail(-ENODATA, "cannot tell: work is missing from the %s",
                        comparison->missing_ops ? "replay's trace" : "trace");
    return has_finding ? FRS_EXIT_FINDING : FRS_EXIT_OK;
}

static int run(const struct frs_args *args)
{
    struct replay replay = {.args = args, .comparison.diverged_op_id = FRS_NULL};
    const char *output = frs_args_text(args, "output", NULL);
    struct frs_outfile file;
    int status = read_options(&replay);
    if (!status && output)
        status = frs_output_begin(args, output, &file);
    if (!status) {
        status = prepare_and_run(&replay);
        if (output)
            status = frs_outfile_end(&file, status ? status : keep(&replay, file.draft));
    }
    frs_runs_end(&replay.runs);
    if (replay.progress.verb)
        frs_progress_end(&replay.progress);
    if (!status)
        status = conclude(&replay);
    frs_comparison_free(&replay.comparison);
    frs_times_free(replay.times);
    frs_times_free(replay.baseline_times);
    frs_model_free(&replay.model);
    frs_schedule_free(replay.schedule);
    frs_trace_close(replay.trace);
    frs_selection_free(&replay.selection);
    return status == FRS_ALREADY_SAID ? FRS_EXIT_ERROR : status;
}

const struct frs_command frs_command_replay = {
    .name = "replay",
    .operands = "TRACE",
    .summary = "Run a trace's schedule again, and compare",
    .description =
        "Makes the same streams, events, threads and calls, with a timed proxy for each\n"
        "kernel, so neither the program nor its data is needed.",
    .options =
        (const struct frs_option[]){
            {"device", 0, "DEVICE", "cuda:N, cpu or sim; by default a GPU, else cpu"},
            {"proxy", 0, "PROXY", "thin (the default), or footprint: kernels contend for SMs"},
            {"output", 'o', "FILE", "keep the replay as a trace"},
            FRS_OPTION_FORCE,
            FRS_OPTIONS_SELECTION,
            {"repeat", 0, "N", "run N times, for a median and a spread (--check: 3)"},
            {"check", 0, NULL, "exit 1 on a broken edge, or if span or overlap is off"},
            {"tolerance", 0, "PERCENT", "how far off is too far (5)"},
            {"baseline", 0, "FILE", "compare with this earlier replay, latencies included"},
            {"timeout", 0, "TIME", "the most that one run may take"},
            FRS_OPTION_FORMAT,
            {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
