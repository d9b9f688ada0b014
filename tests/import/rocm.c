/* What AMD's profiles do differently, and times that cannot be true. */
#include "tests/import/profile.h"

#define EVENT(category, name, pid, start, args)                                            \
    "{'ph':'X','cat':'" category "','name':'" name "','pid':" #pid ",'tid':0,'ts':" #start \
    ",'dur':5,'args':{" args "}},"
#define CALL(name, start, args) EVENT("cuda_runtime", name, 400, start, args)
#define OP(name, start, args) EVENT("kernel", name, 9, start, args)
#define FLOW(phase, pid, start, id) \
    "{'ph':'" phase "','cat':'ac2g','id':" #id ",'pid':" #pid ",'tid':0,'ts':" #start "},"

static const char *const headers[][2] = {
    {"{'id':0,'name':'MI300X'},{'id':1,'name':'MI300X'}", "9,MI300X"},
    {"{'id':0,'name':'MI300X'}", "9,MI300X"},
    {"{'id':0,'name':'MI300X'},{'id':9,'name':'Radeon'}", "9,"},
};

FRS_TEST_LOOP(a_gpu_is_named_only_if_its_offset_from_the_header_cannot_matter, FRS_COUNT(headers))
{
    frs_write_profile("p.json", frs_test_format("'deviceProperties':[%s],", headers[_i][0]),
                      CALL("hipLaunchKernel", 1, "") OP("k", 9, ""));
    frs_assert_rows("p.json", "SELECT ordinal, name FROM devices", headers[_i][1]);
}

/* Both launches return before either kernel starts, so time alone would not tell. */
static const char *const uncorrelated[] = {
    CALL("hipMalloc", 1, "'External id':7") CALL("hipLaunchKernel", 10, "'External id':7")
        CALL("hipLaunchKernel", 20, "'External id':7")
            CALL("hipLaunchKernel", 30, "'External id':8") OP("a", 50, "'External id':7")
                OP("b", 60, "'External id':7"),
    CALL("hipMalloc", 1, "") OP("b", 60, "") FLOW("f", 9, 60, 4) CALL("hipLaunchKernel", 20, "")
        FLOW("s", 400, 20, 4) OP("a", 50, "") FLOW("f", 9, 50, 3) CALL("hipLaunchKernel", 10, "")
            FLOW("s", 400, 10, 3) CALL("hipLaunchKernel", 30, ""),
    CALL("hipMalloc", 1, "'correlation':1") CALL("hipExtLaunchKernel", 10, "'correlation':2")
        CALL("hipExtLaunchKernel", 20, "'correlation':3") OP("b", 60, "'correlation':0")
            OP("a", 50, "'correlation':0"),
};

FRS_TEST_LOOP(an_op_with_no_correlation_id_finds_its_launch, FRS_COUNT(uncorrelated))
{
    frs_write_profile("p.json", "", uncorrelated[_i]);
    frs_assert_rows("p.json", "SELECT name, call_id FROM ops ORDER BY 1", "a,2\nb,3");
}

FRS_TEST(a_stream_that_is_given_as_a_pointer_is_known_by_its_row)
{
    frs_write_profile("p.json", "", OP("a", 50, "'stream':'0x55aa0'"));
    frs_assert_rows("p.json", "SELECT native_id, ordinal FROM streams, devices", "0,9");
}

FRS_TEST(a_launch_is_not_guessed_where_the_counts_differ)
{
    frs_write_profile("p.json", "",
                      CALL("hipLaunchKernel", 10, "") CALL("hipLaunchKernel", 20, "")
                          OP("a", 50, ""));
    frs_assert_rows("p.json", "SELECT count(*), count(call_id) FROM ops", "1,0");
}

FRS_TEST(copies_and_memsets_are_known_by_their_older_names)
{
    frs_write_profile("p.json", "",
                      OP("CopyHostToDevice", 10, "")
                          EVENT("gpu_memcpy", "CopyDeviceToHost", 9, 20, "")
                              OP("FillBuffer", 30, "") OP("FillBufferKernel", 40, ""));
    frs_assert_rows("p.json", "SELECT kind, direction FROM ops ORDER BY start_ns",
                    "memcpy,HtoD\nmemcpy,DtoH\nmemset,\nkernel,");
}

static const struct {
    int durations[3];
    int gpu_clock_error;
    const char *sync; /* from 500 us to 1 ms */
    const char *impossible;
} runs[] = {
    {{100, 1500000, 100}, 0, "hipDeviceSynchronize", "k1,1"},
    {{100, 100, 1500000}, 0, "hipDeviceSynchronize", "k2,1"},
    {{100, 1500000, 100}, 0, "hipGetDevice", "k1,1"},
    /* Nothing says that it was over, or only the clocks disagree. */
    {{100, 100, 1500000}, 0, "hipGetDevice", ",0"},
    {{100, 100, 100}, 50000, "hipDeviceSynchronize", ",0"},
};

FRS_TEST_LOOP(an_op_that_outlasts_what_waited_for_it_is_marked_and_has_no_times, FRS_COUNT(runs))
{
    struct frs_profile profile = {.pid = 400};
    for (int i = 0; i < 3; i++) {
        profile.correlation++;
        frs_profile_add(&profile, "cuda_runtime", "hipLaunchKernel", 100 + 10 * i, 5, "");
        frs_profile_add(&profile, "kernel", frs_test_format("k%d", i),
                        200 + 110 * i + runs[_i].gpu_clock_error, runs[_i].durations[i], "");
    }
    profile.correlation++;
    frs_profile_add(&profile, "cuda_runtime", runs[_i].sync, 500, 500, "");
    frs_write_rank("p.json", 0, &profile);
    frs_assert_rows("p.json",
                    "SELECT max(name), (SELECT count(*) FROM notes WHERE kind = 'untimed') FROM "
                    "ops WHERE flags & 16 AND end_ns IS NULL",
                    runs[_i].impossible);
    if (*runs[_i].impossible != ',')
        frs_assert_rows("p.json",
                        "SELECT busy_ns, (SELECT count(*) FROM in_flight) FROM device_time",
                        "200000,0");
}
