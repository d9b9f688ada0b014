/*
 * A preloaded tool that has the driver inject it. At exit it prints what it saw, on one line of
 * standard error. PROBE_OWN_CUPTI names a libcupti to load even if the program has one.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/map.h"
#include "tests/gpu/watch.h"

static int injections;
static pid_t owner;

__attribute__((constructor)) static void ask_for_injection(void)
{
    Dl_info self;
    if (dladdr(&injections, &self))
        setenv("CUDA_INJECTION64_PATH", self.dli_fname, 0);
}

static void summarise(void)
{
    if (getpid() != owner)
        return;
    size_t dropped = watch_flush();
    /* The last of the calls that share an id is the one that enqueued. */
    struct frs_map calls = {0};
    for (size_t i = 0; i < watch.calls.count; i++)
        rig_check(frs_map_put(&calls, watch.calls.items[i].correlation, i), "frs_map_put", __FILE__,
                  __LINE__);
    struct frs_map named = {0};
    int64_t orphans = 0;
    int64_t runtime_ids = 0;
    fprintf(stderr, "probe: calls=");
    frs_vec_each(op, &watch.ops) {
        int64_t index = frs_map_get(&calls, op->correlation, -1);
        orphans += index < 0;
        runtime_ids += op->runtime_correlation && op->runtime_correlation != op->correlation;
        const struct seen_call *call = index < 0 ? NULL : &watch.calls.items[index];
        if (call && !frs_map_find(&named, call->cbid) && !frs_map_put(&named, call->cbid, 1))
            fprintf(stderr, "%s/%u,", call->name, call->cbid);
    }
    fprintf(stderr,
            " injections=%d kernels=%" PRId64 " ops=%" PRId64 " untimed=%" PRId64
            " orphans=%" PRId64 " other_runtime_ids=%" PRId64 " dropped=%zu\n",
            injections, watch.kernel_count, watch.op_count, watch.untimed_count, orphans,
            runtime_ids, dropped);
    frs_map_free(&calls);
    frs_map_free(&named);
}

FRS_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    if (injections++)
        return 1;
    const char *own = getenv("PROBE_OWN_CUPTI");
    if (own)
        rig_load_cupti(own);
    owner = getpid();
    watch_start();
    return atexit(summarise) == 0;
}
