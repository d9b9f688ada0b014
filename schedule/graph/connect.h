/* CUDA's ordering rules, as edges. Only for building and loading a schedule. */
#pragma once

#include "schedule/graph/schedule.h"

/* Replaces the edges with those that the schedule's list gives. */
int frs_connect(struct frs_schedule *schedule);
