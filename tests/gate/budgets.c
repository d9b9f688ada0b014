/* Timing budgets: what they match, and how limits and waivers bear on them. */
#include "tests/gate/verdict.h"

FRS_TEST(budgets_are_opt_in)
{
    const char *fast = repeat("[step gemm@1*100 ]", 3), *slow = repeat("[step gemm@1*150 ]", 3);
    assert_verdict(DIFF(fast, slow), 0, "");
    assert_verdict(DIFF(fast, slow, "--budget", "step=10%"), 1, "over-budget:1");
    assert_verdict(DIFF(fast, slow, "--budget", "gemm=60%"), 0, "");
    assert_verdict(CHECK(slow, "--budget", "ge*=149us"), 1, "over-budget:1");
    assert_verdict(CHECK(slow, "--budget", "step=150us"), 0, "");
    frs_assert_refused(CHECK(slow, "--budget", "stpe=1ms"), "stpe");
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline"), 0);
    frs_assert_refused(FRESHET("diff", "baseline", "new.db", "--budget", "step=1%"), "no times");
}

/* Over all its runs, gemm's median is 900 us; in the steps it is 100. */
static const char slow_start[] = "[warm-up gemm@1*900 gemm@1*900 gemm@1*900 ] "
                                 "[step gemm@1*100 ] [step gemm@1*100 ] T2 [load up@2 ]";

FRS_TEST(a_limit_chooses_the_runs_that_a_budget_measures)
{
    assert_verdict(CHECK(slow_start, "--budget", "gemm=500us"), 1, "over-budget:1");
    assert_verdict(CHECK(slow_start, "--budget", "gemm=500us", "--range", "step"), 0, "");
    assert_verdict(CHECK(slow_start, "--budget", "gemm=99us", "--range", "step"), 1,
                   "over-budget:1");
    assert_verdict(CHECK(slow_start, "--budget", "step=99us", "--range", "step"), 1,
                   "over-budget:1");
    assert_verdict(CHECK(slow_start, "--budget", "step=99us", "--thread", "1"), 1, "over-budget:1");
    assert_verdict(CHECK(slow_start, "--budget", "step=99us", "--thread", "2"), 0, "");
    assert_verdict(
        DIFF("[step gemm@1*100 ]", "[step gemm@1*400 ]", "--budget", "step=10%", "--range", "step"),
        1, "over-budget:1");
}

FRS_TEST(a_waiver_takes_its_runs_out_of_a_budget_and_no_others)
{
    const char *waiver = "over-budget,range=warm-up";
    assert_verdict(CHECK(slow_start, "--budget", "gemm=500us", "--waive", waiver), 0, "");
    struct frs_run run = CHECK(slow_start, "--budget", "gemm=99us", "--waive", waiver);
    assert_verdict(run, 1, "over-budget:1");
    frs_assert_contains(run.out, "a median 100");
    run = CHECK(slow_start, "--budget", "warm-up=1us", "--waive", waiver, "--format", "json");
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "\"waived\": 1");
    assert_verdict(
        CHECK("[step [log a@1 ] b@1 ]", "--budget", "step=1ns", "--waive", "*,range=log"), 1,
        "over-budget:1");
}

FRS_TEST(growth_over_a_base_that_has_nothing_to_compare_does_not_pass)
{
    struct frs_run run = DIFF("a@1", "a@1 gemm@1", "--budget", "gemm=10%");
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "'gemm' is in the base");
    run =
        DIFF("[warm-up gemm@1*900 ]", "[step gemm@1 ]", "--budget", "gemm=10%", "--range", "step");
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "'gemm' is in the base");
}

/* As stored, in full, as `report` shows it, and by a word of its template arguments. */
static const char *const names[] = {"_ZN7cutlass6KernelI4gemmEEvT_",
                                    "void cutlass::Kernel<gemm>(gemm)", "cutlass::Kernel",
                                    "*gemm*"};

FRS_TEST_LOOP(any_name_of_a_kernel_chooses_it_for_a_budget_and_for_scaling, FRS_COUNT(names))
{
    const char *script = frs_test_format("%s@1*100 other@1*100", names[0]);
    assert_verdict(CHECK(script, "--budget", frs_test_format("%s=99us", names[_i])), 1,
                   "over-budget:1");
    struct frs_run run =
        FRESHET("replay", "t.db", "--device", "sim", "--scale", frs_test_format("%s=2", names[_i]));
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "ops scaled: 1\n");
}

FRS_TEST(a_nameless_op_is_scaled_by_the_word_for_its_kind_but_by_no_glob_for_kernels)
{
    write_script("t.db", "matmul@1 up@1 down@1 set@1");
    frs_assert_contains(FRESHET("replay", "t.db", "--device", "sim", "--scale", "memcpy=2").out,
                        "ops scaled: 2\n");
    frs_assert_contains(FRESHET("replay", "t.db", "--device", "sim", "--scale", "m*=2").out,
                        "ops scaled: 1\n");
}
