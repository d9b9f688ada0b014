/*
 * Makes one call list from another, where calls are added, merged or left out. Go through the old
 * calls in order and say what becomes of each; references to calls and ops are renumbered.
 *
 *     frs_edit_begin(&editor, list);
 *     for (uint32_t call = 0; call < list->calls.count; call++)
 *         frs_edit_keep(&editor, call);
 *     err = frs_edit_end(&editor, &copy);
 *
 * A failure is remembered and returned at the end. To change only lengths, streams or flags, copy
 * the list and set them.
 */
#pragma once

#include "schedule/list/list.h"

struct frs_list_editor {
    const struct frs_call_list *from;
    struct frs_call_list to;
    uint32_t *first_ops;           /* by old call */
    uint32_t *new_calls, *new_ops; /* by old number; FRS_NONE until it has one */
    uint32_t next_op;              /* the old ops before this that have no call are in `to` */
    int err;
};

void frs_edit_begin(struct frs_list_editor *editor, const struct frs_call_list *from);
/* Ends the editor, even if it fails. */
int frs_edit_end(struct frs_list_editor *editor, struct frs_call_list *out);

/* These two give the new call, to amend until the next is added; NULL after a failure. */

/* Adds an old call with its ops. */
struct frs_listed_call *frs_edit_keep(struct frs_list_editor *editor, uint32_t call);
/* Adds a call that the program did not make, and that costs nothing yet. */
struct frs_listed_call *frs_edit_insert(struct frs_list_editor *editor, uint32_t thread,
                                        enum frs_action action, uint32_t stream);

/* Leaves an old call out. What waited for it now waits for the call that was added last. */
void frs_edit_merge(struct frs_list_editor *editor, uint32_t call);
/* Gives an old op to the call that was added last. An op that no call gets is left out. */
void frs_edit_move_op(struct frs_list_editor *editor, uint32_t op);
