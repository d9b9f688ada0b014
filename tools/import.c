/* freshet import: converts other recordings, and merges traces. */
#include "schema/import/import.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/clocks/clocks.h"
#include "common/vec.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

static int print_summary(const struct frs_trace *trace, const char *path, enum frs_format format)
{
    static const char *const columns[] = {"trace", "processes", "streams", "calls",
                                          "ops",   "ranges",    "bytes",   "complete"};
    static const enum frs_table tables[] = {FRS_TABLE_PROCESSES, FRS_TABLE_STREAMS, FRS_TABLE_CALLS,
                                            FRS_TABLE_OPS, FRS_TABLE_RANGES};
    struct frs_table_writer *writer;
    int err = frs_table_begin(stdout, format, columns, FRS_COUNT(columns), &writer);
    if (err)
        return err;
    frs_cell_text(writer, path);
    for (size_t i = 0; i < FRS_COUNT(tables); i++)
        frs_cell_int(writer, (int64_t)frs_trace_count(trace, tables[i]));
    struct stat status;
    frs_cell_int(writer, stat(path, &status) ? FRS_NULL : status.st_size);
    frs_cell_int(writer, frs_trace_meta_int(trace, "complete"));
    return frs_table_end(writer);
}

struct provenances {
    FRS_VEC(struct frs_provenance) list; /* each with its own copy of the input's name */
};

static int keep_provenance(const struct frs_provenance *provenance, void *context)
{
    struct provenances *provenances = context;
    if (frs_vec_push(&provenances->list, *provenance))
        return -ENOMEM;
    struct frs_provenance *kept = &provenances->list.items[provenances->list.count - 1];
    kept->input = strdup(provenance->input);
    return kept->input ? 0 : frs_fail_memory();
}

static int print_provenances(const struct provenances *provenances, enum frs_format format)
{
    static const char *const columns[] = {"process_id", "rank", "input", "input_process_id",
                                          "shift_ns"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(stdout, format, columns, FRS_COUNT(columns), &writer);
    if (err)
        return err;
    frs_vec_each(provenance, &provenances->list) {
        frs_cell_int(writer, provenance->process_id);
        frs_cell_int(writer, provenance->rank);
        frs_cell_text(writer, provenance->input);
        frs_cell_int(writer, provenance->input_process_id);
        frs_cell_int(writer, provenance->shift_ns);
    }
    return frs_table_end(writer);
}

static int read_excerpt(const struct frs_args *args, struct frs_excerpt *excerpt)
{
    *excerpt = (struct frs_excerpt){
        .choose_ops = frs_args_has(args, "only-collectives") ? frs_choose_collectives : NULL};
    int err = frs_args_int(args, "process", 1, INT64_MAX, &excerpt->process_id);
    return err ? err : frs_args_duration(args, "shift", &excerpt->shift_ns);
}

/* Leaves the new trace open, which shows that it can be read before it takes the output's place. */
static int write_trace(const struct frs_args *args, struct frs_outfile *file,
                       struct frs_progress *progress, struct provenances *provenances,
                       struct frs_trace **trace)
{
    const char *output = frs_args_text(args, "output", NULL);
    if (!output)
        return frs_fail(-EINVAL, "import needs -o FILE, the trace to write");
    struct frs_excerpt excerpt;
    int err = read_excerpt(args, &excerpt);
    if (!err)
        err = frs_output_begin(args, output, file);
    if (err)
        return err;
    struct frs_import_options options = {
        .kept_arguments = frs_args_has(args, "keep-arguments") ? FRS_KEEP_ALL : FRS_KEEP_REQUESTED,
        .watcher = {frs_progress_step, progress},
        .estimate_clocks = frs_args_has(args, "keep-clocks") ? NULL : frs_estimate_clocks,
        .excerpt = excerpt,
        .provenances = {frs_args_has(args, "provenance") ? keep_provenance : NULL, provenances},
    };
    err = frs_import(args->operands, args->operand_count, file->draft, options);
    if (!err)
        err = frs_trace_open(file->draft, trace);
    return frs_outfile_end(file, err);
}

static int run(const struct frs_args *args)
{
    enum frs_format format;
    int err = frs_args_format(args, &format);
    if (err)
        return err;
    struct frs_outfile file;
    struct frs_trace *trace = NULL;
    struct frs_progress progress;
    struct provenances provenances = {0};
    frs_progress_begin(&progress, "importing");
    frs_progress_defer_signals(&progress);
    err = write_trace(args, &file, &progress, &provenances, &trace);
    frs_progress_end(&progress);
    if (!err) {
        frs_say_notes(trace, false);
        if (frs_trace_meta_int(trace, "complete") != 1)
            frs_say("%s is marked incomplete", file.path);
        err = frs_args_has(args, "provenance") ? print_provenances(&provenances, format)
                                               : print_summary(trace, file.path, format);
    }
    frs_vec_each(provenance, &provenances.list)
        free((char *)provenance->input);
    frs_vec_free(&provenances.list);
    frs_trace_close(trace);
    return err;
}

static const struct frs_option options[] = {
    {"output", 'o', "FILE", "the trace to write"},
    {"keep-arguments", 0, NULL,
     "copy whole command lines, and not only the program and its script"},
    {"keep-clocks", 0, NULL, "do not align the inputs' clocks by their collectives"},
    {"process", 0, "ID",
     "keep only this process of the first input (processes.id), with its cycles"},
    {"only-collectives", 0, NULL, "keep only what aligns the ranks and matches their collectives"},
    {"shift", 0, "TIME", "add this to every time, such as 1500ns"},
    {"provenance", 0, NULL, "print each process's input and shift, in place of the summary"},
    FRS_OPTION_FORCE,
    FRS_OPTION_JOBS,
    FRS_OPTION_FORMAT,
    {0},
};

const struct frs_command frs_command_import = {
    .name = "import",
    .operands = "IN... -o FILE",
    .summary = "Convert PyTorch profiler or Nsight Systems files, or merge traces",
    .description =
        "An input is PyTorch profiler JSON, a Nsight Systems SQLite export, or a Freshet trace or "
        "an export of one. It may be compressed, lie in a folder or in a zip or tar archive, or be "
        "- for standard input. Several make one trace.\n"
        "Every other command takes these directly too; importing once saves doing it each time.",
    .options = options,
    .min_operands = 1,
    .max_operands = -1,
    .run = run,
};
