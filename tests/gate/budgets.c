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

static const char *numbered_steps(const char *first, const char *layers)
{
    const char *script = frs_test_format("[step#0 %s ]", first);
    for (int step = 1; step < 6; step++)
        script = frs_test_format("%s [step#%d %s ]", script, step, layers);
    return script;
}

FRS_TEST(a_name_that_recurs_has_its_own_budget_and_a_counter_does_not)
{
    const char *even = "[layer1 k@1*100 ] [layer2 k@1*100 ] [layer3 k@1*100 ]";
    const char *uneven = "[layer1 k@1*100 ] [layer2 k@1*100 ] [layer3 k@1*400 ]";
    struct frs_run run = CHECK(numbered_steps(uneven, uneven), "--budget", "layer*=200us");
    assert_verdict(run, 1, "over-budget:1");
    frs_assert_contains(run.out, "layer3 takes");
    assert_verdict(
        DIFF(numbered_steps(even, even), numbered_steps(uneven, uneven), "--budget", "layer*=10%"),
        1, "over-budget:1");
    assert_verdict(CHECK(numbered_steps(uneven, even), "--budget", "step*=400us"), 0, "");
}

static const char *noisy_steps(uint64_t seed, int gemm_us)
{
    const char *script = "";
    for (int step = 0; step < 6; step++) {
        script =
            frs_test_format("%s [step gemm@1*%d", script, gemm_us + (int)frs_random(&seed, 40));
        for (int kernel = 0; kernel < 30; kernel++)
            script = frs_test_format("%s k%d_@1*%d", script, kernel, 4 + (int)frs_random(&seed, 4));
        script = frs_test_format("%s ]", script);
    }
    return script;
}

FRS_TEST_LOOP(a_percentage_allows_for_noise_and_still_finds_growth, 3)
{
    assert_verdict(DIFF(noisy_steps(1 + _i, 900), noisy_steps(11 + _i, 900), "--budget", "*=10%"),
                   0, "");
    struct frs_run run =
        DIFF(noisy_steps(1 + _i, 900), noisy_steps(11 + _i, 1100), "--budget", "*=10%");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "gemm takes");
}

FRS_TEST(real_healthy_steps_keep_a_percentage_for_everything)
{
    frs_assert_status(
        FRESHET("import", frs_real_trace("kineto/a100_graphs_nccl.json.gz"), "-o", "t.db"), 0);
    static const char *const steps[] = {"ProfilerStep#551", "ProfilerStep#552"};
    for (size_t i = 0; i < FRS_COUNT(steps); i++)
        frs_assert_status(FRESHET("export", "t.db", "--to", "chrome", "--range", steps[i], "-o",
                                  i ? "b.json" : "a.json"),
                          0);
    frs_assert_status(FRESHET("diff", "a.json", "b.json", "--budget", "*=10%"), 0);
    frs_assert_status(FRESHET("diff", "b.json", "a.json", "--budget", "*=10%"), 0);
}

FRS_TEST(check_refuses_a_percentage_and_notes_one_in_a_shared_file)
{
    frs_assert_refused(CHECK("a@1", "--budget", "a=10%"), "is a percentage");
    frs_write_text("freshet.ini", "[budget]\na = 10%\n");
    assert_verdict(CHECK("a@1", "-c", "freshet.ini"), 0, "unused-policy:1");
}
