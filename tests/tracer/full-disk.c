/*
 * A disk may fill at any of the collector's writes, and which one it is depends on timing. Here the
 * test gives the orders, so each is met for certain.
 */
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "tests/support/test.h"
#include "tracer/collector/sink.h"

#define TRACE "t.db"
#define CALLS_AND_COMPLETE \
    "SELECT count(*), (SELECT value FROM meta WHERE key = 'complete') FROM calls"

enum {
    CALLS_A_COMMIT = 10000,
    EARLY_COMMITS = 12,
    EARLY_CALLS = EARLY_COMMITS * CALLS_A_COMMIT,
    TINY_FILE_BYTES = 1000,
};

static struct frs_output *output;
static struct frs_sink *sink;

static void add_calls(void)
{
    static uint64_t seed = 1;
    for (int i = 0; i < CALLS_A_COMMIT; i++) {
        struct frs_call_row call = frs_null_call;
        call.id = frs_sink_new_id(sink, FRS_TABLE_CALLS);
        call.start_ns = frs_now_ns();
        call.end_ns = call.start_ns + (int64_t)frs_random(&seed, 1 << 30);
        frs_sink_add(sink, FRS_TABLE_CALLS, &call);
    }
}

static void commit(void)
{
    frs_sink_request(sink, (struct frs_write_request){.kind = FRS_OUTPUT_COMMIT});
    for (struct frs_output_status status = {.is_committing = true}; status.is_committing;) {
        frs_sleep_ns(FRS_NS_PER_MS);
        frs_output_status(output, &status);
    }
}

static void begin(const char *spool_folder, bool is_flight_recorder)
{
    struct frs_output_setup setup = {
        .pattern = TRACE,
        .source = "test",
        .spool_folder = spool_folder,
        .is_flight_recorder = is_flight_recorder,
    };
    frs_assert_ok(frs_output_open(&setup, &output));
    sink = frs_sink_new(output, frs_now_ns(), is_flight_recorder ? 1000 * FRS_NS_PER_S : 0);
    ck_assert_ptr_nonnull(sink);
    for (int i = 0; i < EARLY_COMMITS && !is_flight_recorder; i++) {
        add_calls();
        commit();
    }
}

/* Check writes to a file too, so nothing is asserted while a limit holds. */
static void limit_file_size(rlim_t bytes)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY});
}

/* Returns the failure. */
static const char *finish(void)
{
    static struct frs_output_status status;
    frs_sink_request(sink,
                     (struct frs_write_request){.kind = FRS_OUTPUT_FINISH, .is_complete = true});
    frs_output_close(output, &status);
    frs_sink_free(sink);
    limit_file_size(RLIM_INFINITY);
    return status.failure;
}

static rlim_t size_of(const char *path)
{
    struct stat file;
    ck_assert_int_eq(stat(path, &file), 0);
    return file.st_size;
}

static const char *only_spool(void)
{
    char *path =
        RUN("find", "spool", "-type", "f", "!", "-name", "*-wal", "!", "-name", "*-shm").out;
    path[strcspn(path, "\n")] = '\0';
    return path;
}

FRS_TEST_LOOP(the_loss_and_its_cause_are_told_at_a_commit_and_at_the_finish, 2)
{
    begin(NULL, false);
    add_calls();
    limit_file_size(TINY_FILE_BYTES);
    if (_i)
        commit();
    const char *failure = finish();
    frs_assert_contains(failure, "stops at its last commit, and the rest is lost");
    frs_assert_contains(failure, "the disk is full, or a limit was reached");
    ck_assert_str_eq(frs_query(TRACE, CALLS_AND_COMPLETE), frs_test_format("%d,0", EARLY_CALLS));
}

FRS_TEST(a_flight_recorder_tells_that_its_end_is_lost)
{
    begin(NULL, true);
    add_calls();
    limit_file_size(TINY_FILE_BYTES);
    frs_assert_contains(finish(), "stops at its last snapshot, and the rest is lost");
}

FRS_TEST_LOOP(a_commit_that_would_fit_only_in_the_log_is_not_made, 2)
{
    mkdir("spool", 0700);
    begin(_i ? "spool" : NULL, false);
    add_calls();
    limit_file_size(size_of(_i ? only_spool() : TRACE));
    frs_assert_contains(finish(), "the rest is lost");
    ck_assert_str_eq(RUN("find", ".", "-type", "f").out, "./" TRACE "\n");
    ck_assert_str_eq(frs_query(TRACE, CALLS_AND_COMPLETE), frs_test_format("%d,0", EARLY_CALLS));
}

FRS_TEST(a_trace_that_cannot_leave_a_full_spool_is_named)
{
    mkdir("spool", 0700);
    begin("spool", false);
    const char *spool = only_spool();
    add_calls();
    limit_file_size(TINY_FILE_BYTES);
    commit();
    const char *failure = finish();
    frs_assert_contains(failure, "the rest is lost");
    frs_assert_contains(failure, frs_test_format("the trace is in %s", spool));
    ck_assert_str_eq(frs_query(spool, CALLS_AND_COMPLETE), frs_test_format("%d,0", EARLY_CALLS));
}
