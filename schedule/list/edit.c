#include "schedule/list/edit.h"

void frs_edit_begin(struct frs_list_editor *editor, const struct frs_call_list *from)
{
    struct frs_call_list tables = *from;
    tables.calls.count = tables.ops.count = tables.graph_edges.count = tables.wait_edges.count = 0;
    *editor = (struct frs_list_editor){.from = from,
                                       .first_ops = frs_index_array(from->calls.count),
                                       .new_calls = frs_index_array(from->calls.count),
                                       .new_ops = frs_index_array(from->ops.count)};
    editor->err = editor->first_ops && editor->new_calls && editor->new_ops
                      ? frs_list_copy(&tables, &editor->to)
                      : -ENOMEM;
    for (size_t op = from->ops.count; !editor->err && op-- > 0;)
        if (from->ops.items[op].has_call)
            editor->first_ops[from->ops.items[op].call] = op;
}

static void add_op(struct frs_list_editor *editor, uint32_t old, size_t call)
{
    struct frs_listed_op op = editor->from->ops.items[old];
    op.call = call;
    editor->new_ops[old] = editor->to.ops.count;
    editor->err = frs_vec_push(&editor->to.ops, op);
}

static void add_ops_without_calls(struct frs_list_editor *editor, uint32_t before_call)
{
    for (; !editor->err && editor->next_op < editor->from->ops.count; editor->next_op++) {
        const struct frs_listed_op *op = &editor->from->ops.items[editor->next_op];
        if (op->call > before_call)
            return;
        if (!op->has_call)
            add_op(editor, editor->next_op, editor->to.calls.count);
    }
}

static struct frs_listed_call *add_call(struct frs_list_editor *editor, struct frs_listed_call call)
{
    if (!editor->err && editor->to.calls.count + 1 >= 1U << FRS_ROW_BITS)
        editor->err = frs_fail(-EFBIG, "the what-if gives more calls than a schedule holds");
    editor->err = editor->err ? editor->err : frs_vec_push(&editor->to.calls, call);
    return editor->err ? NULL : &editor->to.calls.items[editor->to.calls.count - 1];
}

static uint32_t renumber(const uint32_t *numbers, uint32_t old)
{
    return old == FRS_NONE ? FRS_NONE : numbers[old];
}

struct frs_listed_call *frs_edit_keep(struct frs_list_editor *editor, uint32_t call)
{
    add_ops_without_calls(editor, call);
    struct frs_listed_call *kept = add_call(editor, editor->from->calls.items[call]);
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

struct frs_listed_call *frs_edit_insert(struct frs_list_editor *editor, uint32_t thread,
                                        enum frs_action action, uint32_t stream)
{
    struct frs_call_list *list = &editor->to;
    if (editor->err)
        return NULL;
    struct frs_call_row row = frs_null_call;
    row.process_id = list->threads.items[thread].process_id;
    row.thread_id = list->threads.items[thread].id;
    row.stream_id = list->streams.items[stream].id;
    row.action = action;
    row.blocking = row.result = 0;
    enum frs_call_kind kind = frs_action_kind(action);
    struct frs_listed_call call = {.id = FRS_NONE,
                                   .stream = stream,
                                   .event_id = FRS_NONE,
                                   .source = FRS_NONE,
                                   .handover = FRS_NONE,
                                   .role = kind == FRS_CALL_RECORD ? FRS_ROLE_RECORD
                                           : kind == FRS_CALL_WAIT ? FRS_ROLE_WAIT
                                                                   : FRS_ROLE_ENQUEUE,
                                   .is_graph = action == FRS_ACTION_GRAPH_LAUNCH};
    call.has_marker = call.is_graph || call.role != FRS_ROLE_ENQUEUE;
    editor->err = frs_list_add_call_shape(
        list, (struct frs_call_shape){&row, thread, FRS_NONE, FRS_NONE, FRS_NONE}, &call.shape);
    return add_call(editor, call);
}

void frs_edit_merge(struct frs_list_editor *editor, uint32_t call)
{
    if (!editor->err)
        editor->new_calls[call] = editor->to.calls.count - 1;
}

void frs_edit_move_op(struct frs_list_editor *editor, uint32_t op)
{
    if (editor->err)
        return;
    editor->to.calls.items[editor->to.calls.count - 1].op_count++;
    add_op(editor, op, editor->to.calls.count - 1);
}

static int compare_edges(const void *left, const void *right)
{
    const struct frs_op_edge *a = left;
    const struct frs_op_edge *b = right;
    return a->to != b->to ? FRS_COMPARE(a->to, b->to) : FRS_COMPARE(a->from, b->from);
}

static void keep_edges(struct frs_list_editor *editor, const frs_op_edges *from, frs_op_edges *to)
{
    frs_vec_each(old, from) {
        if (editor->err)
            return;
        struct frs_op_edge edge = *old;
        edge.from = editor->new_ops[edge.from];
        edge.to = editor->new_ops[edge.to];
        if (edge.from < edge.to && edge.to != FRS_NONE)
            editor->err = frs_vec_push(to, edge);
    }
    frs_vec_sort(to, compare_edges);
}

int frs_edit_end(struct frs_list_editor *editor, struct frs_call_list *out)
{
    add_ops_without_calls(editor, FRS_NONE);
    keep_edges(editor, &editor->from->graph_edges, &editor->to.graph_edges);
    keep_edges(editor, &editor->from->wait_edges, &editor->to.wait_edges);
    free(editor->first_ops);
    free(editor->new_calls);
    free(editor->new_ops);
    if (editor->err)
        frs_list_free(&editor->to);
    *out = editor->to;
    return editor->err;
}
