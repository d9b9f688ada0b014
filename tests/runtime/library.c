/* libfreshet as a user gets it: its header, its symbols, the installed tree and the demo. */
#include <stdlib.h>

#include "tests/support/test.h"

/* Runs a script with these as $1, $2..., and returns what it prints. */
#define SH(script, ...) \
    succeed(RUN("bash", "-euo", "pipefail", "-c", (script), "bash", __VA_ARGS__))

static char *succeed(struct frs_run run)
{
    frs_assert_status(run, 0);
    return run.out;
}

static void needs_program(const char *name)
{
    if (RUN("sh", "-c", "command -v \"$0\"", name).status)
        frs_test_skip(frs_test_format("needs %s", name));
}

static char *symbols(const char *which, const char *file)
{
    return SH("nm -D \"$1\" \"$2\" | grep -oP ' [TU] \\K\\w+(?=@+FRESHET_)' | sort", which, file);
}

FRS_TEST_LOOP(the_header_compiles_alone_as_c_and_cxx, 2)
{
    const char *compiler = _i ? "c++" : "cc";
    needs_program(compiler);
    succeed(RUN(compiler, _i ? "-xc++" : "-xc", _i ? "-std=c++11" : "-std=c99", "-pedantic",
                "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                frs_source("runtime/include/freshet.h")));
}

FRS_TEST(the_header_the_symbol_list_and_the_library_agree)
{
    const char *library = frs_built("libfreshet.so");
    char *declared = SH("grep -P '^(?!typedef)\\w' \"$1\" | grep -oP 'frs_\\w+(?=\\()' | sort",
                        frs_source("runtime/include/freshet.h"));
    ck_assert_str_eq(SH("grep -oP 'frs_\\w+' \"$1\" | sort", frs_source("runtime/freshet.map")),
                     declared);
    ck_assert_str_eq(symbols("--defined-only", library), declared);
    ck_assert_str_eq(SH("nm -D --defined-only \"$1\" | sed /FRESHET_/d", library), "");
}

FRS_TEST(the_library_neither_prints_nor_exits)
{
    char *imports =
        SH("nm -D --undefined-only \"$1\" | grep -oP ' U \\K\\w+'", frs_built("libfreshet.so"));
    frs_assert_contains(imports, "pthread_create");
    frs_write_text("imports", imports);
    ck_assert_str_eq(RUN("grep", "-xE",
                         "_*(v?f?printf|f?puts|f?write|perror|exit|abort|assert_fail)(_chk)?",
                         "imports")
                         .out,
                     "");
}

/* So that a new function cannot be left out of the test that counts rows. */
FRS_TEST(the_traced_program_calls_every_function)
{
    ck_assert_str_eq(symbols("--undefined-only", frs_built("tests/runtime/every-call")),
                     symbols("--defined-only", frs_built("libfreshet.so")));
}

FRS_TEST(the_manual_names_every_function)
{
    ck_assert_str_eq(
        SH("grep -oP '`\\Kfrs_\\w+(?=`)' \"$1\" | sort -u", frs_source("docs/runtime.md")),
        symbols("--defined-only", frs_built("libfreshet.so")));
}

FRS_TEST(a_program_builds_against_the_installed_library_and_is_traced)
{
    if (!getenv("FRESHET_TEST_PREFIX"))
        frs_test_skip("runs under `meson test`, in a build without sanitizers");
    char *out =
        SH("meson install --quiet --no-rebuild -C \"$1\" --destdir \"$PWD/root\" >&2\n"
           "cp \"$2\" program.c\n"
           "mv \"root/$FRESHET_TEST_PREFIX\" moved\n"
           "export PKG_CONFIG_LIBDIR=$(dirname \"$(find \"$PWD/moved\" -name freshet.pc)\")\n"
           "cc program.c $(pkg-config --cflags --libs freshet) -o program\n"
           "moved/bin/freshet record -o t.db -- ./program",
           frs_built("."), frs_source("examples/two_streams.c"));
    ck_assert_str_eq(out, "42\n");
    ck_assert_str_eq(frs_query("t.db",
                               "SELECT o.kind, r.name FROM ops o JOIN calls c ON c.id = o.call_id "
                               "JOIN ranges r ON r.id = c.range_id ORDER BY o.start_ns"),
                     "memset,fill and fetch\nmemcpy,fill and fetch");
}

FRS_TEST(ptxas_assembles_the_demos_kernel)
{
    if (!*FRS_PTXAS)
        frs_test_skip("needs ptxas");
    SH("sed -n '/accumulate_ptx\\[\\] =/,/\";$/s/^ *\"\\(.*\\)\\\\n\";\\?$/\\1/p' \"$2\" "
       ">demo.ptx\n"
       "for arch in sm_80 sm_90; do \"$1\" -arch $arch demo.ptx -o demo.cubin; done\n"
       "grep -q accumulate demo.cubin",
       FRS_PTXAS, frs_source("runtime/demo.c"));
}

FRS_TEST(the_demo_refuses_bad_options)
{
    static const char *const cases[][2] = {{"--device=cuda:01", "cuda:01"},
                                           {"--device=xpu", "no backend"},
                                           {"--flaw=none", "hidden-sync"},
                                           {"--iterations=0", "--iterations"},
                                           {"--iterations=3x", "--iterations"},
                                           {"--fast", "--fast"},
                                           {"extra", "only options"}};
    for (size_t i = 0; i < FRS_COUNT(cases); i++)
        frs_assert_refused(RUN(frs_built("freshet-demo"), cases[i][0]), cases[i][1]);
}
