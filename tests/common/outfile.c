#include <stdlib.h>

#include "common/outfile.h"
#include "tests/support/test.h"

FRS_TEST(output_names_expand)
{
    setenv("RANK", "3", 1);
    setenv("SLURM_PROCID", "1", 1);
    setenv("JOB", "50%p", 1);
    char path[PATH_MAX];
    frs_assert_ok(frs_outfile_expand("%q{JOB}-%r-%p-100%%.db", 42, path));
    ck_assert_str_eq(path, "50%p-3-42-100%.db");
}

FRS_TEST_LOOP(bad_output_names_are_refused, 5)
{
    static const char *const patterns[] = {"a%", "%x", "%q{FRS_NOT_SET}", "%q{open", ""};
    char path[PATH_MAX];
    ck_assert_int_eq(frs_outfile_expand(patterns[_i], 1, path), -EINVAL);
}

FRS_TEST(a_failed_output_leaves_the_old_file_and_no_draft)
{
    frs_write_text("out", "old");
    struct frs_outfile file;
    ck_assert_int_eq(frs_outfile_begin(&file, "out", false), -EEXIST);
    frs_assert_ok(frs_outfile_begin(&file, "out", true));
    frs_write_text(file.draft, "new");
    ck_assert_int_eq(frs_outfile_end(&file, -EIO), -EIO);
    ck_assert_str_eq(RUN("ls").out, "out\n");
    ck_assert_str_eq(frs_read_file("out", NULL), "old");
}
