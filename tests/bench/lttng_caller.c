/* Reports launches to LTTng-UST, as caller.c does to the preload. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/bench/lttng_events.h"
#include "tests/bench/subject.h"

static void report(const char *kernel)
{
    static struct frs_observed_op op = {.grid = {64, 1, 1}, .block = {256, 1, 1}};
    static const struct frs_observed_call call = {.action = FRS_ACTION_LAUNCH, .op = &op};
    op.name = kernel;
    lttng_ust_tracepoint(bench, enter, &call);
    lttng_ust_tracepoint(bench, leave, FRS_RESULT_SUCCESS);
}

static double answer(const char *question)
{
    (void)question;
    if (!lttng_ust_tracepoint_enabled(bench, enter)) {
        fputs("no LTTng session is recording\n", stderr);
        exit(2);
    }
    return frs_time_burst(report, FRS_BURST_ON_ONE_CORE);
}

int main(int argc, char **argv)
{
    return frs_subject_serve(argc, argv, answer);
}
