#include "tools/cli/clashes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/outfile.h"
#include "schema/import/import.h"

/* The options, of any command, that name a file to be read or written. */
static const char *const input_options[] = {"baseline", "config", "file"};
static const char *const output_options[] = {"junit", "markdown", "output", "save"};

/* Also for files that do not exist yet. */
static bool is_same_place(const char *first, const char *second)
{
    char a[PATH_MAX + 2], b[PATH_MAX + 2];
    snprintf(a, sizeof a, "%.*s.", (int)(strlen(first) - strlen(basename(first))), first);
    snprintf(b, sizeof b, "%.*s.", (int)(strlen(second) - strlen(basename(second))), second);
    return frs_is_same_file(first, second) ||
           (strcmp(basename(first), basename(second)) == 0 && frs_is_same_file(a, b));
}

/* Whether they are one file, or one is SQLite's log for the other. */
static bool overlap(const char *first, const char *second,
                    bool (*is_same)(const char *, const char *))
{
    bool found = is_same(first, second);
    for (const char *const *suffix = frs_log_suffixes; *suffix; suffix++) {
        char log[PATH_MAX + 8];
        snprintf(log, sizeof log, "%.*s%s", PATH_MAX, first, *suffix);
        found |= is_same(log, second);
        snprintf(log, sizeof log, "%.*s%s", PATH_MAX, second, *suffix);
        found |= is_same(log, first);
    }
    return found;
}

/* An input's log lies beside the file itself, and not beside a link to it. */
static bool would_destroy(const char *output, const char *input,
                          bool (*is_same)(const char *, const char *))
{
    char real_path[PATH_MAX];
    return overlap(output, realpath(input, real_path) ? real_path : input, is_same);
}

static int spare_input(const char *input, void *output)
{
    /* Even a new file would be taken for the input's log, and spoil both. */
    if (!would_destroy(output, input, is_same_place))
        return 0;
    return frs_fail(-EINVAL, "%s is both an input and the output", (const char *)output);
}

static int spare_inputs(const struct frs_args *args, const char *output)
{
    int err = 0;
    for (int i = 0; !err && i < args->operand_count; i++)
        err = frs_import_visit_files(args->operands[i], spare_input, (void *)output);
    for (size_t i = 0; i < FRS_COUNT(input_options); i++) {
        size_t position = 0;
        for (const char *input; !err && (input = frs_args_next(args, input_options[i], &position));)
            err = spare_input(input, (void *)output);
    }
    return err;
}

/* As after "-o log > log". */
static int spare_standard_streams(const char *output)
{
    struct stat status;
    if (stat(output, &status) || !S_ISREG(status.st_mode))
        return 0;
    if (frs_is_same_file(output, "/proc/self/fd/1") || frs_is_same_file(output, "/proc/self/fd/2"))
        return frs_fail(-EINVAL, "%s is both the output and where the command prints", output);
    return frs_is_same_file(output, "/proc/self/fd/0")
               ? frs_fail(-EINVAL, "%s is both an input and the output", output)
               : 0;
}

static int keep_outputs_apart(const struct frs_args *args)
{
    char paths[FRS_COUNT(output_options)][PATH_MAX] = {""};
    for (size_t i = 0; i < FRS_COUNT(output_options); i++) {
        const char *pattern = frs_args_text(args, output_options[i], NULL);
        int err = pattern ? frs_outfile_expand(pattern, getpid(), paths[i]) : 0;
        if (err)
            return err;
        for (size_t j = 0; pattern && j < i; j++) {
            if (paths[j][0] && overlap(paths[i], paths[j], is_same_place))
                return frs_fail(-EINVAL, "--%s and --%s both name %s", output_options[j],
                                output_options[i], paths[j]);
        }
    }
    return 0;
}

int frs_check_clashes(const struct frs_args *args, const char *output)
{
    int err = spare_inputs(args, output);
    if (!err)
        err = spare_standard_streams(output);
    return err ? err : keep_outputs_apart(args);
}

/* The first word may be found through PATH. */
static bool is_program(const char *path, const char *word)
{
    const char *folders = strchr(word, '/') ? NULL : getenv("PATH");
    for (const char *next = folders; next;
         next = strchr(next, ':') ? strchr(next, ':') + 1 : NULL) {
        char program[PATH_MAX];
        snprintf(program, sizeof program, "%.*s/%s", (int)strcspn(next, ":"), next, word);
        if (frs_is_same_file(program, path))
            return true;
    }
    return false;
}

int frs_check_program_clashes(const struct frs_args *args, const char *pattern, const char *suffix)
{
    char name[PATH_MAX];
    char path[2 * PATH_MAX];
    int err = frs_outfile_expand(pattern, getpid(), name);
    if (err)
        return err;
    snprintf(path, sizeof path, "%s%s", name, suffix);
    bool found = is_program(path, args->operands[0]);
    for (int i = 0; i < args->operand_count; i++) {
        /* As in --data=FILE. */
        const char *equals = strchr(args->operands[i], '=');
        found |= would_destroy(path, args->operands[i], frs_is_same_file) ||
                 (equals && would_destroy(path, equals + 1, frs_is_same_file));
    }
    if (found)
        return frs_fail(-EINVAL, "%s is both the program's own file and the output", path);
    return spare_standard_streams(path);
}
