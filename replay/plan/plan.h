/*
 * A schedule turned into libfreshet calls: a list of instructions for each host thread. It is all
 * that the executor gets, and it holds gaps, costs and durations but no recorded time.
 */
#pragma once

#include <freshet.h>

#include "common/clock.h"
#include "common/vec.h"
#include "schedule/graph/times.h"

enum {
    FRS_PLAN_MAX_THREADS = 512,
    FRS_PLAN_MAX_STREAMS = 1024,
    FRS_PLAN_MAX_EVENTS = 1 << 18,
    FRS_PLAN_MAX_INSTRUCTIONS = 1 << 25,
    FRS_PLAN_MAX_GRAPH_NODES = 1 << 18,
    FRS_PLAN_MAX_BUFFER_BYTES = 256 << 20,
    FRS_PLAN_MAX_PIECES = 64, /* of a copy or memset that is larger than its buffers */
};
#define FRS_PLAN_MAX_OP_NS (60 * FRS_NS_PER_S)

/* The source_id of a call that stands for none: it launches an op whose call was not recorded. */
#define FRS_NO_SOURCE_CALL INT64_C(-1)

enum frs_instruction_kind {
    FRS_INSTRUCTION_PASS,      /* makes no call */
    FRS_INSTRUCTION_FOLLOW,    /* waits until another thread has made the instruction `object` */
    FRS_INSTRUCTION_TAKE_OVER, /* the same, and later delays count from then */
    FRS_INSTRUCTION_WORK,      /* `object` is a work */
    FRS_INSTRUCTION_GRAPH,     /* `object` is a graph */
    FRS_INSTRUCTION_RECORD,    /* `object` is an event, as in the next two */
    FRS_INSTRUCTION_WAIT,
    FRS_INSTRUCTION_SYNC_EVENT,
    FRS_INSTRUCTION_SYNC_STREAM,
    FRS_INSTRUCTION_SYNC_DEVICE, /* `object` is a device */
};

/* An instruction only ever waits for earlier instructions and for work that they enqueued, so none
 * can hang. */
struct frs_instruction {
    int64_t delay_ns; /* the host's time since the thread's previous instruction */
    int64_t call_id;
    uint32_t next; /* of the same thread, or FRS_NONE */
    uint32_t object;
    uint16_t thread;
    uint16_t stream;
    uint8_t kind;     /* enum frs_instruction_kind */
    bool is_followed; /* by an instruction of another thread */
};

enum frs_planned_kind {
    FRS_PLANNED_PROXY,
    FRS_PLANNED_HOST_FN,
    FRS_PLANNED_COPY,
    FRS_PLANNED_SET,
};

enum frs_buffer_kind {
    FRS_BUFFER_DEVICE,
    FRS_BUFFER_PINNED,
    FRS_BUFFER_PAGEABLE,
    FRS_BUFFER_KINDS,
};

struct frs_planned_work {
    int64_t op_id;       /* 0 for a filler, which stands for no op and is not measured */
    int64_t duration_ns; /* of a copy or a set, only the CPU heeds it */
    int64_t bytes;
    uint32_t blocks;
    uint32_t shared_bytes;
    uint16_t threads;
    int16_t priority;
    uint8_t kind;         /* enum frs_planned_kind */
    uint8_t variant;      /* see ptx.h */
    uint8_t form;         /* likewise */
    uint8_t cluster[3];   /* all 0 for none */
    uint8_t launch_flags; /* enum frs_launch_flag */
    uint8_t from, to;     /* enum frs_buffer_kind */
    uint8_t device;
};

/* NULL for an instruction of another kind. */
static inline const struct frs_planned_work *
frs_instruction_work(const struct frs_instruction *instruction,
                     const struct frs_planned_work *works)
{
    return instruction->kind == FRS_INSTRUCTION_WORK ? &works[instruction->object] : NULL;
}

/* The runtime's rule: such a copy returns only when it is done. */
static inline bool frs_work_blocks(const struct frs_planned_work *work)
{
    return work->kind == FRS_PLANNED_COPY && work->to == FRS_BUFFER_PAGEABLE;
}

struct frs_planned_stream {
    char name[64];
    enum frs_stream_kind kind;
    int32_t priority;
    uint32_t device;
    uint32_t thread; /* the first to use it, which warms it up; FRS_NONE if none does */
};

struct frs_planned_event {
    uint32_t stream; /* the first that it is recorded on */
    uint32_t flags;  /* enum frs_event_flag */
};

/* Made by capturing these of the plan's `captured` instructions. */
struct frs_planned_graph {
    uint32_t first_instruction;
    uint32_t instruction_count;
    uint32_t stream; /* that begins the capture */
    uint32_t flags;  /* enum frs_graph_flag */
};

/* Where a plan runs. Its device n is the nth after `device`, counting round. */
struct frs_target {
    struct frs_device device;
    int32_t device_count;
    struct frs_device_info info;
};

/* What the replay's own means cost. The executor takes it off the times that it models. */
struct frs_overheads {
    int64_t proxy_ns; /* a proxy's duration beyond its spin */
    int64_t call_ns;  /* a launch call */
    int64_t wake_ns;  /* from an op's end to the return of the sync that waited for it */
};

/* Something that the plan does differently from the recording, `count` times. */
struct frs_adaptation {
    const char *what;
    size_t count;
};

struct frs_plan {
    struct frs_plan_settings {
        struct frs_target target;
        struct frs_overheads overheads;
        uint32_t devices_used;
        int64_t buffer_bytes;
        int64_t skip_ns;    /* host time at the start, with no work in it, that need not be spent */
        int64_t timeout_ns; /* for the watchdog */
    } settings;
    FRS_VEC(uint32_t) threads; /* the first instruction of each */
    FRS_VEC(struct frs_planned_stream) streams;
    FRS_VEC(struct frs_planned_event) events;
    FRS_VEC(struct frs_planned_graph) graphs;
    FRS_VEC(struct frs_planned_work) works;
    FRS_VEC(struct frs_instruction) instructions;
    FRS_VEC(struct frs_instruction) captured;
    FRS_VEC(struct frs_adaptation) adaptations; /* not saved */
};

struct frs_plan_options {
    struct frs_target target;
    bool times_copies; /* and memsets: each gets a proxy, and does not depend on the card */
    /* NULL for thin proxies. For footprint ones: how long each op takes with the GPU to itself. */
    const int64_t *solo_ns;
    /* NULL, or by op: what a GPU's driver takes to stage it, for a target that stages nothing.
     */
    const int64_t *staging_ns;
};

/* In planner/. -E2BIG past one of the limits above. Free the plan whatever this returns. */
int frs_plan_build(const struct frs_schedule *schedule, const struct frs_plan_options *options,
                   struct frs_plan *plan);
void frs_plan_free(struct frs_plan *plan);

/* The file passes a plan to a child process of the same program, and to nothing else. */
int frs_plan_save(const struct frs_plan *plan, const char *path);
int frs_plan_load(const char *path, struct frs_plan *plan);
