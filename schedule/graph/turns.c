/*
 * Finds hand-overs between host threads. A call that names its caller follows that thread's last
 * call, and is followed by its next. Other hand-overs are inferred: a thread that sleeps through
 * the whole of another's turn, and wakes as that one falls silent, was waiting for it.
 */
#include "common/search.h"
#include "schedule/graph/build.h"

/* Shorter silences are ordinary gaps of threads that run side by side. */
#define SLEEP_NS 100000
/* A turn explains a silence that is at most this many times as long. */
#define MOST_SILENCE_A_TURN 8

/* The calls that one thread of a process has made since any other made one. */
struct run {
    uint32_t thread;
    uint32_t first_call, last_call;
    uint32_t turn;       /* that it is, if it began with a hand-over */
    uint32_t sure_giver; /* if the evidence for that was strong */
};

struct finder {
    struct frs_schedule_store *store;
    const struct frs_loaded *calls;
    bool *works;          /* by thread: it enqueues or waits, unlike one that only polls */
    uint32_t *last_calls; /* by thread */
    uint32_t *open_turns; /* by thread: the turn that it gave away, until it calls again */
    uint32_t *served;     /* by thread: the last call made for it since its own last one */
    struct run *runs;     /* by the first thread of each process */
};

static uint32_t thread_of(const struct finder *finder, uint32_t call)
{
    return finder->store->call_shapes.items[finder->calls[call].shape].thread;
}

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_WEAK,
    EVIDENCE_STRONG,
};

static enum evidence weigh_handover(const struct finder *finder, const struct run *run,
                                    uint32_t call)
{
    int64_t wake_ns = finder->calls[call].start_ns;
    int64_t done_ns = frs_loaded_end(finder->store, &finder->calls[run->last_call]);
    if (done_ns == FRS_NULL || done_ns > wake_ns)
        return EVIDENCE_NONE;
    uint32_t thread = thread_of(finder, call);
    uint32_t previous = finder->last_calls[thread];
    if (previous == FRS_NONE) /* something started this thread */
        return EVIDENCE_WEAK;
    int64_t asleep_ns = frs_loaded_end(finder->store, &finder->calls[previous]);
    int64_t began_ns = finder->calls[run->first_call].start_ns;
    if (asleep_ns == FRS_NULL || asleep_ns > began_ns || wake_ns - asleep_ns < SLEEP_NS)
        return EVIDENCE_NONE;
    if (done_ns - began_ns >= (wake_ns - asleep_ns) / MOST_SILENCE_A_TURN)
        return EVIDENCE_STRONG;
    /* The other's turn was too brief to tell, but these two are known to take turns. */
    return run->sure_giver == thread ? EVIDENCE_WEAK : EVIDENCE_NONE;
}

/* A giver that goes on at once was not asleep. Only a thread's start still counts from it. */
static void close_turn(struct finder *finder, uint32_t giver, uint32_t call)
{
    if (finder->open_turns[giver] == FRS_NONE)
        return;
    struct frs_turn *turn = &finder->store->turns.items[finder->open_turns[giver]];
    finder->open_turns[giver] = FRS_NONE;
    int64_t silence_ns = finder->calls[call].start_ns -
                         frs_loaded_end(finder->store, &finder->calls[turn->from_call]);
    if (silence_ns < SLEEP_NS)
        turn->giver = FRS_NONE;
}

/* The call of another thread that the trace says this one follows, or FRS_NONE. */
static uint32_t follow_caller(struct finder *finder, uint32_t call)
{
    uint32_t thread = thread_of(finder, call);
    uint32_t caller = finder->store->call_shapes.items[finder->calls[call].shape].caller;
    uint32_t from_call = finder->served[thread];
    finder->served[thread] = FRS_NONE;
    if (caller == FRS_NONE)
        return from_call;
    finder->served[caller] = call;
    uint32_t own = finder->last_calls[thread], callers = finder->last_calls[caller];
    return own == FRS_NONE || own < callers ? callers : FRS_NONE;
}

static int add_known_turn(struct finder *finder, uint32_t call, uint32_t from_call)
{
    int64_t done_ns = frs_loaded_end(finder->store, &finder->calls[from_call]);
    /* The caller runs the parts of a backward pass that belong on the CPU, beside the others. */
    if (done_ns == FRS_NULL || done_ns > finder->calls[call].start_ns)
        return 0;
    return frs_vec_push(&finder->store->turns, (struct frs_turn){thread_of(finder, call), call,
                                                                 call, from_call, FRS_NONE});
}

static int step(struct finder *finder, uint32_t call)
{
    struct frs_schedule_store *store = finder->store;
    uint32_t thread = thread_of(finder, call);
    struct run *run = &finder->runs[store->first_threads[thread]];
    close_turn(finder, thread, call);
    uint32_t from_call = follow_caller(finder, call);
    if (from_call != FRS_NONE && add_known_turn(finder, call, from_call))
        return -ENOMEM;
    if (run->thread != thread) {
        bool is_known = from_call != FRS_NONE ||
                        store->call_shapes.items[finder->calls[call].shape].caller != FRS_NONE;
        enum evidence evidence =
            run->thread == FRS_NONE || is_known ? EVIDENCE_NONE : weigh_handover(finder, run, call);
        struct run next = {thread, call, call, FRS_NONE,
                           evidence == EVIDENCE_STRONG ? run->thread : FRS_NONE};
        if (evidence != EVIDENCE_NONE) {
            struct frs_turn turn = {thread, call, call, run->last_call, run->thread};
            if (frs_vec_push(&store->turns, turn))
                return -ENOMEM;
            next.turn = finder->open_turns[run->thread] = store->turns.count - 1;
        }
        *run = next;
    }
    run->last_call = finder->last_calls[thread] = call;
    if (run->turn != FRS_NONE)
        store->turns.items[run->turn].last_call = call;
    return 0;
}

static int compare_turns(const void *left, const void *right)
{
    const struct frs_turn *a = left;
    const struct frs_turn *b = right;
    int order = FRS_COMPARE(a->thread, b->thread);
    return order ? order : FRS_COMPARE(a->first_call, b->first_call);
}

static int find_turns(struct finder *finder, const struct frs_schedule *schedule, size_t count)
{
    int err = 0;
    for (uint32_t i = 0; i < schedule->thread_count; i++)
        finder->runs[i].thread = FRS_NONE;
    frs_vec_each(shape, &finder->store->call_shapes) {
        enum frs_call_kind kind = frs_action_kind(shape->row->action);
        finder->works[shape->thread] |=
            kind != FRS_CALL_QUERY && kind != FRS_CALL_OTHER && kind != FRS_CALL_DESTROY;
    }
    for (uint32_t call = 0; !err && call < count; call++)
        if (finder->works[thread_of(finder, call)])
            err = step(finder, call);
    return err;
}

int frs_schedule_find_turns(struct frs_schedule *schedule, const struct frs_load *load)
{
    size_t threads = schedule->thread_count;
    struct finder finder = {.store = schedule->store,
                            .calls = load->calls.items,
                            .works = calloc(threads + 1, sizeof(bool)),
                            .last_calls = frs_nones(threads),
                            .open_turns = frs_nones(threads),
                            .served = frs_nones(threads),
                            .runs = calloc(threads + 1, sizeof(struct run))};
    schedule->store->turns.count = 0;
    int err = finder.works && finder.last_calls && finder.open_turns && finder.served && finder.runs
                  ? find_turns(&finder, schedule, load->calls.count)
                  : frs_fail_memory();
    frs_vec_sort(&schedule->store->turns, compare_turns);
    free(finder.works);
    free(finder.last_calls);
    free(finder.open_turns);
    free(finder.served);
    free(finder.runs);
    return err;
}

uint32_t frs_turn_giver(const struct frs_schedule_store *store, const struct frs_call_shape *shape,
                        uint32_t call)
{
    if (shape->caller != FRS_NONE)
        return shape->caller;
    uint32_t thread = shape->thread;
    struct frs_turn key = {.thread = thread, .first_call = call};
    size_t low =
        FRS_COUNT_LEADING(i, store->turns.count, compare_turns(&store->turns.items[i], &key) <= 0);
    const struct frs_turn *turn = low ? &store->turns.items[low - 1] : NULL;
    return turn && turn->thread == thread && call <= turn->last_call ? turn->giver : FRS_NONE;
}
