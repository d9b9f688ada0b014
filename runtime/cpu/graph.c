#include "runtime/cpu/graph.h"

#include <string.h>

struct frs_cpu_graph *frs_cpu_graph_new(void)
{
    struct frs_cpu_graph *graph = calloc(1, sizeof *graph);
    return graph ? frs_cpu_graph_hold(graph) : NULL;
}

struct frs_cpu_graph *frs_cpu_graph_hold(struct frs_cpu_graph *graph)
{
    graph->holds++;
    return graph;
}

void frs_cpu_graph_release(struct frs_cpu_graph *graph)
{
    if (!graph || --graph->holds > 0)
        return;
    frs_vec_each(node, &graph->nodes)
        frs_work_release(node->work);
    frs_vec_free(&graph->nodes);
    frs_vec_free(&graph->edges);
    free(graph);
}

/* One block, with its accesses and its name after it. */
static struct frs_observed_op *copy_op(const struct frs_observed_op *op)
{
    size_t name_bytes = op->name ? strlen(op->name) + 1 : 0;
    size_t access_bytes = op->access_count * sizeof *op->accesses;
    struct frs_observed_op *copy = malloc(sizeof *copy + access_bytes + name_bytes);
    if (!copy)
        return NULL;
    *copy = *op;
    if (access_bytes)
        copy->accesses = memcpy(copy + 1, op->accesses, access_bytes);
    if (op->name)
        copy->name = memcpy((char *)(copy + 1) + access_bytes, op->name, name_bytes);
    return copy;
}

int frs_cpu_graph_add(struct frs_cpu_graph *graph, struct frs_cpu_op *work,
                      const struct frs_observed_op *op, const frs_node_list *after)
{
    struct frs_cpu_node node = {work, graph->edges.count, after->count, false};
    if (op && !(work->op = copy_op(op)))
        return frs_fail_memory();
    frs_vec_each(earlier, after) {
        if (frs_vec_push(&graph->edges, *earlier))
            return -ENOMEM;
        graph->nodes.items[*earlier].has_waiter = true;
    }
    int err = frs_vec_push(&graph->nodes, node);
    if (!err)
        frs_work_hold(work);
    return err;
}

void frs_cpu_graph_describe(const struct frs_cpu_graph *graph, uint64_t traced_as)
{
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const struct frs_cpu_node *node = &graph->nodes.items[i];
        if (node->work && node->work->op)
            frs_observer->graph_node(traced_as, i + 1, node->work->op);
        for (size_t edge = 0; edge < node->edge_count; edge++)
            frs_observer->graph_edge(traced_as, graph->edges.items[node->first_edge + edge] + 1,
                                     i + 1);
    }
}

/*
 * Fills `tasks`, which holds the launch's start, with a task for each node and one for its end.
 * None can run before the start does.
 */
static int make_tasks(const struct frs_cpu_graph *graph, frs_task_list *tasks, frs_task_list *after)
{
    frs_vec_each(node, &graph->nodes) {
        int err = node->edge_count ? 0 : frs_vec_push(after, tasks->items[0]);
        for (size_t edge = 0; edge < node->edge_count && !err; edge++)
            err =
                frs_vec_push(after, tasks->items[1 + graph->edges.items[node->first_edge + edge]]);
        if (err || !(tasks->items[tasks->count] = frs_task_new(node->work, after)))
            return -ENOMEM;
        tasks->count++;
    }
    for (size_t i = 0; i < tasks->count; i++) {
        if (!tasks->items[i]->waiters && frs_vec_push(after, tasks->items[i]))
            return -ENOMEM;
    }
    if (!(tasks->items[tasks->count] = frs_task_new(NULL, after)))
        return -ENOMEM;
    tasks->count++;
    return 0;
}

int frs_cpu_graph_launch(struct frs_cpu_exec *exec, struct frs_queue *queue, frs_call_token token)
{
    frs_task_list tasks = {0};
    frs_task_list after = {0};
    int err = frs_vec_reserve(&tasks, exec->graph->nodes.count + 2);
    if (!err && !(tasks.items[0] = frs_queue_next_task(queue, NULL, exec->last_launch)))
        err = -ENOMEM;
    if (!err) {
        tasks.count = 1;
        err = make_tasks(exec->graph, &tasks, &after);
    }
    if (!err) {
        frs_queue_set_tail(queue, tasks.items[tasks.count - 1]);
        frs_task_release(exec->last_launch);
        exec->last_launch = frs_task_hold(tasks.items[tasks.count - 1]);
    }
    for (size_t i = tasks.count; i-- > 0;) {
        struct frs_task *task = tasks.items[i];
        task->node = i;
        task->token = token;
        /* A launch that fails runs nothing: what was made of it passes as markers. */
        if (err) {
            frs_work_release(task->work);
            task->work = NULL;
        }
        frs_task_start(task);
        frs_task_release(task);
    }
    frs_vec_free(&tasks);
    frs_vec_free(&after);
    return err;
}
