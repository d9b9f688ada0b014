/* The steps that build a schedule, and what they hand to each other. Private to this folder. */
#pragma once

#include "schedule/graph/store.h"

/* Old traces round times to microseconds, so two of them can be out of order by this much. */
#define FRS_ROUNDING_NS 2000

/* A call or an op between loading and layout. */
struct frs_loaded {
    int64_t start_ns;
    uint32_t length;
    uint32_t id_offset;
    uint32_t shape;
    union {
        uint32_t link; /* of a call */
        /* Of an op: 2c + 1 if call c made it; 2c if it has no call, and goes before call c. */
        uint32_t place;
    };
};

struct frs_load {
    FRS_VEC(struct frs_loaded) calls;
    FRS_VEC(struct frs_loaded) ops;
    /* For each link that loading made: the record_call_id, or the value written or waited for. */
    FRS_VEC(int64_t) arguments;
};

static inline int64_t frs_loaded_end(const struct frs_schedule_store *store,
                                     const struct frs_loaded *row)
{
    int64_t length = frs_length_unpack(&store->lengths, row->length);
    return length == FRS_NULL ? FRS_NULL : row->start_ns + length;
}

/* The steps, in their order. */
int frs_schedule_load(struct frs_schedule *schedule, struct frs_load *load);
int frs_schedule_find_turns(struct frs_schedule *schedule, const struct frs_load *load);
/* Only for a part, whose turns are then found again. */
int frs_schedule_select(struct frs_schedule *schedule, struct frs_load *load,
                        const struct frs_part *part);
int frs_schedule_place_ops(struct frs_schedule *schedule, struct frs_load *load);
/* Uses up load->calls and load->ops. */
int frs_schedule_lay_out(struct frs_schedule *schedule, struct frs_load *load);
int frs_schedule_bind(struct frs_schedule *schedule, const struct frs_load *load);
int frs_schedule_connect(struct frs_schedule *schedule);
int frs_schedule_time_markers(struct frs_schedule *schedule);
/* 1 if it changed a binding, so that the two steps before it must run again. */
int frs_schedule_infer(struct frs_schedule *schedule);
int frs_schedule_find_costs(struct frs_schedule *schedule);

/* Part of inference, with the same result. */
int frs_schedule_settle_blocks(struct frs_schedule *schedule);

/* When an op's edges and its call were all done, as recorded; FRS_NULL if it has neither. */
int64_t frs_ready_time(const struct frs_schedule *schedule, uint32_t node, uint32_t call);

/* Adds a link, bound to nothing, and gives its number. */
int frs_link_add(struct frs_schedule_store *store, int64_t object, uint32_t *link);
