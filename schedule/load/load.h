/* Loads the schedule of a trace, or of a part of one. */
#pragma once

#include "schedule/graph/schedule.h"

/* A part of a trace: the calls that meet every condition given, and their ops. */
struct frs_part {
    const char *range; /* a glob: calls inside such a range, or handed over from inside one */
    bool has_window;   /* calls entered in [from_ns, to_ns) */
    int64_t from_ns, to_ns;
    int64_t process_id; /* 0 for all. Nothing of the others is loaded. */
    bool has_rank;      /* until frs_part_resolve() has found its process */
    int64_t rank;
    /* Also load, as outside it, the work that was pending when it began and all among its calls. */
    bool keeps_surroundings;
    /* Also load the other processes, as outside it, if this one communicates. */
    bool keeps_peers;
};

static inline bool frs_part_narrows(const struct frs_part *part)
{
    return part->range || part->has_window || part->process_id || part->has_rank;
}

/* Turns a rank into its process. -ENOENT if the trace has no such rank or process. */
int frs_part_resolve(const struct frs_trace *trace, struct frs_part *part);

/* `part` may be NULL. -ENOENT if no range matches it. The trace must outlive the schedule. */
int frs_schedule_load(struct frs_trace *trace, const struct frs_part *part,
                      struct frs_schedule **out);
