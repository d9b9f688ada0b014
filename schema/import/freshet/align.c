#include "schema/import/freshet/align.h"

#include <inttypes.h>
#include <string.h>

/* By the wall clocks. Returns the common origin, or FRS_NULL if no part has a date. */
static int64_t align(struct frs_recording *recording, struct frs_merge_part *parts, size_t count)
{
    int64_t origin_unix_ns = FRS_NULL;
    for (struct frs_merge_part *part = parts; part < parts + count; part++) {
        if (origin_unix_ns == FRS_NULL ||
            (part->origin_unix_ns != FRS_NULL && part->origin_unix_ns < origin_unix_ns))
            origin_unix_ns = part->origin_unix_ns;
    }
    for (struct frs_merge_part *part = parts; count > 1 && part < parts + count; part++) {
        if (part->origin_unix_ns != FRS_NULL &&
            !__builtin_sub_overflow(part->origin_unix_ns, origin_unix_ns, &part->shift_ns) &&
            part->shift_ns < FRS_MAX_TIME_NS / 2)
            continue;
        part->shift_ns = 0;
        frs_recording_note(recording, FRS_NOTE_UNKNOWN, 1,
                           "%s has no date near the others', and begins at 0", part->input->name);
    }
    return origin_unix_ns;
}

/* Returns how much later the origin becomes, so that it is still the earliest part's. */
static int64_t apply_offsets(struct frs_recording *recording, struct frs_merge_part *parts,
                             const struct frs_clock *clocks, size_t count)
{
    bool is_any_moved = false;
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const char *name = basename(parts[i].input->name);
        frs_recording_note(recording, FRS_NOTE_UNKNOWN, clocks[i].is_doubtful,
                           "%s shares too few collectives with the others to check its clock",
                           name);
        int64_t offset_ns = clocks[i].offset_ns == FRS_NULL ? 0 : clocks[i].offset_ns;
        frs_recording_note(recording, FRS_NOTE_INFO, offset_ns != 0,
                           "%s was moved by %+" PRId64
                           " ns, so that its collectives end with the others'",
                           name, offset_ns);
        is_any_moved = is_any_moved || offset_ns;
        parts[i].shift_ns += offset_ns;
        earliest_ns = FRS_MIN(earliest_ns, parts[i].shift_ns);
    }
    for (size_t i = 0; is_any_moved && i < count; i++) {
        parts[i].offset_ns = clocks[i].offset_ns;
        parts[i].shift_ns -= earliest_ns;
    }
    return earliest_ns;
}

void frs_align_parts(struct frs_recording *recording, struct frs_merge_part *parts, size_t count,
                     frs_clock_estimator *estimate, int64_t shift_ns)
{
    int64_t origin_unix_ns = align(recording, parts, count);
    int64_t later_ns = 0;
    if (estimate && count > 1) {
        struct frs_clock *clocks = calloc(count, sizeof *clocks);
        for (size_t i = 0; clocks && i < count; i++) {
            bool goes_on = i > 0 && parts[i].process == parts[i - 1].process;
            clocks[i] =
                (struct frs_clock){parts[i].input->path, goes_on ? clocks[i - 1].cycle + 1 : 0,
                                   parts[i].shift_ns, FRS_NULL, false};
        }
        if (frs_recording_check(recording,
                                clocks ? estimate(clocks, count, frs_recording_pause(recording))
                                       : frs_fail_memory()) &&
            clocks)
            later_ns = apply_offsets(recording, parts, clocks, count);
        free(clocks);
    }
    for (size_t i = 0; i < count; i++)
        parts[i].shift_ns += shift_ns;
    if (origin_unix_ns != FRS_NULL &&
        !__builtin_add_overflow(origin_unix_ns, later_ns - shift_ns, &origin_unix_ns))
        frs_writer_meta_int(recording->writer, "origin_unix_ns", origin_unix_ns);
}
