/* Each time that a fact holds in a trace. Nothing here may depend on how threads interleaved. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

/* Whether another thread recorded its event, or has work on either stream. */
bool frs_wait_involves_others(const struct frs_full_outline *full,
                              const struct frs_scheduled_call *wait);

/* One time that a fact held. */
struct frs_occurrence {
    struct frs_fact_key key;
    uint32_t run;
    uint32_t call;          /* that is responsible */
    uint32_t source;        /* of an AFTER: the other item's run... */
    enum frs_reason reason; /* ...and why it comes first */
};
typedef int frs_occurrence_visitor(const struct frs_occurrence *occurrence, void *context);

/* Facts of items and of the calls between them; and AFTER facts, which cost more to find. */
int frs_visit_call_facts(struct frs_full_outline *full, frs_occurrence_visitor *visit,
                         void *context);
int frs_visit_order_facts(struct frs_full_outline *full, frs_occurrence_visitor *visit,
                          void *context);
