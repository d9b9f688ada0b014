#include <json.h>
#include <string.h>

#include "tests/analysis/scene.h"
#include "tests/support/test.h"

static void write_host_bound_scene(const char *range)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 105);
    frs_sketch_range(s, range, 1, 10, 900);
    frs_sketch_named(s, "b", 3, 900, 905, 1005);
    frs_sketch_write(s);
}

FRS_TEST(the_conclusion_comes_first)
{
    write_host_bound_scene("load");
    struct frs_run run = FRESHET("report", "t.db");
    frs_assert_status(run, 0);
    ck_assert_str_eq(strtok(run.out, "\n"),
                     "The device was idle for 80% of 1.00 ms. For 99% of that, "
                     "the host was late to launch, most of all in load.");
}

FRS_TEST(a_busy_device_is_said_to_be_busy)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "gemm", 3, 0, 5, 1005);
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "busy for 100% of 1.00 ms, longest with gemm");
}

FRS_TEST(every_format_carries_any_name)
{
    write_host_bound_scene(HOSTILE_NAME);
    ck_assert_ptr_null(strchr(FRESHET("report", "t.db").out, '\x1b'));
    frs_assert_contains(FRESHET("report", "t.db", "--format=csv").out,
                        "\nidle,1,most_in,\"'=a\"\"b");
    frs_assert_contains(FRESHET("report", "t.db", "--format=csv", "--section=kernels").out,
                        "name,ops,busy_ns,");

    struct json_object *report = json_tokener_parse(FRESHET("report", "t.db", "--format=json").out);
    struct json_object *value = NULL;
    ck_assert_int_eq(json_pointer_get(report, "/devices/0/idle_ns", &value), 0);
    ck_assert_int_eq(json_object_get_int64(value), 800000);
    ck_assert_int_eq(json_pointer_get(report, "/conclusion/0", &value), 0);
    json_object_put(report);
}

FRS_TEST(an_empty_trace_and_an_unknown_section_are_errors)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_write(s);
    frs_assert_refused(FRESHET("report", "t.db"), "no ops");
    frs_assert_refused(FRESHET("report", "t.db", "--section", "nope"), "no section 'nope'");
}
