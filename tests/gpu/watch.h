/* The least tracer that can be: it lists CUPTI's callbacks and records as they come. */
#pragma once

#include <pthread.h>

#include "tests/gpu/rig.h"

/* At a driver call's entry. */
struct seen_call {
    CUpti_CallbackId cbid;
    const char *name;
    uint32_t correlation;
    int64_t entry_ns;
};

/* A kernel, copy, memset or overhead. */
struct seen_op {
    CUpti_ActivityKind kind;
    CUpti_ActivityOverheadKind overhead;
    uint32_t correlation;
    uint32_t runtime_correlation;
    uint32_t stream_id;
    uint32_t graph_id;
    uint64_t node_id;
    int64_t start_ns;
    int64_t end_ns;
};

struct watch {
    /* Options, to set before watch_start(). */
    bool counts_only;
    bool kernels_only;
    void (*on_callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void (*on_buffer)(uint8_t *bytes, size_t size);

    /* Read these once other threads are quiet, after a flush. */
    FRS_VEC(struct seen_call) calls;
    FRS_VEC(struct seen_op) ops; /* in the order they came */
    FRS_VEC(struct seen_op) overheads;
    int64_t op_count;
    int64_t kernel_count;
    int64_t untimed_count;
    int64_t longest_delay_ns; /* from an op's end to its delivery */
};

extern struct watch watch;

/* Subscribes, and enables the kinds that Freshet does. No API kind is among them. */
void watch_start(void);
/* Forced. Returns the number of dropped records. */
size_t watch_flush(void);
int64_t watch_clock_ns(void);
/* The id of the latest call. */
uint32_t watch_last_id(void);
/* The first op of the call with this id, or NULL. */
const struct seen_op *watch_op_of(uint32_t correlation);
