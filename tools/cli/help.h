/* What --help says. tools/describe.c makes the man page and the completion from the same. */
#pragma once

#include "tools/cli/command.h"

/* Ends with NULL. */
extern const struct frs_command *const frs_commands[];

/* Every subcommand takes it. */
extern const struct frs_option frs_help_option;

/* What holds for all commands, in the form of a command's description. */
extern const char frs_general_help[];

/* "-o, --output FILE", or "freshet query [OPTION]... TRACE [SQL]". */
struct frs_form {
    char text[96];
};
struct frs_form frs_option_form(const struct frs_option *option);
struct frs_form frs_command_form(const struct frs_command *command);

void frs_print_overview(FILE *out);
void frs_print_help(const struct frs_command *command);
