#include "tests/import/profile.h"

#include <string.h>

void frs_profile_add(struct frs_profile *profile, const char *category, const char *name, int start,
                     int duration, const char *args)
{
    bool is_op = strcmp(category, "kernel") == 0;
    int pid = is_op ? profile->device : profile->pid;
    profile->events =
        frs_test_format("%s{'ph':'X','cat':'%s','name':'%s','pid':%s,'tid':%d,'ts':%d,'dur':%d,'"
                        "args':{'correlation':%d%s}},\n",
                        profile->events ? profile->events : "", category, name,
                        profile->label ? frs_test_format("'%s %d'", profile->label, pid)
                                       : frs_test_format("%d", pid),
                        is_op ? 7 : profile->pid, start, duration, profile->correlation, args);
}

void frs_profile_launch(struct frs_profile *profile, const char *name, int start, int duration,
                        const char *args)
{
    profile->correlation++;
    frs_profile_add(profile, "cuda_runtime", "cudaLaunchKernel", start - 10, 5, "");
    frs_profile_add(
        profile, "kernel", name, start, duration,
        frs_test_format(",'device':%d,'context':1,'stream':7%s", profile->device, args));
}

void frs_write_profile(const char *path, const char *header, const char *events)
{
    frs_write_text(path,
                   frs_sample_json(frs_test_format("{%s'traceEvents':[\n%s]}", header, events)));
}

void frs_write_rank(const char *path, int rank, const struct frs_profile *profile)
{
    frs_write_profile(path, frs_test_format("'distributedInfo':{'rank':%d},", rank),
                      profile->events);
}
