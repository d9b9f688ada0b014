/* What an output may not be even with -f: a file that the same command reads, or also writes. */
#pragma once

#include "common/same_file.h"
#include "tools/cli/command.h"

/* For a command whose operands are traces, or folders of them. */
int frs_check_clashes(const struct frs_args *args, const char *output);

/* For one whose operands are a program's command line. The output is `pattern`, then `suffix`. */
int frs_check_program_clashes(const struct frs_args *args, const char *pattern, const char *suffix);
