/* The libfreshet calls that instructions make. A launch is inline, because most instructions are
 * launches. */
#pragma once

#include "replay/execute/resources.h"

/* Makes libfreshet's message ours. */
static inline int frs_pass_on(int err)
{
    return err ? frs_fail(err, "%s", frs_last_error()) : 0;
}

/* These three set no tag, and leave the message in libfreshet. */
int frs_issue_other(const struct frs_plan_resources *resources,
                    const struct frs_instruction *instruction);
int frs_issue_work(const struct frs_plan_resources *resources, struct frs_stream stream,
                   const struct frs_planned_work *work);

static inline uint32_t frs_cluster_blocks(const struct frs_planned_work *work)
{
    return FRS_MAX(work->cluster[0] * work->cluster[1] * work->cluster[2], 1);
}

/* Its blocks are a whole number of clusters, which lie in a row. */
static inline struct frs_launch_opts frs_proxy_launch(const struct frs_planned_work *work)
{
    const uint8_t *cluster = work->cluster;
    return (struct frs_launch_opts){
        .size = sizeof(struct frs_launch_opts),
        .grid = {cluster[0] ? work->blocks / (cluster[1] * cluster[2]) : work->blocks, cluster[1],
                 cluster[2]},
        .block = {work->threads},
        .cluster = {cluster[0], cluster[1], cluster[2]},
        .shared_bytes = work->shared_bytes,
        .flags = work->launch_flags,
        .priority = work->priority};
}

static inline int frs_issue_proxy(const struct frs_resources_device *device,
                                  struct frs_stream stream, const struct frs_planned_work *work)
{
    uint64_t spin_ns = work->duration_ns;
    uint64_t most_turns = frs_proxy_most_turns(spin_ns);
    uint64_t ballast = 0;
    struct frs_launch_opts opts = frs_proxy_launch(work);
    return frs_kernel_launch(device->kernels[work->form][work->variant], stream, &opts,
                             (void *[]){&spin_ns, &most_turns, &ballast});
}

/* Tags the instruction's call and makes it. `work` is its frs_instruction_work(). */
static inline int frs_issue_instruction(const struct frs_plan_resources *resources,
                                        const struct frs_instruction *instruction,
                                        const struct frs_planned_work *work)
{
    frs_tag_set(NULL, work && !work->op_id ? 0 : instruction->call_id, work ? work->op_id : 0);
    if (!work)
        return frs_pass_on(frs_issue_other(resources, instruction));
    struct frs_stream stream = resources->streams[instruction->stream];
    return frs_pass_on(work->kind == FRS_PLANNED_PROXY
                           ? frs_issue_proxy(&resources->devices[work->device], stream, work)
                           : frs_issue_work(resources, stream, work));
}
