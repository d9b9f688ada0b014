#include "replay/session/runs.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "replay/session/calibrate.h"

enum {
    CALIBRATION_RUN = -1
};

/* Only these names, and only plain values: a trace must not set any variable that it likes. */
static int pass_settings(struct frs_runs *runs, int64_t process_id,
                         struct frs_replay_result *result)
{
    static const char *const names[FRS_REPLAYED_SETTINGS] = {"CUDA_DEVICE_MAX_CONNECTIONS",
                                                             "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                                                             "CUDA_SCALE_LAUNCH_QUEUES"};
    const struct frs_trace *trace = result->schedule->trace;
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
            frs_warn(result, "using %s, as recorded", setting);
            break;
        }
    }
    return 0;
}

static void warn_of_another_card(struct frs_replay_result *result)
{
    const struct frs_schedule *schedule = result->schedule;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t device = frs_schedule_op(schedule, op).device;
        const char *name = device == FRS_NONE
                               ? NULL
                               : frs_trace_text(schedule->trace, schedule->devices[device].name);
        if (name && strcmp(name, result->device_name) != 0) {
            frs_warn(result,
                     "recorded on %s, replaying on %s: kernels keep their recorded durations, and "
                     "copies run at this card's speed unless --copies is timed",
                     name, result->device_name);
            return;
        }
    }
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
    char plan[PATH_MAX], output[PATH_MAX];
    plan_path(runs, plan);
    path_of(runs, run, output);
    return runs->launch_executor(plan, (const char *const *)runs->environment, output);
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
                   struct frs_replay_result *result)
{
    runs->launch_executor = options->launch_executor;
    struct frs_plan plan = {0};
    int err = frs_make_plan(options, result, &plan);
    if (!err && !result->is_on_cpu) {
        warn_of_another_card(result);
        err = pass_settings(runs, options->process_id, result);
    }
    for (size_t i = 0; i < plan.adaptations.count && !err; i++)
        frs_warn(result, "adapted: %s: %zu", plan.adaptations.items[i].what,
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
