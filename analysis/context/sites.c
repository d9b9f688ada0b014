#include "analysis/context/sites.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/context/names.h"
#include "schema/names.h"

enum {
    MAX_DEPTH = 128,
    /* Inductor names a file that it generates "c", this many digits of a hash, and ".py". */
    CACHE_KEY_DIGITS = 51,
};

/* Whose a frame is, from the least telling to the most. */
enum owner {
    OWNER_PLUMBING, /* the system's, CUDA's, PyTorch's, or made by a compiler */
    OWNER_PACKAGE,
    OWNER_NAMELESS, /* "<string>": a program given with -c, or what a library has exec()ed */
    OWNER_USER,
    OWNER_COUNT
};

struct site_search {
    const struct frs_trace *trace;
    struct frs_frame_row *best;
    int merit;
    bool follows_stub;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

/* By the name alone, since the cache may be in any folder. */
static bool is_generated(const char *path)
{
    const char *name = basename(path);
    return (name[0] == 'c' &&
            strspn(name + 1, "abcdefghijklmnopqrstuvwxyz234567") == CACHE_KEY_DIGITS &&
            name[1 + CACHE_KEY_DIGITS] == '.') ||
           (path[0] == '<' && strcmp(path, "<string>") != 0 && strcmp(path, "<stdin>") != 0 &&
            !starts_with(path, "<ipython-input-") && !starts_with(path, "<python-input-"));
}

static enum owner owner_of(const char *path)
{
    static const char *const plumbing[] = {
        "-packages/torch/", "-packages/triton/", "libfreshet", "libcuda", "libcupti", "libcublas",
        "libcudnn",         "libnccl",           "libtorch",   "libc10",  "libc.so",  "libstdc++",
        "libgcc_s",         "libpthread",        "libgomp",    NULL};
    static const char *const installed[] = {"site-packages", "dist-packages", NULL};
    static const char *const standard[] = {"/lib/python", "/lib64/python", NULL};
    /* PyTorch's profiler cuts the package folder off its paths. */
    if (!path || starts_with(path, "torch/") || is_generated(path) || has_any(path, plumbing))
        return OWNER_PLUMBING;
    if (has_any(path, installed))
        return OWNER_PACKAGE;
    if (has_any(path, standard))
        return OWNER_PLUMBING;
    return strcmp(path, "<string>") == 0 ? OWNER_NAMELESS : OWNER_USER;
}

/* What nvcc and the system's headers put into a program, around the line that it has written. */
static bool is_included(const char *file)
{
    static const char *const parts[] = {"/usr/include/", "-linux/include/", "/cuda/include/",
                                        "/nvidia/cu",    ".cudafe1.",       NULL};
    return file && has_any(file, parts);
}

/* Under Python, the native frames that are not installed are mostly the interpreter's. */
static int weigh_frame(const void *row, void *context)
{
    static const char *const stubs[] = {"__device_stub__Z", "__wrapper__device_stub", NULL};
    const struct frs_frame_row *frame = row;
    struct site_search *search = context;
    const char *language = frs_trace_text(search->trace, frame->language);
    bool is_python = language && strcmp(language, "python") == 0;
    const char *path = frs_trace_text(search->trace, is_python ? frame->file : frame->module);
    const char *function = frs_trace_text(search->trace, frame->function);
    bool is_stub = function && has_any(function, stubs);
    /* A stub is called by the kernel's namesake on the host, whose line is the kernel's own. */
    bool is_plumbing = !is_python && (is_stub || search->follows_stub ||
                                      is_included(frs_trace_text(search->trace, frame->file)));
    search->follows_stub = is_stub;
    int merit = 1 + OWNER_COUNT * is_python + (int)(is_plumbing ? OWNER_PLUMBING : owner_of(path));
    if (merit > search->merit && (path || !is_python)) {
        *search->best = *frame;
        search->merit = merit;
    }
    return 0;
}

/* Many calls share a stack, which takes a scan to read. */
int frs_find_site(struct frs_analysis *analysis, int64_t stack_id, struct frs_frame_row *out)
{
    int64_t known = frs_map_get(&analysis->site_numbers, stack_id, -1);
    *out = known < 0 ? frs_null_frame : analysis->sites.items[known];
    if (known >= 0 || stack_id == FRS_NULL)
        return 0;
    int err = frs_trace_scan_ids(analysis->trace, FRS_TABLE_STACKS, stack_id, stack_id, weigh_frame,
                                 &(struct site_search){.trace = analysis->trace, .best = out});
    err = err ? err : frs_vec_push(&analysis->sites, *out);
    return err ? err
               : frs_map_put(&analysis->site_numbers, stack_id, (int64_t)analysis->sites.count - 1);
}

static char *describe_site(struct frs_analysis *analysis, const void *shape)
{
    struct frs_trace *trace = analysis->trace;
    struct frs_frame_row frame;
    int err = frs_find_site(analysis, ((const struct frs_call_row *)shape)->stack_id, &frame);
    analysis->err = err ? err : analysis->err;
    const char *file = frs_trace_text(trace, frame.file);
    const char *path = file ? file : frs_trace_text(trace, frame.module);
    const char *function = frs_trace_text(trace, frame.function);
    char line[24] = "";
    if (file && frame.line != FRS_NULL)
        snprintf(line, sizeof line, ":%" PRId64, frame.line);
    char *brief = frs_short_name(function ? function : "");
    struct frs_name name;
    snprintf(name.text, sizeof name.text, "%.300s%s%s%.160s", path ? path : "", line,
             path && function ? " in " : "", brief ? brief : "?");
    free(brief);
    return strdup(name.text);
}

const char *frs_call_site(struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_call_row *shape = frs_schedule_call(analysis->schedule, call).shape;
    const char *site =
        shape->stack_id == FRS_NULL ? "" : frs_made_text(analysis, describe_site, shape);
    return *site ? site : NULL;
}

static int keep_innermost_python(const void *row, void *context)
{
    const struct frs_frame_row *frame = row;
    struct site_search *search = context;
    const char *language = frs_trace_text(search->trace, frame->language);
    if (search->best->file == FRS_NULL && language && strcmp(language, "python") == 0)
        *search->best = *frame;
    return 0;
}

static char *describe_library_line(struct frs_analysis *analysis, const void *shape)
{
    int64_t stack_id = ((const struct frs_call_row *)shape)->stack_id;
    struct frs_frame_row frame = frs_null_frame, site;
    int err = frs_find_site(analysis, stack_id, &site);
    err = err ? err
              : frs_trace_scan_ids(analysis->trace, FRS_TABLE_STACKS, stack_id, stack_id,
                                   keep_innermost_python,
                                   &(struct site_search){.trace = analysis->trace, .best = &frame});
    analysis->err = err ? err : analysis->err;
    const char *file = frs_trace_text(analysis->trace, frame.file);
    const char *packages = file ? strstr(file, "-packages/") : NULL;
    struct frs_name name = {""};
    if (file && frame.file != site.file && frame.line != FRS_NULL && !is_generated(file))
        snprintf(name.text, sizeof name.text, "%.300s:%" PRId64,
                 packages ? packages + strlen("-packages/") : file, frame.line);
    return strdup(name.text);
}

const char *frs_call_library_line(struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_call_row *shape = frs_schedule_call(analysis->schedule, call).shape;
    const char *line =
        shape->stack_id == FRS_NULL ? "" : frs_made_text(analysis, describe_library_line, shape);
    return *line ? line : NULL;
}

/* ATen's operators call each other, and only the outermost of a run of them is in anyone's code. */
struct frs_operator_name frs_operator_around(const struct frs_analysis *analysis,
                                             const struct frs_nested_range *range)
{
    static const char node_prefix[] = "autograd::engine::evaluate_function: ";
    const char *aten = "", *outer = "";
    for (int depth = 0; range && !*outer && depth < MAX_DEPTH; depth++) {
        const char *name = range->name < 0 ? "" : frs_range_name(analysis, range);
        if (range->kind == FRS_RANGE_OPERATOR && starts_with(name, "aten::"))
            aten = name;
        else if (range->kind == FRS_RANGE_OPERATOR)
            outer = starts_with(name, node_prefix) ? name + strlen(node_prefix) : name;
        range = frs_nesting_parent(analysis->nesting, range);
    }
    struct frs_operator_name both;
    snprintf(both.text, sizeof both.text, "%.250s%s%.250s", outer, *outer && *aten ? " > " : "",
             aten);
    return both;
}
