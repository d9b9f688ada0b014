#include "tracer/collector/stacks/frames.h"

#include <string.h>

#include "tracer/stack_message.h"

/* Every stack begins in these, and the call's own row already says what they were asked. */
static bool is_plumbing(const char *path)
{
    static const char *const stems[] = {"libfreshet-trace.so", "libfreshet.so", "libcupti.so",
                                        "libcuda.so",          "libasan.so",    "libtsan.so"};
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < FRS_COUNT(stems); i++) {
        if (strncmp(slash ? slash + 1 : path, stems[i], strlen(stems[i])) == 0)
            return true;
    }
    return false;
}

/* NULL if it is cut off. */
static const char *take_text(const char **cursor, const char *end)
{
    const char *text = *cursor;
    const char *nul = memchr(text, '\0', end - text);
    *cursor = nul ? nul + 1 : end;
    return nul ? text : NULL;
}

static int add_native(struct frs_symbols *symbols, const char *path, uint64_t address,
                      frs_named_frames *frames)
{
    struct frs_source_location locations[FRS_MOST_INLINED];
    int count = frs_symbols_find(symbols, path, address, locations);
    const char *module = frs_symbols_keep(symbols, path);
    int err = 0;
    for (int i = 0; i < count && !err; i++)
        err = frs_vec_push(frames, (struct frs_named_frame){locations[i], module, false});
    return err;
}

int frs_frames_name(struct frs_symbols *symbols, const char *bytes, size_t size,
                    frs_named_frames *frames)
{
    const char *end = bytes + size;
    struct frs_stack_frame head;
    int err = 0;
    while (!err && (size_t)(end - bytes) > sizeof head) {
        memcpy(&head, bytes, sizeof head);
        bytes += sizeof head;
        const char *path = take_text(&bytes, end);
        const char *function = take_text(&bytes, end);
        if (!path || !function)
            break;
        if (head.is_python) {
            struct frs_source_location location = {frs_symbols_keep(symbols, function),
                                                   frs_symbols_keep(symbols, path),
                                                   (int)(head.position & INT32_MAX)};
            err = frs_vec_push(frames, (struct frs_named_frame){location, NULL, true});
        } else if (frames->count > 0 || !is_plumbing(path)) {
            err = add_native(symbols, path, head.position, frames);
        }
    }
    return err;
}
