/* freshet export: a trace for other tools. */
#include "analysis/export/export.h"

#include "schedule/load/load.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

enum form {
    FORM_NONE = -1,
    FORM_SQLITE,
    FORM_CHROME
};

struct request {
    int form;
    struct frs_part part;
};

static int read_request(const struct frs_args *args, struct request *request)
{
    static const char *const forms[] = {"sqlite", "chrome", NULL};
    *request = (struct request){.form = FORM_NONE};
    int err = frs_args_choice(args, "to", forms, &request->form);
    if (err)
        return err;
    if (request->form == FORM_NONE || !frs_args_has(args, "output"))
        return frs_fail(-EINVAL, "export needs --to sqlite or --to chrome, and -o FILE");
    err = frs_args_part(args, &request->part);
    if (!err && request->form == FORM_SQLITE && frs_part_narrows(&request->part))
        return frs_fail(-EINVAL, "--from, --until, --range, --process and --rank go with --to "
                                 "chrome; that export can be "
                                 "exported again --to sqlite");
    return err;
}

static int write_export(const struct frs_args *args, const struct request *request,
                        struct frs_export *export)
{
    struct frs_outfile file;
    int err = frs_output_begin(args, frs_args_text(args, "output", NULL), &file);
    if (err)
        return err;
    err = frs_open_to_copy(args->operands[0], frs_args_has(args, "keep-arguments"), &export->trace);
    if (!err) {
        frs_export_skip_damage(export);
        err = request->form == FORM_SQLITE ? frs_export_sqlite(export, file.draft)
                                           : frs_export_chrome(export, &request->part, file.draft);
    }
    if (!err && export->damage.words.count && !frs_args_has(args, "skip-damaged"))
        err = frs_fail(-EBADMSG, "%s; --skip-damaged exports the rest",
                       export->damage.words.items->bytes);
    return frs_outfile_end(&file, err);
}

static int run(const struct frs_args *args)
{
    struct request request;
    enum frs_format unused;
    int err = read_request(args, &request);
    if (!err)
        err = frs_args_format(args, &unused);
    if (err)
        return err;
    struct frs_progress progress;
    struct frs_export export = {.watcher = {frs_progress_step, &progress},
                                .omits_views = frs_args_has(args, "no-views")};
    frs_progress_begin(&progress, "exporting");
    err = write_export(args, &request, &export);
    frs_progress_end(&progress);
    for (size_t i = 0; !err && i < export.damage.words.count; i++)
        frs_say("skipped: %s", export.damage.words.items[i].bytes);
    if (!err)
        frs_say_caveats(export.trace);
    frs_dictionary_free(&export.damage);
    frs_trace_close(export.trace);
    return err;
}

static const struct frs_option options[] = {
    {"to", 0, "sqlite|chrome", "the form to write"},
    {"output", 'o', "FILE", "the file to write"},
    {"from", 0, "TIME", "chrome: only what ends after this time, such as 1.5s or 40ms"},
    {"until", 0, "TIME", "chrome: only what starts before this time"},
    {"range", 0, "GLOB", "chrome: only the calls inside ranges of this name, and their ops"},
    {"process", 0, "ID", "chrome: only this process (processes.id)"},
    {"rank", 0, "N", "chrome: only the process that has this rank"},
    {"no-views", 0, NULL, "sqlite: leave out deps and the other views, which can be large"},
    {"skip-damaged", 0, NULL, "leave out damaged chunks, and mark the export incomplete"},
    {"keep-arguments", 0, NULL,
     "copy whole command lines, and not only the program and its script"},
    FRS_OPTION_JOBS,
    FRS_OPTION_FORCE,
    FRS_OPTION_IDLE_FORMAT,
    {0},
};

const struct frs_command frs_command_export = {
    .name = "export",
    .operands = "TRACE --to sqlite|chrome -o FILE",
    .summary = "Write a trace as plain SQLite, or as Chrome trace JSON for Perfetto",
    .description =
        "sqlite has every public table and view, indexed, for pandas, DuckDB or any GUI. chrome "
        "has stream and thread lanes, launch and wait arrows, and the critical path. 'freshet "
        "import' reads both back.",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
