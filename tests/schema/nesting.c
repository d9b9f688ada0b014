#include "schema/nesting.h"

#include "tests/schema/sample.h"
#include "tests/support/test.h"

static int64_t id_of(const struct frs_nested_range *range)
{
    return range ? range->id : 0;
}

FRS_TEST(ranges_nest_by_time_on_their_own_thread)
{
    static const int64_t ranges[][4] = {
        /* thread, start, end, and the parent's id */
        {1, 10, 20, 2}, {1, 0, 100, 0},        {1, 10, 20, 1},   {1, 20, 30, 2},
        {2, 12, 14, 0}, {1, 200, FRS_NULL, 0}, {1, 300, 310, 6},
    };
    struct frs_range_row rows[FRS_COUNT(ranges)];
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    for (size_t i = 0; i < FRS_COUNT(ranges); i++) {
        rows[i] = frs_null_range;
        rows[i].id = (int64_t)i + 1;
        rows[i].thread_id = ranges[i][0];
        rows[i].start_ns = ranges[i][1];
        rows[i].end_ns = ranges[i][2];
        frs_writer_add(writer, FRS_TABLE_RANGES, &rows[i]);
    }
    frs_assert_ok(frs_writer_finish(writer, true));

    struct frs_trace *trace = frs_must_open("t.db");
    const struct frs_nesting *nesting;
    frs_assert_ok(frs_trace_nesting(trace, &nesting));
    for (size_t i = 0; i < FRS_COUNT(ranges); i++)
        ck_assert_int_eq(id_of(frs_nesting_parent(nesting, frs_nesting_find(nesting, &rows[i]))),
                         ranges[i][3]);
    ck_assert_int_eq(id_of(frs_nesting_around(nesting, 1, 12, 13)), 3);
    ck_assert_int_eq(id_of(frs_nesting_around(nesting, 1, 15, 25)), 2);
    ck_assert_int_eq(id_of(frs_nesting_around(nesting, 1, 150, 151)), 0);
    ck_assert_int_eq(id_of(frs_nesting_around(nesting, 1, 400, FRS_NULL)), 6);
    ck_assert_int_eq(id_of(frs_nesting_around(nesting, 2, 5, 6)), 0);
    frs_trace_close(trace);
}
