#pragma once

#include "tools/cli/command.h"

/* Ends with NULL. */
extern const struct frs_command *const frs_commands[];

/* Every subcommand takes it. */
extern const struct frs_option frs_help_option;

void frs_print_overview(FILE *out);
void frs_print_help(const struct frs_command *command);
