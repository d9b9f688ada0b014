#include "tests/import/samples.h"
#include "tests/schema/sample.h"

#define PLACED "start, end, deviceId, contextId, streamId, correlationId, globalPid"
/* Pid 5 and its thread 6, and pid 8, on machine 1. */
#define PID "281475060596736"
#define TID "281475060596742"
#define OTHER "281475110928384"

static const char strings_and_calls[] =
    "CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value);"
    "INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'cudaEventRecord_v3020'),"
    " (3, 'cudaStreamWaitEvent_v3020'), (4, 'cuMemcpyDtoH_v2'), (5, 'cudaGraphLaunch_v10000'),"
    " (6, 'scale(float*)'), (7, 'TOKEN=SECRET'), (8, 'worker'), (9, 'Command Buffer Full'), (10, "
    "'registered');"
    "CREATE TABLE " CUPTI "RUNTIME(start, end, globalTid, correlationId, nameId, returnValue);"
    "INSERT INTO " CUPTI "RUNTIME VALUES (100, 110, " TID ", 1, 1, 0), (120, 121, " TID
    ", 2, 2, 0),"
    " (130, 131, " TID ", 3, 2, 0), (140, 141, " TID ", 4, 3, 0), (150, 190, " TID ", 5, 4, 0),"
    " (200, 210, " TID ", 6, 5, 0), (220, 221, " TID ", 7, 1, 222), (105, 106, " OTHER
    ", 1, 1, 0);";

static const char gpu_rows[] =
    "CREATE TABLE " CUPTI "KERNEL(" PLACED
    ", added, demangledName, gridX, staticSharedMemory, dynamicSharedMemory);"
    "INSERT INTO " CUPTI "KERNEL VALUES (115, 160, 0, 1, 13, 1, " PID ", 0, 6, 4, 16, 32),"
    " (116, 117, 0, 1, 13, 1, " OTHER ", 0, 6, 1, 0, 0);"
    "CREATE TABLE " CUPTI "MEMCPY(" PLACED ", bytes, copyKind, srcKind, dstKind);"
    "INSERT INTO " CUPTI "MEMCPY VALUES (161, 180, 0, 1, 7, 5, " PID ", 64, 2, 2, 0),"
    " (118, 119, 0, 0, 0, 0, " PID ", 4096, 11, 7, 7);"
    "CREATE TABLE " CUPTI "GRAPH_TRACE(" PLACED ", graphId, graphExecId);"
    "INSERT INTO " CUPTI "GRAPH_TRACE VALUES (215, 250, 0, 1, 13, 6, " PID ", 1, 2);"
    "CREATE TABLE " CUPTI
    "CUDA_EVENT(deviceId, contextId, streamId, correlationId, globalPid, eventId, eventSyncId);"
    "INSERT INTO " CUPTI "CUDA_EVENT VALUES (0, 1, 13, 2, " PID ", 9, 1), (0, 1, 14, 3, " PID
    ", 9, 2);"
    "CREATE TABLE " CUPTI "SYNCHRONIZATION(" PLACED ", syncType, eventId, eventSyncId);"
    "INSERT INTO " CUPTI "SYNCHRONIZATION VALUES (140, 141, 3, 1, 7, 4, " PID ", 4, 9, 1);"
    "CREATE TABLE " CUPTI "OVERHEAD(start, end, globalTid, correlationId, nameId);"
    "INSERT INTO " CUPTI "OVERHEAD VALUES (101, 109, " TID ", 1, 9);"
    "CREATE TABLE NVTX_EVENTS(start, end, eventType, text, globalTid, textId, domainId);"
    "INSERT INTO NVTX_EVENTS VALUES (90, 195, 59, 'step', " TID
    ", NULL, 0), (95, NULL, 34, NULL, " TID ", 10, 3),"
    " (96, 300, 60, 'load', " TID ", NULL, 0), (199, NULL, 59, 'open', " TID ", NULL, 0),"
    " (1, NULL, 75, 'library', " TID ", NULL, 3), (2, NULL, 75, 'SECRET domain', " TID
    ", NULL, 4);";

static const char descriptions[] =
    "CREATE TABLE TARGET_INFO_SESSION_START_TIME(utcEpochNs);"
    "INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1729436551434301421);"
    "CREATE TABLE TARGET_INFO_CUDA_STREAM(streamId, processId, contextId, priority, flag);"
    "INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (13, 5, 1, 4294967291, 2), (14, 5, 1, 0, 1), (99, "
    "5, 1, 0, 2);"
    "CREATE TABLE TARGET_INFO_CUDA_CONTEXT_INFO(nullStreamId, processId, contextId);"
    "INSERT INTO TARGET_INFO_CUDA_CONTEXT_INFO VALUES (7, 5, 1);"
    "CREATE TABLE TARGET_INFO_GPU(id, cuDevice, name, smCount, maxWarpsPerSm);"
    "INSERT INTO TARGET_INFO_GPU VALUES (0, 0, 'First', 10, 48), (1, 1, 'Second', 20, 64), (2, 2, "
    "'SECRET GPU', 1, 1);"
    "CREATE TABLE TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid);"
    "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (1, 0, 5);"
    "CREATE TABLE ThreadNames(nameId, globalTid);"
    "INSERT INTO ThreadNames VALUES (8, " TID "), (7, 12345);"
    "CREATE TABLE PROCESSES(globalPid, pid, name);"
    "INSERT INTO PROCESSES VALUES (" PID ", 5, 'train'), (16777216, 1, 'SECRET daemon');"
    "CREATE TABLE OSRT_API(start, nameId); INSERT INTO OSRT_API VALUES (1, 7), (2, 7);";

void frs_write_nsys_sample(const char *path, const char *change)
{
    frs_tamper(path, frs_test_format("BEGIN; %s%s%s%s; COMMIT", strings_and_calls, gpu_rows,
                                     descriptions, change));
}
