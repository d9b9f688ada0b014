/* The rules for an output, held against every command and option that writes one. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/import/samples.h"

#define BOTH "both an input and the output"
#define IN "IN"

/* The output's name follows. All end in .html, which pages need and the others do not mind. */
static const char *const writers[][6] = {
    {"import", IN, "-o"},
    {"export", IN, "--to=sqlite", "-o"},
    {"export", IN, "--to=chrome", "-o"},
    {"replay", IN, "--device=sim", "-o"},
    {"timeline", IN, "-o"},
    {"report", IN, "-o"},
    {"advise", IN, "-o"},
    {"view", IN, "-o"},
    {"check", IN, "--rule=hang", "--junit"},
    {"check", IN, "--rule=hang", "--markdown"},
    {"diff", IN, "--save"},
    {"diff", IN, IN, "-o"},
    {"diff", IN, IN, "--junit"},
    {"diff", IN, IN, "--markdown"},
    {"record", "-o"},
    {"record", "--spool=.", "-o"},
    {"record", "--last=10", "-o"},
};

enum {
    ALL = FRS_COUNT(writers),
    READERS = ALL - 3, /* those that read traces */
};

static struct frs_job start(int writer, const char *input, const char *output, bool force)
{
    const char *words[12] = {frs_built("freshet")};
    size_t count = 1;
    for (const char *const *word = writers[writer]; *word; word++)
        words[count++] = strcmp(*word, IN) == 0 ? input : *word;
    words[count++] = output;
    if (force)
        words[count++] = "-f";
    if (writer >= READERS) {
        words[count++] = "true";
        words[count++] = input;
    }
    return frs_start(words);
}

static struct frs_run run(int writer, const char *input, const char *output, bool force)
{
    return frs_finish(start(writer, input, output, force));
}

static const char *write_input(const char *path, int rank)
{
    frs_write_text(path, frs_sample_profile(rank, 0));
    return path;
}

static const char *listing(void)
{
    return RUN("sh", "-c", "find . -type f -exec cksum {} + | sort; find . | sort").out;
}

static struct stat status_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(lstat(path, &status), 0);
    return status;
}

FRS_TEST_LOOP(an_input_is_refused_by_any_spelling, ALL)
{
    write_input("in.html", 0);
    frs_assert_status(
        RUN("sh", "-c", "mkdir d; ln -s in.html soft.html; ln in.html hard.html; ln -s . here"), 0);
    const char *before = listing();
    const char *const spellings[] = {"in.html",   "./in.html", "d/../in.html", "here/in.html",
                                     "soft.html", "hard.html", "%q{NAME}.html"};
    const char *cause = _i < READERS ? BOTH : "the program's own file";
    setenv("NAME", "in", 1);
    for (size_t i = 0; i < FRS_COUNT(spellings); i++)
        frs_assert_refused(run(_i, "in.html", spellings[i], true), cause);
    frs_assert_refused(run(_i, "soft.html", "in.html", true), cause);
    /* Writing it would remove what has the name of its log. */
    frs_assert_refused(run(_i, write_input("out.html-wal", 0), "out.html", true), cause);
    unlink("out.html-wal");
    /* Nor may a new file be taken for the input's log. */
    if (_i < READERS && strcmp(writers[_i][0], "timeline") != 0)
        frs_assert_refused(run(_i, "soft.html", "in.html-journal", true), cause);
    ck_assert_str_eq(listing(), before);
}

FRS_TEST_LOOP(an_input_folder_takes_a_new_file_but_none_of_its_own_is_replaced, READERS)
{
    mkdir("d", 0700);
    write_input("d/0.html", 0);
    write_input("far.html", 1);
    ck_assert_int_eq(symlink("../far.html", "d/1.json"), 0);
    frs_assert_status(run(_i, "d", "d/new.html", false), 0);
    const char *before = listing();
    frs_assert_refused(run(_i, "d", "d/0.html", true), BOTH);
    frs_assert_refused(run(_i, "d/", "far.html", true), BOTH);
    frs_assert_refused(run(_i, "d", "d/new.html", true), BOTH);
    ck_assert_str_eq(listing(), before);
}

FRS_TEST(so_are_a_policy_a_baseline_and_the_log_of_an_input)
{
    const char *in = write_input("in.json", 0);
    frs_write_text("rules.ini", "");
    frs_write_text("in.json-wal", "rows");
    frs_assert_status(FRESHET("diff", in, "--save", "outline"), 0);
    frs_assert_status(FRESHET("replay", in, "--device=sim", "-o", "base.db"), 0);
    const char *before = listing();
    frs_assert_refused(FRESHET("check", in, "-fc", "rules.ini", "--markdown=rules.ini"), BOTH);
    frs_assert_refused(FRESHET("diff", "outline", in, "-f", "--junit=outline"), BOTH);
    frs_assert_refused(
        FRESHET("replay", in, "--device=sim", "--baseline=base.db", "-fo", "base.db"), BOTH);
    frs_assert_refused(FRESHET("import", in, "-fo", "in.json-wal"), BOTH);
    ck_assert_str_eq(listing(), before);
}

FRS_TEST(record_spares_the_program_and_what_it_is_given)
{
    const char *cause = "the program's own file";
    frs_assert_status(FRESHET("record", "-o", "data.db", "true"), 0);
    frs_assert_status(
        RUN("sh", "-c", "mkdir bin; echo '#!/bin/sh' >bin/job; chmod +x bin/job; echo >t.stall"),
        0);
    const char *before = listing();
    frs_assert_refused(FRESHET("record", "-fo", "data.db", "true", "data.db"), cause);
    frs_assert_refused(FRESHET("record", "-fo", "data.db", "true", "--data=./data.db"), cause);
    frs_assert_refused(
        RUN("PATH=/bin:bin", frs_built("freshet"), "record", "-fo", "bin/job", "job"), cause);
    frs_assert_refused(
        FRESHET("record", "--last=1", "--dump-on-stall=1", "-fo", "t", "true", "t.stall"), cause);
    frs_assert_refused(RUN("sh", "-c", "$0 record -fo data.db true <data.db", frs_built("freshet")),
                       BOTH);
    ck_assert_str_eq(listing(), before);
    /* A folder is no input of a program, as in "pytest .". */
    frs_assert_status(FRESHET("record", "-fo", "data.db", "true", "."), 0);
}

FRS_TEST(two_outputs_are_never_one_file)
{
    const char *in = write_input("in.json", 0);
    frs_assert_status(
        RUN("sh", "-c", "mkdir d; ln -s . here; echo >old; ln old hard; ln -s old soft"), 0);
    const char *before = listing();
    static const char *const pairs[][2] = {{"r", "r"},     {"r", "./r"},      {"d/../r", "here/r"},
                                           {"r-wal", "r"}, {"r%%", "r%q{P}"}, {"old", "hard"},
                                           {"soft", "old"}};
    setenv("P", "%", 1);
    for (size_t i = 0; i < FRS_COUNT(pairs); i++) {
        const char *junit = pairs[i][0], *markdown = pairs[i][1];
        frs_assert_refused(FRESHET("check", in, "-f", "--junit", junit, "--markdown", markdown),
                           "both name");
        frs_assert_refused(FRESHET("diff", in, in, "-f", "--junit", junit, "--markdown", markdown),
                           "both name");
    }
    ck_assert_str_eq(listing(), before);
    frs_assert_refused(RUN("sh", "-c", "$0 check in.json -f --junit r >r", frs_built("freshet")),
                       "where the command prints");
    frs_assert_status(FRESHET("diff", in, in, "--junit", "s", "--markdown", "d/s"), 0);
}

FRS_TEST_LOOP(nothing_is_replaced_without_force, ALL)
{
    write_input("in.json", 0);
    frs_write_text("old.html", "old");
    frs_write_text("moved.html-wal", "rows");
    frs_write_text("gone.html-journal", "rows");
    ck_assert_int_eq(symlink("nowhere", "link.html"), 0);
    const char *before = listing();
    frs_assert_refused(run(_i, "in.json", "old.html", false), "old.html exists; use -f");
    frs_assert_refused(run(_i, "in.json", "link.html", false), "link.html exists; use -f");
    frs_assert_refused(run(_i, "in.json", "moved.html", false), "moved.html-wal exists; use -f");
    frs_assert_refused(run(_i, "in.json", "gone.html", false), "gone.html-journal exists; use -f");
    ck_assert_str_eq(listing(), before);
    frs_assert_status(run(_i, "in.json", "link.html", true), 0);
    frs_assert_status(run(_i, "in.json", "moved.html", true), 0);
    frs_assert_status(run(_i, "in.json", "gone.html", true), 0);
    ck_assert(S_ISREG(status_of("link.html").st_mode));
    ck_assert_str_eq(RUN("ls", "-A").out, "gone.html\nin.json\nlink.html\nmoved.html\nold.html\n");
}

/* The input is a pipe, which holds the command up once it has checked its output. */
FRS_TEST_LOOP(nor_is_a_file_that_appears_while_the_command_runs, 8)
{
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    struct frs_job job = start(_i, "pipe", "out.html", false);
    int pipe = open("pipe", O_WRONLY | O_CLOEXEC);
    frs_write_text("out.html", "another's");
    const char *profile = frs_sample_profile(0, 0);
    ck_assert_int_eq(write(pipe, profile, strlen(profile)), strlen(profile));
    close(pipe);
    struct frs_run ran = frs_finish(job);
    frs_assert_status(ran, 2);
    frs_assert_contains(ran.err, "out.html exists");
    ck_assert_str_eq(frs_read_file("out.html", NULL), "another's");
    ck_assert_str_eq(RUN("ls").out, "out.html\npipe\n");
}

FRS_TEST_LOOP(a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_permissions, ALL)
{
    write_input("in.json", 0);
    umask(027);
    frs_assert_status(run(_i, "in.json", "out.html", false), 0);
    ck_assert_uint_eq(status_of("out.html").st_mode & ALLPERMS, 0640);
    /* Only root can give a file away. */
    uid_t owner = geteuid() ? geteuid() : 1234;
    gid_t group = geteuid() ? getegid() : 4321;
    if (chown("out.html", owner, group))
        frs_test_skip("there is no other user to give a file to");
    static const mode_t modes[] = {0600, 0664, 0400};
    for (size_t i = 0; i < FRS_COUNT(modes); i++) {
        chmod("out.html", modes[i]);
        frs_assert_status(run(_i, "in.json", "out.html", true), 0);
        struct stat status = status_of("out.html");
        ck_assert_uint_eq(status.st_mode & ALLPERMS, modes[i]);
        ck_assert(status.st_uid == owner && status.st_gid == group);
    }
}

FRS_TEST_LOOP(a_replaced_file_keeps_its_access_control_list, ALL)
{
    /* The kernel's form of "user::rw- user:7:r-- group::--- mask::r-- other::---". */
    static const uint32_t list[] = {2,          0x60001, UINT32_MAX, 0x40002, 7,         4,
                                    UINT32_MAX, 0x40010, UINT32_MAX, 0x20,    UINT32_MAX};
    const char *name = "system.posix_acl_access";
    frs_write_text("out.html", "old");
    if (setxattr("out.html", name, list, sizeof list, 0))
        frs_test_skip("this file system has no access control lists");
    frs_assert_status(run(_i, write_input("in.json", 0), "out.html", true), 0);
    uint32_t kept[FRS_COUNT(list)];
    ck_assert_int_eq(getxattr("out.html", name, kept, sizeof kept), sizeof list);
    ck_assert_mem_eq(kept, list, sizeof list);
}

FRS_TEST_LOOP(no_command_replaces_a_trace_that_is_being_recorded, ALL - READERS)
{
    static const char *const modes[] = {"-f", "--spool=.", "--last=10"};
    write_input("in.json", 0);
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    struct frs_job job = START(frs_built("freshet"), "record", modes[_i], "-o", "t.html", "sh",
                               "-c", "until [ -s t.html ]; do sleep 0.01; done; cat pipe");
    int pipe = open("pipe", O_WRONLY | O_CLOEXEC);
    for (int writer = 0; writer < ALL; writer++)
        frs_assert_refused(run(writer, "in.json", "t.html", true), "still being recorded");
    close(pipe);
    frs_assert_status(frs_finish(job), 0);
    ck_assert_str_eq(RUN("ls").out, "in.json\npipe\nt.html\n");
}
