/* What a subcommand is made of. Each is defined in tools/NAME.c and listed in meson.build. */
#pragma once

#include "analysis/output/table.h"
#include "common/error.h"

enum frs_exit {
    FRS_EXIT_OK = 0,
    FRS_EXIT_FINDING = 1,
    FRS_EXIT_ERROR = 2, /* or "cannot tell" */
};

struct frs_option {
    const char *name;
    char letter; /* 0 if it has no short form */
    /* "FILE"; the words to complete, as in "csv|json"; "[=N]" if it may be left out; or NULL. */
    const char *value;
    const char *help;
};

static inline bool frs_value_is_optional(const struct frs_option *option)
{
    return option->value && option->value[0] == '[';
}

/* clang-format off */
#define FRS_OPTION_FORMAT {"format", 0, "table|csv|json", "how to print the results (default: table)"}
#define FRS_OPTION_IDLE_FORMAT {"format", 0, "table|csv|json", "has no effect: this command prints no results"}
#define FRS_OPTION_JOBS {"jobs", 'j', "N", "work on this many processes or files at once (default: one a core)"}
#define FRS_OPTION_FORCE {"force", 'f', NULL, "overwrite the output file"}
/* clang-format on */

struct frs_given_option {
    const struct frs_option *option;
    const char *value;
};

struct frs_args {
    const char *const *operands; /* ends with NULL */
    int operand_count;
    const struct frs_given_option *given;
    size_t given_count;
};

struct frs_command {
    const char *name;
    const char *operands;             /* as the usage line shows them */
    const char *summary;              /* one line */
    const char *description;          /* a paragraph a line; an indented one is an example */
    const struct frs_option *options; /* ends with {0}; may be NULL */
    int min_operands;
    int max_operands;          /* -1: any number */
    bool operands_end_options; /* the operands are another program's command line */
    bool is_hidden;            /* for Freshet's own use, and left out of --help */
    /* Returns an exit status, or a negative errno, whose message is printed before exit 2. */
    int (*run)(const struct frs_args *args);
};

bool frs_args_has(const struct frs_args *args, const char *name);
/* The last value given, or `fallback`. */
const char *frs_args_text(const struct frs_args *args, const char *name, const char *fallback);
/* Each value of a repeated option, then NULL. Start *position at 0. */
const char *frs_args_next(const struct frs_args *args, const char *name, size_t *position);

/* These leave *value as it is if the option was not given. */
int frs_args_int(const struct frs_args *args, const char *name, int64_t min, int64_t max,
                 int64_t *value);
int frs_args_real(const struct frs_args *args, const char *name, double min, double max,
                  double *value);
/* A number with ns, us, ms or s; a bare one is seconds. */
int frs_args_duration(const struct frs_args *args, const char *name, int64_t *ns);
/* `words` ends with NULL. */
int frs_args_choice(const struct frs_args *args, const char *name, const char *const *words,
                    int *index);
/* Table, unless --format says otherwise. */
int frs_args_format(const struct frs_args *args, enum frs_format *format);

/* One line on standard error, after "freshet: ". Safe for names from a trace. */
void frs_say(const char *format, ...) FRS_PRINTF(1);
