#include "tools/cli/help.h"

const struct frs_option frs_help_option = {"help", 'h', NULL, "show this help"};

void frs_print_overview(FILE *out)
{
    fputs("Usage: freshet COMMAND [OPTION]... [ARGUMENT]...\n"
          "Record, query and replay what a program does on its CUDA streams.\n\n",
          out);
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            fprintf(out, "  %-10s%s\n", frs_commands[i]->name, frs_commands[i]->summary);
    }
    fputs("\nRun 'freshet COMMAND --help' for its options.\n"
          "A TRACE may also be anything that 'freshet import' takes.\n"
          "An output's name may hold %p (pid), %h (host), %r (rank), %q{VARIABLE} and %%.\n"
          "Exit status: 0 fine, 1 a finding, 2 an error or \"cannot tell\".\n",
          out);
}

static void print_option(const struct frs_option *option)
{
    char letter[4] = "";
    if (option->letter)
        snprintf(letter, sizeof letter, "-%c,", option->letter);
    char form[64];
    snprintf(form, sizeof form, "--%s %s", option->name, option->value ? option->value : "");
    printf("  %-3s %-24s %s\n", letter, form, option->help);
}

void frs_print_help(const struct frs_command *command)
{
    printf("Usage: freshet %s [OPTION]... %s\n%s\n\n", command->name,
           command->operands ? command->operands : "", command->summary);
    if (command->description)
        printf("%s\n\n", command->description);
    for (const struct frs_option *option = command->options; option && option->name; option++)
        print_option(option);
    print_option(&frs_help_option);
}
