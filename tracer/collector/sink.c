#include "tracer/collector/sink.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/dictionary.h"

enum {
    FLIGHT_RECORDER_BYTES = 64 << 20
};

/* Adds up between requests. */
struct note {
    struct frs_note_row row;
    bool is_due;
};

struct frs_sink {
    struct frs_output *output;
    int64_t origin_ns;
    int64_t keep_ns;
    int64_t evicted_until_ns; /* by lack of room */
    bool is_out_of_memory;
    enum frs_entry_kind row_kind;

    struct frs_journal rows;
    struct frs_journal lasting; /* what a flight recorder never forgets */
    struct frs_journal pending;

    struct frs_dictionary texts;
    struct frs_dictionary note_keys;
    FRS_VEC(struct note) notes; /* by the number of their key */
    int64_t last_ids[FRS_TABLE_COUNT];
    int64_t last_graph_id, last_access_set_id;
    struct frs_tally tally;
};

struct frs_sink *frs_sink_new(struct frs_output *output, int64_t origin_ns, int64_t keep_ns)
{
    struct frs_sink *sink = calloc(1, sizeof *sink);
    if (sink) {
        sink->output = output;
        sink->origin_ns = origin_ns;
        sink->keep_ns = keep_ns;
    }
    return sink;
}

void frs_sink_free(struct frs_sink *sink)
{
    if (!sink)
        return;
    frs_journal_free(&sink->rows);
    frs_journal_free(&sink->lasting);
    frs_journal_free(&sink->pending);
    frs_dictionary_free(&sink->texts);
    frs_dictionary_free(&sink->note_keys);
    frs_vec_free(&sink->notes);
    free(sink);
}

bool frs_sink_check(struct frs_sink *sink, int err)
{
    sink->is_out_of_memory |= err != 0;
    return !err;
}

static void send(struct frs_sink *sink, struct frs_write_request request)
{
    if (sink->output)
        frs_sink_check(sink, frs_output_request(sink->output, request));
    else
        frs_blocks_free(&request.blocks);
}

static void pass_on_sealed_rows(struct frs_sink *sink)
{
    struct frs_journal *rows = &sink->rows;
    if (!sink->keep_ns) {
        struct frs_write_request request = {.kind = FRS_OUTPUT_APPEND, .blocks = rows->sealed};
        rows->sealed = (frs_block_list){0};
        rows->sealed_bytes = 0;
        send(sink, request);
        return;
    }
    while (rows->sealed_bytes > FLIGHT_RECORDER_BYTES) {
        sink->evicted_until_ns = rows->sealed.items[0]->sealed_ns;
        frs_journal_forget(rows, 1);
    }
}

static void add_passing(struct frs_sink *sink, const struct frs_entry *entry)
{
    frs_sink_check(sink, frs_journal_add(&sink->rows, entry));
    if (sink->rows.sealed_bytes > (sink->keep_ns ? FLIGHT_RECORDER_BYTES : 0))
        pass_on_sealed_rows(sink);
}

static void add_lasting(struct frs_sink *sink, const struct frs_entry *entry)
{
    if (sink->keep_ns)
        frs_sink_check(sink, frs_journal_add(&sink->lasting, entry));
    else
        add_passing(sink, entry);
}

int64_t frs_sink_text(struct frs_sink *sink, const char *text)
{
    /* After a failure the journal may lack a text, and later numbers would be off by one. */
    if (!text || sink->is_out_of_memory)
        return FRS_NULL;
    size_t known = sink->texts.words.count;
    int64_t number = frs_dictionary_add(&sink->texts, text, strlen(text));
    if (!frs_sink_check(sink, number < 0))
        return FRS_NULL;
    if (sink->texts.words.count > known)
        add_lasting(sink, &(struct frs_entry){.kind = FRS_ENTRY_TEXT, .text = text});
    return number;
}

const char *frs_sink_text_at(const struct frs_sink *sink, int64_t number)
{
    return (uint64_t)number < sink->texts.words.count ? sink->texts.words.items[number].bytes
                                                      : NULL;
}

int64_t frs_sink_new_ids(struct frs_sink *sink, enum frs_table table, int64_t count)
{
    sink->last_ids[table] += count;
    return sink->last_ids[table] - count + 1;
}

int64_t frs_sink_new_id(struct frs_sink *sink, enum frs_table table)
{
    return ++sink->last_ids[table];
}

int64_t frs_sink_new_graph_id(struct frs_sink *sink)
{
    return ++sink->last_graph_id;
}

int64_t frs_sink_new_access_set_id(struct frs_sink *sink)
{
    return ++sink->last_access_set_id;
}

void frs_sink_set_unfinished(struct frs_sink *sink, bool is_on)
{
    sink->row_kind = is_on && sink->keep_ns ? FRS_ENTRY_PENDING : FRS_ENTRY_ROW;
}

void frs_sink_add(struct frs_sink *sink, enum frs_table table, const void *row)
{
    struct frs_entry entry = {sink->row_kind, table, row, NULL};
    sink->tally.rows[table]++;
    if (table == FRS_TABLE_CALLS || table == FRS_TABLE_OPS || table == FRS_TABLE_EVENTS ||
        table == FRS_TABLE_STALLS || table == FRS_TABLE_ALLOCATIONS ||
        table == FRS_TABLE_ACCESSES || table == FRS_TABLE_HOST_ACCESSES ||
        table == FRS_TABLE_WINDOWS)
        add_passing(sink, &entry);
    else
        add_lasting(sink, &entry);
}

void frs_sink_add_lasting(struct frs_sink *sink, enum frs_table table, const void *row)
{
    sink->tally.rows[table]++;
    add_lasting(sink, &(struct frs_entry){FRS_ENTRY_ROW, table, row, NULL});
}

void frs_sink_add_pending(struct frs_sink *sink, enum frs_table table, const void *row)
{
    struct frs_entry entry = {FRS_ENTRY_PENDING, table, row, NULL};
    frs_sink_check(sink, frs_journal_add(&sink->pending, &entry));
}

void frs_sink_add_range(struct frs_sink *sink, const struct frs_range_row *row, const char *name,
                        bool is_pending)
{
    struct frs_entry entry = {FRS_ENTRY_ROW, FRS_TABLE_RANGES, row, name};
    if (is_pending) {
        entry.kind = FRS_ENTRY_PENDING;
        frs_sink_check(sink, frs_journal_add(&sink->pending, &entry));
    } else {
        sink->tally.rows[FRS_TABLE_RANGES]++;
        add_passing(sink, &entry);
    }
}

void frs_sink_note(struct frs_sink *sink, int64_t process_id, enum frs_note_kind kind,
                   int64_t count, const char *message)
{
    sink->tally.dropped += kind == FRS_NOTE_DROPPED ? count : 0;
    sink->tally.untimed += kind == FRS_NOTE_UNTIMED ? count : 0;
    sink->tally.problems += kind == FRS_NOTE_PROBLEM;
    struct frs_note_row key = {
        .process_id = process_id, .kind = kind, .message = frs_sink_text(sink, message)};
    if (key.message == FRS_NULL ||
        !frs_sink_check(sink, frs_vec_reserve(&sink->notes, sink->notes.count + 1)))
        return;
    int64_t number = frs_dictionary_add(&sink->note_keys, &key, sizeof key);
    if (!frs_sink_check(sink, number < 0))
        return;
    if ((size_t)number == sink->notes.count)
        sink->notes.items[sink->notes.count++] = (struct note){.row = key};
    sink->notes.items[number].row.count += count;
    sink->notes.items[number].is_due = true;
}

static void add_meta(struct frs_sink *sink, const char *key, int64_t value, bool lasts)
{
    char text[128];
    snprintf(text, sizeof text, "%s=%" PRId64, key, value);
    struct frs_entry entry = {.kind = FRS_ENTRY_META, .text = text};
    if (lasts)
        add_lasting(sink, &entry);
    else
        frs_sink_check(sink, frs_journal_add(&sink->pending, &entry));
}

void frs_sink_meta(struct frs_sink *sink, const char *key, int64_t value)
{
    add_meta(sink, key, value, true);
}

static void add_note(struct frs_sink *sink, const struct frs_note_row *row, const char *message)
{
    struct frs_entry entry = {FRS_ENTRY_NOTE, FRS_TABLE_NOTES, row, message};
    frs_sink_check(sink, frs_journal_add(&sink->pending, &entry));
}

/* A live writer adds counts up itself, whereas each snapshot starts from nothing. */
static void add_notes(struct frs_sink *sink)
{
    frs_vec_each(note, &sink->notes) {
        if (note->is_due)
            add_note(sink, &note->row, sink->texts.words.items[note->row.message].bytes);
        if (!sink->keep_ns) {
            note->row.count = 0;
            note->is_due = false;
        }
    }
    struct frs_note_row row = {.process_id = FRS_NULL, .kind = FRS_NOTE_PROBLEM, .count = 1};
    if (sink->is_out_of_memory)
        add_note(sink, &row, "the collector ran out of memory");
}

static int64_t choose_cutoff(struct frs_sink *sink, int64_t now)
{
    int64_t cutoff_ns = now - sink->keep_ns;
    if (sink->evicted_until_ns > cutoff_ns) {
        cutoff_ns = sink->evicted_until_ns;
        struct frs_note_row row = {.process_id = FRS_NULL, .kind = FRS_NOTE_INFO, .count = 1};
        add_note(sink, &row, "the flight recorder's memory holds less time than was asked for");
    }
    if (cutoff_ns > sink->origin_ns)
        add_meta(sink, "windowed", 1, false);
    return cutoff_ns - sink->origin_ns;
}

void frs_sink_request(struct frs_sink *sink, struct frs_write_request request)
{
    int64_t now = frs_now_ns();
    add_notes(sink);
    add_meta(sink, "end_ns", now - sink->origin_ns, false);
    if (sink->keep_ns)
        request.cutoff_ns = choose_cutoff(sink, now);
    frs_sink_check(sink, frs_journal_share(&sink->lasting, &request.blocks) ||
                             frs_journal_share(&sink->rows, &request.blocks) ||
                             frs_journal_share(&sink->pending, &request.blocks));
    frs_journal_free(&sink->pending);
    if (!sink->keep_ns)
        frs_journal_free(&sink->rows);
    request.is_complete &= !sink->is_out_of_memory;
    send(sink, request);
}

void frs_sink_forget(struct frs_sink *sink, int64_t oldest_pending_ns)
{
    int64_t too_old_ns = FRS_MIN(frs_now_ns() - sink->keep_ns, oldest_pending_ns);
    size_t count = 0;
    while (count < sink->rows.sealed.count &&
           sink->rows.sealed.items[count]->sealed_ns < too_old_ns)
        count++;
    frs_journal_forget(&sink->rows, count);
}

const struct frs_tally *frs_sink_tally(const struct frs_sink *sink)
{
    return &sink->tally;
}
