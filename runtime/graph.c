/* Capture, and the graphs that it makes. */
#include "runtime/call.h"

static int destroy_graph(struct frs_object *object)
{
    FRS_NAMED_CALL(call, "frs_graph_destroy", FRS_ACTION_GRAPH_DESTROY);
    if (frs_call_enter_to_destroy(&call, object))
        call.status = call.backend->graph_destroy(object->native);
    return frs_call_end(&call);
}

static int destroy_exec(struct frs_object *object)
{
    FRS_NAMED_CALL(call, "frs_graph_exec_destroy", FRS_ACTION_GRAPH_DESTROY);
    call.seen.graph = frs_observed_name(object);
    if (frs_call_enter_to_destroy(&call, object))
        call.status = call.backend->graph_exec_destroy(object->native);
    return frs_call_end(&call);
}

static const struct frs_object_class graph_class = {"graph", destroy_graph};
static const struct frs_object_class exec_class = {"executable graph", destroy_exec};

int frs_capture_begin(struct frs_stream stream, enum frs_capture_mode mode)
{
    FRS_CALL(call, FRS_ACTION_CAPTURE_BEGIN);
    frs_expect_captures();
    if (frs_call_on_stream(&call, stream) &&
        frs_call_check(&call, (unsigned)mode <= FRS_CAPTURE_RELAXED, "unknown mode") &&
        frs_call_enter(&call))
        call.status = call.backend->capture_begin(call.request.stream, mode);
    return frs_call_end(&call);
}

int frs_capture_get_state(struct frs_stream stream, enum frs_capture_state *state)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, state))
        call.status = call.backend->capture_state(call.request.stream, state);
    return frs_call_end(&call);
}

int frs_capture_end(struct frs_stream stream, struct frs_graph *graph)
{
    FRS_CALL(call, FRS_ACTION_CAPTURE_END);
    struct frs_object *made;
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, graph) &&
        (made = frs_call_make(&call, &graph_class, sizeof *made)) && frs_call_enter(&call) &&
        frs_call_try(&call, call.backend->capture_end(call.request.stream, &made->native)))
        graph->id = made->id;
    return frs_call_end(&call);
}

int frs_graph_destroy(struct frs_graph graph)
{
    return frs_object_close(__func__, &graph_class, graph.id);
}

int frs_graph_instantiate(struct frs_graph graph, uint32_t flags, struct frs_graph_exec *exec)
{
    FRS_CALL(call, FRS_ACTION_GRAPH_INSTANTIATE);
    struct frs_object *made;
    struct frs_object *source = frs_call_on_object(&call, &graph_class, graph.id);
    if (!source || !frs_call_needs(&call, exec) ||
        !frs_call_check(&call, flags <= FRS_GRAPH_NODE_PRIORITIES, "unknown flags") ||
        !(made = frs_call_make(&call, &exec_class, sizeof *made)))
        return frs_call_end(&call);

    frs_call_enter(&call);
    uint64_t traced_as = frs_observer ? made->id : 0;
    call.status = call.backend->graph_instantiate(source->native, flags, traced_as, &made->native);
    if (!call.status) {
        call.seen.graph = frs_observed_name(made);
        exec->id = made->id;
    }
    return frs_call_end(&call);
}

/* The backend's own, once the call has entered; or NULL. */
static void *enter_with_exec(struct frs_call *call, struct frs_graph_exec exec,
                             struct frs_stream stream)
{
    struct frs_object *found;
    if (!frs_call_on_stream(call, stream) || !(found = frs_call_hold(call, &exec_class, exec.id)) ||
        !frs_call_check(call, found->device->backend == call->backend,
                        "the graph is for another type of device"))
        return NULL;
    call->seen.graph = frs_observed_name(found);
    frs_call_enter(call);
    return found->native;
}

int frs_graph_upload(struct frs_graph_exec exec, struct frs_stream stream)
{
    FRS_CALL(call, FRS_ACTION_STREAM_MARKER);
    void *native = enter_with_exec(&call, exec, stream);
    if (native)
        call.status = call.backend->graph_upload(native, call.request.stream);
    return frs_call_end(&call);
}

int frs_graph_launch(struct frs_graph_exec exec, struct frs_stream stream)
{
    FRS_CALL(call, FRS_ACTION_GRAPH_LAUNCH);
    void *native = enter_with_exec(&call, exec, stream);
    if (native)
        call.status = call.backend->graph_launch(&call.request, native);
    return frs_call_end(&call);
}

int frs_graph_exec_destroy(struct frs_graph_exec exec)
{
    return frs_object_close(__func__, &exec_class, exec.id);
}
