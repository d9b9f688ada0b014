#include "tools/cli/input.h"

#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "analysis/input/open.h"
#include "schedule/load/load.h"
#include "tools/cli/progress.h"

enum {
    MAX_NOTES_SAID = 16,
    SLOW_OP_COUNT = 1000000
};

static bool is_loss(const struct frs_note_row *note)
{
    return note->kind == FRS_NOTE_PROBLEM || note->kind == FRS_NOTE_DROPPED ||
           note->kind == FRS_NOTE_WARNING;
}

/* Adds up the notes that several processes share. Returns how many sums there are. */
static size_t add_up(const struct frs_trace *trace, bool losses, struct frs_note_row *sums,
                     size_t *left_out)
{
    const struct frs_note_row *notes = frs_trace_rows(trace, FRS_TABLE_NOTES);
    size_t count = 0;
    for (size_t i = 0; i < frs_trace_count(trace, FRS_TABLE_NOTES); i++) {
        if (is_loss(&notes[i]) != losses)
            continue;
        size_t same = 0;
        while (same < count && sums[same].message != notes[i].message)
            same++;
        if (same < count)
            sums[same].count = (int64_t)((uint64_t)sums[same].count + (uint64_t)notes[i].count);
        else if (count < MAX_NOTES_SAID)
            sums[count++] = notes[i];
        else
            ++*left_out;
    }
    return count;
}

void frs_say_notes(const struct frs_trace *trace, bool only_losses)
{
    size_t left_out = 0;
    for (int losses = only_losses; losses <= 1; losses++) {
        struct frs_note_row sums[MAX_NOTES_SAID];
        size_t count = add_up(trace, losses, sums, &left_out);
        for (const struct frs_note_row *note = sums; note < sums + count; note++) {
            const char *kind = frs_word(&frs_note_kinds, note->kind);
            const char *message = frs_trace_text(trace, note->message);
            char times[32] = "";
            if (note->count > 1)
                snprintf(times, sizeof times, " (%" PRId64 ")", note->count);
            frs_say("%s%s: %s", kind ? kind : "note", times, message ? message : "");
        }
    }
    if (left_out)
        frs_say("%zu more notes are in the table notes", left_out);
}

void frs_say_caveats(const struct frs_trace *trace)
{
    if (frs_trace_is_emulated(trace))
        frs_say("%s is emulated, so its times are not a GPU's", frs_trace_name(trace));
    if (frs_trace_is_lossy(trace))
        frs_say("%s is incomplete or lost records, so work may be missing; see its notes table",
                frs_trace_name(trace));
}

static int open_with_progress(const char *const *paths, int count, enum frs_kept_arguments kept,
                              struct frs_trace **trace)
{
    struct frs_progress progress;
    struct frs_import_options options = {.kept_arguments = kept,
                                         .watcher = {frs_progress_step, &progress}};
    bool was_imported;
    frs_progress_begin(&progress, "importing");
    frs_progress_defer_signals(&progress);
    int err = frs_input_open(paths, count, options, trace, &was_imported);
    frs_progress_end(&progress);
    if (err)
        return err;
    /* An analysis knows the sizes of its arrays, and the next process or what-if reuses them. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    if (was_imported) {
        frs_say_notes(*trace, true);
    } else if (frs_trace_meta(*trace, "spool")) {
        frs_say("%s is a copy of an unfinished recording, whose later rows are in %s", paths[0],
                frs_trace_meta(*trace, "spool"));
    }
    return 0;
}

int frs_open_input(const char *path, struct frs_trace **trace)
{
    return open_with_progress(&path, 1, FRS_KEEP_FRESHETS, trace);
}

static int open_all(const char *const *paths, int count, enum frs_kept_arguments kept,
                    struct frs_trace **trace)
{
    int err = open_with_progress(paths, count, kept, trace);
    /* Launchers end idle workers so, which is why this alone does not make a trace lossy. */
    if (!err && frs_trace_meta_int(*trace, "killed") == 1 && !frs_trace_is_lossy(*trace))
        frs_say("a process of %s ended without exiting: see the table notes",
                frs_trace_name(*trace));
    size_t ops = err ? 0 : frs_trace_count(*trace, FRS_TABLE_OPS);
    if (ops >= SLOW_OP_COUNT && isatty(STDERR_FILENO))
        frs_say("analysing the %.1f million ops of %s, at a few seconds a million",
                (double)ops / 1e6, frs_trace_name(*trace));
    return err;
}

int frs_open_for_analysis(const char *const *paths, int count, struct frs_trace **trace)
{
    return open_all(paths, count, FRS_KEEP_FRESHETS, trace);
}

int frs_open_to_copy(const char *path, bool keeps_arguments, struct frs_trace **trace)
{
    int err = open_all(&path, 1, keeps_arguments ? FRS_KEEP_ALL : FRS_KEEP_REQUESTED, trace);
    return err || keeps_arguments ? err : frs_trace_drop_arguments(*trace);
}

int frs_args_part(const struct frs_args *args, struct frs_part *part)
{
    *part = (struct frs_part){
        .range = frs_args_text(args, "range", NULL),
        .has_window = frs_args_has(args, "from") || frs_args_has(args, "until"),
        .from_ns = -FRS_MAX_TIME_NS,
        .to_ns = FRS_MAX_TIME_NS,
    };
    int err = frs_args_duration(args, "from", &part->from_ns);
    if (!err)
        err = frs_args_duration(args, "until", &part->to_ns);
    if (!err && part->from_ns >= part->to_ns)
        err = frs_fail(-EINVAL, "--from must be before --until");
    part->has_rank = frs_args_has(args, "rank");
    err = err ? err : frs_args_int(args, "rank", 0, INT64_MAX, &part->rank);
    return err ? err : frs_args_int(args, "process", 1, INT64_MAX, &part->process_id);
}
