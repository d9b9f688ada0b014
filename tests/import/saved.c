/* Profiles, baselines, policies and SQL, as people's editors and tools really save them. */
#include <string.h>

#include "tests/import/profile.h"

static const struct {
    const char *script; /* from standard input to output, with the file's comment mark as $0 */
    const char *cause;  /* NULL if it makes no difference */
} savings[] = {
    {"sed 's/$/\r/'", NULL},
    {"tr '\\n' '\\r'", NULL},
    {"printf '\\357\\273\\277'; cat", NULL},
    {"head -c -1", NULL},
    {"sed \"s|\\$|  $0 it's a note|\"", NULL},
    {"echo \"$0 first\"; cat; echo; echo \"$0 last\"", NULL},
    {"(echo \"$0 first\"; cat) | tr '\\n' '\\r'", NULL},
    {"iconv -t UTF-16", "UTF-16"},
};

static void save(const char *path, const char *text, const char *mark, int how)
{
    frs_write_text("clean", text);
    frs_assert_status(
        RUN("sh", "-c", frs_test_format("{ %s; } <clean >%s", savings[how].script, path), mark), 0);
}

static void assert_same(struct frs_run run, struct frs_run clean, int how)
{
    if (savings[how].cause) {
        frs_assert_refused(run, savings[how].cause);
        return;
    }
    frs_assert_status(run, clean.status);
    ck_assert_str_eq(run.out, clean.out);
}

static void write_profile(const char *path, bool syncs)
{
    struct frs_profile profile = {.pid = 400};
    frs_profile_add(&profile, "user_annotation", "step #1", 50, 500, "");
    frs_profile_launch(&profile, "a", 100, 20, "");
    profile.correlation++;
    frs_profile_add(&profile, "cuda_runtime", syncs ? "cudaDeviceSynchronize" : "cudaGetDevice",
                    110, 20, "");
    frs_profile_launch(&profile, "b", 200, 20, "");
    frs_write_rank(path, 3, &profile);
}

FRS_TEST_LOOP(a_profile, FRS_COUNT(savings))
{
    write_profile("p.json", true);
    const char *sql =
        "SELECT * FROM ops; SELECT * FROM notes; SELECT * FROM meta; SELECT * FROM processes";
    struct frs_run clean = FRESHET("query", "p.json", sql);
    save("p.json", frs_test_format("%s\n", frs_read_file("p.json", NULL)), "//", _i);
    assert_same(FRESHET("query", "p.json", sql), clean, _i);
}

FRS_TEST_LOOP(a_baseline, FRS_COUNT(savings))
{
    write_profile("base.json", false);
    write_profile("new.json", true);
    frs_assert_status(FRESHET("diff", "base.json", "--save", "baseline"), 0);
    struct frs_run clean = FRESHET("diff", "baseline", "new.json");
    frs_assert_status(clean, 1);
    save("baseline", frs_read_file("baseline", NULL), "#", _i);
    assert_same(FRESHET("diff", "baseline", "new.json"), clean, _i);
}

static const char policy[] =
    "[host-sync]\nforbid-in = step #1\n[budget]\na = 1us\n"
    "[sql mine]\nquery = SELECT id AS op_id FROM ops\n  WHERE name IN ('b', ' # c');\n";

static struct frs_run check_with(const char *text)
{
    write_profile("p.json", true);
    frs_write_text("policy.ini", text);
    return FRESHET("check", "p.json", "-c", "policy.ini");
}

FRS_TEST_LOOP(a_policy, FRS_COUNT(savings))
{
    struct frs_run clean = check_with(policy);
    frs_assert_status(clean, 1);
    frs_assert_contains(clean.out, "host-sync");
    frs_assert_contains(clean.out, "budget");
    frs_assert_contains(clean.out, "mine");
    save("policy.ini", policy, "#", _i);
    assert_same(FRESHET("check", "p.json", "-c", "policy.ini"), clean, _i);
}

FRS_TEST(a_policy_may_have_quotes_and_semicolons)
{
    struct frs_run clean = check_with(policy);
    assert_same(
        check_with(
            "; limits\n[host-sync] ; why\nforbid-in = \"step #1\" #why\n[budget]\n'a' = '1us' ; "
            "a=b\n"
            "[sql mine]\nquery = \"SELECT id AS op_id FROM ops WHERE name IN ('b', ' # c')\"\n"),
        clean, 0);
}

FRS_TEST_LOOP(a_script_of_sql, FRS_COUNT(savings))
{
    static const char script[] = "SELECT name\nFROM ops;\nSELECT ';', rank FROM processes\n";
    write_profile("p.json", true);
    struct frs_run clean = FRESHET("query", "p.json", script);
    frs_assert_contains(clean.out, "3");
    save("q.sql", script, "--", _i);
    assert_same(FRESHET("query", "p.json", "--file", "q.sql"), clean, _i);
}
