#include "tools/cli/progress.h"

#include <unistd.h>

#include "common/clock.h"
#include "tools/cli/command.h"

#define FIRST_DELAY_NS (500 * FRS_NS_PER_MS)
#define BAR_PERIOD_NS (100 * FRS_NS_PER_MS)
#define LINE_PERIOD_NS (5 * FRS_NS_PER_S)

static const int stop_signals[FRS_PROGRESS_SIGNALS] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

void frs_progress_begin(struct frs_progress *progress, const char *verb)
{
    *progress = (struct frs_progress){.verb = verb, .is_terminal = isatty(STDERR_FILENO)};
    progress->next_ns = frs_now_ns() + (progress->is_terminal ? FIRST_DELAY_NS : LINE_PERIOD_NS);
}

void frs_progress_defer_signals(struct frs_progress *progress)
{
    progress->defers_signals = true;
    /* No SA_RESTART, so that a read from a pipe ends too. */
    struct sigaction action = {.sa_handler = catch_signal};
    for (int i = 0; i < FRS_PROGRESS_SIGNALS; i++) {
        sigaction(stop_signals[i], NULL, &progress->old_actions[i]);
        if (progress->old_actions[i].sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

int frs_progress_step(double fraction, void *context)
{
    static const char full[] = "##############################";
    struct frs_progress *progress = context;
    if (caught)
        return frs_fail(-EINTR, "interrupted");
    int64_t now_ns = frs_now_ns();
    if (now_ns < progress->next_ns)
        return 0;
    progress->next_ns = now_ns + (progress->is_terminal ? BAR_PERIOD_NS : LINE_PERIOD_NS);
    progress->is_shown = progress->is_terminal;
    int width = sizeof full - 1;
    fraction = FRS_MAX(0, FRS_MIN(fraction, 1));
    fprintf(stderr, "%sfreshet: %s [%-*.*s] %3.0f%%%s", progress->is_terminal ? "\r" : "",
            progress->verb, width, (int)(fraction * width), full, 100 * fraction,
            progress->is_terminal ? "" : "\n");
    return 0;
}

void frs_progress_end(struct frs_progress *progress)
{
    if (progress->is_shown)
        fputs("\r\x1b[K", stderr);
    if (!progress->defers_signals)
        return;
    for (int i = 0; i < FRS_PROGRESS_SIGNALS; i++)
        sigaction(stop_signals[i], &progress->old_actions[i], NULL);
    if (caught)
        raise(caught);
}

int frs_show_analysis(double fraction, void *unused)
{
    (void)unused;
    static struct frs_progress progress;
    if (!progress.verb)
        frs_progress_begin(&progress, "analysing");
    if (fraction < 1)
        return frs_progress_step(fraction, &progress);
    frs_progress_end(&progress);
    progress.verb = NULL;
    return 0;
}
