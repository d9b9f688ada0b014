/* Choosing, limiting and waiving rules, the user's own rules, and the output formats. */
#include <string.h>

#include "tests/gate/verdict.h"

static const char two_threads[] = "[step [load UP@1 ] UP@1 ] T2 [prefetch UP@2 ] T1 sync";

FRS_TEST(rules_can_be_limited_and_waived_by_thread_and_range)
{
    assert_verdict(CHECK(two_threads), 1, "pageable-copy:1 pageable-copy:1 pageable-copy:1");
    assert_verdict(CHECK(two_threads, "--thread", "2"), 1, "pageable-copy:1");
    assert_verdict(CHECK(two_threads, "--range", "load"), 1, "pageable-copy:1");
    assert_verdict(CHECK(two_threads, "--waive", "pageable-copy,range=step"), 1, "pageable-copy:1");
    assert_verdict(CHECK(two_threads, "--waive", "*,range=step,thread=2", "--range", "load"), 1,
                   "pageable-copy:1 unused-policy:1");
    assert_verdict(CHECK(two_threads, "--waive", "pageable-copy"), 0, "");
    assert_verdict(CHECK(two_threads, "--rule", "hang"), 0, "");
    assert_verdict(CHECK("UP@1", "--severity", "pageable-copy=warning"), 0, "pageable-copy:1");
}

FRS_TEST(a_limit_that_matches_nothing_does_not_pass)
{
    frs_assert_refused(CHECK(two_threads, "--range", "stpe"), "no range matches 'stpe'");
    frs_assert_refused(CHECK("a@1", "--no-sync-in", "stpe"), "no range matches 'stpe'");
    frs_assert_refused(DIFF(two_threads, two_threads, "--thread", "mian"),
                       "no thread matches 'mian'");
}

FRS_TEST(no_limit_or_waiver_hides_a_finding_whose_place_is_unknown)
{
    const char *script = "[step a@1 ]";
    const char *rule = "mine=SELECT name FROM ops";
    assert_verdict(CHECK(script, "--sql", rule, "--range", "step", "--thread", "1"), 1, "mine:1");
    assert_verdict(CHECK(script, "--sql", rule, "--waive", "mine,range=*"), 1,
                   "mine:1 unused-policy:1");
    frs_write_text("freshet.ini", "[pageable-copy]\nsite = model.py:*");
    assert_verdict(CHECK("UP@1", "-c", "freshet.ini"), 1, "pageable-copy:1");
    assert_verdict(CHECK("UP@1", "--waive", "*,site=*"), 1, "pageable-copy:1 unused-policy:1");
}

FRS_TEST(a_waiver_can_name_a_range_with_commas)
{
    const char *script = "[mm(2,3) UP@1 ]";
    assert_verdict(CHECK(script, "--waive", "*,range=mm(2,3),thread=1"), 0, "");
    frs_assert_refused(CHECK(script, "--waive", "*,range=mm(2,3),thraed=1"), "'thraed'");
}

FRS_TEST(a_choice_of_only_the_other_commands_rules_does_not_pass)
{
    frs_assert_refused(CHECK("UP@1", "--rule", "new-sync"), "a rule of 'freshet diff'");
    frs_assert_refused(DIFF("a@1", "UP@1", "--rule", "race"), "a rule of 'freshet check'");
    assert_verdict(CHECK("UP@1", "--rule", "new-sync", "--rule", "pageable-copy"), 1,
                   "pageable-copy:1");
}

FRS_TEST(one_refused_output_leaves_no_other)
{
    frs_write_text("r.md", "");
    frs_assert_refused(CHECK("UP@1", "--junit", "r.xml", "--markdown", "r.md"), "r.md exists");
    frs_assert_refused(CHECK("UP@1", "-f", "--junit", "r", "--markdown", "r"), "both name r");
    ck_assert_str_eq(RUN("ls").out, "r.md\nt.db\n");
}

FRS_TEST(a_file_saved_on_windows_holds_waivers_and_queries)
{
    frs_write_text("freshet.ini",
                   "\xef\xbb\xbf# ours\r\n[pageable-copy]\r\nthread = 1\r\n\r\n"
                   "[waive]\r\nrule = pageable-copy\r\nrange = step\r\nreason = known\r\n"
                   "[sql no-uploads]\r\nquery = SELECT id AS op_id FROM ops -- all\r\n"
                   "    WHERE direction = 'HtoD'\r\nfix = Stop it.\r\n"
                   "[waive]\r\nrule = no-uploads\r\nthread = 1");
    struct frs_run run = CHECK(two_threads, "--config", "freshet.ini");
    assert_verdict(run, 1, "no-uploads:1");
    frs_assert_contains(run.out, "op_id=3");
    frs_assert_contains(run.out, "Stop it.");
    assert_verdict(CHECK("a@1", "--sql", "none=SELECT 1 FROM ops WHERE kind = 'memcpy';"), 0, "");
}

static const struct {
    const char *text, *cause;
} bad_files[] = {
    {"[host-snyc]", "freshet.ini:1: there is no rule 'host-snyc'"},
    {"\n[race]\nseverity = fatal", "freshet.ini:3: a severity is"},
    {"[waive]\nrule = race\nrnage = x", "'rnage'"},
    {"[race]\nseverty = off", "there are severity, fix, range"},
    {"[waive]\nrange = x", "names no rule"},
    {"[waive]\nrule = rcae", "no rule 'rcae'"},
    {"[race]\nseverity", "key = value"},
    {"[budget]\nstep = fast", "'fast'"},
    {"[sql race]", "already"},
    {"[sql mine]", "has no query"},
    {"[sql mine]\nquery = SELECT 1\nquery = SELECT 1 WHERE 0",
     "freshet.ini:3: a rule has one query"},
    {"[sql mine]\nquery = SELECT 1 FROM ops WHERE \"byets\" < 0", "no such column"},
    {"[sql mine]\nquery = SELECT * FROM nothing", "rule 'mine'"},
    {"[sql mine]\nquery = SELECT 1 WHERE 0; SELECT 2", "one SELECT"},
    {"[sql mine]\nquery = DELETE FROM meta", "rule 'mine'"},
};

FRS_TEST_LOOP(a_mistake_in_the_file_is_refused, FRS_COUNT(bad_files))
{
    frs_write_text("freshet.ini", bad_files[_i].text);
    frs_assert_refused(CHECK("a@1", "-c", "freshet.ini"), bad_files[_i].cause);
}

static void add_frame(struct frs_sketch *sketch, int64_t depth, const char *language,
                      const char *file, const char *function)
{
    struct frs_frame_row frame = frs_null_frame;
    frame.id = 7;
    frame.depth = depth;
    frame.line = 210 + depth;
    frame.language = frs_writer_text(sketch->writer, language);
    frame.file = frame.module = frs_writer_text(sketch->writer, file);
    frame.function = frs_writer_text(sketch->writer, function);
    frs_writer_add(sketch->writer, FRS_TABLE_STACKS, &frame);
}

FRS_TEST(a_finding_leads_with_the_users_own_python_frame)
{
    struct frs_sketch *sketch = sketch_script("t.db", "at:7 UP@1");
    add_frame(sketch, 0, "native", "/opt/python", "call");
    add_frame(sketch, 1, "python", "/venv/lib/python3.12/site-packages/torch/_tensor.py", "to");
    add_frame(sketch, 2, "python", "model.py", "forward");
    add_frame(sketch, 3, "python", "train.py", "main");
    frs_sketch_write(sketch);
    const char *lead = "model.py:212 in forward: error [pageable-copy]";
    ck_assert_int_eq(strncmp(FRESHET("check", "t.db").out, lead, strlen(lead)), 0);
    frs_assert_status(FRESHET("check", "t.db", "--waive", "*,site=model.py:*"), 0);
}

FRS_TEST(a_site_or_a_message_that_matches_nothing_does_not_pass)
{
    struct frs_sketch *sketch = sketch_script("t.db", "at:7 UP@1");
    add_frame(sketch, 0, "python", "/src/model.py", "forward");
    frs_sketch_write(sketch);
    static const struct {
        const char *text;
        int status;
    } files[] = {{"[pageable-copy]\nsite = */model.py:*", 1},
                 {"[pageable-copy]\nsite = model.py", 2},
                 {"[all]\nsite = */mdoel.py:*", 2},
                 {"[pageable-copy]\nmessage = *HtoD*", 1},
                 {"[pageable-copy]\nmessage = *HotD*", 2},
                 /* A rule that is not run, and one that finds nothing whatever its limit. */
                 {"[pageable-copy]\nseverity = off\nsite = x\n[new-sync]\nsite = x", 0},
                 {"[pageable-copy]\nseverity = off\n[race]\nmessage = x", 0}};
    for (size_t i = 0; i < FRS_COUNT(files); i++) {
        frs_write_text("freshet.ini", files[i].text);
        frs_assert_status(FRESHET("check", "t.db", "-c", "freshet.ini"), files[i].status);
    }
    frs_assert_contains(FRESHET("check", "t.db", "-c", "freshet.ini").out, "note [unused-policy]");
}

FRS_TEST(a_waiver_that_covers_nothing_is_a_note_where_its_rule_runs)
{
    struct frs_run run = CHECK("a@1", "--waive", "host-sync,range=log", "--waive", "new-sync");
    assert_verdict(run, 0, "unused-policy:1");
    frs_assert_contains(run.out, "host-sync for 'log'");
}

#define PACKAGES "/venv/lib/python3.12/site-packages/"

/* The files of three frames, innermost first, and the one that is the site. */
static const struct {
    const char *language, *files[3];
    int site;
} stacks[] = {
    {"python",
     {"/cache/ab/cab34567abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqr.py",
      PACKAGES "torch/_inductor/utils.py", "train.py"},
     2},
    {"python", {"<eval_with_key>.3", "<frozen runpy>", "train.py"}, 2},
    {"python", {PACKAGES "transformers/utils.py", "<string>", "train.py"}, 2},
    {"python",
     {PACKAGES "transformers/utils.py", "/usr/lib/python3.12/contextlib.py", "<string>"},
     2},
    {"python", {"cab34567.py", "model.py", "train.py"}, 0},
    {"python",
     {PACKAGES "torch/_tensor.py", "/usr/lib/python3.12/contextlib.py", PACKAGES "trainer/loop.py"},
     2},
    {"native", {"/opt/libtorch_cuda.so", "/usr/lib/libstdc++.so.6", "/opt/server"}, 2},
};

FRS_TEST_LOOP(a_site_is_in_no_file_that_a_library_owns_or_made, FRS_COUNT(stacks))
{
    struct frs_sketch *sketch = sketch_script("t.db", "at:7 UP@1");
    for (int depth = 0; depth < 3; depth++)
        add_frame(sketch, depth, stacks[_i].language, stacks[_i].files[depth], "f");
    frs_sketch_write(sketch);
    frs_assert_contains(FRESHET("check", "t.db").out,
                        frs_test_format("%s:%d in f: error", stacks[_i].files[stacks[_i].site],
                                        210 + stacks[_i].site));
}

FRS_TEST(a_site_is_in_nothing_that_nvcc_puts_around_a_launch)
{
    struct frs_sketch *sketch = sketch_script("t.db", "at:7 UP@1");
    add_frame(sketch, 0, "native", "/cuda/targets/x86_64-linux/include/crt/device_functions.h",
              "helper");
    add_frame(sketch, 1, "native", "/tmp/tmpxft_pipe.cudafe1.stub.c", "__device_stub__Z5scalePf");
    add_frame(sketch, 2, "native", "pipe.cu", "scale");
    add_frame(sketch, 3, "native", "pipe.cu", "main");
    frs_sketch_write(sketch);
    frs_assert_contains(FRESHET("check", "t.db").out, "pipe.cu:213 in main: error");
}

FRS_TEST(any_name_survives_every_format)
{
    write_script("t.db", "[<b>&\"|\x1b]]>\xff UP@1 ]");
    frs_write_text("read.py",
                   "import json, xml.etree.ElementTree as xml\n"
                   "finding, = json.load(open('r.json'))['findings']\n"
                   "assert finding['rule'] == 'pageable-copy' and finding['call_ids'] == [1]\n"
                   "assert finding['range'] == '<b>&\"|\\x1b]]>\\ufffd'\n"
                   "suite = xml.parse('r.xml').find('testsuite')\n"
                   "assert int(suite.get('tests')) == len(suite.findall('testcase'))\n"
                   "assert suite.get('failures') == '1'\n"
                   "assert '<b>&\"|' in suite.find('*[@name=\"pageable-copy\"]/failure').text\n"
                   "rows = [row for row in open('r.md') if row.startswith('|')]\n"
                   "assert [row.replace('\\\\|', '').count('|') for row in rows] == [7, 7, 7]\n"
                   "assert '<b>' not in rows[2]\n");
    struct frs_run run =
        FRESHET("check", "t.db", "--format", "json", "--junit", "r.xml", "--markdown", "r.md");
    frs_assert_status(run, 1);
    frs_write_text("r.json", run.out);
    frs_assert_status(RUN("python3", "read.py"), 0);
    ck_assert_str_eq(FRESHET("check", "t.db", "--format", "junit").out,
                     frs_read_file("r.xml", NULL));
    ck_assert(!strchr(FRESHET("check", "t.db").out, '\x1b'));
    frs_assert_refused(FRESHET("check", "t.db", "--junit", "r.xml"), "r.xml");
}

/* Intervals overlap without nesting: one from the start, and a shorter one that outlasts none. */
FRS_TEST(every_command_gives_a_call_the_intervals_and_the_test_of_its_process)
{
    struct frs_sketch *sketch = sketch_script(
        "t.db", "[t.py::a a@1 sleep*100 T2 b@2 sleep*100 c@2 sleep*100 T1 ] sleep*100 d@1");
    static const struct {
        const char *name;
        int first, last;
    } intervals[] = {{"long", 0, 2}, {"short", 1, 1}, {"late", 2, 3}};
    for (size_t i = 0; i < FRS_COUNT(intervals); i++) {
        struct frs_range_row row = frs_null_range;
        row.id = 10 + (int64_t)i;
        row.process_id = row.thread_id = 1;
        row.kind = FRS_RANGE_INTERVAL;
        row.name = frs_writer_text(sketch->writer, intervals[i].name);
        row.start_ns = sketch->calls.items[intervals[i].first]->start_ns;
        row.end_ns = sketch->calls.items[intervals[i].last]->end_ns;
        frs_writer_add(sketch->writer, FRS_TABLE_RANGES, &row);
    }
    frs_sketch_write(sketch);
    ck_assert_str_eq(
        FRESHET("query", "t.db", "--format", "csv", "SELECT name, ops FROM range_time ORDER BY 1")
            .out,
        "name,ops\nlate,2\nlong,3\nshort,1\nt.py::a,3\n");
    const char *const names[] = {"long", "t.py::a"};
    for (size_t i = 0; i < FRS_COUNT(names); i++) {
        frs_assert_contains(FRESHET("check", "t.db", "--sql", "any=SELECT id AS op_id FROM ops",
                                    "--waive", frs_test_format("any,range=%s", names[i]))
                                .out,
                            ", 3 waived");
        frs_assert_contains(FRESHET("replay", "t.db", "--device", "sim", "--range", names[i]).out,
                            "Replayed 3 ops");
    }
}
