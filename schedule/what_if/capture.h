/* The what-if that captures ranges or steps as CUDA graphs. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_capture_graphs;

/* "a graph cannot hold cudaStreamSynchronize (call 12, in aten::item), which blocks the host" */
struct frs_obstacle_text {
    char text[320];
};
struct frs_obstacle_text frs_describe_obstacle(const struct frs_schedule *original, uint32_t call);
