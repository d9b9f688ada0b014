/*
 * How the preload's sources report. Any thread may call any of these, at any time: they keep errno,
 * and do nothing in a process that is not traced. Pointers are borrowed.
 */
#pragma once

#include "tracer/records.h"

/*
 * Joins the collector, starting one if need be; false if this process is not traced. Call it on
 * injection, and never first from a CUPTI callback. A forked child joins afresh when it reports.
 * The collector is left after every atexit() handler and destructor has run.
 */
bool frs_join(void);

/* False outside the capture window, and for good once the collector has gone. */
bool frs_is_recording(void);

/* One line on the program's standard error, and a "problem" note: work may be missing. */
void frs_emit_problem(const char *format, ...) FRS_PRINTF(1);

/* Adds `count` to the note with this kind and message. */
void frs_emit_note(enum frs_note_kind kind, int64_t count, const char *message);

/* 0 leaves one as it was. */
void frs_emit_versions(int driver_version, int cupti_version);

/*
 * A CUDA call. Every enter needs its leave, even if it returned 0, and calls do not nest. Outside
 * the capture window only calls that make, change or destroy objects, and captured ones, are passed
 * on. The profiler's start and stop actions move the window. On leaving, `call` is read again only
 * if it creates, allocates or exports something; it may be NULL otherwise.
 *
 * `correlation` is 0 unless records may name the call. Within a call of libfreshet's, entering only
 * binds that, and returns 0.
 */
frs_call_token frs_emit_enter(const struct frs_observed_call *call, uint32_t correlation);
void frs_emit_leave(frs_call_token token, const struct frs_observed_call *call, int32_t result);

/* The call between libfreshet's enter and leave, or NULL. */
const struct frs_observed_call *frs_observed_call(void);

/*
 * Records with this correlation id belong to the call that this thread is in, of either source.
 * Their ops are on that call's stream, or on `ref` unless it is NULL.
 */
void frs_emit_bind(uint32_t correlation, const struct frs_stream_ref *ref);

/* A call that is given no row, as part of another. Unless it is settled, it counts as dropped. */
void frs_count_nested_call(void);
void frs_settle_nested_calls(uint32_t count, bool are_lost);

/* An activity record. What `op` leaves unknown (-1, NULL, 0) is taken from the call. */
void frs_emit_gpu_op(const struct frs_gpu_run *run, const struct frs_observed_op *op);

/* Whether the collector looks out for stalls, and so needs records soon. */
bool frs_is_progress_watched(void);
/* Whether it asks for every record, finished or not. The second says that they have been given. */
bool frs_is_flush_wanted(void);
void frs_emit_flushed(void);

/* Times are CUPTI's. */
void frs_emit_stall(enum frs_stall_kind kind, uint32_t correlation, uint64_t start, uint64_t end);

/* Samples CUPTI's clock. Do so at the start, and before handing over each buffer of records. */
void frs_emit_clock(uint64_t (*read_clock)(void));

void frs_emit_device(int32_t ordinal, const char *name, const struct frs_device_metadata *metadata);

/* NULL, -1 and FRS_UNKNOWN_PRIORITY leave what is known as it is. */
void frs_emit_stream(const struct frs_stream_ref *ref, const char *name, int32_t kind,
                     int32_t priority);

/* This name wins over the kernel's. */
void frs_emit_thread_name(uint32_t tid, const char *name);

/*
 * The nodes and edges of a CUDA executable graph, given before the call that instantiates or
 * updates it leaves. `op` is NULL for a node that leaves none. Nodes count from 0. `source` is
 * CUPTI's id of the node that it was instantiated from, or 0.
 */
void frs_emit_graph_node(uint64_t graph, uint32_t node, uint64_t source,
                         const struct frs_observed_op *op);
void frs_emit_graph_edge(uint64_t graph, uint32_t from_node, uint32_t to_node, bool programmatic);

/* The node with this id of CUPTI's was made by the call that this thread is in, or has gone. */
void frs_emit_captured_node(uint64_t id, bool exists);

/* What the kernels that this thread launches from now on carry out. Two NULLs end that. */
void frs_emit_collective(const char *name, const struct frs_collective_metadata *metadata);

/*
 * A framework's operator, which becomes a range only if a call is made within it. The end is of the
 * thread's innermost one with that key. These never make a process join.
 */
void frs_emit_operator_begin(const void *key, const char *name);
void frs_emit_operator_end(const void *key);
/* Gives the innermost operator this name, if that is its own with or without a ", " and more. */
bool frs_emit_operator_detail(const char *name);

/* A number by which other threads can name this one as their caller, while it lives; or 0. */
uint32_t frs_emit_own_number(void);
/* This thread's later calls are made for that one, which waits meanwhile; with 0, for itself. */
void frs_emit_caller(uint32_t number);

/* `domain` is NULL for the default one, and lasts as long as its range. Each nests by itself. */
void frs_emit_range_push(const char *domain, const char *name);
void frs_emit_range_pop(const char *domain);
void frs_emit_mark(const char *domain, const char *name);
/* Returns a key, never 0, that ends the interval from any thread. */
uint64_t frs_emit_interval_start(const char *domain, const char *name);
void frs_emit_interval_end(uint64_t key);

/*
 * A record with up to FRS_LONGEST_PAYLOAD bytes, whether or not the capture window is open. False
 * if it was dropped.
 */
bool frs_emit_payload(enum frs_record_type type, const void *payload, size_t size);

/* Changes when a forked child joins afresh: what was told to the collector must be told again. */
uint32_t frs_join_count(void);

/* Defined in stacks/. Sends the call site of this thread's next call. */
void frs_stacks_capture(void);
/* The same, but with no native frames where there are Python's. */
void frs_stacks_capture_quickly(void);
