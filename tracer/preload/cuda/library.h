/* The entry points of libcupti and libcuda that the tracer calls. Neither library is linked. */
#pragma once

#include <cupti.h>

#include "common/base.h"

#define FRS_CUPTI_FUNCTIONS(X)           \
    X(cuptiActivityDisable)              \
    X(cuptiActivityEnable)               \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiEnableCallback)               \
    X(cuptiGetCallbackName)              \
    X(cuptiGetDeviceId)                  \
    X(cuptiGetGraphNodeId)               \
    X(cuptiGetResultString)              \
    X(cuptiGetTimestamp)                 \
    X(cuptiGetVersion)                   \
    X(cuptiSubscribe)                    \
    X(cuptiUnsubscribe)

#define FRS_ENTRY_POINT(name) __typeof__(name) *name;

struct frs_cupti {
    FRS_CUPTI_FUNCTIONS(FRS_ENTRY_POINT)
    /* These may be NULL. */
    FRS_ENTRY_POINT(cuptiGetCallbackState)
    FRS_ENTRY_POINT(cuptiGetGraphExecId)
    void *_Atomic library;
    uint32_t version;
    CUpti_SubscriberHandle subscriber;
};

typedef CUresult frs_parameter_query(void *kernel, size_t index, size_t *offset, size_t *size);

/* Each is NULL if the driver lacks it. */
struct frs_driver {
    CUresult (*version)(int *);
    CUresult (*graph_nodes)(CUgraph, CUgraphNode *, size_t *);
    CUresult (*graph_edges)(CUgraph, CUgraphNode *, CUgraphNode *, CUgraphEdgeData *, size_t *);
    CUresult (*node_type)(CUgraphNode, CUgraphNodeType *);
    CUresult (*child_graph)(CUgraphNode, CUgraph *);
    CUresult (*kernel_node)(CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2 *);
    CUresult (*copy_node)(CUgraphNode, CUDA_MEMCPY3D *);
    CUresult (*memset_node)(CUgraphNode, CUDA_MEMSET_NODE_PARAMS *);
    CUresult (*function_name)(const char **, CUfunction);
    CUresult (*kernel_name)(const char **, CUkernel);
    frs_parameter_query *function_parameter, *kernel_parameter;
};

enum {
    FRS_CUPTI_12_4 = 22,
    FRS_CUPTI_13_0_GA = 130000,
};

/* Filled once, before any callback can arrive. */
extern struct frs_cupti frs_cupti;
extern struct frs_driver frs_driver;

/* Makes no call to the driver, which may be in the middle of starting. */
int frs_cuda_libraries_load(void);

/* The id that records and clones name it by; 0 if there is none. */
uint64_t frs_node_id(CUgraphNode node);

/* 0 for success. Otherwise fails with "`what` failed: CUPTI_ERROR_...". */
int frs_cupti_check(CUptiResult result, const char *what);

/* Of the device that a CUcontext is on; -1 if unknown. */
int32_t frs_context_ordinal(uint64_t context);
