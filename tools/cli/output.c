#include "tools/cli/output.h"

#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "schema/untrusted.h"
#include "tools/cli/clashes.h"

static char draft[PATH_MAX];

static void remove_draft_and_die(int number)
{
    unlink(draft);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, or put off by frs_progress_defer_signals(), stays so. */
static void guard_draft(const struct frs_outfile *file)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    memcpy(draft, file->draft, sizeof draft);
    for (size_t i = 0; i < FRS_COUNT(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(signals[i], remove_draft_and_die);
    }
}

int frs_output_begin(const struct frs_args *args, const char *pattern, struct frs_outfile *file)
{
    int err = frs_outfile_expand(pattern, getpid(), file->path);
    if (!err)
        err = frs_check_clashes(args, file->path);
    if (!err)
        err = frs_outfile_begin(file, pattern, frs_args_has(args, "force"));
    if (!err)
        guard_draft(file);
    return err;
}

/* In "--junit rank*.db", where the report's name was forgotten, the first trace takes its place. */
static int begin_text(const struct frs_args *args, const char *option, struct frs_outfile *file)
{
    int err = frs_output_begin(args, frs_args_text(args, option, NULL), file);
    if (err || !frs_is_database(file->path))
        return err;
    return frs_outfile_end(file, frs_fail(-EINVAL, "%s is a database, which --%s does not replace",
                                          file->path, option));
}

int frs_output_check(const struct frs_args *args, const char *option)
{
    if (!frs_args_has(args, option))
        return 0;
    struct frs_outfile file;
    int err = begin_text(args, option, &file);
    if (!err)
        unlink(file.draft);
    return err;
}

int frs_output_write(const struct frs_args *args, const char *option, frs_output_writer *write,
                     void *context)
{
    if (!frs_args_has(args, option))
        return 0;
    struct frs_outfile file;
    int err = begin_text(args, option, &file);
    if (err)
        return err;
    FILE *out = fopen(file.draft, "we");
    err = out ? write(context, out) : frs_fail_errno("cannot write %s", file.path);
    if (out && (ferror(out) | fclose(out)) && !err)
        err = frs_fail_errno("cannot write %s", file.path);
    return frs_outfile_end(&file, err);
}

bool frs_names_page(const char *name)
{
    return fnmatch("*.html", name, FNM_CASEFOLD) == 0 || fnmatch("*.htm", name, FNM_CASEFOLD) == 0;
}

int frs_output_check_page(const struct frs_args *args)
{
    const char *name = frs_args_text(args, "output", NULL);
    int err = frs_output_check(args, "output");
    if (err || !name || frs_names_page(name))
        return err;
    return frs_fail(-EINVAL, "%s must end in .html; other forms are printed, with --format", name);
}
