#include "tests/bench/subject.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "tracer/region.h"

#define DRAIN_NS (15 * FRS_NS_PER_MS)
/* Long enough for the collector to give a ring's pages back. */
#define IDLING_NS (2500 * FRS_NS_PER_MS)
#define SLOW_PERIOD_NS (250 * FRS_NS_PER_US)

enum {
    WARM_UPS = 2,
    SLICES = 16, /* each is longer than a block of a ring */
    KERNELS = 64,
    NAME_BYTES = 136,
};

static char names[KERNELS][NAME_BYTES];

struct burst {
    frs_launch_reporter *report;
    int warm_ups;
    bool is_slow;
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

/* NULL unless this process is traced by Freshet. */
static const struct frs_region *find_rings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort();
    uintptr_t address = 0;
    for (char line[512]; !address && fgets(line, sizeof line, maps);)
        address = strstr(line, "freshet-rings") ? strtoull(line, NULL, 16) : 0;
    fclose(maps);
    return (const struct frs_region *)address;
}

static void await_drain(void)
{
    const struct frs_region *region = find_rings();
    frs_sleep_ns(DRAIN_NS);
    for (uint32_t i = 0; region && i < region->rings_used; i++) {
        while (region->rings[i].head - region->rings[i].tail > FRS_BLOCK_BYTES)
            frs_sleep_ns(FRS_NS_PER_MS);
    }
}

static int compare_times(const void *left, const void *right)
{
    return FRS_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t time_launches(frs_launch_reporter *report, int count)
{
    int64_t start_ns = frs_now_ns();
    frs_report_launches(report, count);
    return frs_now_ns() - start_ns;
}

/* Each is timed alone, less what timing nothing takes. */
static int64_t time_slow_launches(frs_launch_reporter *report, int count)
{
    int64_t total_ns = 0;
    for (int i = 0; i < count; i++) {
        for (int64_t due_ns = frs_now_ns() + SLOW_PERIOD_NS; frs_now_ns() < due_ns;)
            continue;
        int64_t before_ns = frs_now_ns();
        int64_t start_ns = frs_now_ns();
        report(names[i % KERNELS]);
        total_ns += frs_now_ns() - start_ns - (start_ns - before_ns);
    }
    return total_ns;
}

static void *take_part(void *argument)
{
    struct burst *burst = argument;
    frs_report_launches(burst->report, KERNELS);
    for (int i = 0; i < burst->warm_ups; i++) {
        frs_report_launches(burst->report, FRS_BURST_CALLS);
        await_drain();
    }
    /* A barrier would let the last to come run alone while the others wake. */
    for (burst->absent--; burst->absent > 0;)
        sched_yield();
    int64_t slices_ns[SLICES];
    for (int i = 0; i < SLICES; i++)
        slices_ns[i] = burst->is_slow ? time_slow_launches(burst->report, FRS_BURST_CALLS / SLICES)
                                      : time_launches(burst->report, FRS_BURST_CALLS / SLICES);
    qsort(slices_ns, SLICES, sizeof *slices_ns, compare_times);
    burst->total_ns += slices_ns[SLICES / 2] * SLICES;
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

double frs_time_burst(frs_launch_reporter *report, enum frs_burst_kind kind)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        abort();
    int count = kind == FRS_BURST_ON_ALL_CORES ? CPU_COUNT(&cores) : 1;
    bool idles = kind == FRS_BURST_AFTER_IDLING || kind == FRS_BURST_AT_A_SLOW_PACE;
    struct burst burst = {report, idles ? 0 : WARM_UPS, kind == FRS_BURST_AT_A_SLOW_PACE, count, 0};
    pthread_t threads[CPU_SETSIZE];
    await_drain();
    if (idles)
        frs_sleep_ns(IDLING_NS);
    for (int core = 0, started = 0; started < count; core++) {
        if (CPU_ISSET(core, &cores))
            start_on_core(&threads[started++], core, &burst);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return (double)burst.total_ns / count / FRS_BURST_CALLS;
}
