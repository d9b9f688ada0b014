#include "tests/bench/subject.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

#define DRAIN_NS (30 * FRS_NS_PER_MS)

enum {
    KERNELS = 64,
    NAME_BYTES = 136,
};

static char names[KERNELS][NAME_BYTES];

struct burst {
    frs_launch_reporter *report;
    atomic_int absent; /* threads that are not yet running */
    _Atomic int64_t total_ns;
};

int frs_subject_serve(int argc, char **argv, double (*answer)(const char *question))
{
    FILE *questions = argc > 2 ? fopen(argv[argc - 2], "re") : NULL;
    FILE *answers = questions ? fopen(argv[argc - 1], "we") : NULL;
    if (!answers) {
        fprintf(stderr, "%s is started by a benchmark\n", argv[0]);
        exit(2);
    }
    for (int i = 0; i < KERNELS; i++)
        snprintf(names[i], NAME_BYTES, "kernel_%0*d", NAME_BYTES - 8, i);
    for (char line[128]; fgets(line, sizeof line, questions); fflush(answers)) {
        line[strcspn(line, "\n")] = '\0';
        fprintf(answers, "%.9g\n", answer(line));
    }
    return (fclose(questions) | fclose(answers)) != 0;
}

void frs_report_launches(frs_launch_reporter *report, int count)
{
    for (int i = 0; i < count; i++)
        report(names[i % KERNELS]);
}

static void *take_part(void *argument)
{
    struct burst *burst = argument;
    frs_report_launches(burst->report, KERNELS);
    /* A barrier would let the last to come run alone while the others wake. */
    for (burst->absent--; burst->absent > 0;)
        sched_yield();
    int64_t start_ns = frs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    frs_report_launches(burst->report, FRS_BURST_CALLS);
    burst->total_ns += frs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return NULL;
}

static void start_on_core(pthread_t *thread, int core, struct burst *burst)
{
    cpu_set_t only = {0};
    pthread_attr_t pinned;
    CPU_SET(core, &only);
    if (pthread_attr_init(&pinned) || pthread_attr_setaffinity_np(&pinned, sizeof only, &only) ||
        pthread_create(thread, &pinned, take_part, burst))
        abort();
    pthread_attr_destroy(&pinned);
}

double frs_time_burst(frs_launch_reporter *report, bool on_all_cores)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        abort();
    int count = on_all_cores ? CPU_COUNT(&cores) : 1;
    struct burst burst = {report, count, 0};
    pthread_t threads[CPU_SETSIZE];
    frs_sleep_ns(DRAIN_NS);
    for (int core = 0, started = 0; started < count; core++) {
        if (CPU_ISSET(core, &cores))
            start_on_core(&threads[started++], core, &burst);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return (double)burst.total_ns / count / FRS_BURST_CALLS;
}
