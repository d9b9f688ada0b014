/* The streams, events, kernels, buffers and graphs of a plan. */
#pragma once

#include "replay/plan/plan.h"
#include "replay/plan/ptx.h"

struct frs_resources_device {
    struct frs_device device;
    struct frs_stream warm_up;
    struct frs_kernel kernels[FRS_PROXY_FORMS][FRS_PROXY_VARIANTS];
    void *sources[FRS_BUFFER_KINDS];
    void *destinations[FRS_BUFFER_KINDS];
};

struct frs_plan_resources {
    struct frs_plan *plan;
    struct frs_resources_device *devices;
    struct frs_stream *streams;
    struct frs_event *events;
    struct frs_graph_exec *graphs;
};

/*
 * Makes, loads and warms up everything, and fits the plan's proxies to the device. Its calls carry
 * no tag. Close the resources whatever this returns.
 */
int frs_resources_open(struct frs_plan *plan, struct frs_plan_resources *resources);
/*
 * Call it on each thread of the plan. It warms up the streams that the thread is the first to use,
 * and makes a device current, as the recorded thread had one: or every call would switch contexts.
 */
int frs_resources_warm_thread(const struct frs_plan_resources *resources, uint32_t thread);
/* Waits for all work. */
int frs_resources_drain(const struct frs_plan_resources *resources);
/* Frees memory. The runtime's objects are left for the process's exit. */
void frs_resources_close(struct frs_plan_resources *resources);
