/* The result of a replay: its figures, and what is said about them. */
#pragma once

#include "common/vec.h"
#include "replay/session/measure.h"
#include "schedule/simulate/simulate.h"

enum frs_remark_kind {
    FRS_REMARK_WARNING, /* also passed to `warn` at once */
    FRS_REMARK_NOTE,    /* printed with the result */
    FRS_REMARK_FINDING, /* likewise, and fails --check */
};

struct frs_remark {
    enum frs_remark_kind kind;
    const char *rule; /* of a finding */
    char *text;
};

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
    struct frs_breaks breaks; /* of the worst run */
    size_t missing_ops;       /* likewise */
    size_t fixed_collectives;
    int64_t diverged_op_id; /* FRS_NULL unless a figure is off */
    FRS_VEC(struct frs_remark) remarks;
    void (*warn)(const char *format, ...) FRS_PRINTF(1); /* may be NULL */
    int err;                                             /* of adding a remark */
};

/* "sync_latency", and "sync latency". */
const char *frs_figure_name(enum frs_figure figure);
const char *frs_figure_label(enum frs_figure figure);

void frs_warn(struct frs_replay_result *result, const char *format, ...) FRS_PRINTF(2);
void frs_note(struct frs_replay_result *result, const char *format, ...) FRS_PRINTF(2);
void frs_add_finding(struct frs_replay_result *result, const char *rule, const char *format, ...)
    FRS_PRINTF(3);

/* What the replay is compared with: the baseline, or with none the recording. */
const struct frs_replay_side *frs_reference_side(const struct frs_replay_result *result);

void frs_replay_result_free(struct frs_replay_result *result);
