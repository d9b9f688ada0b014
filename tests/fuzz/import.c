/*
 * The importers. An input's first byte chooses the format. JSON follows as it is; the two kinds of
 * SQLite file are built from the rest, so that the work goes into Freshet's code and not SQLite's.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "schema/database.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rows.h"

#define CUPTI "CUPTI_ACTIVITY_KIND_"
#define PLACED "start,end,globalPid,deviceId,contextId,streamId,correlationId,graphId,graphNodeId,"
#define CALLED "start,end,globalTid,correlationId,nameId,returnValue"

static const char *const nsys_tables[][2] = {
    {CUPTI "KERNEL", PLACED "demangledName,gridX,staticSharedMemory,dynamicSharedMemory"},
    {CUPTI "RUNTIME", CALLED},
    {CUPTI "DRIVER", CALLED},
    {CUPTI "MEMCPY", PLACED "bytes,copyKind,srcKind,dstKind"},
    {CUPTI "MEMSET", PLACED "bytes,memKind"},
    {CUPTI "GRAPH_TRACE", PLACED "graphExecId"},
    {CUPTI "CUDA_EVENT", PLACED "eventId,eventSyncId"},
    {CUPTI "SYNCHRONIZATION", PLACED "eventId,eventSyncId"},
    {CUPTI "OVERHEAD", CALLED},
    {"NVTX_EVENTS", "start,end,globalTid,eventType,domainId,text,textId"},
    {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs"},
    {"TARGET_INFO_CUDA_STREAM", "processId,contextId,streamId,priority,flag"},
    {"TARGET_INFO_CUDA_CONTEXT_INFO", "processId,contextId,nullStreamId"},
    {"TARGET_INFO_GPU", "id,cuDevice,name,smCount,maxWarpsPerSm"},
    {"TARGET_INFO_CUDA_DEVICE", "pid,cudaId,gpuId"},
    {"PROCESSES", "globalPid,name"},
    {"ThreadNames", "globalTid,nameId"},
};

static const char nsys_strings[] =
    "CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value); INSERT INTO StringIds(value) VALUES "
    "('cudaLaunchKernel_v7000'), ('cudaEventRecord'), ('cudaStreamWaitEvent'), ('cuMemcpyDtoH_v2'),"
    "('cudaGraphLaunch'), ('cudaEventSynchronize'), ('cudaDeviceSynchronize'), ('cudaFree'),"
    "('cuStreamSynchronize_ptsz'), ('Command Buffer Full'), ('ncclKernel'), ('')";

static void run_sql(sqlite3 *db, sqlite3_str *sql)
{
    sqlite3_str_appendall(sql, "; COMMIT");
    frs_fuzz_require(frs_db_run_built(db, sql) == 0);
    sqlite3_close(db);
}

static sqlite3_str *begin_sql(sqlite3 **db)
{
    frs_fuzz_require(sqlite3_open("input", db) == SQLITE_OK);
    sqlite3_str *sql = sqlite3_str_new(*db);
    sqlite3_str_appendall(sql, "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN;");
    return sql;
}

static void append_value(sqlite3_str *sql, int64_t value)
{
    sqlite3_str_appendf(sql, value == FRS_NULL ? "NULL," : "%lld,", (long long)value);
}

static int64_t nsys_value(const char *column, int64_t row, uint8_t choice)
{
    static const int64_t nvtx_types[] = {34, 35, 37, 39, 59, 60, 75};
    if (choice >= 232)
        return frs_fuzz_odd_value(choice * row);
    if (strncmp(column, "start", 5) == 0 || strncmp(column, "end", 3) == 0)
        return 100 * row + choice + (*column == 'e' ? 150 : 0);
    if (strncmp(column, "global", 6) == 0)
        return (choice < 200 ? 1 : 2) << 24 | (column[6] == 'T' ? choice % 2 : 0);
    if (strncmp(column, "eventType", 9) == 0)
        return nvtx_types[choice % FRS_COUNT(nvtx_types)];
    return choice < 128 ? 1 + choice % 2 : choice % 14;
}

/* A row is a byte for its table, and one for each cell. */
static void write_nsys(struct frs_bytes_in input)
{
    sqlite3 *db;
    sqlite3_str *sql = begin_sql(&db);
    sqlite3_str_appendall(sql, nsys_strings);
    for (int64_t row = 0; input.left; row++) {
        uint8_t choice = frs_fuzz_byte(&input);
        const char *const *table = nsys_tables[choice % (choice < 96 ? 2 : FRS_COUNT(nsys_tables))];
        sqlite3_str_appendf(sql, "; CREATE TABLE IF NOT EXISTS %s(%s, extra);", table[0], table[1]);
        sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (", table[0]);
        for (const char *column = table[1]; column; column = strchr(column, ',')) {
            column += *column == ',';
            append_value(sql, nsys_value(column, row, frs_fuzz_byte(&input)));
        }
        sqlite3_str_appendall(sql, "0)");
    }
    run_sql(db, sql);
}

static void append_plain_table(sqlite3_str *sql, const struct frs_table_info *info,
                               const int64_t *cells, size_t cell_count)
{
    sqlite3_str_appendf(sql, "; CREATE TABLE %s(", info->name);
    for (int i = 0; i < info->column_count; i++)
        sqlite3_str_appendf(sql, "%s,", info->columns[i].name);
    for (size_t at = 0; at < cell_count; at++) {
        const struct frs_column *column = &info->columns[at % info->column_count];
        if (column == info->columns)
            sqlite3_str_appendf(sql, "'extra'); INSERT INTO %s VALUES (", info->name);
        if (column->is_text || column->vocabulary)
            sqlite3_str_appendf(sql, "%Q,",
                                column->is_text ? frs_fuzz_text(cells[at])
                                                : frs_word(column->vocabulary, cells[at]));
        else
            append_value(sql, cells[at]);
    }
    sqlite3_str_appendall(sql, "'extra')");
}

static void write_plain(struct frs_bytes_in input)
{
    sqlite3 *db;
    sqlite3_str *sql = begin_sql(&db);
    sqlite3_str_appendall(sql, "CREATE TABLE meta AS SELECT 'complete' AS key, 1 AS value");
    struct frs_fuzz_rows rows;
    frs_fuzz_rows_make(input, &rows);
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        append_plain_table(sql, &frs_tables[table], rows.cells[table].items,
                           rows.cells[table].count);
    frs_fuzz_rows_free(&rows);
    run_sql(db, sql);
}

static void write_json(struct frs_bytes_in input)
{
    FILE *file = fopen("input", "we");
    frs_fuzz_require(file && (!input.left || fwrite(input.next, input.left, 1, file) == 1));
    frs_fuzz_require(fclose(file) == 0);
}

static bool run(struct frs_bytes_in input)
{
    static void (*const formats[])(struct frs_bytes_in) = {write_json, write_nsys, write_json,
                                                           write_plain};
    unlink("input");
    formats[frs_fuzz_byte(&input) % FRS_COUNT(formats)](input);
    if (frs_fuzz_command("import|input|-f|-o|out.db"))
        return false;
    frs_fuzz_require_whole("out.db");
    return true;
}

/* Written with ' for ". Each takes a time and a correlation id. */
#define EVENT(category, name, args)                                                       \
    "{'ph':'X','cat':'" category "','name':'" name "','pid':1,'tid':1,'ts':%d.5,'dur':9," \
    "'args':{'correlation':%d" args "}},\n"
#define ON_STREAM ",'device':0,'context':1,'stream':7"
static const char *const events[] = {
    EVENT("kernel", "gemm", ON_STREAM ",'grid':[8,4,2],'block':[1,1,1],'registers per thread':9"),
    EVENT("cuda_runtime", "cudaLaunchKernel", ""),
    EVENT("cuda_runtime", "cudaEventRecord", ""),
    EVENT("cuda_runtime", "cudaStreamWaitEvent", ""),
    EVENT("cuda_driver", "cuGraphLaunch", ""),
    EVENT("cuda_runtime", "cudaMemcpyAsync", ""),
    EVENT("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", ON_STREAM ",'bytes':64"),
    EVENT("gpu_memset", "Memset (Device)", ON_STREAM ",'graph id':1,'graph node id':2"),
    EVENT("kernel", "nccl",
          ON_STREAM ",'Collective name':'allreduce','In msg nelems':9,"
                    "'dtype':'Float','Group size':2,'Process Group Name':'0'"),
    EVENT("cuda_sync", "Stream Wait Event",
          ON_STREAM ",'wait_on_stream':8,'wait_on_cuda_event_record_corr_id':2,"
                    "'wait_on_cuda_event_id':9"),
    EVENT("cuda_sync", "Context Sync", ON_STREAM),
    EVENT("cpu_op", "aten::mm \\u00e9\\'", ",'Input Dims':[[1],[]]"),
    EVENT("user_annotation", "step", ""),
    EVENT("python_function", "a.py(3): f", ""),
    EVENT("overhead", "Lazy Function Loading", ""),
    "{'ph':'M','name':'thread_name','pid':1,'tid':1,'ts':%d,'id':%d,'args':{'name':'main'}},\n",
};

static void seed_profile(uint64_t state, struct frs_bytes_out *out)
{
    sqlite3_str *json = sqlite3_str_new(NULL);
    sqlite3_str_appendall(json, "{'deviceProperties':[{'id':0,'name':'GPU','numSms':8}],"
                                "'distributedInfo':{'rank':1},'traceEvents':[\n");
    for (int i = 0; i < 10; i++)
        sqlite3_str_appendf(json, events[i ? frs_fuzz_pick(&state, FRS_COUNT(events)) : 0],
                            100 + 4 * i, 1 + i % 3);
    sqlite3_str_appendall(json, "{}],'baseTimeNanoseconds':1700000000000000000}");
    char *text = sqlite3_str_finish(json);
    for (const char *at = text; *at; at++)
        frs_bytes_put(out, *at == '\'' ? "\"" : at, 1);
    sqlite3_free(text);
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    frs_bytes_put(out, &(uint8_t){number}, 1);
    if (number % 2)
        frs_fuzz_put_noise(number, 100 + 16 * number, out);
    else
        seed_profile(number, out);
}

const struct frs_fuzz_target frs_fuzz_import = {"import", run, seed, 150};
