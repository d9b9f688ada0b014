/* `freshet advise` on a job too large to simulate whole. */
#include "tests/predict/job.h"
#include "tests/predict/results.h"

FRS_TEST(late_ranks_are_named_even_if_they_are_not_simulated)
{
    write_job((struct job){60, 10000, .slow_ranks = UINT64_C(0x1fffffff) << 20});
    struct json_object *advice = ADVISE("t.db");
    frs_assert_contains(text_of(advice, "caveat"), "Only 50 of 60 ranks were simulated");
    size_t rank;
    struct json_object *fix = fix_of(advice, "late-rank", &rank);
    ck_assert_ptr_nonnull(fix);
    ck_assert_str_eq(text_of(fix, "where"), "ranks 20-48");
    assert_near(us_of(fix, "step_ns"), 1100, 0.02);
}
