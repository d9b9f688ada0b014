/* The file holds one run, so the medians and spreads over all of them are in its meta. */
#include "replay/session/baseline.h"

#include <stdio.h>

#include "replay/session/write_trace.h"
#include "schema/completeness.h"

#define FINGERPRINT_KEY "replay_of"

struct key {
    char text[64];
};

static struct key key_of(enum frs_figure figure, const char *suffix)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "replay_%s%s_ns", frs_figure_name(figure), suffix);
    return key;
}

int frs_baseline_write(const struct frs_replay_result *result, struct frs_trace *measured,
                       const char *path)
{
    const struct frs_schedule *schedule = result->schedule;
    const struct frs_replay_side *replayed = &result->replayed;
    const struct frs_trace *source = measured ? measured : schedule->trace;
    struct frs_writer *writer;
    int err = frs_writer_open(path, FRS_WRITE_WHOLE, "replay", &writer);
    if (err)
        return err;
    if (frs_trace_meta(source, "origin_unix_ns"))
        frs_writer_meta(writer, "origin_unix_ns", frs_trace_meta(source, "origin_unix_ns"));
    if (frs_trace_is_emulated(schedule->trace))
        frs_writer_meta_int(writer, "emulated", 1);
    frs_writer_meta(writer, "replay_device", result->device);
    frs_writer_meta_int(writer, FINGERPRINT_KEY, frs_fingerprint(schedule));
    for (int figure = 0; figure < FRS_FIGURE_COUNT; figure++) {
        if (replayed->figures_ns[figure] == FRS_NULL)
            continue;
        frs_writer_meta_int(writer, key_of(figure, "").text, replayed->figures_ns[figure]);
        frs_writer_meta_int(writer, key_of(figure, "_spread").text, replayed->spreads_ns[figure]);
    }
    err = measured ? frs_write_execution(schedule, measured, result->is_on_cpu, writer)
                   : frs_write_simulation(schedule, replayed->times, writer);
    if (!err)
        return frs_writer_finish_as(writer, frs_trace_completeness(source));
    frs_writer_abandon(writer);
    return err;
}

int frs_baseline_read(const char *path, struct frs_replay_result *result, struct frs_times **times)
{
    struct frs_replay_side *baseline = &result->baseline;
    struct frs_trace *trace;
    int err = frs_trace_open(path, &trace);
    if (err)
        return err;
    int64_t fingerprint = frs_trace_meta_int(trace, FINGERPRINT_KEY);
    if (fingerprint == FRS_NULL)
        err = frs_fail(-EINVAL, "%s is not a replay; make one with 'freshet replay -o'", path);
    else if (fingerprint != frs_fingerprint(result->schedule))
        err = frs_fail(-EINVAL, "%s is a replay of another trace, or of another part of it", path);
    else
        err = frs_measure_replay(result->schedule, trace, times);
    baseline->times = *times;
    for (int figure = 0; figure < FRS_FIGURE_COUNT; figure++) {
        int64_t median_ns = frs_trace_meta_int(trace, key_of(figure, "").text);
        int64_t spread_ns = frs_trace_meta_int(trace, key_of(figure, "_spread").text);
        bool is_sane = median_ns >= -FRS_MAX_TIME_NS && median_ns <= FRS_MAX_TIME_NS;
        baseline->figures_ns[figure] = is_sane ? median_ns : FRS_NULL;
        baseline->spreads_ns[figure] = FRS_MIN(FRS_MAX(spread_ns, 0), FRS_MAX_TIME_NS);
    }
    if (!err && baseline->figures_ns[FRS_FIGURE_SPAN] == FRS_NULL)
        err = frs_fail(-EBADMSG, "%s does not give its span", path);
    frs_trace_close(trace);
    return err;
}
