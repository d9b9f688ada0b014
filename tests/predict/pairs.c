/*
 * Predictions beside what really happened: other people's programs, recorded on real GPUs before
 * and after one change. The first test prints the table in docs/simulator.md.
 */
#include <glob.h>
#include <math.h>
#include <stdio.h>

#include "common/sort.h"
#include "tests/predict/results.h"

static const struct pair {
    const char *name;
    const char *what_if[2];
    const char *fix; /* the author's; NULL if it gained nothing */
} pairs[] = {
    {"graph_whole", {"--graph=*"}, "capture-graph"},
    {"loader_2020", {"--scale-host=*DataLoader*=0"}, "hide-input"},
    {"sync_item", {"--remove-sync=*"}, "remove-sync"},
    {"sync_redundant", {"--remove-sync=device_sync@after=memcpy DtoH"}, NULL},
    {"sync_one_of_two", {"--remove-sync=device_sync@after=reset_d_changed"}, "remove-sync"},
    {"nonblocking", {"--pin=memcpy DtoH", "--remove-sync=stream_sync"}, "pin-memory"},
    {"kernel_blocksize", {"--scale=*Fan2*=0.274"}, "speed-up-kernel"},
    {"kernel_copybound", {"--scale=*add_parallel*=0.111"}, NULL},
};

struct truth {
    const char *before, *after;
    bool is_of_steps;
    double after_us;
};

/* The columns of pairs.tsv begin: name, change, before, after, step, before_us, after_us. */
static struct truth truth_of(const struct pair *pair)
{
    char *row = strstr(frs_read_file(frs_real_trace("../pairs/pairs.tsv"), NULL),
                       frs_test_format("\n%s\t", pair->name));
    ck_assert_ptr_nonnull(row);
    const char *fields[7];
    for (size_t i = 0; i < FRS_COUNT(fields); i++)
        fields[i] = strsep(&row, "\t");
    return (struct truth){frs_real_trace(frs_test_format("../pairs/%s", fields[2])),
                          frs_real_trace(frs_test_format("../pairs/%s", fields[3])),
                          strstr(fields[4], "start to start"), strtod(fields[6], NULL)};
}

static double median(int64_t *millionths)
{
    size_t count = FRS_COUNT(pairs);
    qsort(millionths, count, sizeof *millionths, frs_compare_int64);
    int64_t middle_two = millionths[(count - 1) / 2] + millionths[count / 2];
    return (double)middle_two / 2e6;
}

FRS_TEST(predictions_from_the_trace_before_are_near_the_time_after)
{
    int64_t errors[FRS_COUNT(pairs)], widths[FRS_COUNT(pairs)];
    int inside = 0;
    for (size_t i = 0; i < FRS_COUNT(pairs); i++) {
        struct truth truth = truth_of(&pairs[i]);
        struct json_object *result =
            SIMULATE(truth.before, pairs[i].what_if[0], pairs[i].what_if[1]);
        const char *figure = truth.is_of_steps ? "step" : "span";
        double likely = us_of(result, frs_test_format("replayed_%s_ns", figure));
        double low = us_of(result, frs_test_format("low_%s_ns", figure));
        double high = us_of(result, frs_test_format("high_%s_ns", figure));
        errors[i] = llround(1e6 * fabs(likely / truth.after_us - 1));
        widths[i] = llround(1e6 * (high - low) / likely);
        inside += low <= truth.after_us && truth.after_us <= high;
        printf("# %-16s before %10.1f us, after %9.1f, predicted %9.1f (%.1f to %.1f): %+.1f%%\n",
               pairs[i].name, us_of(result, frs_test_format("recorded_%s_ns", figure)),
               truth.after_us, likely, low, high, 100 * (likely / truth.after_us - 1));
    }
    printf("# median error %.1f%%; %d of %zu in their range, whose median width is %.0f%%\n",
           100 * median(errors), inside, FRS_COUNT(pairs), 100 * median(widths));
    fflush(stdout);
    ck_assert_double_le(median(errors), 0.08);
    ck_assert_int_ge(inside, 6);
    ck_assert_double_le(median(widths), 0.25);
}

FRS_TEST_LOOP(a_plain_replay_is_within_the_noise_between_runs, FRS_COUNT(pairs))
{
    struct truth truth = truth_of(&pairs[_i]);
    for (int side = 0; side < 2; side++) {
        struct json_object *result = SIMULATE(side ? truth.after : truth.before);
        assert_near(us_of(result, "replayed_span_ns"), us_of(result, "recorded_span_ns"), 0.03);
    }
}

FRS_TEST_LOOP(the_advice_has_the_authors_change_if_that_gained, FRS_COUNT(pairs))
{
    struct json_object *advice = ADVISE(truth_of(&pairs[_i]).before);
    size_t rank;
    if (pairs[_i].fix) {
        ck_assert_msg(fix_of(advice, pairs[_i].fix, &rank) && rank <= 3, "%s",
                      text_of(advice, "fixes"));
        return;
    }
    struct json_object *fixes = json_object_object_get(advice, "fixes");
    for (size_t i = 0; i < json_object_array_length(fixes); i++) {
        struct json_object *what_if =
            json_object_object_get(json_object_array_get_idx(fixes, i), "what_if");
        const char *value = json_object_get_string(json_object_array_get_idx(what_if, 1));
        ck_assert(json_object_array_length(what_if) > 2 ||
                  !(strstr(value, "DeviceSynchronize") || strstr(value, "add_parallel")));
    }
}

FRS_TEST(slower_ops_never_give_a_shorter_span)
{
    static const char *const patterns[] = {"kineto/*", "nsys/*", "../pairs/*.gz",
                                           "../pairs/*.sqlite", "../cases/files/*[sz]"};
    glob_t found;
    for (size_t i = 0; i < FRS_COUNT(patterns); i++)
        glob(frs_test_format("%s/%s", frs_real_trace("."), patterns[i]), i ? GLOB_APPEND : 0, NULL,
             &found);
    ck_assert_uint_ge(found.gl_pathc, 20);
    uint64_t seed = 1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        frs_assert_status(FRESHET("import", "-f", found.gl_pathv[i], "-o", "t.db"), 0);
        double last_us = 0;
        for (uint64_t percent = 5; percent < 800;
             percent += 1 + frs_random(&seed, 2 * percent + 40)) {
            double us =
                us_of(SIMULATE("t.db", frs_test_format("--scale=*=%g", (double)percent / 100)),
                      "replayed_span_ns");
            ck_assert_msg(us >= last_us, "%s at %d%%: %f us after %f", found.gl_pathv[i],
                          (int)percent, us, last_us);
            last_us = us;
        }
    }
    globfree(&found);
}
