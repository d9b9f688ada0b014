/* What NCCL's NVTX payloads tell about its kernels. */
#include "tests/cupti/traced.h"

#define KERNELS                                                                                  \
    "SELECT grid_x, collective, ltrim(communicator, '0x'), group_size, group_rank, peer, bytes " \
    "FROM ops ORDER BY 1"

FRS_TEST_LOOP(a_kernel_has_what_the_calls_that_led_to_it_agree_on, 2)
{
    frs_use_driver();
    RECORD(PATH_OPTION(_i), "--", PROGRAM("collectives"), "named");
    assert_whole();
    assert_rows(KERNELS, "1,allreduce,a,8,5,,100\n"
                         "2,,,,,,\n"
                         "3,allgather,a,8,5,,800\n"
                         "4,allgather,b,,,,\n"
                         "5,send,a,8,5,0,7\n"
                         "6,sendrecv,a,8,5,6,30\n"
                         "7,sendrecv,a,8,5,,30");
    assert_rows("SELECT ltrim(communicator, '0x'), max(sequence) FROM collectives GROUP BY 1",
                "a,5\nb,1");
    assert_rows(
        "SELECT DISTINCT kind, domain, end_ns IS NULL, input_shapes, input_types FROM ranges",
        "operator,NCCL,0,,");
}

FRS_TEST(without_one_communicator_the_groups_are_said_to_be_unknown)
{
    frs_use_driver();
    RECORD("--", PROGRAM("collectives"), "unnamed");
    assert_rows(KERNELS, "1,allreduce,,,,,100\n2,allreduce,,,,,\n3,allreduce,,,,,\n4,,,,,,");
    assert_rows("SELECT kind, count FROM notes WHERE message LIKE '%groups are unknown%'",
                "unknown,4");
}

FRS_TEST_LOOP(a_captured_kernel_keeps_its_communicator_though_the_window_was_shut, 2)
{
    frs_use_driver();
    RECORD(_i ? "--range=step" : "-f", "--", PROGRAM("collectives"), "captured");
    assert_whole();
    assert_rows(KERNELS, "1,recv,a,8,5,4,7\n2,,,,,,");
}
