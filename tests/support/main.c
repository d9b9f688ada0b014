/* Runs the registered tests under Check, and reports them as TAP. */
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/vec.h"
#include "tests/support/test.h"

/* Only a hung test should meet the limit, however busy the machine. */
enum {
    TIMEOUT_S = 240,
    SKIP_STATUS = 77
};
static const char skip_file[] = "skipped";

struct registered {
    const TTest *test;
    int count;
};

static FRS_VEC(struct registered) tests;
static const char *scratch;

void frs_test_register(const TTest *test, int count)
{
    if (frs_vec_push(&tests, (struct registered){test, count}))
        abort();
}

void frs_test_skip(const char *reason)
{
    frs_write_text(frs_test_format("%s/%s", scratch, skip_file), reason);
    _exit(SKIP_STATUS);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

static void enter_scratch(void)
{
    ck_assert_int_eq(chdir(scratch), 0);
    ck_assert_int_eq(mkdir("work", 0777), 0);
    ck_assert_int_eq(chdir("work"), 0);
}

static bool was_skipped(char *reason, int size)
{
    FILE *file = fopen(frs_test_format("%s/%s", scratch, skip_file), "r");
    if (!file)
        return false;
    bool has_reason = fgets(reason, size, file);
    fclose(file);
    return has_reason;
}

/* Returns false if the test failed. */
static bool report(TestResult *result, int number, const char *name)
{
    char reason[256];
    if (was_skipped(reason, sizeof reason)) {
        printf("ok %d - %s # SKIP %s\n", number, name, reason);
        return true;
    }
    bool passed = tr_rtype(result) == CK_PASS;
    printf("%s %d - %s\n", passed ? "ok" : "not ok", number, name);
    if (!passed)
        fprintf(stderr, "%s:%d: %s: %s\n", tr_lfile(result), tr_lno(result), name, tr_msg(result));
    return passed;
}

static bool run_one(const struct registered *entry, int index, int number)
{
    const char *temporary = getenv("TMPDIR");
    scratch = mkdtemp(frs_test_format("%s/freshet-test-XXXXXX", temporary ? temporary : "/tmp"));
    if (!scratch) {
        printf("Bail out! cannot make a scratch folder\n");
        exit(1);
    }
    const TTest *test = entry->test;
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_S);
    tcase_add_checked_fixture(test_case, enter_scratch, NULL);
    tcase_add_loop_test(test_case, test, index, index + 1);
    Suite *suite = suite_create(test->file);
    suite_add_tcase(suite, test_case);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);

    TestResult **results = srunner_results(runner);
    const char *name = entry->count > 1 ? frs_test_format("%s[%d]", test->name, index) : test->name;
    bool passed = report(results[0], number, name);
    fflush(stdout);
    free(results);
    srunner_free(runner);
    if (!passed && getenv("FRESHET_KEEP_FAILED"))
        fprintf(stderr, "its files are in %s\n", scratch);
    else
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return passed;
}

static bool is_selected(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (fnmatch(argv[i], name, 0) == 0)
            return true;
    }
    return argc == 1;
}

int main(int argc, char **argv)
{
    int number = 0;
    bool all_passed = true;
    check_set_max_msg_size(1 << 20);
    frs_vec_each(entry, &tests) {
        for (int i = 0; i < entry->count && is_selected(entry->test->name, argc, argv); i++)
            all_passed &= run_one(entry, i, ++number);
    }
    printf("1..%d\n", number);
    return all_passed && number ? 0 : 1;
}
