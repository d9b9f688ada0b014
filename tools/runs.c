#include "tools/runs.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/output/text.h"
#include "common/locate.h"
#include "common/map.h"
#include "replay/execute/calibrate.h"
#include "replay/simulate/latency.h"
#include "tools/launch.h"

/* Without --timeout: the longest replay, and what the watchdog allows beyond ten times its due. */
#define LONGEST_REPLAY_NS (600 * FRS_NS_PER_S)
#define SET_UP_NS (120 * FRS_NS_PER_S)

enum {
    CALIBRATION_RUN = -1
};

static int describe_target(const char *name, struct frs_target *target)
{
    *target = (struct frs_target){.info.size = sizeof target->info};
    if (!name)
        target->device = frs_device_preferred();
    else if (frs_device_parse(name, &target->device))
        return frs_fail(-EINVAL, "--device takes cuda:N, cpu or sim, not '%s'", name);
    target->device.index = FRS_MAX(target->device.index, 0);
    int err = frs_device_get_info(target->device, &target->info);
    if (!err)
        err = frs_device_count(target->device.type, &target->device_count);
    return err ? frs_fail(err, "cannot replay on %s: %s", name ? name : "this GPU",
                          frs_last_error())
               : 0;
}

/* Threads that the driver starts inherit the mask, and must not take frs_launch()'s signals. */
int frs_target_open(const char *name, struct frs_target *target)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    int err = describe_target(name, target);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return err;
}

int frs_choose_process(const struct frs_schedule *schedule, const struct frs_target *target,
                       int64_t *process_id)
{
    struct frs_map devices = {0}, op_counts = {0};
    int64_t most_ops = 0;
    int err = 0;
    for (uint32_t op = 0; op < schedule->op_count && !err; op++) {
        uint32_t device = frs_schedule_op(schedule, op).device;
        if (device == FRS_NONE || schedule->devices[device].process_id < 1)
            continue;
        int64_t process = schedule->devices[device].process_id;
        int64_t ops = frs_map_get(&op_counts, process, 0) + 1;
        *process_id = ops > most_ops ? process : *process_id;
        most_ops = FRS_MAX(most_ops, ops);
        err = frs_map_put(&op_counts, process, ops);
        if (!err)
            err = frs_map_put(&devices, device, true);
    }
    if (target->device.type == FRS_DEVICE_CPU || op_counts.count < 2 ||
        devices.count <= (size_t)target->device_count)
        *process_id = 0;
    frs_map_free(&devices);
    frs_map_free(&op_counts);
    return err;
}

/* Only these names, and only plain values: a trace must not set any variable that it likes. */
static int pass_settings(struct frs_runs *runs, int64_t process_id,
                         struct frs_comparison *comparison)
{
    static const char *const names[FRS_REPLAYED_SETTINGS] = {"CUDA_DEVICE_MAX_CONNECTIONS",
                                                             "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                                                             "CUDA_SCALE_LAUNCH_QUEUES"};
    const struct frs_trace *trace = comparison->schedule->trace;
    const struct frs_setting_row *rows = frs_trace_rows(trace, FRS_TABLE_SETTINGS);
    char **next = runs->environment;
    for (size_t i = 0; i < FRS_COUNT(names); i++) {
        for (size_t row = 0; row < frs_trace_count(trace, FRS_TABLE_SETTINGS); row++) {
            const char *name = frs_trace_text(trace, rows[row].name);
            const char *value = frs_trace_text(trace, rows[row].value);
            if (!name || !value || strcmp(name, names[i]) != 0 ||
                (process_id && rows[row].process_id != process_id) || strlen(value) > 8 ||
                value[strspn(value, "0123456789.x")])
                continue;
            char *setting;
            if (asprintf(&setting, "%s=%s", name, value) < 0)
                return frs_fail_memory();
            *next++ = setting;
            frs_warn(comparison, "using %s, as recorded", setting);
            break;
        }
    }
    return 0;
}

static void warn_of_another_card(struct frs_comparison *comparison)
{
    const struct frs_schedule *schedule = comparison->schedule;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t device = frs_schedule_op(schedule, op).device;
        const char *name = device == FRS_NONE
                               ? NULL
                               : frs_trace_text(schedule->trace, schedule->devices[device].name);
        if (name && strcmp(name, comparison->device_name) != 0) {
            frs_warn(comparison,
                     "recorded on %s, replaying on %s: kernels keep their recorded durations, and "
                     "copies run at this card's speed",
                     name, comparison->device_name);
            return;
        }
    }
}

/* The simulator tells how long the replay should take, and how much of its start is idle. */
static int set_times(const struct frs_comparison *comparison, int64_t timeout_ns,
                     struct frs_plan_settings *settings)
{
    const struct frs_schedule *schedule = comparison->schedule;
    struct frs_simulation simulation;
    int err = frs_simulate(schedule, comparison->model, NULL, &simulation);
    if (err)
        return err;
    int64_t first_ns = FRS_MAX_TIME_NS, last_ns = 0;
    for (uint32_t number = 0; number < schedule->node_count; number++) {
        struct frs_node node = frs_schedule_node(schedule, number);
        if (node.kind != FRS_NODE_CALL)
            last_ns = FRS_MAX(last_ns, frs_times_get(simulation.times, number).end_ns);
        if (node.kind != FRS_NODE_OP)
            continue;
        uint32_t from =
            node.call == FRS_NONE ? number : frs_schedule_call(schedule, node.call).node;
        first_ns = FRS_MIN(first_ns, FRS_MAX(frs_times_get(simulation.times, from).start_ns, 0));
    }
    frs_times_free(simulation.times);
    settings->skip_ns = FRS_MAX(first_ns - 10 * FRS_NS_PER_MS, 0);
    int64_t due_ns = last_ns - settings->skip_ns;
    int64_t limit_ns = timeout_ns ? timeout_ns : LONGEST_REPLAY_NS;
    if (due_ns > limit_ns)
        return frs_fail(-E2BIG,
                        "the replay would take %s, and the limit is %s; raise --timeout, choose a "
                        "part with --range, --from or --until, or use --device sim",
                        frs_duration(due_ns).text, frs_duration(limit_ns).text);
    settings->timeout_ns = timeout_ns ? timeout_ns : SET_UP_NS + 10 * due_ns;
    return 0;
}

static void find_staging(const struct frs_comparison *comparison, int64_t *by_op)
{
    const struct frs_schedule *schedule = comparison->schedule;
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        struct frs_node node = frs_schedule_node(schedule, op.node);
        struct frs_edge any = {.reason = FRS_REASON_STREAM};
        int64_t ns = comparison->model->devices[frs_device_slot(schedule, op.device)].staging_ns;
        by_op[number] =
            frs_latency_of(schedule, &node, any) == FRS_LATENCY_STAGING ? FRS_MAX(ns, 0) : 0;
    }
}

static int make_plan(const struct frs_runs_options *options, struct frs_comparison *comparison,
                     struct frs_plan *plan)
{
    const struct frs_schedule *schedule = comparison->schedule;
    struct frs_plan_options plan_options = {.target = options->target};
    int64_t *by_op = calloc(schedule->op_count, sizeof *by_op);
    if (!by_op)
        return frs_fail_memory();
    int err = 0;
    if (comparison->is_on_cpu) {
        find_staging(comparison, by_op);
        plan_options.staging_ns = by_op;
    } else if (options->has_footprint) {
        err = frs_solo_durations(schedule, by_op);
        plan_options.solo_ns = by_op;
    }
    if (!err)
        err = frs_plan_build(schedule, &plan_options, plan);
    free(by_op);
    return err ? err : set_times(comparison, options->timeout_ns, &plan->settings);
}

static void path_of(const struct frs_runs *runs, int run, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/run%d.db", runs->folder, run);
}

static void plan_path(const struct frs_runs *runs, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/plan", runs->folder);
}

static int run_child(const struct frs_runs *runs, int run)
{
    char program[PATH_MAX], plan[PATH_MAX], output[PATH_MAX];
    plan_path(runs, plan);
    path_of(runs, run, output);
    struct frs_launch launch = {.argv = (char *const[]){program, "execute", plan, NULL},
                                .environment = (const char *const *)runs->environment,
                                .output = output,
                                .source = "replay"};
    int status;
    int err = frs_locate("freshet", program);
    if (err || (err = frs_launch(&launch, &status)))
        return err;
    if (WIFSIGNALED(status))
        return frs_fail(-EINTR, "the replay was stopped: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == FRS_EXIT_ERROR)
        return FRS_ALREADY_SAID;
    return status ? frs_fail(-EIO, "the executor exited with status %d", WEXITSTATUS(status)) : 0;
}

static int save(const struct frs_runs *runs, const struct frs_plan *plan)
{
    char path[PATH_MAX];
    plan_path(runs, path);
    return frs_plan_save(plan, path);
}

static int calibrate(const struct frs_runs *runs, struct frs_plan_settings *settings)
{
    struct frs_plan plan;
    struct frs_trace *trace = NULL;
    int err = frs_calibration_plan(settings, &plan);
    if (!err)
        err = save(runs, &plan);
    if (!err)
        err = run_child(runs, CALIBRATION_RUN);
    if (!err)
        err = frs_runs_open(runs, CALIBRATION_RUN, &trace);
    if (!err)
        err = frs_calibration_read(trace, &settings->overheads);
    frs_trace_close(trace);
    frs_plan_free(&plan);
    return err;
}

static int make_folder(struct frs_runs *runs)
{
    /* A '%' would be taken for a field of an output name. */
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent && !strchr(parent, '%') ? parent : "/tmp";
    snprintf(runs->folder, sizeof runs->folder, "%s/freshet-replay-XXXXXX", parent);
    if (mkdtemp(runs->folder))
        return 0;
    runs->folder[0] = '\0';
    return frs_fail_errno("cannot make a folder in %s", parent);
}

int frs_runs_begin(struct frs_runs *runs, const struct frs_runs_options *options,
                   struct frs_comparison *comparison)
{
    struct frs_plan plan = {0};
    int err = make_plan(options, comparison, &plan);
    if (!err && !comparison->is_on_cpu) {
        warn_of_another_card(comparison);
        err = pass_settings(runs, options->process_id, comparison);
    }
    for (size_t i = 0; i < plan.adaptations.count && !err; i++)
        frs_warn(comparison, "adapted: %s: %zu", plan.adaptations.items[i].what,
                 plan.adaptations.items[i].count);
    if (!err)
        err = make_folder(runs);
    if (!err)
        err = calibrate(runs, &plan.settings);
    if (!err)
        err = save(runs, &plan);
    frs_plan_free(&plan);
    return err;
}

int frs_runs_add(struct frs_runs *runs)
{
    return run_child(runs, runs->count++);
}

int frs_runs_open(const struct frs_runs *runs, int run, struct frs_trace **trace)
{
    char path[PATH_MAX];
    path_of(runs, run, path);
    return frs_trace_open(path, trace);
}

void frs_runs_end(struct frs_runs *runs)
{
    for (char **setting = runs->environment; *setting; setting++)
        free(*setting);
    DIR *folder = runs->folder[0] ? opendir(runs->folder) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(runs->folder);
}
