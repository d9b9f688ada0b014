#include "schedule/list/edit.h"

#include "common/sort.h"

int frs_edit_begin(struct frs_list_editor *editor, struct frs_call_list *list)
{
    *editor = (struct frs_list_editor){.list = list,
                                       .calls = {list->calls.items, list->calls.count, 0},
                                       .ops = {list->ops.items, list->ops.count, 0},
                                       .first_ops = frs_index_array(list->calls.count),
                                       .new_calls = frs_index_array(list->calls.count),
                                       .new_ops = frs_index_array(list->ops.count)};
    list->calls = (__typeof__(list->calls)){0};
    list->ops = (__typeof__(list->ops)){0};
    if (!editor->first_ops || !editor->new_calls || !editor->new_ops ||
        frs_vec_reserve(&list->calls, editor->calls.count) ||
        frs_vec_reserve(&list->ops, editor->ops.count)) {
        editor->err = -ENOMEM;
        return frs_edit_end(editor);
    }
    for (size_t op = editor->ops.count; op-- > 0;)
        if (editor->ops.items[op].has_call)
            editor->first_ops[editor->ops.items[op].call] = op;
    return 0;
}

static void add_op(struct frs_list_editor *editor, uint32_t old, size_t call)
{
    struct frs_listed_op op = editor->ops.items[old];
    op.call = call;
    editor->new_ops[old] = editor->list->ops.count;
    editor->err = frs_vec_push(&editor->list->ops, op);
}

static void add_ops_without_calls(struct frs_list_editor *editor, uint32_t before_call)
{
    for (; !editor->err && editor->next_op < editor->ops.count; editor->next_op++) {
        const struct frs_listed_op *op = &editor->ops.items[editor->next_op];
        if (op->call > before_call)
            return;
        if (!op->has_call)
            add_op(editor, editor->next_op, editor->list->calls.count);
    }
}

static struct frs_listed_call *add_call(struct frs_list_editor *editor, struct frs_listed_call call)
{
    if (!editor->err && editor->list->calls.count + 1 >= 1U << FRS_ROW_BITS)
        editor->err = frs_fail(-EFBIG, "the what-if gives more calls than a schedule holds");
    editor->err = editor->err ? editor->err : frs_vec_push(&editor->list->calls, call);
    return editor->err ? NULL : &editor->list->calls.items[editor->list->calls.count - 1];
}

static uint32_t renumber(const uint32_t *numbers, uint32_t old)
{
    return old == FRS_NONE ? FRS_NONE : numbers[old];
}

struct frs_listed_call *frs_edit_keep(struct frs_list_editor *editor, uint32_t call)
{
    add_ops_without_calls(editor, call);
    struct frs_listed_call *kept = add_call(editor, editor->calls.items[call]);
    if (!kept)
        return NULL;
    uint32_t op_count = kept->op_count;
    kept->op_count = 0;
    kept->source = renumber(kept->source_is_op ? editor->new_ops : editor->new_calls, kept->source);
    kept->handover = renumber(editor->new_calls, kept->handover);
    frs_edit_merge(editor, call);
    for (uint32_t i = 0; i < op_count; i++)
        frs_edit_move_op(editor, editor->first_ops[call] + i);
    return editor->err ? NULL : kept;
}

static int give_shape(struct frs_list_editor *editor, struct frs_listed_call *call, uint32_t thread,
                      enum frs_action action)
{
    uint64_t key = (uint64_t)thread << 32 | action << 1 | (call->stream == FRS_NONE);
    call->shape = frs_map_get(&editor->added_shapes, key, FRS_NONE);
    if (call->shape != FRS_NONE)
        return 0;
    struct frs_call_row row = frs_null_call;
    row.process_id = editor->list->threads.items[thread].process_id;
    row.thread_id = editor->list->threads.items[thread].id;
    row.stream_id = call->stream == FRS_NONE ? FRS_NULL : FRS_SOME_STREAM;
    row.action = action;
    row.blocking = call->waits;
    row.result = FRS_RESULT_SUCCESS;
    int err = frs_set_call_shape(
        editor->list, call, (struct frs_call_shape){&row, thread, FRS_NONE, FRS_NONE, FRS_NONE});
    return err ? err : frs_map_put(&editor->added_shapes, key, call->shape);
}

struct frs_listed_call *frs_edit_insert(struct frs_list_editor *editor, uint32_t thread,
                                        enum frs_action action, uint32_t stream)
{
    static const enum frs_role roles[FRS_CALL_CAPTURE + 1] = {[FRS_CALL_ENQUEUE] = FRS_ROLE_ENQUEUE,
                                                              [FRS_CALL_RECORD] = FRS_ROLE_RECORD,
                                                              [FRS_CALL_WAIT] = FRS_ROLE_WAIT,
                                                              [FRS_CALL_SYNCHRONIZE] =
                                                                  FRS_ROLE_SYNC_EVENT};
    if (editor->err)
        return NULL;
    enum frs_call_kind kind = frs_action_kind(action);
    struct frs_listed_call call = {.id = FRS_NONE,
                                   .stream = stream,
                                   .event_id = FRS_NONE,
                                   .source = FRS_NONE,
                                   .handover = FRS_NONE,
                                   .role = roles[kind],
                                   .is_graph = action == FRS_ACTION_GRAPH_LAUNCH,
                                   .has_return = kind == FRS_CALL_SYNCHRONIZE,
                                   .waits = kind == FRS_CALL_SYNCHRONIZE};
    call.has_marker = call.is_graph || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT;
    editor->err = give_shape(editor, &call, thread, action);
    return add_call(editor, call);
}

void frs_edit_merge(struct frs_list_editor *editor, uint32_t call)
{
    if (!editor->err)
        editor->new_calls[call] = editor->list->calls.count - 1;
}

void frs_edit_move_op(struct frs_list_editor *editor, uint32_t op)
{
    if (editor->err)
        return;
    editor->list->calls.items[editor->list->calls.count - 1].op_count++;
    add_op(editor, op, editor->list->calls.count - 1);
}

struct frs_listed_call *frs_edit_order_streams(struct frs_list_editor *editor, uint32_t thread,
                                               uint32_t first, uint32_t then)
{
    frs_edit_insert(editor, thread, FRS_ACTION_EVENT_RECORD, first);
    struct frs_listed_call *wait = frs_edit_insert(editor, thread, FRS_ACTION_STREAM_WAIT, then);
    if (wait)
        wait->source = editor->list->calls.count - 2;
    return wait;
}

static int compare_edges(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct frs_op_edge *a = left;
    const struct frs_op_edge *b = right;
    return a->to != b->to ? FRS_COMPARE(a->to, b->to) : FRS_COMPARE(a->from, b->from);
}

/* An edge goes with the op that it leads into. */
static int renumber_edges(const struct frs_list_editor *editor, frs_op_edges *edges)
{
    size_t count = 0;
    frs_vec_each(old, edges) {
        struct frs_op_edge edge = *old;
        edge.from = editor->new_ops[old->from];
        edge.to = editor->new_ops[old->to];
        if (edge.from < edge.to && edge.to != FRS_NONE &&
            editor->list->ops.items[edge.to].id == editor->ops.items[old->to].id)
            edges->items[count++] = edge;
    }
    edges->count = count;
    return frs_sort(edges->items, count, sizeof *edges->items, compare_edges, NULL);
}

int frs_edit_end(struct frs_list_editor *editor)
{
    add_ops_without_calls(editor, FRS_NONE);
    if (!editor->err)
        editor->err = renumber_edges(editor, &editor->list->graph_edges)
                          ?: renumber_edges(editor, &editor->list->wait_edges);
    frs_vec_free(&editor->calls);
    frs_vec_free(&editor->ops);
    free(editor->first_ops);
    free(editor->new_calls);
    free(editor->new_ops);
    frs_map_free(&editor->added_shapes);
    return editor->err;
}
