/* `diff` gives one error for one change, at its line. */
#include <string.h>

#include "tests/gate/verdict.h"

enum {
    LINES = 4
};

/* A script's "at:N" is line N of /src/train.py. */
static const char *write_program(const char *path, const char *script)
{
    struct frs_sketch *sketch = sketch_script(path, script);
    for (int line = 1; line <= LINES; line++) {
        struct frs_frame_row frame = frs_null_frame;
        frame.id = frame.line = line;
        frame.depth = 0;
        frame.language = frs_writer_text(sketch->writer, "python");
        frame.file = frs_writer_text(sketch->writer, "/src/train.py");
        frame.function = frs_writer_text(sketch->writer, "main");
        frs_writer_add(sketch->writer, FRS_TABLE_STACKS, &frame);
    }
    frs_sketch_write(sketch);
    return path;
}

/* Forty steps, of which every tenth ends in `rare`. */
static const char *program(bool is_marked, const char *step, const char *rare)
{
    const char *open = is_marked ? "[step" : "", *close = is_marked ? "]" : "";
    const char *plain = frs_test_format("%s at:1 %s %s", open, step, close);
    return repeat(frs_test_format("%s %s at:1 %s %s %s", repeat(plain, 9), open, step, rare, close),
                  4);
}

/* "rule@line" for each error and warning that a person is shown. */
static const char *shown_in(struct frs_run run)
{
    const char *shown = "";
    char *lines = frs_test_format("%s", run.out);
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *rule = strstr(line, "error [") ?: strstr(line, "warning [");
        if (!rule)
            continue;
        rule = strchr(rule, '[') + 1;
        const char *site = strstr(line, ".py:");
        shown = frs_test_format("%s%s%.*s@%.1s", shown, *shown ? " " : "", (int)strcspn(rule, "]"),
                                rule, site ? site + strlen(".py:") : "");
    }
    return shown;
}

#define WORK "up@1:64+900 a@1 b@1 c@1 d@1"
#define ITEM(line) " at:" #line " down@1:64+4 sync@1"

static const struct {
    const char *base, *base_rare, *new, *new_rare, *shown;
} cases[] = {
    /* A read, a read to pageable memory, and an upload from there. */
    {WORK, "", WORK ITEM(2), "", "new-sync@2"},
    {WORK, "", WORK, ITEM(2), "new-sync@2"},
    {WORK, "", WORK " at:2 DOWN@1:64+4 sync@1", "", "new-sync@2"},
    {WORK, "", WORK " at:2 UP@1:64+4 sync@1", "", "new-sync@2"},
    /* With no sync, the copy is the fault, each time. */
    {WORK, "", "UP@1:64+900 a@1 b@1 c@1 d@1", "", "new-pageable-copy@1"},
    {WORK, "", WORK " at:2 down@1:64+4", "", "new-copy@2"},
    {"a@1 b@2 c@1", "", "a@1 at:2 sync@1 at:1 b@2 c@1", "", "new-sync@2"},
    {"a@1 b@2 c@2 d@2", "", "a@1 at:2 b@0 c@0 d@0", "", "new-default-stream@2"},
    /* A line that was there already is not blamed with a new one. */
    {WORK, ITEM(3), WORK ITEM(2), ITEM(3), "new-sync@2"},
    {WORK, ITEM(3), WORK ITEM(2) " at:1 e@1", ITEM(3), "new-sync@2"},
    {WORK ITEM(2), "", WORK ITEM(2) " at:3 e@1 down@1:64+9000000", "", "new-copy@3"},
    /* A read, and a checkpoint, that go from every tenth step to all. */
    {WORK, ITEM(2), WORK ITEM(2), "", "new-sync@2"},
    {WORK, ITEM(2) ITEM(2) ITEM(2), WORK ITEM(2) ITEM(2) ITEM(2), "", "new-sync@2"},
    /* As PyTorch does it, with an event for the pinned buffer, which is polled later. */
    {"r1@1 q1 " WORK, ITEM(2) " r2@1 q2", "r1@1 q1 " WORK ITEM(2) " r2@1 q2", "", "new-sync@2"},
};

FRS_TEST_LOOP(one_changed_line_is_one_error, 2 * FRS_COUNT(cases))
{
    bool is_marked = _i % 2;
    write_program("base.db", program(is_marked, cases[_i / 2].base, cases[_i / 2].base_rare));
    write_program("new.db", program(is_marked, cases[_i / 2].new, cases[_i / 2].new_rare));
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline"), 0);
    for (int saved = 0; saved < 2; saved++) {
        struct frs_run run = FRESHET("diff", saved ? "baseline" : "base.db", "new.db");
        ck_assert_str_eq(shown_in(run), cases[_i / 2].shown);
        frs_assert_contains(run.out, "fail, 1 error");
    }
}

static void assert_shown(const char *base, const char *new, const char *shown)
{
    write_program("base.db", base);
    write_program("new.db", new);
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline", "-f"), 0);
    for (int saved = 0; saved < 2; saved++) {
        struct frs_run run = FRESHET("diff", saved ? "baseline" : "base.db", "new.db");
        ck_assert_str_eq(sorted_rules(shown_in(run)), shown);
        frs_assert_status(run, *shown != '\0');
    }
}

static const struct {
    const char *base, *new, *last_line, *shown;
} reads[] = {
    {ITEM(3), ITEM(2) ITEM(3), "", "new-sync@2"},
    {ITEM(3), " e@1" ITEM(2) ITEM(3), "", "new-sync@2"},
    {ITEM(2), ITEM(2) ITEM(3), "at:4 sync", "new-sync@3"},
    /* A line that was put above line 2 would give the same traces. */
    {ITEM(2), ITEM(2) ITEM(3), "", "new-sync@2 new-sync@3"},
};

FRS_TEST_LOOP(of_two_reads_in_a_row_the_lines_tell_the_new_one, FRS_COUNT(reads))
{
    const char *base = program(false, frs_test_format(WORK "%s", reads[_i].base), "");
    const char *new = program(false, frs_test_format(WORK "%s", reads[_i].new), "");
    assert_shown(frs_test_format("%s %s", base, reads[_i].last_line),
                 frs_test_format("%s %s", new, reads[_i].last_line), reads[_i].shown);
}

FRS_TEST(an_old_read_that_folds_otherwise_is_known_by_how_often_it_comes)
{
    const char *plain = repeat("at:1 " WORK " e@1" ITEM(4), 9);
    assert_shown(program(false, WORK, ITEM(2)),
                 repeat(frs_test_format("%s at:1 " WORK ITEM(3) " e@1" ITEM(4), plain), 4),
                 "new-sync@4");
}

static const struct {
    const char *old, *old_rare;
} old_reads[] = {
    {ITEM(2), ""},
    {ITEM(2) ITEM(2) ITEM(2), ""},
    {ITEM(2), ITEM(2)},
};

/* Sixty steps, with `added` in one of each `period`, and `rare` in every tenth. */
static const char *with_reads(bool is_marked, const char *step, const char *rare, int period,
                              const char *added)
{
    const char *script = "";
    for (int i = 1; i <= 60; i++)
        script =
            frs_test_format("%s %s at:1 " WORK "%s%s%s %s", script, is_marked ? "[step" : "", step,
                            i % 10 ? "" : rare, i % period ? "" : added, is_marked ? "]" : "");
    return script;
}

FRS_TEST_LOOP(a_read_that_is_added_to_some_steps_beside_an_old_one_fails, 2 * FRS_COUNT(old_reads))
{
    const char *old = old_reads[_i / 2].old, *rare = old_reads[_i / 2].old_rare;
    static const int periods[] = {2, 3, 10};
    for (size_t i = 0; i < FRS_COUNT(periods); i++) {
        const char *base = with_reads(_i % 2, old, rare, 1, "");
        const char *new = with_reads(_i % 2, old, rare, periods[i], ITEM(3));
        assert_shown(base, new, "new-sync@3");
        assert_shown(new, base, "");
        /* The same read, on another line. */
        assert_shown(with_reads(_i % 2, old, rare, periods[i], ITEM(2)), new, "");
    }
}

FRS_TEST_LOOP(without_lines_a_read_that_is_added_to_every_second_step_fails, 2)
{
    const char *read = " down@1:64+4 sync@1";
    write_script("base.db", with_reads(_i, repeat(read, 2), "", 1, ""));
    write_script("new.db", with_reads(_i, repeat(read, 2), "", 2, read));
    struct frs_run run = FRESHET("diff", "base.db", "new.db");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "error [new-sync]");
}

FRS_TEST(a_sync_that_set_up_makes_more_often_has_no_rate_to_compare)
{
    const char *steps = program(true, WORK, "");
    assert_shown(frs_test_format("x@1 x@1 sync@1 %s", steps),
                 frs_test_format("x@1 sync@1 x@1 sync@1 %s", steps), "");
}

#define PROMPT " at:2 UP@1:64+40 sync@1 "
#define RESULT " at:3 DOWN@1:64+96 sync@1 "
#define TOKEN "at:1 a@1 b@1 c@1"

static const char *requests(int count, const char *start, const char *token, const char *end)
{
    return repeat(frs_test_format("%s %s %s", start, repeat(token, 12), end), count);
}

static const char *const request_forms[][3] = {
    {PROMPT, TOKEN, RESULT},
    {PROMPT, TOKEN ITEM(4), ""},
    {"", TOKEN, RESULT},
    {"", TOKEN, "at:3 sync"},
    {"up@1:64+40", "a@1 b@1 c@1", "down@1:64+96 sync@1"},
    {"UP@1:64+40", "[step a@1 b@1 c@1 ]", "get@1:64+96"},
    {"[request", "a@1 b@1 c@1", "down@1:64+96 sync@1 ]"},
};

FRS_TEST_LOOP(more_requests_of_the_same_program_pass, FRS_COUNT(request_forms))
{
    const char *const *form = request_forms[_i];
    static const int counts[] = {2, 3, 9};
    for (size_t i = 0; i < FRS_COUNT(counts); i++)
        assert_shown(requests(1, form[0], form[1], form[2]),
                     requests(counts[i], form[0], form[1], form[2]), "");
}

FRS_TEST(a_regression_inside_more_requests_fails)
{
    const char *base = requests(1, PROMPT, TOKEN, RESULT);
    assert_shown(base, requests(3, PROMPT, TOKEN ITEM(4), RESULT), "new-sync@4");
    assert_shown(base, requests(3, PROMPT, "at:1 a@1 at:4 sync@1 at:1 b@1 c@1", RESULT),
                 "new-sync@4");
    assert_shown(base, requests(3, PROMPT "e@1" ITEM(4), TOKEN, RESULT), "new-sync@4");
    assert_shown(requests(1, "at:2 up@1:64+40", TOKEN, RESULT),
                 requests(3, "at:2 UP@1:64+40", TOKEN, RESULT), "new-pageable-copy@2");
}

FRS_TEST(what_moves_from_around_a_loop_into_it_is_no_request)
{
    write_program("base.db", requests(1, PROMPT, TOKEN, RESULT));
    const char *const programs[] = {
        repeat(PROMPT TOKEN RESULT, 12),
        requests(1, PROMPT, TOKEN RESULT, ""),
        /* Logging, which also follows the last step. */
        frs_test_format(PROMPT "%s" RESULT, requests(4, "", TOKEN, "at:4 DOWN@1:64+4 sync@1")),
        frs_test_format(PROMPT "%s %s" RESULT, requests(4, "", TOKEN, "at:4 DOWN@1:64+4 sync@1"),
                        repeat(TOKEN, 5)),
    };
    for (size_t i = 0; i < FRS_COUNT(programs); i++)
        frs_assert_status(FRESHET("diff", "base.db", write_program("new.db", programs[i])), 1);
}

#define JUDGE(...) FRESHET("diff", "base.db", "new.db", __VA_ARGS__)

FRS_TEST(an_effect_stays_an_error_unless_its_cause_is_one)
{
    write_program("base.db", program(true, WORK, ""));
    write_program("new.db", program(true, WORK, ITEM(2)));
    ck_assert_str_eq(shown_in(JUDGE("--severity", "new-sync=warning")), "new-copy@2 new-sync@2");
    struct frs_run run = JUDGE("--rule", "new-copy");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "a step now downloads up to 4 B");
}

FRS_TEST(one_waiver_covers_a_line_that_logs_and_no_other)
{
    write_program("base.db", program(true, WORK, ""));
    write_program("new.db", program(true, WORK, "at:2 DOWN@1:64+4 sync@1"));
    frs_assert_status(JUDGE("--waive", "new-sync,site=*train.py:2"), 0);
    frs_assert_status(JUDGE("--waive", "new-sync,site=*/train.py:2 in *"), 0);
    frs_assert_status(JUDGE("--waive", "new-sync,site=*train.py:3"), 1);
    /* This is the end of a function's name. */
    frs_assert_status(JUDGE("--waive", "new-sync,site=*2"), 1);
    write_program("new.db", program(true, WORK " at:3 down@1:64+4 e@1", ITEM(2)));
    ck_assert_str_eq(shown_in(JUDGE("--waive", "new-sync,site=*train.py:2")), "new-copy@3");
    /* To allow a wait is not to allow an upload from pageable memory. */
    write_program("new.db", program(true, WORK, "at:2 UP@1:64+4 sync@1"));
    ck_assert_str_eq(shown_in(JUDGE("--waive", "new-sync,site=*train.py:2")),
                     "new-pageable-copy@2");
}

FRS_TEST(the_table_names_its_loop_and_each_kernel_once)
{
    const char *training = repeat("at:1 a@1 b@1 c@1", 60);
    write_program("base.db", frs_test_format("%s at:2 %s", training, repeat("x@1 y@1", 10)));
    write_program("new.db", frs_test_format("%s at:2 %s", training,
                                            repeat("x@1 _Z1kIfEvv@1 _Z1kIdEvv@1 y@1 sync@1", 10)));
    const char *out =
        RUN("sh", "-c", "\"$0\" diff base.db new.db | tr -s ' '", frs_built("freshet")).out;
    frs_assert_contains(out, "a step at train.py:2 in main");
    frs_assert_contains(out, "\nGPU time of k 0 ns 10.0 us new\n");
}
