/* What a Nsight Systems export becomes. */
#include <string.h>

#include "tests/import/samples.h"
#include "tests/schema/sample.h"

#define CUPTI "CUPTI_ACTIVITY_KIND_"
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

static void write_export(const char *change)
{
    frs_tamper("n.sqlite", frs_test_format("BEGIN; %s%s%s%s; COMMIT", strings_and_calls, gpu_rows,
                                           descriptions, change));
}

static const char *import_export(const char *change)
{
    write_export(change);
    frs_assert_status(FRESHET("import", "n.sqlite", "-o", "t.db"), 0);
    return "t.db";
}

FRS_TEST(calls_and_ops_join_within_their_process)
{
    const char *trace = import_export("");
    frs_assert_rows(trace,
                    "SELECT c.id, pid, api, result, blocking FROM calls c JOIN processes p ON p.id "
                    "= process_id WHERE c.id IN (1, 5, 7, 8)",
                    "1,5,cudaLaunchKernel,0,0\n5,5,cuMemcpyDtoH_v2,0,1\n7,5,cudaLaunchKernel,222,"
                    "0\n8,8,cudaLaunchKernel,0,0");
    frs_assert_rows(trace,
                    "SELECT call_id, stream_id IS NULL, kind, name, start_ns, bytes, dst_kind, "
                    "grid_x, shared_bytes, graph_id FROM ops ORDER BY id",
                    ",1,migration,Migration HtoD,28,4096,,,,\n"
                    "1,0,kernel,scale(float*),25,,,4,48,\n"
                    "5,0,memcpy,Memcpy DtoH,71,64,pageable,,,\n"
                    "6,0,graph,Graph,125,,,,,2\n"
                    "8,0,kernel,scale(float*),26,,,1,0,");
    frs_assert_rows(trace, "SELECT value FROM meta WHERE key = 'origin_unix_ns'",
                    "1729436551434301511");
    frs_assert_rows(trace, "SELECT kind, call_id FROM stalls", "launch_queue,1");
}

FRS_TEST(streams_devices_and_threads_are_described)
{
    const char *trace = import_export("");
    frs_assert_rows(
        trace,
        "SELECT process_id, device_id, native_id, priority + 10, kind FROM streams ORDER BY 1, 3",
        "1,1,7,,legacy\n1,1,13,5,nonblocking\n1,1,14,10,blocking\n2,2,13,,");
    frs_assert_rows(trace,
                    "SELECT command, ordinal, name, threads_per_sm FROM devices d JOIN processes p "
                    "ON p.id = process_id",
                    "train,0,Second,2048\n,0,First,1536");
    frs_assert_rows(trace, "SELECT name FROM threads WHERE tid = 6", "worker");
}

FRS_TEST(nvtx_keeps_its_kinds_and_domains)
{
    frs_assert_rows(import_export(""),
                    "SELECT name, kind, domain, start_ns, end_ns FROM ranges ORDER BY id",
                    "step,annotation,,0,105\nregistered,mark,library,5,5\nload,interval,,6,"
                    "210\nopen,annotation,,109,");
}

FRS_TEST_LOOP(a_wait_binds_by_number_or_else_to_the_latest_record, 3)
{
    static const char *const cases[][2] = {
        {"", "2,7"},
        {"UPDATE " CUPTI "SYNCHRONIZATION SET eventSyncId = NULL", "3,7"},
        {"DROP TABLE " CUPTI "CUDA_EVENT", ",7"},
    };
    frs_assert_rows(import_export(cases[_i][0]),
                    "SELECT record_call_id, native_id FROM calls JOIN streams s ON s.id = "
                    "stream_id WHERE action = 'stream_wait'",
                    cases[_i][1]);
}

FRS_TEST(strings_that_no_row_uses_stay_behind)
{
    const char *trace = import_export("");
    size_t size;
    const char *bytes = frs_read_file(trace, &size);
    ck_assert_ptr_null(memmem(bytes, size, "SECRET", 6));
    frs_assert_rows(trace, "SELECT count FROM notes WHERE message = 'rows of OSRT_API'", "2");

    /* Texts are compressed in the file, so look at them as they are read too. */
    struct frs_trace *opened;
    frs_assert_ok(frs_trace_open(trace, &opened));
    ck_assert_uint_gt(frs_trace_text_count(opened), 10);
    for (size_t i = 0; i < frs_trace_text_count(opened); i++) {
        const char *text = frs_trace_text(opened, (int64_t)i);
        ck_assert(!text || !strstr(text, "SECRET"));
    }
    frs_trace_close(opened);
}

FRS_TEST(an_export_with_no_gpu_work_says_how_to_get_some)
{
    write_export("DROP TABLE " CUPTI "KERNEL; DELETE FROM " CUPTI "MEMCPY; DROP TABLE " CUPTI
                 "GRAPH_TRACE");
    frs_assert_refused(FRESHET("import", "n.sqlite", "-o", "t.db"), "--trace=cuda");
}

FRS_TEST(a_view_is_never_run_and_nonsense_is_survived)
{
    const char *trace = import_export(
        "DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE r(start) AS "
        "(SELECT 1 UNION ALL SELECT start FROM r) SELECT start FROM r;"
        "INSERT INTO " CUPTI
        "KERNEL(start, end) VALUES (NULL, 'x'), (9223372036854775807, -9223372036854775807);"
        "INSERT INTO " CUPTI "RUNTIME(end) VALUES (3); INSERT INTO " CUPTI
        "SYNCHRONIZATION(start) VALUES (1)");
    frs_assert_rows(trace, "SELECT count(*), count(start_ns) FROM ops", "7,5");
    frs_assert_rows(
        trace, "SELECT value FROM meta WHERE key IN ('complete', 'dropped_records') ORDER BY key",
        "0\n1");
}
