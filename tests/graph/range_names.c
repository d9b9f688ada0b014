/* Ranges whose names are awkward, in every command that chooses or counts by them. */
#include "tests/sketch/sketch.h"

static void write_ranges(const char *outer, const char *inner)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_range(s, outer, 1, 0, 10);
    frs_sketch_range(s, inner, 1, 1, 9);
    frs_sketch_named(s, "inside", 1, 2, 5, 100);
    frs_sketch_write(s);
}

FRS_TEST(a_name_that_looks_like_a_pattern_chooses_its_own_range)
{
    write_ranges("step[3]", "inner");
    frs_assert_status(FRESHET("replay", "t.db", "--device=sim", "--range=step[3]"), 0);
    frs_assert_status(FRESHET("timeline", "t.db", "--range=step[3]"), 0);
    frs_assert_status(FRESHET("export", "t.db", "--to=chrome", "--range=step[3]", "-o", "t.json"),
                      0);
    frs_assert_contains(frs_read_file("t.json", NULL), "inside");
}

FRS_TEST(a_nameless_range_has_a_total_of_its_own)
{
    write_ranges("outer", NULL);
    ck_assert_str_eq(frs_query("t.db", "SELECT name, ops FROM range_time ORDER BY name"),
                     ",1\nouter,1");
}
