/* Reads cuLaunchKernelEx's configuration. Inline, so that the short path keeps it in registers. */
#pragma once

#include "common/hot.h"
#include "tracer/preload/cuda/describe.h"

FRS_INLINE void frs_set_launch_event(struct frs_driver_call *out, CUevent event)
{
    out->has_second_event = out->call.event && event;
    if (event) {
        out->call.event = (uintptr_t)event;
        out->call.flags |= FRS_CALL_FLAG_EARLY_EVENT;
    }
}

FRS_INLINE void frs_describe_attribute(const CUlaunchAttribute *attribute,
                                       struct frs_driver_call *out)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    struct frs_observed_op *op = &out->op;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        op->flags |= value->cooperative ? FRS_OP_FLAG_COOPERATIVE : 0;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        if (value->programmaticStreamSerializationAllowed)
            op->flags |= FRS_OP_FLAG_DEPENDENT_LAUNCH;
        break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        op->cluster[0] = value->clusterDim.x;
        op->cluster[1] = value->clusterDim.y;
        op->cluster[2] = value->clusterDim.z;
        break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        op->has_priority = true;
        op->priority = value->priority;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        frs_set_launch_event(out, value->programmaticEvent.event);
        break;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        frs_set_launch_event(out, value->launchCompletionEvent.event);
        break;
    default:
        break;
    }
}

FRS_INLINE void frs_describe_config(const CUlaunchConfig *config, struct frs_driver_call *out)
{
    FRS_DESCRIBE_SHAPE(&out->op, config);
    out->call.place.stream = (uintptr_t)config->hStream;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        frs_describe_attribute(&config->attrs[i], out);
}
