/*
 * The readers of Nsight Systems exports and of Freshet's plain ones. The database is built in
 * memory from the input, so that the work goes into Freshet's code and not SQLite's.
 */
#include <string.h>

#include "schema/database.h"
#include "schema/import/freshet/plain.h"
#include "schema/import/nsys/nsys.h"
#include "tests/fuzz/arena.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/imported.h"
#include "tests/fuzz/rows.h"

enum {
    /* An input whose first byte is this goes on with rows.h's steps, for a plain export. */
    PLAIN_EXPORT = 0,
    CELLS_PER_ROW = 15,
};

#define CUPTI "CUPTI_ACTIVITY_KIND_"
#define PLACED "start,end,globalPid,deviceId,contextId,streamId,correlationId,"
#define CALLED "start,end,globalTid,correlationId,nameId,returnValue"

/* The first few are chosen more often. */
static const char *const nsys_tables[][2] = {
    {CUPTI "KERNEL", PLACED "graphId,graphNodeId,demangledName,shortName,staticSharedMemory,"
                            "dynamicSharedMemory,clusterX,launchType"},
    {CUPTI "RUNTIME", CALLED},
    {CUPTI "CUDA_EVENT", PLACED "eventId,eventSyncId"},
    {CUPTI "SYNCHRONIZATION", PLACED "eventId,eventSyncId"},
    {CUPTI "DRIVER", CALLED},
    {CUPTI "MEMCPY", PLACED "bytes,copyKind,srcKind,dstKind"},
    {CUPTI "MEMSET", PLACED "bytes,memKind"},
    {CUPTI "GRAPH_TRACE", PLACED "graphId,graphExecId"},
    {CUPTI "OVERHEAD", CALLED},
    {"NVTX_EVENTS", "start,end,globalTid,eventType,domainId,text,textId"},
    {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs"},
    {"TARGET_INFO_CUDA_STREAM", "processId,contextId,streamId,priority,flag"},
    {"TARGET_INFO_CUDA_NULL_STREAM", "processId,streamId"},
    {"TARGET_INFO_CUDA_CONTEXT_INFO", "processId,contextId,nullStreamId"},
    {"TARGET_INFO_NVTX_CUDA_STREAM", "processId,contextId,streamId,name"},
    {"TARGET_INFO_CUDA_GPU", "id,name,maxWarpsPerMultiprocessor"},
    {"TARGET_INFO_GPU", "id,cuDevice,name,smCount,maxWarpsPerSm"},
    {"TARGET_INFO_CUDA_DEVICE", "pid,cudaId,gpuId"},
    {"PROCESSES", "globalPid,name"},
    {"ThreadNames", "globalTid,nameId"},
    {"OSRT_API", "start"},
};

static const char nsys_strings[] =
    "CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value); INSERT INTO StringIds(value) VALUES "
    "('cudaEventRecord'), ('cudaStreamWaitEvent'), ('cudaLaunchKernel_v7000'), ('cuMemcpyDtoH_v2'),"
    "('cudaGraphLaunch'), ('cudaEventSynchronize'), ('cudaDeviceSynchronize'), ('cudaMemset'),"
    "('cuStreamSynchronize_ptsz'), ('Command Buffer Full'), ('ncclKernel_Reduce'), (''),"
    "('cuStreamBeginCapture'), ('cuStreamEndCapture')";

/* Most values are few and small, so that rows refer to each other. */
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
    return choice < 128 ? 1 + choice % 2 : choice % 16;
}

/* Returns a statement that inserts a row. */
static sqlite3_stmt *create_table(sqlite3 *db, const char *name, const char *columns)
{
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql, "CREATE TABLE %s(%s)", name, columns);
    frs_fuzz_require(frs_db_run_built(db, sql) == 0);
    sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (?", name);
    for (const char *comma = columns; (comma = strchr(comma + 1, ','));)
        sqlite3_str_appendall(sql, ",?");
    sqlite3_str_appendall(sql, ")");
    sqlite3_stmt *insert;
    frs_fuzz_require(frs_db_prepare_built(db, sql, &insert) == 0);
    return insert;
}

/* A row is a byte for its table and one for each cell. A table with no row is missing. */
static void fill_nsys(sqlite3 *db, struct frs_bytes_in input)
{
    sqlite3_stmt *inserts[FRS_COUNT(nsys_tables)] = {0};
    frs_fuzz_require(frs_db_run(db, nsys_strings) == 0);
    for (int64_t row = 1; input.left > CELLS_PER_ROW; row++) {
        uint8_t choice = frs_fuzz_byte(&input);
        const uint8_t *cells = frs_bytes_take(&input, CELLS_PER_ROW).next;
        size_t table = choice % (choice < 128 ? 4 : FRS_COUNT(nsys_tables));
        const char *column = nsys_tables[table][1];
        if (!inserts[table])
            inserts[table] = create_table(db, nsys_tables[table][0], column);
        for (int i = 0; column; i++, column = strchr(column, ',')) {
            column += *column == ',';
            frs_db_bind_int(inserts[table], i + 1, nsys_value(column, row, cells[i]));
        }
        frs_fuzz_require(frs_db_finish(inserts[table]) == 0);
    }
    for (size_t table = 0; table < FRS_COUNT(inserts); table++)
        sqlite3_finalize(inserts[table]);
}

static void fill_plain_table(sqlite3 *db, const struct frs_table_info *info, const int64_t *cells,
                             size_t cell_count)
{
    sqlite3_str *names = sqlite3_str_new(db);
    for (int i = 0; i < info->column_count; i++)
        sqlite3_str_appendf(names, i ? ",%s" : "%s", info->columns[i].name);
    sqlite3_stmt *insert = create_table(db, info->name, sqlite3_str_value(names));
    sqlite3_free(sqlite3_str_finish(names));
    for (const int64_t *row = cells; row < cells + cell_count; row += info->column_count) {
        for (int i = 0; i < info->column_count; i++) {
            const struct frs_column *column = &info->columns[i];
            if (column->is_text)
                sqlite3_bind_text(insert, i + 1, frs_fuzz_text(row[i]), -1, SQLITE_STATIC);
            else if (column->vocabulary)
                sqlite3_bind_text(insert, i + 1, frs_word(column->vocabulary, row[i]), -1,
                                  SQLITE_STATIC);
            else
                frs_db_bind_int(insert, i + 1, row[i]);
        }
        frs_fuzz_require(frs_db_finish(insert) == 0);
    }
    sqlite3_finalize(insert);
}

static void fill_plain(sqlite3 *db, struct frs_bytes_in input)
{
    frs_fuzz_require(frs_db_run(db, "CREATE TABLE meta AS SELECT 'rank' key, 1 value") == 0);
    struct frs_fuzz_rows rows;
    frs_fuzz_rows_make(input, &rows);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        if (rows.cells[table].count)
            fill_plain_table(db, &frs_tables[table], rows.cells[table].items,
                             rows.cells[table].count);
    }
    frs_fuzz_rows_free(&rows);
}

static sqlite3 *open_database(void)
{
    static bool has_arena;
    if (!has_arena)
        frs_fuzz_give_sqlite_an_arena();
    has_arena = true;
    sqlite3 *db;
    frs_fuzz_require(sqlite3_open(":memory:", &db) == SQLITE_OK);
    frs_fuzz_require(frs_db_run(db, "PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; BEGIN") ==
                     0);
    return db;
}

static bool run(struct frs_bytes_in input)
{
    bool is_plain = frs_fuzz_byte(&input) == PLAIN_EXPORT;
    sqlite3 *db = open_database();
    (is_plain ? fill_plain : fill_nsys)(db, input);
    struct frs_recording recording;
    frs_recording_begin(&recording, "out.db", "nsys",
                        (struct frs_import_options){.watcher = frs_fuzz_watcher});
    (is_plain ? frs_read_plain : frs_read_nsys)(&recording, &(struct frs_input){.db = db});
    frs_fuzz_require(sqlite3_close(db) == SQLITE_OK);
    if (frs_recording_end(&recording))
        return false;
    frs_fuzz_check_import(!is_plain);
    return true;
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    frs_bytes_put(out, (uint8_t[]){number, 0}, 2);
    frs_fuzz_put_noise(number, CELLS_PER_ROW + (4 + number / 2) * (1 + CELLS_PER_ROW), out);
}

const struct frs_fuzz_target frs_fuzz_target = {run, seed, 300};
