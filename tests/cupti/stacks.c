/* Call sites, native and Python. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cupti/traced.h"

#define FRAMES_OF(action) \
    "FROM calls c JOIN stacks s ON s.id = stack_id WHERE action = '" action "' "

FRS_TEST(a_sync_has_its_functions_and_lines)
{
    frs_use_driver();
    const char *lines = RECORD("--", PROGRAM("callers"), "train", "50").out;
    assert_rows(
        "SELECT DISTINCT function, line " FRAMES_OF(
            "stream_sync") "AND depth < 2 AND "
                           "file GLOB '/*/callers.c' AND module GLOB '/*/callers' ORDER BY depth",
        lines);
    assert_rows("SELECT action, count(stack_id), count(DISTINCT stack_id) FROM calls "
                "WHERE action GLOB '*_sync' OR action = 'launch' GROUP BY 1 ORDER BY 1",
                "device_sync,1,1\nlaunch,0,0\nstream_sync,50,1");
}

FRS_TEST_LOOP(every_call_has_a_site_or_none_has, 2)
{
    frs_use_driver();
    if (_i)
        RECORD("--stacks=all", "--", PROGRAM("callers"), "train");
    else
        RECORD("--stacks=none", "--", PROGRAM("callers"), "train");
    assert_rows("SELECT DISTINCT EXISTS (SELECT 1 FROM stacks s WHERE s.id = stack_id AND "
                "function = 'main') FROM calls",
                _i ? "1" : "0");
}

FRS_TEST(a_stripped_program_gives_its_module_and_no_guess)
{
    frs_use_driver();
    frs_assert_status(RUN("cp", PROGRAM("pipeline-dlopen"), "stripped"), 0);
    if (RUN("sh", "-c", "strip stripped").status != 0)
        frs_test_skip("strip is not installed");
    RECORD("--stacks=sync", "--", "./stripped", "pipeline");
    assert_rows("SELECT DISTINCT function, line, module GLOB '/*/stripped' " FRAMES_OF(
                    "stream_sync") "AND depth = 0",
                ",,1");
}

/* On PATH, or among pyenv's. */
static const char *python(const char *version)
{
    const char *name = frs_test_format("python%s", version);
    glob_t found;
    if (glob(frs_test_format("~/.pyenv/versions/*/bin/%s", name), GLOB_TILDE, NULL, &found) == 0) {
        name = frs_test_format("%s", found.gl_pathv[0]);
        globfree(&found);
    }
    if (RUN("sh", "-c", "\"$0\" -c 'import ctypes'", name).status != 0)
        frs_test_skip("this Python is not installed");
    return name;
}

FRS_TEST_LOOP(python_frames_are_those_that_python_sees, 5)
{
    frs_use_driver();
    const char *interpreter = python(frs_test_format("3.%d", 10 + _i));
    char *frames =
        RECORD("--stacks=sync", "--", interpreter, "-Xutf8", PROGRAM("by_ctypes.py")).out;
    frames[strlen(frames) - 1] = '\0';
    assert_rows("SELECT function || '|' || file || '|' || line " FRAMES_OF(
                    "stream_sync") "AND language = 'python' ORDER BY c.id, depth",
                frames);
    assert_rows("SELECT DISTINCT language " FRAMES_OF("stream_sync") "AND depth = 0", "native");
}

FRS_TEST_LOOP(a_call_that_cannot_block_has_pythons_frames_alone, 5)
{
    frs_use_driver();
    const char *interpreter = python(frs_test_format("3.%d", 10 + _i));
    char *frames =
        RECORD("--stacks=all", "--", interpreter, "-Xutf8", PROGRAM("by_ctypes.py"), "--query").out;
    frames[strlen(frames) - 1] = '\0';
    assert_rows("SELECT function || '|' || file || '|' || line " FRAMES_OF(
                    "stream_query") "ORDER BY c.id, depth",
                frames);
    /* Freeing other code in between does not make a new stack of an old one. */
    assert_rows("SELECT count(*) = count(DISTINCT frames) FROM (SELECT group_concat(file || line) "
                "AS frames FROM stacks WHERE id IN (SELECT stack_id FROM calls "
                "WHERE action = 'stream_query') GROUP BY id)",
                "1");
}

FRS_TEST_LOOP(under_python_native_frames_are_for_calls_that_block_or_on_request, 2)
{
    frs_use_driver();
    if (_i)
        RECORD("--stacks=full", "--", python("3"), "-Xutf8", PROGRAM("by_ctypes.py"), "--query");
    else
        RECORD("--stacks=all", "--", python("3"), "-Xutf8", PROGRAM("by_ctypes.py"));
    assert_rows("SELECT DISTINCT language FROM calls c JOIN stacks s ON s.id = stack_id "
                "WHERE action IN ('stream_sync', 'stream_query') AND depth = 0",
                "native");
}

FRS_TEST_LOOP(an_old_or_free_threaded_python_gives_native_frames, 2)
{
    frs_use_driver();
    RECORD("--stacks=sync", "--", python(_i ? "3.14t" : "3.9"), "-Xutf8", PROGRAM("by_ctypes.py"));
    assert_rows("SELECT DISTINCT language " FRAMES_OF("stream_sync"), "native");
    assert_rows("SELECT DISTINCT 1 " FRAMES_OF("stream_sync") "AND function GLOB '_PyEval_*'", "1");
}
