#include "analysis/advise/rank_times.h"

#include "common/sort.h"
#include "schema/processes.h"

struct survey {
    const struct frs_advice *advice;
    const struct frs_trace *whole;
    /* By process. A start is a time until all are known, and a first_call_id of 0 is none. */
    struct frs_rank_time *times;
};

/* By step. */
struct step_times {
    int64_t *host_ns, *device_ns;
};

/* Whether it is the steady work of a main loop, or of a program with none. */
static bool counts(const struct frs_analysis *analysis, uint32_t index)
{
    const struct frs_steps *steps = analysis->steps;
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
    const struct frs_loop *loop = frs_loop_of_call(steps, index);
    if (frs_phase_of_call(steps, index) != FRS_PHASE_STEADY ||
        analysis->schedule->list.calls.items[index].is_outside)
        return false;
    if (!loop)
        return !steps->loops.count;
    /* A thread that runs beside the loop mostly sleeps. */
    return loop->is_main && (call.parent_thread != FRS_NONE || call.thread == loop->thread);
}

/* NULL for a process that is no rank. */
static struct frs_rank_time *time_of(const struct survey *survey, int64_t process_id)
{
    const struct frs_process_row *processes = frs_trace_rows(survey->whole, FRS_TABLE_PROCESSES);
    const struct frs_process_row *process =
        frs_trace_row(survey->whole, FRS_TABLE_PROCESSES, process_id);
    if (!process || process->rank == FRS_NULL)
        return NULL;
    survey->times[process - processes].rank = process->rank;
    return &survey->times[process - processes];
}

/* Adds each call to its step, or with no loop to its process. */
static int add_up_calls(const struct frs_analysis *analysis, const struct survey *survey,
                        struct step_times by_step)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_map starts = {0};
    int err = frs_find_process_starts(schedule, &starts);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        struct frs_rank_time *time = time_of(survey, call.shape->process_id);
        if (!time || !counts(analysis, i))
            continue;
        if (!time->first_call_id) {
            int64_t start_ns = frs_call_times(analysis, i).start_ns;
            time->first_call_id = call.id;
            time->ns[FRS_TIME_START] =
                start_ns == frs_map_get(&starts, call.shape->process_id, 0) ? start_ns : FRS_NULL;
        }
        uint32_t step = frs_step_of_call(analysis->steps, i);
        int64_t *host_ns = step == FRS_NONE ? &time->ns[FRS_TIME_HOST] : &by_step.host_ns[step];
        int64_t *device_ns =
            step == FRS_NONE ? &time->ns[FRS_TIME_DEVICE] : &by_step.device_ns[step];
        *host_ns = frs_add_capped(*host_ns, frs_seen_gap(schedule, &starts, i) + call.cost_ns);
        for (uint32_t op = call.first_op; op < call.first_op + call.op_count; op++)
            if (!frs_schedule_op(schedule, op).is_collective)
                *device_ns = frs_add_capped(*device_ns, frs_schedule_op(schedule, op).duration_ns);
    }
    frs_map_free(&starts);
    return err;
}

/* As the advice measures steps. By the median, a rank that is late only now and then is not. */
static int64_t typical_of(const struct survey *survey, const struct frs_loop *loop,
                          int64_t *by_step)
{
    int64_t *ns = by_step + loop->first_step, sum_ns = 0;
    size_t count = 0;
    for (uint32_t i = 0; i < loop->step_count; i++) {
        sum_ns = frs_add_capped(sum_ns, ns[i]);
        if (ns[i])
            ns[count++] = ns[i];
    }
    if (!count)
        return 0;
    return survey->advice->reference.takes_mean ? sum_ns / (int64_t)count
                                                : frs_quantile(ns, count, 0.5);
}

static int add_up(const struct frs_analysis *analysis, const struct survey *survey)
{
    size_t count = analysis->steps->steps.count + 1;
    struct step_times by_step = {calloc(count, sizeof(int64_t)), calloc(count, sizeof(int64_t))};
    int err = by_step.host_ns && by_step.device_ns ? add_up_calls(analysis, survey, by_step)
                                                   : frs_fail_memory();
    frs_vec_each(loop, &analysis->steps->loops) {
        struct frs_rank_time *time = time_of(survey, loop->process_id);
        if (err || !loop->is_main || !time)
            continue;
        time->ns[FRS_TIME_HOST] = typical_of(survey, loop, by_step.host_ns);
        time->ns[FRS_TIME_DEVICE] = typical_of(survey, loop, by_step.device_ns);
        if (loop->steady_count > 1)
            time->ns[FRS_TIME_START] = FRS_NULL;
    }
    free(by_step.host_ns);
    free(by_step.device_ns);
    return err;
}

static int visit_process(struct frs_trace *process, size_t number, void *context)
{
    (void)number;
    const struct survey *survey = context;
    struct frs_analysis analysis = {.trace = process, .part = survey->advice->analysis->part};
    int err = frs_analysis_open_steps(&analysis);
    err = err ? err : add_up(&analysis, survey);
    frs_analysis_close(&analysis);
    /* It may have nothing in the part. */
    return err == -ENOENT || err == -ENODATA ? 0 : err;
}

int frs_find_rank_times(const struct frs_advice *advice, frs_rank_times *out)
{
    const struct frs_trace *whole = frs_trace_whole(advice->analysis->trace);
    size_t count = frs_trace_count(whole, FRS_TABLE_PROCESSES);
    struct survey survey = {advice, whole, calloc(count + 1, sizeof *survey.times)};
    if (!survey.times)
        return frs_fail_memory();
    int err =
        advice->ranks_left_out
            ? frs_visit_processes(advice->whole,
                                  &(struct frs_process_visitor){visit_process, .context = &survey})
            : add_up(advice->analysis, &survey);
    int64_t first_ns = INT64_MAX;
    for (const struct frs_rank_time *time = survey.times; !err && time < survey.times + count;
         time++) {
        if (time->first_call_id && time->ns[FRS_TIME_START] != FRS_NULL)
            first_ns = FRS_MIN(first_ns, time->ns[FRS_TIME_START]);
        err = time->first_call_id ? frs_vec_push(out, *time) : 0;
    }
    frs_vec_each(time, out) {
        int64_t *start_ns = &time->ns[FRS_TIME_START];
        *start_ns = *start_ns == FRS_NULL ? 0 : *start_ns - first_ns;
    }
    free(survey.times);
    return err;
}
