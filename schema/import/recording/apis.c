#include "schema/import/recording/apis.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"

enum {
    SYNC = FRS_CALL_FLAG_SYNCHRONOUS,
    WIDE = FRS_CALL_FLAG_VALUE_64,
};

/* Patterns for a name without its prefix (cuda, cu, hip) and suffixes. The first match wins. */
static const struct {
    const char *pattern;
    struct frs_api api;
} rules[] = {
    {"@(Launch|StreamAdd)@(HostFunc|Callback)", {FRS_ACTION_HOST_FN, 0}},
    {"?(Ext|Hcc)?(Module)Launch?(*Kernel*|Grid*|ByPtr)", {FRS_ACTION_LAUNCH, 0}},
    {"DrvLaunchKernelEx", {FRS_ACTION_LAUNCH, 0}},
    {"GraphLaunch", {FRS_ACTION_GRAPH_LAUNCH, 0}},
    {"?(Drv)Memcpy*Async", {FRS_ACTION_MEMCPY, 0}},
    {"?(Drv)Memcpy*", {FRS_ACTION_MEMCPY, SYNC}},
    {"Memset*Async", {FRS_ACTION_MEMSET, 0}},
    {"Memset*", {FRS_ACTION_MEMSET, SYNC}},
    {"Mem*Prefetch*Async", {FRS_ACTION_PREFETCH, 0}},
    {"StreamWriteValue32", {FRS_ACTION_WRITE_VALUE, 0}},
    {"StreamWriteValue64", {FRS_ACTION_WRITE_VALUE, WIDE}},
    {"StreamWaitValue32", {FRS_ACTION_WAIT_VALUE, 0}},
    {"StreamWaitValue64", {FRS_ACTION_WAIT_VALUE, WIDE}},
    {"@(StreamAttachMemAsync|StreamBatchMemOp|GraphUpload)", {FRS_ACTION_STREAM_MARKER, 0}},
    {"Mem@(DiscardBatch|BatchDecompress|MapArray)Async", {FRS_ACTION_STREAM_MARKER, 0}},
    {"SignalExternalSemaphoresAsync", {FRS_ACTION_SEMAPHORE_SIGNAL, 0}},
    {"WaitExternalSemaphoresAsync", {FRS_ACTION_SEMAPHORE_WAIT, 0}},

    {"EventRecord?(WithFlags)", {FRS_ACTION_EVENT_RECORD, 0}},
    {"*CtxRecordEvent", {FRS_ACTION_CONTEXT_RECORD, 0}},
    {"StreamWaitEvent", {FRS_ACTION_STREAM_WAIT, 0}},
    {"*CtxWaitEvent", {FRS_ACTION_CONTEXT_WAIT, 0}},
    {"StreamSynchronize", {FRS_ACTION_STREAM_SYNC, 0}},
    {"EventSynchronize", {FRS_ACTION_EVENT_SYNC, 0}},
    {"@(Device|Thread|*Ctx)Synchronize", {FRS_ACTION_DEVICE_SYNC, 0}},
    {"StreamQuery", {FRS_ACTION_STREAM_QUERY, 0}},
    {"EventQuery", {FRS_ACTION_EVENT_QUERY, 0}},
    {"EventElapsedTime", {FRS_ACTION_EVENT_ELAPSED, 0}},

    {"?(Ext|*Ctx)StreamCreate*", {FRS_ACTION_STREAM_CREATE, 0}},
    {"StreamDestroy", {FRS_ACTION_STREAM_DESTROY, 0}},
    {"EventCreate*", {FRS_ACTION_EVENT_CREATE, 0}},
    {"EventDestroy", {FRS_ACTION_EVENT_DESTROY, 0}},
    {"IpcGetEventHandle", {FRS_ACTION_EVENT_EXPORT, 0}},
    {"IpcOpenEventHandle", {FRS_ACTION_EVENT_IMPORT, 0}},
    {"*CtxCreate", {FRS_ACTION_CONTEXT_CREATE, 0}},
    {"@(*CtxDestroy|DeviceReset|DevicePrimaryCtxReset|ThreadExit)",
     {FRS_ACTION_CONTEXT_DESTROY, 0}},

    {"@(Malloc|MemAlloc)*Async", {FRS_ACTION_ALLOC_ASYNC, 0}},
    {"?(Mem)FreeAsync", {FRS_ACTION_FREE_ASYNC, 0}},
    {"@(MallocHost|MemAllocHost|HostMalloc|?(Mem)Host@(Alloc|Register))",
     {FRS_ACTION_ALLOC_HOST, 0}},
    {"?(Mem)@(FreeHost|HostFree|HostUnregister)", {FRS_ACTION_FREE_HOST, 0}},
    {"@(?(Ext)Malloc*|MemAlloc*|*Array?(3D)Create)", {FRS_ACTION_ALLOC, 0}},
    {"@(?(Mem)Free|Free*Array|*ArrayDestroy)", {FRS_ACTION_FREE, 0}},

    {"StreamBeginCapture*", {FRS_ACTION_CAPTURE_BEGIN, 0}},
    {"StreamEndCapture", {FRS_ACTION_CAPTURE_END, 0}},
    {"GraphInstantiate*", {FRS_ACTION_GRAPH_INSTANTIATE, 0}},
    {"Graph@(ExecUpdate|Exec*NodeSet*|NodeSetEnabled)", {FRS_ACTION_GRAPH_UPDATE, 0}},
    {"GraphExecDestroy", {FRS_ACTION_GRAPH_DESTROY, 0}},
    {"@(Module|Library)Load*", {FRS_ACTION_MODULE_LOAD, 0}},
    {"ProfilerStart", {FRS_ACTION_PROFILER_START, 0}},
    {"ProfilerStop", {FRS_ACTION_PROFILER_STOP, 0}},
};

int frs_api_named(const char *name, struct frs_api *api)
{
    *api = (struct frs_api){FRS_ACTION_OTHER, 0};
    static const char *const prefixes[] = {"cuda", "cu", "hip"};
    for (size_t i = 0; i < FRS_COUNT(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (strncmp(name, prefixes[i], length) != 0)
            continue;
        char stem[80];
        snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name + length, "_"), name + length);
        for (size_t j = 0; j < FRS_COUNT(rules); j++) {
            int result = fnmatch(rules[j].pattern, stem, FNM_EXTMATCH);
            if (result == FNM_NOMATCH)
                continue;
            *api = rules[j].api;
            return result ? frs_fail_memory() : 0;
        }
        break;
    }
    return 0;
}

size_t frs_api_name_length(const char *name)
{
    const char *suffix = strrchr(name, '_');
    bool has_release = suffix && fnmatch("_v[0-9][0-9][0-9][0-9]*", suffix, 0) == 0;
    return has_release ? (size_t)(suffix - name) : strlen(name);
}
