/*
 * Each thread keeps a modelled clock, `due`, which only its delays and its waits for the device or
 * for another thread move on. Instructions are made at that clock's time, so what a real call or a
 * sleep takes too long comes off the next delays, and errors do not add up.
 */
#include "replay/execute/execute.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "replay/execute/delay.h"
#include "replay/execute/issue.h"

/* A thread held up longer than this, as by a full launch queue, does not make the rest up. */
#define MOST_LATE_NS (20 * FRS_NS_PER_MS)
/* For every thread to wake before its first instruction is due. */
#define HEAD_START_NS FRS_NS_PER_MS

enum {
    /* A thread that is behind its schedule looks at the clock only once in this many calls. */
    MOST_UNSEEN_CALLS = 64,
};

struct worker {
    struct run *run;
    struct frs_overheads overheads;
    pthread_t thread;
    pthread_cond_t progressed; /* it made an instruction that another follows */
    int64_t due_ns;
    int64_t seen_ns;  /* the real clock, when it was last read */
    int unseen_calls; /* since then */
};

struct run {
    const struct frs_plan *plan;
    struct frs_plan_resources resources;
    frs_give_up_fn *give_up;
    struct worker *workers;
    pthread_barrier_t together;
    int64_t start_ns; /* set between the two meetings at the barrier */

    pthread_mutex_t lock; /* for the fields below */
    pthread_cond_t finished;
    bool is_finished;
    int64_t *made_at_ns; /* by instruction: the clock once a followed instruction was made, or
                            FRS_NULL */
};

static void must(const struct run *run, int err)
{
    if (err)
        run->give_up(frs_error_message());
}

static int64_t await(struct run *run, uint32_t instruction)
{
    struct worker *leader = &run->workers[run->plan->instructions.items[instruction].thread];
    pthread_mutex_lock(&run->lock);
    while (run->made_at_ns[instruction] == FRS_NULL)
        pthread_cond_wait(&leader->progressed, &run->lock);
    int64_t made_at_ns = run->made_at_ns[instruction];
    pthread_mutex_unlock(&run->lock);
    return made_at_ns;
}

static void announce(struct worker *worker, uint32_t instruction)
{
    pthread_mutex_lock(&worker->run->lock);
    worker->run->made_at_ns[instruction] = worker->due_ns;
    pthread_mutex_unlock(&worker->run->lock);
    pthread_cond_broadcast(&worker->progressed);
}

static bool may_wait(const struct frs_instruction *instruction, const struct frs_planned_work *work)
{
    if (work)
        return frs_work_blocks(work);
    return instruction->kind == FRS_INSTRUCTION_SYNC_EVENT ||
           instruction->kind == FRS_INSTRUCTION_SYNC_STREAM ||
           instruction->kind == FRS_INSTRUCTION_SYNC_DEVICE;
}

/* Moves the thread's clock on after a call: by what it waited for the device, if it `waits`. */
static void note_return(struct worker *worker, int64_t entered_ns, bool waits)
{
    int64_t returned_ns = frs_now_ns();
    worker->seen_ns = returned_ns;
    worker->unseen_calls = 0;
    if (worker->due_ns < worker->run->start_ns)
        return;
    /* The next delay has the recorded cost of waking up in it, so the real one is taken off. */
    int64_t released_ns = returned_ns - worker->overheads.wake_ns;
    if (waits && released_ns > entered_ns + worker->overheads.call_ns)
        worker->due_ns = FRS_MAX(worker->due_ns, released_ns);
    worker->due_ns = FRS_MAX(worker->due_ns, returned_ns - MOST_LATE_NS);
}

static void make_call(struct worker *worker, const struct frs_plan_resources *resources,
                      const struct frs_instruction *instruction,
                      const struct frs_planned_work *work)
{
    /* A delay includes the call's own cost, so the call should end when the delay does. */
    int64_t begin_ns = worker->due_ns - worker->overheads.call_ns;
    bool waits = may_wait(instruction, work);
    /* A thread that is known to be late goes on at once: a look at the clock would slow it more. */
    bool is_hurried =
        !waits && begin_ns <= worker->seen_ns && ++worker->unseen_calls < MOST_UNSEEN_CALLS;
    int64_t entered_ns = is_hurried ? 0 : frs_delay_until(begin_ns);
    must(worker->run, frs_issue_instruction(resources, instruction, work));
    if (!is_hurried)
        note_return(worker, entered_ns, waits);
}

static void make_instructions(struct worker *worker, uint32_t first)
{
    /* Copies, or each call would be followed by a chain of loads to find them again. */
    const struct frs_plan_resources resources = worker->run->resources;
    const struct frs_instruction *instructions = resources.plan->instructions.items;
    const struct frs_planned_work *works = resources.plan->works.items;
    for (uint32_t number = first, next; number != FRS_NONE; number = next) {
        const struct frs_instruction *instruction = &instructions[number];
        const struct frs_planned_work *work = frs_instruction_work(instruction, works);
        next = instruction->next;
        worker->due_ns += instruction->delay_ns;
        if (instruction->kind == FRS_INSTRUCTION_FOLLOW ||
            instruction->kind == FRS_INSTRUCTION_TAKE_OVER) {
            int64_t made_at_ns = await(worker->run, instruction->object);
            if (instruction->kind == FRS_INSTRUCTION_TAKE_OVER)
                worker->due_ns = FRS_MAX(worker->due_ns, made_at_ns);
        } else if (instruction->kind != FRS_INSTRUCTION_PASS) {
            make_call(worker, &resources, instruction, work);
        }
        if (instruction->is_followed)
            announce(worker, number);
    }
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct run *run = worker->run;
    uint32_t thread = worker - run->workers;
    must(run, frs_resources_warm_thread(&run->resources, thread));
    pthread_barrier_wait(&run->together);
    pthread_barrier_wait(&run->together);
    worker->due_ns = run->start_ns - run->plan->settings.skip_ns;
    make_instructions(worker, run->plan->threads.items[thread]);
    return NULL;
}

static void *watch(void *argument)
{
    struct run *run = argument;
    int64_t timeout_ns = run->plan->settings.timeout_ns;
    struct timespec deadline = frs_timespec(frs_now_ns() + timeout_ns);
    pthread_mutex_lock(&run->lock);
    while (!run->is_finished) {
        if (pthread_cond_clockwait(&run->finished, &run->lock, CLOCK_MONOTONIC, &deadline))
            must(run,
                 frs_fail(-ETIMEDOUT, "the watchdog stopped the replay after %.3g s; see --timeout",
                          (double)timeout_ns / FRS_NS_PER_S));
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static void start(struct run *run, pthread_t *thread, void *(*function)(void *), void *argument)
{
    errno = pthread_create(thread, NULL, function, argument);
    must(run, errno ? frs_fail_errno("cannot start a thread") : 0);
}

static void run_threads(struct run *run)
{
    size_t count = run->plan->threads.count;
    for (size_t i = 0; i < run->plan->instructions.count; i++)
        run->made_at_ns[i] = FRS_NULL;
    pthread_barrier_init(&run->together, NULL, count + 1);
    for (size_t i = 0; i < count; i++) {
        run->workers[i] = (struct worker){.run = run,
                                          .overheads = run->plan->settings.overheads,
                                          .progressed = PTHREAD_COND_INITIALIZER};
        start(run, &run->workers[i].thread, run_worker, &run->workers[i]);
    }
    pthread_barrier_wait(&run->together);
    run->start_ns = frs_now_ns() + HEAD_START_NS;
    pthread_barrier_wait(&run->together);
    for (size_t i = 0; i < count; i++)
        pthread_join(run->workers[i].thread, NULL);
    pthread_barrier_destroy(&run->together);
}

void frs_execute(struct frs_plan *plan, frs_give_up_fn *give_up)
{
    /* Sleeps would otherwise end up to 50 us late. Threads inherit this, the runtime's too. */
    prctl(PR_SET_TIMERSLACK, 1);
    struct run run = {.plan = plan,
                      .give_up = give_up,
                      .workers = calloc(plan->threads.count, sizeof *run.workers),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .finished = PTHREAD_COND_INITIALIZER,
                      .made_at_ns = calloc(plan->instructions.count, sizeof *run.made_at_ns)};
    if (run.workers && run.made_at_ns) {
        pthread_t watchdog;
        start(&run, &watchdog, watch, &run);
        must(&run, frs_resources_open(plan, &run.resources));
        run_threads(&run);
        must(&run, frs_resources_drain(&run.resources));
        pthread_mutex_lock(&run.lock);
        run.is_finished = true;
        pthread_cond_signal(&run.finished);
        pthread_mutex_unlock(&run.lock);
        pthread_join(watchdog, NULL);
        frs_resources_close(&run.resources);
    } else {
        must(&run, frs_fail_memory());
    }
    free(run.workers);
    free(run.made_at_ns);
}
