/* What each rank of a job spends a steady step on, apart from waiting. */
#pragma once

#include "analysis/advise/fix.h"

enum frs_time_kind {
    FRS_TIME_HOST,
    FRS_TIME_DEVICE, /* but for communication, which is mostly waiting */
    FRS_TIME_START,  /* how long after the first rank it begins, if it has only one step */
    FRS_TIME_KINDS
};

struct frs_rank_time {
    int64_t rank;
    int64_t first_call_id;
    int64_t ns[FRS_TIME_KINDS];
};
typedef FRS_VEC(struct frs_rank_time) frs_rank_times;

/* Of every rank with steady work, also of those that are not in the sample. */
int frs_find_rank_times(const struct frs_advice *advice, frs_rank_times *out);
