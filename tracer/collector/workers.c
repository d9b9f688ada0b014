#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "tracer/collector/state.h"

/* CUDA takes longer than this to start. */
#define LOOK_PERIOD_NS (100 * FRS_NS_PER_MS)
#define LINGER_NOTICE_NS (2 * FRS_NS_PER_S)
#define USUAL_LINGER_NS (30 * FRS_NS_PER_S)
/* What has been idle for this long at the end, and has not used CUDA, is taken for a daemon. */
#define DAEMON_IDLE_NS (5 * FRS_NS_PER_S)

void frs_lack_work(struct frs_collector *collector, int64_t process_id, const char *format, ...)
{
    static const char ending[] = ", so work may be missing";
    if (collector->is_finished)
        return;
    char message[FRS_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message - strlen(ending), format, args);
    va_end(args);
    memcpy(strchr(message, '\0'), ending, sizeof ending);
    collector->lacks_work = true;
    collector->setup.say("%s", message);
    frs_sink_note(collector->sink, process_id, FRS_NOTE_PROBLEM, 1, message);
}

void frs_note_death(struct frs_collector *collector, const struct frs_death *death, bool was_busy)
{
    frs_sink_meta(collector->sink, "killed", 1);
    frs_sink_check(collector->sink, frs_vec_push(&collector->deaths, *death));
    if (was_busy)
        frs_lack_work(
            collector, death->process_id,
            "process %d crashed, was killed or ran another program in the middle of its work",
            death->own_pid);
    else
        frs_sink_note(collector->sink, death->process_id, FRS_NOTE_INFO, 1,
                      "the process was ended, or ran another program, with no work under way");
}

void frs_note_fault(struct frs_collector *collector, pid_t parent, pid_t child, int signal_number)
{
    frs_remove_dead_producers(collector);
    for (size_t i = collector->deaths.count; i-- > 0;) {
        const struct frs_death *death = &collector->deaths.items[i];
        if (child == FRS_UNKNOWN_CHILD ? death->parent != parent : death->own_pid != child)
            continue;
        frs_lack_work(collector, death->process_id, "process %d died of a fault (%s)",
                      death->own_pid, strsignal(signal_number));
        return;
    }
}

void frs_collector_reaped(struct frs_collector *collector, pid_t orphan, int wait_status)
{
    if (WIFSIGNALED(wait_status) && frs_is_fault(WTERMSIG(wait_status)))
        frs_note_fault(collector, 0, orphan, WTERMSIG(wait_status));
}

static bool is_producer(const struct frs_collector *collector, pid_t pid)
{
    frs_vec_each(producer, &collector->producers) {
        if (producer->pid == pid)
            return true;
    }
    return false;
}

/* Says it once for each process. */
static void note_escape(struct frs_collector *collector, pid_t pid, const char *how)
{
    if (frs_map_find(&collector->escaped, pid) || is_producer(collector, pid))
        return;
    frs_sink_check(collector->sink, frs_map_put(&collector->escaped, pid, true));
    frs_lack_work(collector, FRS_NULL, "process %d %s", pid, how);
}

void frs_note_other_user(struct frs_collector *collector, pid_t pid)
{
    if (frs_is_descendant(&collector->descendants, pid))
        note_escape(collector, pid, "runs as another user, and cannot be traced");
}

static void look(struct frs_collector *collector, int64_t now)
{
    collector->look_ns = now + LOOK_PERIOD_NS;
    frs_sink_check(collector->sink, frs_descendants_look(&collector->descendants));
    frs_vec_each(process, &collector->descendants.living) {
        if (process->has_escaped)
            note_escape(collector, process->pid,
                        "has loaded CUDA or libfreshet, and is not traced");
        if (process->is_busy)
            collector->busy_ns = now;
    }
}

void frs_watch_descendants(struct frs_collector *collector, int64_t now)
{
    if (!collector->setup.owner && !collector->is_finished && now >= collector->look_ns)
        look(collector, now);
}

static bool has_descendants(struct frs_collector *collector, int64_t now)
{
    if (now > collector->ended_ns && collector->descendants.living.count)
        return true;
    /* A look can miss a process whose parent ends meanwhile. */
    for (int i = 0; i < 2; i++) {
        look(collector, now);
        if (collector->descendants.living.count)
            return true;
    }
    return false;
}

static void leave_behind(struct frs_collector *collector, bool is_at_work)
{
    if (is_at_work) {
        frs_lack_work(collector, FRS_NULL,
                      "processes that the program started were still at work after the time of "
                      "--linger");
        return;
    }
    frs_vec_each(process, &collector->descendants.living) {
        char text[FRS_MESSAGE_BYTES];
        snprintf(text, sizeof text, "%s outlived the recording, idle and without having used CUDA",
                 process->name);
        collector->setup.say("%s", text);
        frs_sink_note(collector->sink, FRS_NULL, FRS_NOTE_INFO, 1, text);
    }
}

bool frs_collector_lingers(struct frs_collector *collector)
{
    int64_t now = frs_now_ns();
    if (!collector->ended_ns)
        collector->ended_ns = now;
    bool has_producers = frs_collector_producers(collector);
    if (collector->is_finished || (!has_producers && !has_descendants(collector, now)))
        return false;

    int64_t given_ns = collector->setup.options.linger_ns;
    int64_t limit_ns = given_ns ? given_ns : USUAL_LINGER_NS;
    int64_t waited_ns = now - collector->ended_ns;
    int64_t idle_ns = now - FRS_MAX(collector->busy_ns, collector->ended_ns);
    /* No sooner for an idle process: a worker that sleeps looks just like a daemon. */
    if (waited_ns >= limit_ns) {
        leave_behind(collector, has_producers || idle_ns < FRS_MIN(DAEMON_IDLE_NS, limit_ns / 2));
        return false;
    }
    if (waited_ns >= LINGER_NOTICE_NS && !collector->has_said_lingering) {
        collector->has_said_lingering = true;
        collector->setup.say("the program has ended, but processes that it started still run: "
                             "waiting %g s at most (--linger), or until Ctrl-C",
                             (double)limit_ns / FRS_NS_PER_S);
    }
    return true;
}
