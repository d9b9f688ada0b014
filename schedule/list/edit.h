/*
 * Adds, merges and drops the calls of a list. Go through the old calls in order and say what
 * becomes of each; references to calls and ops are renumbered.
 *
 *     frs_edit_begin(&editor, list);
 *     for (uint32_t call = 0; call < editor.calls.count; call++)
 *         frs_edit_keep(&editor, call);
 *     err = frs_edit_end(&editor);
 *
 * A failure is remembered and returned at the end. Lengths, streams and flags need no editor.
 */
#pragma once

#include "schedule/list/list.h"

struct frs_list_editor {
    struct frs_call_list *list; /* has the new calls and ops so far */
    /* The old ones, which may be amended until they are kept. */
    FRS_VEC(struct frs_listed_call) calls;
    FRS_VEC(struct frs_listed_op) ops;
    uint32_t *first_ops;           /* by old call */
    uint32_t *new_calls, *new_ops; /* by old number; FRS_NONE until it has one */
    uint32_t next_op;              /* the old ops before this that have no call are in the list */
    struct frs_map added_shapes;   /* by thread and action */
    int err;
};

/* Nothing more is needed after a failure, but to free the list. */
int frs_edit_begin(struct frs_list_editor *editor, struct frs_call_list *list);
/* The list's edges between ops still have the old numbers until then. */
int frs_edit_end(struct frs_list_editor *editor);

/* These three give the new call, to amend until the next is added; NULL after a failure. */

/* Adds an old call with its ops. */
struct frs_listed_call *frs_edit_keep(struct frs_list_editor *editor, uint32_t call);
/* Adds a call that the program did not make. It has no id, cost or source yet. */
struct frs_listed_call *frs_edit_insert(struct frs_list_editor *editor, uint32_t thread,
                                        enum frs_action action, uint32_t stream);
/* Adds a record on one stream, and a wait for it on another. */
struct frs_listed_call *frs_edit_order_streams(struct frs_list_editor *editor, uint32_t thread,
                                               uint32_t first, uint32_t then);

/* Leaves an old call out. What waited for it now waits for the call that was added last. */
void frs_edit_merge(struct frs_list_editor *editor, uint32_t call);
/* Gives an old op to the call that was added last. An op that no call gets is left out. */
void frs_edit_move_op(struct frs_list_editor *editor, uint32_t op);
