/* freshet timeline: streams as lanes, in the terminal or as a picture. */
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/timeline/picture.h"
#include "tools/command.h"
#include "tools/input.h"
#include "tools/output.h"

/* Shared among the traces. They keep a picture under 5 MB, whatever its names. */
enum {
    MAX_TRACES = 4,
    MAX_BLOCKS = 4000,
    MAX_ARROWS = 1600
};
enum {
    DEFAULT_WIDTH = 100,
    MIN_WIDTH = 40,
    MAX_WIDTH = 10000
};

struct drawing {
    size_t count;
    struct frs_explainer explainers[MAX_TRACES];
    struct frs_picture pictures[MAX_TRACES];
};

static int choose_view(const struct frs_args *args, size_t count, struct frs_view *view)
{
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    int64_t width = terminal.ws_col >= MIN_WIDTH ? terminal.ws_col : DEFAULT_WIDTH;
    int err = frs_args_int(args, "width", MIN_WIDTH, MAX_WIDTH, &width);
    *view = (struct frs_view){.columns = (int)width - FRS_TEXT_LABEL_COLUMNS};
    if (frs_args_has(args, "output"))
        *view = (struct frs_view){.columns = FRS_SVG_COLUMNS,
                                  .max_blocks = MAX_BLOCKS / count,
                                  .max_arrows = MAX_ARROWS / count};
    return err;
}

/* The traces' windows start together, and --from and --until are in the first trace's time. */
static int take_pictures(const struct frs_args *args, struct drawing *drawing)
{
    struct frs_view view;
    struct frs_interval windows[MAX_TRACES] = {0};
    int64_t length_ns = 1;
    int err = choose_view(args, drawing->count, &view);
    for (size_t i = 0; !err && i < drawing->count; i++) {
        err = frs_open_input(args->operands[i], &drawing->explainers[i].trace);
        if (!err)
            err = frs_explainer_prepare(&drawing->explainers[i]);
        if (!err)
            err = frs_picture_window(&drawing->explainers[i], frs_args_text(args, "range", NULL),
                                     &windows[i]);
        length_ns = FRS_MAX(length_ns, windows[i].end_ns - windows[i].start_ns);
    }
    int64_t from_ns = windows[0].start_ns;
    int64_t to_ns = from_ns + length_ns;
    if (!err)
        err = frs_args_duration(args, "from", &from_ns);
    if (!err)
        err = frs_args_duration(args, "until", &to_ns);
    if (!err && to_ns <= from_ns)
        err = frs_fail(-EINVAL, "--from and --until leave no time to draw");
    view.length_ns = to_ns - from_ns;
    for (size_t i = 0; !err && i < drawing->count; i++) {
        view.start_ns = windows[i].start_ns + (from_ns - windows[0].start_ns);
        err = frs_picture_take(&drawing->explainers[i], view, &drawing->pictures[i]);
    }
    return err;
}

static int save(const struct frs_args *args, struct drawing *drawing, const char *pattern)
{
    const char *extension = strrchr(pattern, '.');
    bool is_svg = extension && strcasecmp(extension, ".svg") == 0;
    if (!is_svg &&
        !(extension && (strcasecmp(extension, ".html") == 0 || strcasecmp(extension, ".htm") == 0)))
        return frs_fail(-EINVAL, "%s must end in .svg or .html", pattern);
    struct frs_outfile file;
    int err = frs_output_begin(args, pattern, &file);
    if (err)
        return err;
    err = take_pictures(args, drawing);
    FILE *out = err ? NULL : fopen(file.draft, "we");
    if (out)
        (is_svg ? frs_draw_svg : frs_draw_html)(out, drawing->pictures, drawing->count);
    if (!err && (!out || (ferror(out) | fclose(out))))
        err = frs_fail_errno("cannot write %s", file.path);
    return frs_outfile_end(&file, err);
}

static int show(const struct frs_args *args, struct drawing *drawing)
{
    enum frs_format format;
    int err = frs_args_format(args, &format);
    if (!err)
        err = take_pictures(args, drawing);
    if (!err && format != FRS_FORMAT_TABLE)
        return frs_list_columns(stdout, format, drawing->pictures, drawing->count);
    if (!err)
        err = frs_draw_text(stdout, drawing->pictures, drawing->count,
                            isatty(STDOUT_FILENO) && !getenv("NO_COLOR"));
    return err;
}

static int run(const struct frs_args *args)
{
    struct drawing drawing = {.count = args->operand_count};
    const char *output = frs_args_text(args, "output", NULL);
    int err = output ? save(args, &drawing, output) : show(args, &drawing);
    for (size_t i = 0; i < drawing.count; i++) {
        frs_picture_free(&drawing.pictures[i]);
        frs_explainer_clear(&drawing.explainers[i]);
        frs_trace_close(drawing.explainers[i].trace);
    }
    return err;
}

static const struct frs_option options[] = {
    {"output", 'o', "FILE", "write a picture, FILE.svg or FILE.html"},
    FRS_OPTION_FORCE,
    {"range", 0, "GLOB", "only the first range that matches, and its ops"},
    {"from", 0, "TIME", "start at this time of the first trace, such as 40ms"},
    {"until", 0, "TIME", "end at this time"},
    {"width", 0, "N", "characters across, in a terminal"},
    FRS_OPTION_FORMAT,
    {0},
};

const struct frs_command frs_command_timeline = {
    .name = "timeline",
    .operands = "TRACE...",
    .summary = "Draw streams as lanes",
    .description =
        "Up to four traces (recorded and replayed, base and new) share one axis, on which their\n"
        "first ops, or the ranges chosen, start together.",
    .options = options,
    .min_operands = 1,
    .max_operands = MAX_TRACES,
    .run = run,
};
