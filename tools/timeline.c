/* freshet timeline: streams as lanes, in the terminal or as a timeline. */
#include <fnmatch.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/timeline/model.h"
#include "schedule/load/load.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"

/* Shared among the traces. They keep a timeline under 5 MB, whatever its names. */
enum {
    MAX_BLOCKS = 4000,
    MAX_ARROWS = 1600
};
enum {
    DEFAULT_WIDTH = 100,
    MIN_WIDTH = 40,
    MAX_WIDTH = 10000
};

struct drawing {
    const char *const *paths;
    size_t count;
    struct frs_part part;
    struct frs_part processes[FRS_MAX_TIMELINES]; /* what is loaded of each trace */
    struct frs_viewport view;
    void (*draw_file)(FILE *out, const struct frs_timeline *timelines, size_t count);
    struct frs_analysis analyses[FRS_MAX_TIMELINES];
    struct frs_timeline timelines[FRS_MAX_TIMELINES];
};

static int choose_text(const struct frs_args *args, struct drawing *drawing)
{
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    int64_t width = terminal.ws_col >= MIN_WIDTH ? terminal.ws_col : DEFAULT_WIDTH;
    int err = frs_args_int(args, "width", MIN_WIDTH, MAX_WIDTH, &width);
    drawing->view = (struct frs_viewport){.columns = (int)width - FRS_TEXT_LABEL_COLUMNS};
    return err;
}

static int choose_file(const char *name, struct drawing *drawing)
{
    drawing->view = (struct frs_viewport){.columns = FRS_SVG_COLUMNS,
                                          .max_blocks = MAX_BLOCKS / drawing->count,
                                          .max_arrows = MAX_ARROWS / drawing->count};
    if (fnmatch("*.svg", name, FNM_CASEFOLD) == 0)
        drawing->draw_file = frs_draw_svg;
    else if (frs_names_page(name))
        drawing->draw_file = frs_draw_html;
    return drawing->draw_file ? 0 : frs_fail(-EINVAL, "%s must end in .svg or .html", name);
}

static int take_timelines(struct drawing *drawing)
{
    int err = 0;
    for (size_t i = 0; !err && i < drawing->count; i++) {
        err = frs_open_for_analysis(&drawing->paths[i], 1, &drawing->analyses[i].trace);
        struct frs_part *process = &drawing->processes[i];
        *process = (struct frs_part){.process_id = drawing->part.process_id,
                                     .has_rank = drawing->part.has_rank,
                                     .rank = drawing->part.rank};
        drawing->analyses[i].part = process;
        if (!err)
            err = frs_part_resolve(drawing->analyses[i].trace, process);
        if (!err)
            err = frs_analysis_open_collectives(&drawing->analyses[i]);
    }
    return err ? err
               : frs_timelines_make(drawing->analyses, drawing->count, &drawing->part,
                                    drawing->view, drawing->timelines);
}

static int write_file(void *context, FILE *out)
{
    struct drawing *drawing = context;
    int err = take_timelines(drawing);
    if (!err)
        drawing->draw_file(out, drawing->timelines, drawing->count);
    return err;
}

static int show(struct drawing *drawing, enum frs_format format)
{
    int err = take_timelines(drawing);
    if (err)
        return err;
    if (format != FRS_FORMAT_TABLE)
        return frs_list_columns(stdout, format, drawing->timelines, drawing->count);
    return frs_draw_text(stdout, drawing->timelines, drawing->count,
                         isatty(STDOUT_FILENO) && !getenv("NO_COLOR"));
}

static int run(const struct frs_args *args)
{
    struct drawing drawing = {.paths = args->operands, .count = args->operand_count};
    const char *output = frs_args_text(args, "output", NULL);
    enum frs_format format;
    int err = frs_args_format(args, &format);
    if (!err)
        err = frs_args_part(args, &drawing.part);
    if (!err)
        err = output ? choose_file(output, &drawing) : choose_text(args, &drawing);
    if (!err)
        err = output ? frs_output_write(args, "output", write_file, &drawing)
                     : show(&drawing, format);
    for (size_t i = 0; i < drawing.count; i++) {
        if (!err)
            frs_say_caveats(drawing.analyses[i].trace);
        frs_timeline_free(&drawing.timelines[i]);
        frs_analysis_close(&drawing.analyses[i]);
        frs_trace_close(drawing.analyses[i].trace);
    }
    return err;
}

static const struct frs_option options[] = {
    {"output", 'o', "FILE", "write a picture, FILE.svg or FILE.html"},
    FRS_OPTION_FORCE,
    {"range", 0, "GLOB", "only the first range that matches, and its ops"},
    {"from", 0, "TIME", "start at this time of the first trace, such as 40ms"},
    {"until", 0, "TIME", "end at this time"},
    FRS_OPTIONS_PROCESS,
    {"width", 0, "N", "characters across, in a terminal"},
    FRS_OPTION_FORMAT,
    {0},
};

const struct frs_command frs_command_timeline = {
    .name = "timeline",
    .operands = "TRACE...",
    .summary = "Draw streams as lanes",
    .description =
        "Up to four traces (recorded and replayed, base and new) share one axis, on which their "
        "first ops, or the ranges chosen, start together.",
    .options = options,
    .min_operands = 1,
    .max_operands = FRS_MAX_TIMELINES,
    .run = run,
};
