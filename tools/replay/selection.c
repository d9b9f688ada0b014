#include "tools/replay/selection.h"

#include <string.h>

#include "tools/cli/input.h"

#define MOST_FACTOR 1e6

static int add_scale(struct frs_selection *selection, const char *text)
{
    /* A name may hold an equals sign; a number cannot. */
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    double factor = equals ? strtod(equals + 1, &end) : 0;
    if (!end || equals == text || end == equals + 1 || *end ||
        !(factor >= 0 && factor <= MOST_FACTOR))
        return frs_fail(-EINVAL,
                        "--scale takes GLOB=FACTOR, such as '*gemm*=0.5', with a factor from 0 to "
                        "%.0f; not '%s'",
                        MOST_FACTOR, text);
    char *glob = strndup(text, equals - text);
    struct frs_scale scale = {.glob = glob, .factor = factor};
    if (glob && !frs_vec_push(&selection->scales, scale))
        return 0;
    free(glob);
    return frs_fail_memory();
}

static int add_priority(struct frs_selection *selection, const char *text)
{
    char *equals, *end = NULL;
    errno = 0;
    struct frs_new_priority change = {.stream_id = strtoll(text, &equals, 10)};
    if (equals != text && *equals == '=')
        change.priority = strtoll(equals + 1, &end, 10);
    if (errno || !end || end == equals + 1 || *end || change.priority != (int32_t)change.priority)
        return frs_fail(-EINVAL, "--priority takes STREAM=N, such as 7=-1, not '%s'", text);
    return frs_vec_push(&selection->priorities, change);
}

static int add_sync_glob(struct frs_selection *selection, const char *text)
{
    return frs_vec_push(&selection->sync_globs, text);
}

static int read_each(const struct frs_args *args, const char *name, struct frs_selection *selection,
                     int (*add)(struct frs_selection *, const char *))
{
    int err = 0;
    size_t position = 0;
    for (const char *text; !err && (text = frs_args_next(args, name, &position));)
        err = add(selection, text);
    return err;
}

int frs_selection_read(const struct frs_args *args, struct frs_selection *selection)
{
    *selection = (struct frs_selection){0};
    struct frs_what_if *what_if = &selection->what_if;
    int err = frs_args_part(args, &selection->part);
    if (!err)
        err = read_each(args, "scale", selection, add_scale);
    if (!err)
        err = read_each(args, "remove-sync", selection, add_sync_glob);
    if (!err)
        err = read_each(args, "priority", selection, add_priority);
    if (!err)
        err = frs_args_real(args, "scale-host", 0, MOST_FACTOR, &what_if->host_factor);
    what_if->scales_host = frs_args_has(args, "scale-host");
    what_if->one_stream = frs_args_has(args, "one-stream");
    what_if->launch_queue = frs_args_has(args, "launch-queue");
    what_if->scales = selection->scales.items;
    what_if->scale_count = selection->scales.count;
    what_if->sync_globs = selection->sync_globs.items;
    what_if->sync_glob_count = selection->sync_globs.count;
    what_if->priorities = selection->priorities.items;
    what_if->priority_count = selection->priorities.count;
    selection->has_what_if = what_if->scales_host || what_if->one_stream || what_if->launch_queue ||
                             what_if->scale_count || what_if->sync_glob_count ||
                             what_if->priority_count;
    return err;
}

void frs_selection_free(struct frs_selection *selection)
{
    frs_vec_each(scale, &selection->scales)
        free((char *)scale->glob);
    frs_vec_free(&selection->scales);
    frs_vec_free(&selection->sync_globs);
    frs_vec_free(&selection->priorities);
}
