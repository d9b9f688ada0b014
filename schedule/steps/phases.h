/* Tells a loop's warm-up and its partial steps from the steady ones, by counting their calls. */
#pragma once

#include "schedule/steps/steps.h"

/* Of one step. All zero is empty. */
struct frs_call_counts {
    uint32_t by_action[FRS_ACTION_COUNT];
    uint32_t uploads, downloads, ops;
};
void frs_count_call(const struct frs_schedule *schedule, uint32_t call,
                    struct frs_call_counts *counts);

/* Counts the calls of one of a loop's steps. */
typedef struct frs_call_counts frs_step_counter(const struct frs_program_step *step,
                                                const void *context);

/* Sets the phase of each step that is not partial already, and gives how many are steady. */
uint32_t frs_find_warm_up(struct frs_program_step *steps, uint32_t count, frs_step_counter *counter,
                          const void *context);
