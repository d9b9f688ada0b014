/*
 * A call that names its caller follows that thread's last call, and is followed by its next. Other
 * hand-overs are inferred: a thread that sleeps through the whole of another's run of calls, and
 * wakes as that one falls silent, was waiting for it.
 */
#include "schedule/load/handovers.h"

/* Shorter silences are ordinary gaps of threads that run side by side. */
#define SLEEP_NS 100000
/* A run explains a silence that is at most this many times as long. */
#define MOST_SILENCE_A_RUN 8

/* The calls that one thread of a process has made since any other made one. */
struct run {
    uint32_t thread;
    uint32_t first_call, last_call;
    uint32_t parent;      /* that handed over to it */
    uint32_t sure_parent; /* the same, if the evidence was strong */
};

struct thread_state {
    bool works; /* it enqueues or waits, unlike one that only polls */
    uint32_t last_call;
    uint32_t served;    /* the last call made for it since its own last one */
    uint32_t child_run; /* that it handed over to, until it calls again */
    uint32_t run;       /* of the first thread of a process: the process's latest */
};

struct finder {
    struct frs_call_list *list;
    struct frs_listed_call *calls;
    const uint32_t *first_threads;
    struct thread_state *threads;
    FRS_VEC(struct run) runs;
    uint32_t *runs_of_calls;
    struct frs_map new_shapes; /* by the old one and the parent */
};

static const struct frs_call_shape *shape_of(const struct finder *finder, uint32_t call)
{
    return frs_call_shape(finder->list, &finder->calls[call]);
}

/* The thread that the trace says a call was made for. */
static uint32_t caller_of(const struct finder *finder, uint32_t call)
{
    const struct frs_call_shape *shape = shape_of(finder, call);
    return shape->row->caller_thread_id == FRS_NULL ? FRS_NONE : shape->parent_thread;
}

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_WEAK,
    EVIDENCE_STRONG,
};

static enum evidence weigh_handover(const struct finder *finder, const struct run *run,
                                    uint32_t call)
{
    int64_t wake_ns = finder->calls[call].recorded.start_ns;
    int64_t done_ns = finder->calls[run->last_call].recorded.end_ns;
    if (done_ns == FRS_NULL || done_ns > wake_ns)
        return EVIDENCE_NONE;
    uint32_t thread = shape_of(finder, call)->thread;
    uint32_t previous = finder->threads[thread].last_call;
    if (previous == FRS_NONE) /* something started this thread */
        return EVIDENCE_WEAK;
    int64_t asleep_ns = finder->calls[previous].recorded.end_ns;
    int64_t began_ns = finder->calls[run->first_call].recorded.start_ns;
    if (asleep_ns == FRS_NULL || asleep_ns > began_ns || wake_ns - asleep_ns < SLEEP_NS)
        return EVIDENCE_NONE;
    if (done_ns - began_ns >= (wake_ns - asleep_ns) / MOST_SILENCE_A_RUN)
        return EVIDENCE_STRONG;
    /* The other's run was too brief to tell, but these two are known to take turns. */
    return run->sure_parent == thread ? EVIDENCE_WEAK : EVIDENCE_NONE;
}

/* A parent that goes on at once was not asleep. Only a thread's start still counts from it. */
static void wake(struct finder *finder, struct thread_state *thread, uint32_t call)
{
    if (thread->child_run != FRS_NONE &&
        finder->calls[call].recorded.start_ns - finder->calls[thread->last_call].recorded.end_ns <
            SLEEP_NS)
        finder->runs.items[thread->child_run].parent = FRS_NONE;
    thread->child_run = FRS_NONE;
}

/* The call of another thread that the trace says this one follows, or FRS_NONE. */
static uint32_t follow_caller(struct finder *finder, struct thread_state *thread, uint32_t call)
{
    uint32_t caller = caller_of(finder, call);
    uint32_t served = thread->served;
    thread->served = FRS_NONE;
    if (caller == FRS_NONE)
        return served;
    finder->threads[caller].served = call;
    uint32_t callers = finder->threads[caller].last_call;
    return thread->last_call == FRS_NONE || thread->last_call < callers ? callers : FRS_NONE;
}

static int begin_run(struct finder *finder, uint32_t *latest, uint32_t call, bool is_known)
{
    struct run next = {shape_of(finder, call)->thread, call, call, FRS_NONE, FRS_NONE};
    const struct run *before =
        *latest == FRS_NONE || is_known ? NULL : &finder->runs.items[*latest];
    enum evidence evidence = before ? weigh_handover(finder, before, call) : EVIDENCE_NONE;
    *latest = finder->runs.count;
    if (evidence != EVIDENCE_NONE) {
        finder->calls[call].handover = before->last_call;
        finder->threads[before->thread].child_run = *latest;
        next.parent = before->thread;
        next.sure_parent = evidence == EVIDENCE_STRONG ? before->thread : FRS_NONE;
    }
    return frs_vec_push(&finder->runs, next);
}

static int visit(struct finder *finder, uint32_t call)
{
    uint32_t number = shape_of(finder, call)->thread;
    struct thread_state *thread = &finder->threads[number];
    uint32_t *latest = &finder->threads[finder->first_threads[number]].run;
    wake(finder, thread, call);
    uint32_t from = follow_caller(finder, thread, call);
    /* The caller runs the parts of a backward pass that belong on the CPU, beside the others. */
    if (from != FRS_NONE && finder->calls[from].recorded.end_ns != FRS_NULL &&
        finder->calls[from].recorded.end_ns <= finder->calls[call].recorded.start_ns)
        finder->calls[call].handover = from;
    if ((*latest == FRS_NONE || finder->runs.items[*latest].thread != number) &&
        begin_run(finder, latest, call, from != FRS_NONE || caller_of(finder, call) != FRS_NONE))
        return -ENOMEM;
    finder->runs.items[*latest].last_call = thread->last_call = call;
    finder->runs_of_calls[call] = *latest;
    return 0;
}

static int set_parent(struct finder *finder, uint32_t call)
{
    struct frs_call_shape shape = *shape_of(finder, call);
    uint32_t run = finder->runs_of_calls[call];
    uint32_t parent = run == FRS_NONE ? FRS_NONE : finder->runs.items[run].parent;
    if (shape.row->caller_thread_id != FRS_NULL || shape.parent_thread == parent)
        return 0;
    uint32_t *number = &finder->calls[call].shape;
    uint64_t key = (uint64_t)*number << 32 | parent;
    const int64_t *known = frs_map_find(&finder->new_shapes, key);
    if (known) {
        *number = *known;
        return 0;
    }
    shape.parent_thread = parent;
    int err = frs_set_call_shape(finder->list, &finder->calls[call], shape);
    return err ? err : frs_map_put(&finder->new_shapes, key, *number);
}

static int find(struct finder *finder)
{
    const struct frs_call_list *list = finder->list;
    for (size_t i = 0; i < list->threads.count; i++)
        finder->threads[i] = (struct thread_state){false, FRS_NONE, FRS_NONE, FRS_NONE, FRS_NONE};
    frs_vec_each(shape, &list->call_shapes) {
        enum frs_call_kind kind = frs_action_kind(shape->row->action);
        finder->threads[shape->thread].works |=
            kind != FRS_CALL_QUERY && kind != FRS_CALL_OTHER && kind != FRS_CALL_DESTROY;
    }
    int err = frs_vec_reserve(&finder->runs, list->threads.count);
    for (uint32_t call = 0; !err && call < list->calls.count; call++) {
        finder->calls[call].handover = FRS_NONE;
        if (finder->threads[shape_of(finder, call)->thread].works)
            err = visit(finder, call);
    }
    for (uint32_t call = 0; !err && call < list->calls.count; call++)
        err = set_parent(finder, call);
    return err;
}

int frs_find_handovers(struct frs_call_list *list)
{
    uint32_t *first_threads = frs_first_threads(list);
    struct finder finder = {list, list->calls.items, first_threads,
                            calloc(list->threads.count + 1, sizeof *finder.threads),
                            .runs_of_calls = frs_index_array(list->calls.count)};
    int err =
        first_threads && finder.threads && finder.runs_of_calls ? find(&finder) : frs_fail_memory();
    free(first_threads);
    free(finder.threads);
    free(finder.runs_of_calls);
    frs_vec_free(&finder.runs);
    frs_map_free(&finder.new_shapes);
    return err;
}

uint32_t *frs_first_threads(const struct frs_call_list *list)
{
    struct frs_map by_process = {0};
    uint32_t *firsts = frs_index_array(list->threads.count);
    for (uint32_t i = 0; firsts && i < list->threads.count; i++) {
        int64_t process = list->threads.items[i].process_id;
        firsts[i] = frs_map_get(&by_process, process, i);
        if (frs_map_put(&by_process, process, firsts[i])) {
            free(firsts);
            firsts = NULL;
        }
    }
    frs_map_free(&by_process);
    return firsts;
}
