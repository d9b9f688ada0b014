/* The files that a subcommand writes. */
#pragma once

#include "common/outfile.h"
#include "tools/cli/command.h"

/*
 * frs_outfile_begin() with the command's -f. It refuses what tools/cli/clashes.h does, and a signal
 * that ends the program removes the draft. One at a time; finish with frs_outfile_end().
 */
int frs_output_begin(const struct frs_args *args, const char *pattern, struct frs_outfile *file);

/* If `option` was given, writes the text file that it names, whole or not at all. */
typedef int frs_output_writer(void *context, FILE *out);
int frs_output_write(const struct frs_args *args, const char *option, frs_output_writer *write,
                     void *context);

/* Whether that could begin: to refuse a file before the work, and before any other is written. */
int frs_output_check(const struct frs_args *args, const char *option);

/* clang-format off */
#define FRS_OPTION_PAGE {"output", 'o', "FILE", "also write a page with charts, FILE.html"}
/* clang-format on */

bool frs_names_page(const char *name);
/* frs_output_check() for that option, whose file must be named as a page. */
int frs_output_check_page(const struct frs_args *args);
