/* No file that a command writes has a program's arguments, unless they were asked for. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/import/samples.h"
#include "tests/schema/sample.h"
#include "tests/tools/secret.h"

#define COMMAND "python train.py --token " SECRET
#define SUBJECT frs_built("tests/tracer/subject")
#define WORK "cpu", "setup", "fill:8", "sync", ("touch:" SECRET)

static const char *command_in(const char *trace)
{
    return frs_query(trace, "SELECT command FROM processes ORDER BY id LIMIT 1");
}

static void assert_no_output_has_it(const char *input)
{
    frs_assert_status(FRESHET("import", input, "-o", "imported.db"), 0);
    frs_assert_status(FRESHET("export", input, "--to=sqlite", "-o", "plain.db"), 0);
    frs_assert_status(FRESHET("export", input, "--to=chrome", "-o", "chrome.json"), 0);
    frs_assert_status(FRESHET("replay", input, "--device=sim", "-o", "replay.db"), 0);
    frs_assert_status(FRESHET("timeline", input, "-o", "page.html"), 0);
    frs_assert_status(FRESHET("report", input, "-o", "report.html"), 0);
    frs_assert_status(FRESHET("view", input, "-o", "view.json"), 0);
    frs_assert_status(FRESHET("diff", input, "--save", "baseline"), 0);
    FRESHET("check", input, "--junit=junit", "--markdown=markdown");
    static const char *const outputs[] = {"imported.db", "plain.db", "chrome.json", "replay.db",
                                          "page.html",   "baseline", "junit",       "markdown",
                                          "report.html", "view.json"};
    for (size_t i = 0; i < FRS_COUNT(outputs); i++)
        ck_assert_msg(!has_secret(outputs[i]), "it is in %s", outputs[i]);
}

FRS_TEST_LOOP(a_recording_has_the_arguments_only_on_request, 4)
{
    static const char *const options[] = {"-f", "--last=100", "--spool=."};
    const char *preload = frs_test_format("LD_PRELOAD=%s", frs_built("libfreshet-trace.so"));
    if (_i < 3) {
        frs_assert_status(FRESHET("record", options[_i], "-o", "t.db", SUBJECT, WORK), 0);
        frs_assert_status(
            FRESHET("record", options[_i], "--keep-arguments", "-o", "all.db", SUBJECT, WORK), 0);
    } else {
        frs_assert_status(RUN(preload, "FRESHET_OUTPUT=t.db", SUBJECT, WORK), 0);
        frs_assert_status(
            RUN(preload, "FRESHET_OUTPUT=all.db", "FRESHET_KEEP_ARGUMENTS=1", SUBJECT, WORK), 0);
    }
    ck_assert_str_eq(command_in("t.db"), SUBJECT);
    ck_assert(!has_secret("t.db"));
    assert_no_output_has_it("t.db");

    const char *all = frs_test_format("%s cpu setup fill:8 sync touch:" SECRET, SUBJECT);
    ck_assert_str_eq(command_in("all.db"), all);
    frs_assert_status(FRESHET("import", "all.db", "t.db", "-o", "merged.db"), 0);
    ck_assert(has_secret("merged.db"));
}

FRS_TEST_LOOP(so_does_what_is_imported_from_another_profiler, 2)
{
    if (_i) {
        frs_write_nsys_sample("in", "UPDATE PROCESSES SET name = '" COMMAND "'");
    } else {
        frs_write_text(
            "in", frs_test_format(
                      frs_sample_json(
                          "[%s%s{'ph':'M','name':'process_name','pid':41,'args':{'name':'" COMMAND
                          "'}}]"),
                      frs_call_event("cudaLaunchKernel", 1, 10, 5),
                      frs_op_event("kernel", "k", 1, 7, 20, 5)));
    }
    ck_assert_str_eq(command_in("in"), "python train.py");
    assert_no_output_has_it("in");
    frs_assert_contains(FRESHET("import", "in", "imported.db", "-o", "merged.db").err,
                        "--keep-arguments");
    ck_assert(!has_secret("merged.db"));
    frs_assert_status(FRESHET("import", "in", "--keep-arguments", "-o", "all.db"), 0);
    ck_assert_str_eq(command_in("all.db"), COMMAND);
}

FRS_TEST(a_trace_of_version_1_opens_with_its_arguments_and_is_copied_without)
{
    frs_assert_status(RUN("sh", "-c", "mkdir d; cat $0 >d/old.db",
                          frs_source("tests/schema/fixtures/version-1.db")),
                      0);
    frs_tamper("d/old.db", "UPDATE processes SET command = '" COMMAND "'");
    ck_assert_str_eq(command_in("d/old.db"), COMMAND);
    ck_assert_str_eq(command_in("d"), COMMAND);
    frs_assert_status(
        FRESHET("export", "d/old.db", "--keep-arguments", "--to=sqlite", "-o", "plain.db"), 0);
    frs_assert_status(
        FRESHET("export", "d/old.db", "--keep-arguments", "--to=chrome", "-o", "chrome.json"), 0);
    static const char *const inputs[] = {"d/old.db", "d", "plain.db", "chrome.json"};
    static const char *const copies[][2] = {{"import", "-f"},
                                            {"export", "--to=sqlite"},
                                            {"export", "--to=chrome"},
                                            {"replay", "--device=sim"}};
    for (size_t i = 0; i < FRS_COUNT(inputs); i++) {
        for (size_t j = 0; j < FRS_COUNT(copies); j++) {
            frs_assert_status(FRESHET(copies[j][0], copies[j][1], inputs[i], "-fo", "new.db"), 0);
            ck_assert_str_eq(command_in("new.db"), "python train.py");
            ck_assert(!has_secret("new.db"));
        }
        frs_assert_status(FRESHET("import", inputs[i], "--keep-arguments", "-fo", "new.db"), 0);
        ck_assert_str_eq(command_in("new.db"), COMMAND);
    }
}
