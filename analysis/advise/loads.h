/* What each rank of a job spends a steady step on, apart from waiting. */
#pragma once

#include "analysis/advise/fix.h"

enum frs_load_kind {
    FRS_LOAD_HOST,
    FRS_LOAD_DEVICE, /* but for communication, which is mostly waiting */
    FRS_LOAD_START,  /* how long after the first rank it begins, if it has only one step */
    FRS_LOAD_KINDS
};

struct frs_rank_load {
    int64_t rank;
    int64_t first_call_id;
    int64_t ns[FRS_LOAD_KINDS];
};
typedef FRS_VEC(struct frs_rank_load) frs_rank_loads;

/* Of every rank with steady work. Where only a sample is simulated, each is loaded in turn for
 * this. */
int frs_find_rank_loads(const struct frs_advice *advice, frs_rank_loads *out);
