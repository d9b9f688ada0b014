#include <string.h>

#include "tests/analysis/scene.h"
#include "tests/sketch/script.h"
#include "tests/support/test.h"

static void write_pipeline(const char *kernel)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_range(s, "first", 1, 0, 2);
    frs_sketch_named(s, "copy", 2, 0, 10, 50)->kind = FRS_OP_MEMCPY;
    frs_sketch_call(s, FRS_ACTION_EVENT_RECORD, 2, 2, 3)->event_id = 1;
    frs_sketch_call(s, FRS_ACTION_STREAM_WAIT, 3, 3, 4)->event_id = 1;
    frs_sketch_named(s, kernel, 3, 4, 60, 170);
    frs_sketch_write(s);
}

FRS_TEST(the_terminal_shows_ops_where_they_ran)
{
    write_pipeline("k");
    const char *out = FRESHET("timeline", "t.db", "--width=40").out;
    frs_assert_contains(out, "stream 2                ▒▒▒▒\n"
                             "stream 3                     ███████████\n"
                             "critical path           ▒▒▒▒~███████████\n");
    frs_assert_contains(
        FRESHET("timeline", "t.db", "--width=40", "--from=30us", "--until=46us").out,
        "stream 2                ▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒\ncritical");
    frs_assert_contains(FRESHET("timeline", "t.db", "--range=fir*").out, "t.db: 50.0 us from 0 ns");
}

FRS_TEST(a_range_with_brackets_in_its_name_can_be_drawn_and_exported)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_range(s, "t.py::test[2]", 1, 0, 5);
    frs_sketch_kernel(s, 3, 1, 10, 20);
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("timeline", "t.db", "--range=t.py::test[2]").out, "20.0 us from 0");
    frs_assert_status(
        FRESHET("export", "t.db", "--range=t.py::test[2]", "--to=chrome", "-o", "t.json"), 0);
    ck_assert_str_eq(frs_query("t.json", "SELECT name FROM ranges"), "t.py::test[2]");
}

FRS_TEST(a_hang_with_no_timed_op_shows_the_host)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "stuck", 2, 0, FRS_NULL, FRS_NULL);
    frs_sketch_call(s, FRS_ACTION_STREAM_SYNC, 2, 8, 16);
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("timeline", "t.db", "--width=40").out, "|       XXXXXXXX\n");
}

FRS_TEST(a_timeline_has_edges_and_the_critical_path_and_is_well_formed)
{
    write_pipeline("a <b> & " HOSTILE_NAME);
    frs_assert_status(FRESHET("timeline", "t.db", "t.db", "-o", "t.svg"), 0);
    const char *svg = frs_read_file("t.svg", NULL);
    frs_assert_contains(svg, "<path class='edge'");
    frs_assert_contains(svg, "<rect class='critical'");
    frs_assert_contains(strstr(svg, "critical path</text>") + 1, "critical path</text>");
    frs_assert_status(RUN("python3", "-c", "import xml.dom.minidom as x; x.parse('t.svg')"), 0);
    frs_assert_status(FRESHET("timeline", "t.db", "-o", "t.html"), 0);
    ck_assert_ptr_null(strstr(frs_read_file("t.html", NULL), "<script"));
}

FRS_TEST(a_timeline_does_not_grow_with_the_ops)
{
    struct frs_sketch *s = scene_begin();
    uint64_t seed = 1;
    for (int64_t i = 0; i < 60000; i++)
        frs_sketch_named(s, "k", 2 + i % 3, 10 * i, 10 * i + 2,
                         10 * i + 3 + (int64_t)frs_random(&seed, 29));
    frs_sketch_write(s);
    frs_assert_status(FRESHET("timeline", "t.db", "-o", "t.svg"), 0);
    size_t size;
    frs_read_file("t.svg", &size);
    ck_assert_uint_lt(size, 100000);
}

FRS_TEST(a_refused_drawing_leaves_no_file)
{
    write_pipeline("k");
    frs_assert_refused(FRESHET("timeline", "t.db", "-o", "t.png"), ".svg or .html");
    frs_assert_refused(FRESHET("timeline", "t.db", "-o", "t.svg", "--range=absent"), "no range");
    frs_assert_refused(FRESHET("timeline", "t.db", "-o", "t.svg", "--from=1s"),
                       "from 10.0 us to 170.0 us");
    frs_assert_refused(FRESHET("timeline", "t.db", "-o", "t.svg", "--format=xml"), "not 'xml'");
    ck_assert_str_eq(RUN("ls").out, "t.db\n");
}

FRS_TEST(a_window_that_misses_the_range_is_refused)
{
    write_script("t.db", "[first a@1*1000 sync ] [second b@1*1000 sync ]");
    frs_assert_refused(FRESHET("timeline", "t.db", "--range=second", "--from=0", "--until=500us"),
                       "outside the range 'second'");
    frs_assert_status(FRESHET("timeline", "t.db", "--range=first", "--from=0", "--until=500us"), 0);
}

FRS_TEST(a_stream_is_drawn_as_high_as_it_is_busy)
{
    struct frs_sketch *s = scene_begin();
    for (int64_t i = 0; i < 4800; i++)
        frs_sketch_kernel(s, 3, 40 * i, 40 * i + 2, 40 * i + 12);
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("timeline", "t.db", "--width=40").out, " ▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂\n");
    frs_assert_status(FRESHET("timeline", "t.db", "-o", "t.svg"), 0);
    frs_assert_contains(frs_read_file("t.svg", NULL), "stroke='#009e73' stroke-width='4.50'");
}

FRS_TEST(a_window_inside_one_range_still_shows_it)
{
    write_script("t.db", "[outer a@1*1000 sync b@1*1000 sync ]");
    frs_assert_status(FRESHET("timeline", "t.db", "--from=100us", "--until=200us", "-o", "t.svg"),
                      0);
    frs_assert_contains(frs_read_file("t.svg", NULL), "<title>outer: ");
}
