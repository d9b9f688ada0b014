/* A trace under examination, and what its calls and ops are. */
#pragma once

#include "common/dictionary.h"
#include "schedule/graph/deps.h"
#include "schedule/graph/times.h"
#include "schema/nesting.h"

/* Names are cut to fit, so that no message or baseline line is unbounded. */
struct frs_name {
    char text[512];
};

/* Parts the names in the path of a range: "step 7 > forward". */
#define FRS_PATH_SEPARATOR " > "

struct frs_test_range {
    int64_t process_id;
    const struct frs_nested_range *range;
};

struct frs_poll {
    uint32_t thread, call;
};

struct frs_subject {
    struct frs_trace *trace; /* borrowed */
    struct frs_schedule *schedule;
    const struct frs_nesting *nesting;
    struct frs_order *certain_order;
    struct frs_order *any_order; /* with inferred and incidental edges: it only ever clears */
    FRS_VEC(struct frs_test_range) tests; /* by process, then by start */
    FRS_VEC(struct frs_poll) polls;       /* that succeeded: by thread, then in order */

    bool has_polls; /* successful or not */
    bool is_imported;
    bool is_windowed;     /* calls were kept only for part of the time */
    bool has_all_records; /* none was dropped, or made before a window opened */

    struct frs_dictionary texts;
    struct frs_map op_names, sites;
    int err; /* set once a name could not be made, so that its users need not check */
};

/* Close it whatever this returns. */
int frs_subject_open(struct frs_trace *trace, struct frs_subject *subject);
void frs_subject_close(struct frs_subject *subject);

struct frs_interval frs_call_times(const struct frs_subject *subject, uint32_t call);
struct frs_interval frs_op_times(const struct frs_subject *subject, uint32_t op);

/* What a call or an op is, in the terms of the rules. */
bool frs_call_took_effect(const struct frs_scheduled_call *call); /* neither failed nor captured */
/* Whether the trace tells what a sync or a wait is for. Most imported ones do not. */
bool frs_call_names_target(const struct frs_scheduled_call *call);
/* By CUDA's rules, whatever the clock says. An async copy of pageable memory has its own rules. */
bool frs_call_is_sync(const struct frs_scheduled_call *call);
bool frs_op_is_pageable(const struct frs_op_row *op);
bool frs_stream_is_legacy(const struct frs_subject *subject, uint32_t stream);
/* False if all that a sync or a wait is for was certain to come first anyway. */
bool frs_call_can_hold_up(struct frs_subject *subject, const struct frs_scheduled_call *call);

/* Part of frs_subject_open(). */
int frs_find_polls(struct frs_subject *subject);
/* Whether any thread of a call's process had by then polled something that comes after a node. */
bool frs_polled_before(const struct frs_subject *subject, uint32_t node, uint32_t call);
/* By any edge, or by such a poll. It is for clearing findings, never for making them. */
bool frs_may_be_ordered(const struct frs_subject *subject, uint32_t from_op, uint32_t to_op);

/* These return "?" where the trace does not tell. The texts last as long as the subject. */
const char *frs_call_name(const struct frs_subject *subject, uint32_t call);
const char *frs_op_name(struct frs_subject *subject, uint32_t op);
const char *frs_range_name(const struct frs_subject *subject, const struct frs_nested_range *range);
struct frs_name frs_stream_name(const struct frs_subject *subject, uint32_t stream);
/* Its name, else its tid. */
struct frs_name frs_thread_name(const struct frs_subject *subject, uint32_t thread);

/* Keeps a copy of a text, whose number in `texts` goes into one of the subject's caches. */
const char *frs_subject_remember(struct frs_subject *subject, struct frs_map *cache, uint64_t key,
                                 const char *text);
