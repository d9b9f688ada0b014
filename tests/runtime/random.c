/*
 * Random programs on several threads, against a model of what CUDA's rules put in order.
 *
 * The model keeps, for each stream, event and thread, the set of tickets known to come before. It
 * is read before a call and updated after it, with no lock held across the call: threads really
 * race, and the model claims nothing about two calls that overlap.
 */
#include <stdlib.h>

#include "tests/runtime/fixture.h"

enum {
    THREADS = 3,
    CALLS = 60,
    /* The default stream, two blocking and two non-blocking ones, and then each thread's own. */
    SHARED_STREAMS = 5,
    STREAMS = SHARED_STREAMS + THREADS,
    EVENTS = 3,
    GRAPHS = 2 * THREADS,
    MAX_TICKETS = 256,
};

struct set {
    uint64_t words[MAX_TICKETS / 64];
};

struct program {
    bool drops_waits;
    struct frs_stream streams[STREAMS];
    struct frs_event events[EVENTS];
    pthread_mutex_t event_locks[EVENTS]; /* so that it is known which record a wait binds to */
    struct set event_sets[EVENTS];
    struct graph {
        struct frs_graph_exec exec;
        uint32_t *top, *left, *right;
    } graphs[GRAPHS];

    pthread_mutex_t lock; /* guards the rest */
    struct set stream_sets[STREAMS];
    struct ticket {
        const uint32_t *place;
        struct set after;
    } tickets[MAX_TICKETS];
    int ticket_count;
    int violations;
};

struct actor {
    struct program *program;
    int index;
    uint64_t seed;
    struct set known; /* to be done, by this thread's own waiting */
    int graphs_used;
};

static struct set unite(struct set a, struct set b)
{
    for (size_t i = 0; i < FRS_COUNT(a.words); i++)
        a.words[i] |= b.words[i];
    return a;
}

static bool has(struct set set, int ticket)
{
    return set.words[ticket / 64] >> ticket % 64 & 1;
}

static bool is_blocking(int stream)
{
    return stream != 3 && stream != 4;
}

/* What is on the stream so far; on the default stream that covers every blocking one. */
static struct set work_of(struct program *program, int stream)
{
    pthread_mutex_lock(&program->lock);
    struct set set = program->stream_sets[stream];
    for (int other = 1; stream == 0 && other < STREAMS; other++) {
        if (is_blocking(other))
            set = unite(set, program->stream_sets[other]);
    }
    pthread_mutex_unlock(&program->lock);
    return set;
}

/* What the stream's next action must follow. */
static struct set before_next(struct actor *actor, int stream)
{
    struct program *program = actor->program;
    struct set set = unite(actor->known, work_of(program, stream));
    pthread_mutex_lock(&program->lock);
    if (is_blocking(stream))
        set = unite(set, program->stream_sets[0]);
    pthread_mutex_unlock(&program->lock);
    return set;
}

static void extend(struct program *program, int stream, struct set set)
{
    pthread_mutex_lock(&program->lock);
    program->stream_sets[stream] = unite(program->stream_sets[stream], set);
    pthread_mutex_unlock(&program->lock);
}

/* Returns `after` with the new ticket in it. */
static struct set add_ticket(struct program *program, const uint32_t *place, struct set after)
{
    pthread_mutex_lock(&program->lock);
    int ticket = program->ticket_count++;
    program->tickets[ticket] = (struct ticket){place, after};
    pthread_mutex_unlock(&program->lock);
    after.words[ticket / 64] |= UINT64_C(1) << ticket % 64;
    return after;
}

/* The thread has been told that all of `set` is done. */
static void learn(struct actor *actor, struct set set)
{
    struct program *program = actor->program;
    actor->known = unite(actor->known, set);
    pthread_mutex_lock(&program->lock);
    for (int i = 0; i < program->ticket_count && !program->drops_waits; i++)
        program->violations += has(set, i) && !*program->tickets[i].place;
    pthread_mutex_unlock(&program->lock);
}

static void launch(struct actor *actor, int stream, bool as_graph)
{
    struct program *program = actor->program;
    struct frs_stream handle = program->streams[stream];
    struct set set = before_next(actor, stream);
    if (as_graph && actor->graphs_used < GRAPHS / THREADS) {
        struct graph *graph = &program->graphs[actor->index + THREADS * actor->graphs_used++];
        OK(frs_graph_launch(graph->exec, handle));
        set = add_ticket(program, graph->top, set);
        set = unite(add_ticket(program, graph->left, set), add_ticket(program, graph->right, set));
    } else {
        if (frs_random(&actor->seed, 3) == 0)
            spin(handle, frs_random(&actor->seed, 500000));
        set = add_ticket(program, take_ticket(handle), set);
    }
    extend(program, stream, set);
}

static void use_event(struct actor *actor, int stream)
{
    struct program *program = actor->program;
    uint64_t index = frs_random(&actor->seed, EVENTS);
    uint64_t choice = frs_random(&actor->seed, 12);
    struct frs_event event = program->events[index];
    pthread_mutex_lock(&program->event_locks[index]);
    struct set *recorded = &program->event_sets[index];
    struct set set = before_next(actor, stream);
    if (choice < 5) {
        OK(frs_event_record(event, program->streams[stream]));
        *recorded = set;
        extend(program, stream, set);
    } else if (choice < 10) {
        if (!program->drops_waits)
            OK(frs_stream_wait_event(program->streams[stream], event));
        extend(program, stream, unite(set, *recorded));
    } else if ((choice == 10 ? frs_event_query(event) : frs_event_synchronize(event)) == 0) {
        learn(actor, *recorded);
    }
    pthread_mutex_unlock(&program->event_locks[index]);
}

static void wait_for_stream(struct actor *actor, int stream, int other, bool by_value)
{
    struct program *program = actor->program;
    struct set source = before_next(actor, other);
    struct set set = unite(source, before_next(actor, stream));
    if (by_value) {
        uint32_t *word = new_flag();
        OK(frs_stream_write32(program->streams[other], word, 1, 0));
        OK(frs_stream_wait32(program->streams[stream], word, 1, FRS_VALUE_AT_LEAST));
    } else {
        OK(frs_stream_wait_stream(program->streams[stream], program->streams[other]));
    }
    extend(program, other, source);
    extend(program, stream, set);
}

static void synchronize(struct actor *actor, int stream)
{
    struct program *program = actor->program;
    uint64_t choice = frs_random(&actor->seed, 6);
    struct set set = work_of(program, stream);
    for (int other = 0; choice == 0 && other < STREAMS; other++)
        set = unite(set, work_of(program, other));
    int err = choice == 0  ? frs_device_synchronize(device)
              : choice < 3 ? frs_stream_synchronize(program->streams[stream])
                           : frs_stream_query(program->streams[stream]);
    if (err != -EAGAIN || choice < 3) {
        OK(err);
        learn(actor, set);
    }
}

static int pick_stream(struct actor *actor)
{
    int stream = (int)frs_random(&actor->seed, 2 * SHARED_STREAMS + 1);
    stream = (stream + 1) / 2; /* the default stream orders so much that it is picked less often */
    return stream < SHARED_STREAMS ? stream : SHARED_STREAMS + actor->index;
}

static void *act(void *argument)
{
    struct actor *actor = argument;
    for (int call = 0; call < CALLS; call++) {
        int stream = pick_stream(actor);
        uint64_t choice = frs_random(&actor->seed, 20);
        if (choice < 10)
            launch(actor, stream, choice == 0);
        else if (choice < 17)
            use_event(actor, stream);
        else if (choice < 19)
            wait_for_stream(actor, stream, pick_stream(actor), choice == 17);
        else
            synchronize(actor, stream);
    }
    return NULL;
}

static struct graph capture_fork(struct frs_stream origin, struct frs_stream side)
{
    struct graph made;
    struct frs_graph graph;
    OK(frs_capture_begin(origin, FRS_CAPTURE_GLOBAL));
    made.top = take_ticket(origin);
    OK(frs_stream_wait_stream(side, origin));
    made.left = take_ticket(origin);
    spin(side, 100000);
    made.right = take_ticket(side);
    OK(frs_stream_wait_stream(origin, side));
    OK(frs_capture_end(origin, &graph));
    OK(frs_graph_instantiate(graph, 0, &made.exec));
    OK(frs_graph_destroy(graph));
    return made;
}

static void set_up(struct program *program)
{
    pthread_mutex_init(&program->lock, NULL);
    program->streams[0] = default_stream();
    for (int i = 1; i < STREAMS; i++)
        program->streams[i] = i < SHARED_STREAMS
                                  ? new_stream(is_blocking(i) ? FRS_STREAM_BLOCKING : 0)
                                  : per_thread_stream();
    for (int i = 0; i < EVENTS; i++) {
        program->events[i] = new_event(0);
        pthread_mutex_init(&program->event_locks[i], NULL);
    }
    for (int i = 0; i < GRAPHS; i++)
        program->graphs[i] = capture_fork(program->streams[3], program->streams[4]);
}

static void tear_down(struct program *program)
{
    for (int i = 1; i < SHARED_STREAMS; i++)
        OK(frs_stream_destroy(program->streams[i]));
    for (int i = 0; i < EVENTS; i++)
        OK(frs_event_destroy(program->events[i]));
    for (int i = 0; i < GRAPHS; i++)
        OK(frs_graph_exec_destroy(program->graphs[i].exec));
    OK(frs_device_synchronize(device));
}

static int count_violations(uint64_t seed, bool drops_waits)
{
    struct program program = {.drops_waits = drops_waits};
    set_up(&program);
    struct actor actors[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        actors[i] = (struct actor){.program = &program, .index = i, .seed = seed * THREADS + i};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, act, &actors[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    tear_down(&program);

    for (struct ticket *late = program.tickets; late < program.tickets + program.ticket_count;
         late++) {
        program.violations += !*late->place;
        for (int early = 0; early < program.ticket_count; early++)
            program.violations +=
                has(late->after, early) && *program.tickets[early].place > *late->place;
    }
    return program.violations;
}

CONFORMANCE(random_programs_run_in_no_forbidden_order)
{
    uint64_t seeds = frs_test_is_full() ? 2000 : 60;
    for (uint64_t seed = 1; seed <= seeds; seed++)
        ck_assert_msg(count_violations(seed, false) == 0, "seed %lu broke an order", seed);
}

CONFORMANCE(random_programs_catch_dropped_waits)
{
    uint64_t seed = 1;
    while (count_violations(seed, true) == 0)
        ck_assert_uint_lt(++seed, 500);
}
