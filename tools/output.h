/* The files that a subcommand writes. */
#pragma once

#include "common/outfile.h"
#include "tools/command.h"

/*
 * frs_outfile_begin() with the command's -f. It refuses a file that the command reads, and a signal
 * that ends the program removes the draft. One at a time; finish with frs_outfile_end().
 */
int frs_output_begin(const struct frs_args *args, const char *pattern, struct frs_outfile *file);
