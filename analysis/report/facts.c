#include "analysis/report/facts.h"

struct facts {
    int64_t set_up_ns, tear_down_ns; /* the longest of any process */
    int64_t launches_without_op;
};

/* From each process, to when its first step began or its last one ended. */
static int find_step_bounds(const struct frs_analysis *analysis, struct frs_map *starts,
                            struct frs_map *ends)
{
    frs_vec_each(loop, &analysis->steps->loops) {
        int64_t id = loop->process_id;
        int64_t start_ns = analysis->step_times[loop->first_step].start_ns;
        int64_t end_ns = analysis->step_times[loop->first_step + loop->step_count - 1].end_ns;
        if (frs_map_put(starts, id, FRS_MIN(start_ns, frs_map_get(starts, id, start_ns))) ||
            frs_map_put(ends, id, FRS_MAX(end_ns, frs_map_get(ends, id, end_ns))))
            return -ENOMEM;
    }
    return 0;
}

static int find_facts(const struct frs_analysis *analysis, struct facts *out)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_map starts = {0}, ends = {0};
    int err = find_step_bounds(analysis, &starts, &ends);
    for (uint32_t call = 0; !err && call < schedule->call_count; call++) {
        int64_t id = schedule->threads[frs_schedule_call(schedule, call).thread].process_id;
        if (analysis->focus.process_id && id != analysis->focus.process_id)
            continue;
        out->launches_without_op += schedule->list.calls.items[call].defect == FRS_DEFECT_NO_OP;
        struct frs_interval time = frs_call_times(analysis, call);
        enum frs_phase phase = frs_phase_of_call(analysis->steps, call);
        if (phase == FRS_PHASE_SET_UP)
            out->set_up_ns =
                FRS_MAX(out->set_up_ns, frs_map_get(&starts, id, time.start_ns) - time.start_ns);
        if (phase == FRS_PHASE_TEAR_DOWN && time.end_ns != FRS_NULL)
            out->tear_down_ns =
                FRS_MAX(out->tear_down_ns, time.end_ns - frs_map_get(&ends, id, time.end_ns));
    }
    frs_map_free(&starts);
    frs_map_free(&ends);
    return err;
}

int frs_add_focus_view(sqlite3 *db, const struct frs_analysis *analysis, const char *range)
{
    struct facts facts = {0};
    int err = find_facts(analysis, &facts);
    if (err)
        return err;
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(
        sql,
        "CREATE TEMP VIEW focus(span_ns, is_steady, range, set_up_ns, tear_down_ns, "
        "launches_without_op, unseen_ns, is_lossy) "
        "AS VALUES (%lld, %d, %Q, %lld, %lld, %lld, %lld, %d)",
        (long long)frs_time_set_length(&analysis->focus.all), analysis->focus.is_steady, range,
        (long long)facts.set_up_ns, (long long)facts.tear_down_ns,
        (long long)facts.launches_without_op,
        (long long)frs_schedule_summary(analysis->schedule).unseen_ns,
        frs_trace_is_lossy(analysis->trace));
    return frs_db_run_built(db, sql);
}
