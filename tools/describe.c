/* Writes the man page and the shell completion, at build time, from the table behind --help. */
#include <string.h>

#include "config.h"
#include "tools/cli/help.h"

/* Writes one line of `text` so that none of it is taken for a request. Returns where it ends. */
static const char *put_roff(const char *text)
{
    fputs("\\&", stdout);
    for (; *text && *text != '\n'; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
    return text;
}

static void put_paragraphs(const char *text)
{
    for (; text && *text; text += *text == '\n') {
        bool is_example = *text == ' ';
        puts(is_example ? ".PP\n.EX" : ".PP");
        text = put_roff(text);
        fputs(is_example ? ".EE\n" : "", stdout);
    }
}

static void describe_in_roff(const struct frs_command *command)
{
    puts(".SS");
    put_roff(frs_command_form(command).text);
    put_roff(command->summary);
    put_paragraphs(command->description);
    for (const struct frs_option *option = command->options; option->name; option++) {
        puts(".TP\n.B");
        put_roff(frs_option_form(option).text);
        put_roff(option->help);
    }
}

/* Neither hyphenated nor justified, since so many of its words are to be typed. */
static void print_man_page(void)
{
    puts(".TH FRESHET 1 \"\" \"Freshet " FRS_VERSION "\"\n"
         ".nr HY 0\n.ds AD l\n.nh\n.ad l\n"
         ".SH NAME\n"
         "freshet \\- record, query and replay what a program does on its CUDA streams\n"
         ".SH SYNOPSIS\n.B freshet\nCOMMAND [OPTION]... [ARGUMENT]...\n"
         ".SH DESCRIPTION");
    put_paragraphs(frs_general_help);
    puts(".SH COMMANDS");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            describe_in_roff(frs_commands[i]);
    }
    puts(".SH SEE ALSO\nThe manual, in share/doc/freshet.");
}

static void print_cases(const struct frs_command *command)
{
    for (const struct frs_option *option = command->options; option->name; option++) {
        if (option->value && strchr(option->value, '|'))
            printf("    '%s --%s '*) words='%s' ;;\n", command->name, option->name, option->value);
    }
    printf("    '%s '*' -') words='--help", command->name);
    for (const struct frs_option *option = command->options; option->name; option++)
        printf("|--%s", option->name);
    puts("' ;;");
}

/* Where no case fits, the shell completes a file's name. */
static void print_completion(void)
{
    printf("# Completion for freshet, in bash, or in zsh after bashcompinit.\n"
           "_freshet() {\n"
           "    local words word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    [ \"$previous\" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    word=${word#=}\n"
           "    COMPREPLY=()\n"
           "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD - 1} \" != *' -- '* ]] || return 0\n"
           "    case \"${COMP_WORDS[1]} $previous ${word:0:1}\" in\n"
           "    'record -- '*) COMPREPLY=($(compgen -c -- \"$word\")) && return ;;\n");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            print_cases(frs_commands[i]);
    }
    printf("    esac\n"
           "    [ \"$COMP_CWORD\" -gt 1 ] || words='--help|--version");
    for (size_t i = 0; frs_commands[i]; i++) {
        if (!frs_commands[i]->is_hidden)
            printf("|%s", frs_commands[i]->name);
    }
    puts("'\n"
         "    words=${words/cuda:N/cuda:0}\n"
         "    COMPREPLY=($(compgen -W \"${words//|/ }\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _freshet freshet");
}

static int run(const struct frs_args *args)
{
    if (strcmp(args->operands[0], "man") == 0)
        print_man_page();
    else if (strcmp(args->operands[0], "bash") == 0)
        print_completion();
    else
        return frs_fail(-EINVAL, "describe takes man or bash, not '%s'", args->operands[0]);
    return FRS_EXIT_OK;
}

const struct frs_command frs_command_describe = {
    .name = "describe",
    .operands = "man|bash",
    .summary = "Write the man page or the shell completion",
    .min_operands = 1,
    .max_operands = 1,
    .is_hidden = true,
    .run = run,
};
