/* The result of a replay: its figures, and what is said about them. */
#pragma once

#include "common/dictionary.h"
#include "common/finding.h"
#include "replay/session/measure.h"
#include "schedule/graph/measures.h"
#include "schedule/what_if/predict.h"

/* The recording, the baseline or the replay. */
struct frs_replay_side {
    const struct frs_times *times; /* of a run with the median span; NULL if the side is absent */
    int64_t figures_ns[FRS_FIGURE_COUNT]; /* each the median over the runs */
    int64_t spreads_ns[FRS_FIGURE_COUNT]; /* between the quartiles */
};

struct frs_replay_result {
    const struct frs_schedule *schedule;
    const struct frs_model *model;
    bool is_simulated, is_on_cpu;
    const char *device, *device_name, *proxy;
    int64_t repeats;
    struct frs_replay_side recorded, baseline, replayed;
    /* Each is FRS_NULL where it does not apply: with no loop, or with no what-if. */
    int64_t recorded_step_ns, replayed_step_ns;
    struct frs_outcome plain; /* simulated with no what-if */
    struct frs_outcome_range range;
    bool has_caveat;          /* the first finding, which is to be read before the figures */
    struct frs_breaks breaks; /* of the worst run */
    size_t missing_ops;       /* likewise */
    size_t fixed_collectives;
    int64_t diverged_op_id; /* FRS_NULL unless a figure is off */
    /* A warning is said at once, a note is printed with the result, and an error fails --check. */
    FRS_VEC(struct frs_finding) findings;
    struct frs_dictionary messages;
    void (*warn)(const char *format, ...) FRS_PRINTF(1); /* may be NULL */
    int err;                                             /* of adding a finding */
};

/* "sync_latency", and "sync latency". */
const char *frs_figure_name(enum frs_figure figure);
const char *frs_figure_label(enum frs_figure figure);

void frs_add_finding(struct frs_replay_result *result, enum frs_severity severity, const char *rule,
                     const char *format, ...) FRS_PRINTF(4);
#define frs_warn(result, ...) frs_add_finding(result, FRS_SEVERITY_WARNING, NULL, __VA_ARGS__)
#define frs_note(result, ...) frs_add_finding(result, FRS_SEVERITY_NOTE, NULL, __VA_ARGS__)

/* What the replay is compared with: the baseline, or with none the recording. */
const struct frs_replay_side *frs_reference_side(const struct frs_replay_result *result);

void frs_replay_result_free(struct frs_replay_result *result);
