#include <string.h>

#include "tests/analysis/scene.h"
#include "tests/support/test.h"

static void write_pipeline(const char *kernel)
{
    scene_begin();
    scene_range("first", AT(0, 2));
    scene_launch(0, "copy", 2, AT(10, 50));
    int64_t record = scene_call(FRS_ACTION_EVENT_RECORD, 2, 0, AT(2, 3));
    scene_call(FRS_ACTION_STREAM_WAIT, 3, record, AT(3, 4));
    scene_launch(4, kernel, 3, AT(60, 170));
    scene_end();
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

FRS_TEST(a_hang_with_no_timed_op_shows_the_host)
{
    scene_begin();
    scene_launch(0, "stuck", 2, AT(FRS_NULL, FRS_NULL));
    scene_call(FRS_ACTION_STREAM_SYNC, 2, 0, AT(8, 16));
    scene_end();
    frs_assert_contains(FRESHET("timeline", "t.db", "--width=40").out, "|       XXXXXXXX\n");
}

FRS_TEST(a_picture_has_edges_and_the_critical_path_and_is_well_formed)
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

FRS_TEST(a_picture_does_not_grow_with_the_ops)
{
    scene_begin();
    uint64_t seed = 1;
    for (int64_t i = 0; i < 60000; i++)
        scene_launch(10 * i, "k", 2 + i % 3,
                     AT(10 * i + 2, 10 * i + 3 + (int64_t)frs_random(&seed, 29)));
    scene_end();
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
    frs_assert_refused(FRESHET("timeline", "t.db", "-o", "t.svg", "--from=1s"), "no time");
    ck_assert_str_eq(RUN("ls").out, "t.db\n");
}
