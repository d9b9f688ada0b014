/* Callbacks that nest, lack their other half or find the ring full, on both of the tracer's paths.
 */
#include "tests/cupti/traced.h"

#define RECORD_CALLBACKS(...) RECORD(PATH_OPTION(_i), "--", PROGRAM("callbacks"), __VA_ARGS__)

/* From the first launch on, with which every scenario begins. */
#define CALLS                                                       \
    "SELECT action, result, end_ns IS NULL FROM calls WHERE id >= " \
    "(SELECT min(id) FROM calls WHERE action = 'launch') ORDER BY id"
#define DROPPED "(SELECT value FROM meta WHERE key = 'dropped_records')"

FRS_TEST_LOOP(what_the_driver_calls_within_a_call_belongs_to_that_call, 2)
{
    frs_use_standin();
    RECORD_CALLBACKS("nested", "3");
    assert_whole();
    assert_rows(CALLS, "launch,0,0\nlaunch,0,0\ndevice_sync,0,0");
    assert_rows("SELECT grid_x, count(*) FROM ops GROUP BY call_id", "1,1\n2,3");
}

FRS_TEST_LOOP(an_exit_with_no_entry_is_no_call, 2)
{
    frs_use_standin();
    RECORD_CALLBACKS("no-entry");
    assert_whole();
    assert_rows(CALLS, "launch,0,0\ndevice_sync,0,0");
}

FRS_TEST_LOOP(a_full_ring_loses_whole_calls_counts_them_and_keeps_errno, 2)
{
    frs_use_standin();
    RECORD_CALLBACKS("stopped-collector", "100000");
    assert_rows("SELECT " DROPPED " + 0 > 0, count(*) + " DROPPED ", count(*) - count(end_ns) "
                "FROM calls WHERE action = 'stream_query'",
                "1,100000,0");
}
