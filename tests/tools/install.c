/* Freshet away from its checkout. The tests that build it again run with FRESHET_TEST_FULL=1. */
#include <stdlib.h>

#include "tests/support/test.h"

/* Runs a script with the source tree as $1 and the build folder as $2. */
static char *shell(const char *script)
{
    struct frs_run run =
        RUN("bash", "-euo", "pipefail", "-c", script, "bash", frs_source("."), frs_built("."));
    frs_assert_status(run, 0);
    return run.out;
}

static void needs_full_run(void)
{
    if (!frs_test_is_full())
        frs_test_skip("builds Freshet again; set FRESHET_TEST_FULL=1");
}

static void assert_tree_works(void)
{
    char *out = shell(
        "export PATH=$PWD/tree/bin:$PATH\n"
        "freshet record -o a.db -- freshet-demo --device=cpu --iterations=3 >&2\n"
        "LD_PRELOAD=$(find \"$PWD/tree\" -name libfreshet-trace.so) FRESHET_OUTPUT=b.db "
        "freshet-demo --device=cpu --iterations=3 >&2\n"
        "freshet query a.db --format=csv \"SELECT count(*) AS n FROM ops WHERE kind = 'kernel'\"\n"
        "sqlite3 b.db \".load $(find tree -name libfreshet-sql.so)\" 'SELECT count(*) FROM "
        "ranges'\n"
        "freshet replay a.db --device=cpu --format=json");
    frs_assert_contains(out, "n\n3\n3\n");
    frs_assert_contains(out, "\"broken_edges\": 0");
}

FRS_TEST(an_installed_tree_works_after_it_is_moved)
{
    if (!getenv("FRESHET_TEST_PREFIX"))
        frs_test_skip("runs under `meson test`, in a build without sanitizers");
    shell("meson install --quiet --no-rebuild -C \"$2\" --destdir \"$PWD/root\"\n"
          "mv \"root/$FRESHET_TEST_PREFIX\" tree");
    /* The package has a folder with the command's name beside the preload. */
    shell("mkdir -p \"$(find tree -name libfreshet-trace.so -printf %h)/freshet\"");
    assert_tree_works();
    frs_assert_contains(frs_read_file("tree/share/man/man1/freshet.1", NULL), "\\-\\-section NAME");
    ck_assert_str_eq(
        shell(". tree/share/bash-completion/completions/freshet.bash\n"
              "COMP_WORDS=(freshet rep); COMP_CWORD=1; _freshet; echo \"${COMPREPLY[*]}\"\n"
              "COMP_WORDS=(freshet report --t); COMP_CWORD=2; _freshet; echo \"${COMPREPLY[*]}\"\n"
              "COMP_WORDS=(freshet report --format =); COMP_CWORD=3; _freshet\n"
              "echo \"${COMPREPLY[*]}\"\n"
              "COMP_WORDS=(freshet record -- ./p --l); COMP_CWORD=4; _freshet\n"
              "echo \"${COMPREPLY[*]}\""),
        "replay report\n--top\ntable csv json\n\n");
}

FRS_TEST(the_manual_s_compile_line_gives_a_program_that_runs)
{
    if (!getenv("FRESHET_TEST_PREFIX"))
        frs_test_skip("runs under `meson test`, in a build without sanitizers");
    ck_assert_str_eq(
        shell("meson install --quiet --no-rebuild -C \"$2\" --destdir \"$PWD/root\" >&2\n"
              "mv \"root/$FRESHET_TEST_PREFIX\" .local; cp -r \"$1/examples\" .\n"
              "grep -B1 -A1 '^cc examples' \"$1/docs/runtime.md\" >lines\n"
              "HOME=$PWD env -u LD_LIBRARY_PATH bash -e lines"),
        "42\n");
}

FRS_TEST(the_package_of_a_clone_works_with_the_clone_gone)
{
    needs_full_run();
    shell("git clone -q \"file://$(realpath \"$1\")\" clone\n"
          "mkdir tree; tar -C tree --strip-components=1 -xf \"$(clone/tools/dev package)\"\n"
          "rm -rf clone");
    assert_tree_works();
    ck_assert_str_eq(shell("ldd tree/bin/* tree/lib/*.so | awk '$2 == \"=>\" && $3 !~ /\\/tree\\// "
                           "{ print $1 }' | sort -u"),
                     "libc.so.6\nlibm.so.6\n");
}

FRS_TEST_LOOP(pip_installs_a_clone_from_its_wheel_or_its_url, 2)
{
    needs_full_run();
    shell(frs_test_format(
        "git clone -q \"file://$(realpath \"$1\")\" clone; python3 -m venv venv\n"
        "venv/bin/pip install -q -r clone/tests/python/requirements.txt \"%s\"; rm -rf clone",
        _i ? "git+file://$PWD/clone" : "$(clone/tools/dev wheel)"));
    char *out = shell("PATH=$PWD/venv/bin:$PATH FRESHET_INSTALLED=1 python -m pytest -q -p "
                      "no:cacheprovider \"$1/tests/python\"");
    frs_assert_contains(out, " passed in ");
}

FRS_TEST(a_meson_subproject_can_use_the_library)
{
    needs_full_run();
    frs_write_text(
        "meson.build",
        "project('user', 'c')\n"
        "executable('user', 'user.c', dependencies: dependency('freshet', fallback: 'freshet'))\n");
    ck_assert_str_eq(shell("git clone -q \"$1\" subprojects/freshet\n"
                           "cp \"$1/examples/two_streams.c\" user.c\n"
                           "meson setup build >&2; ninja -C build >&2; build/user"),
                     "42\n");
}
