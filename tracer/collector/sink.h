/*
 * Where the collector puts rows: a journal that the output thread turns into the file, or that a
 * flight recorder keeps in memory. Once memory has run out, the trace is marked incomplete.
 */
#pragma once

#include "tracer/collector/output.h"

struct frs_sink;

/* With `keep_ns` it is a flight recorder. The output is borrowed; with NULL, rows go nowhere. */
struct frs_sink *frs_sink_new(struct frs_output *output, int64_t origin_ns, int64_t keep_ns);
void frs_sink_free(struct frs_sink *sink);

/* The number of a text, for a TEXT field; FRS_NULL for NULL. */
int64_t frs_sink_text(struct frs_sink *sink, const char *text);
const char *frs_sink_text_at(const struct frs_sink *sink, int64_t number);

/* The next unused id of a table, or the first of `count`. */
int64_t frs_sink_new_id(struct frs_sink *sink, enum frs_table table);
int64_t frs_sink_new_ids(struct frs_sink *sink, enum frs_table table, int64_t count);
int64_t frs_sink_new_graph_id(struct frs_sink *sink);
int64_t frs_sink_new_access_set_id(struct frs_sink *sink);

/* As their namesakes in schema/writer.h. */
void frs_sink_add(struct frs_sink *sink, enum frs_table table, const void *row);
void frs_sink_add_pending(struct frs_sink *sink, enum frs_table table, const void *row);
void frs_sink_note(struct frs_sink *sink, int64_t process_id, enum frs_note_kind kind,
                   int64_t count, const char *message);
void frs_sink_meta(struct frs_sink *sink, const char *key, int64_t value);

/* A row that a flight recorder never forgets. */
void frs_sink_add_lasting(struct frs_sink *sink, enum frs_table table, const void *row);

/* A range's name is given as it is, because it may never come again. */
void frs_sink_add_range(struct frs_sink *sink, const struct frs_range_row *row, const char *name,
                        bool is_pending);

/* While this is on, the rows added are unfinished: a flight recorder counts them as pending. */
void frs_sink_set_unfinished(struct frs_sink *sink, bool is_on);

/* Takes the result of something that allocates, and returns true if it is 0. */
bool frs_sink_check(struct frs_sink *sink, int err);

/* Hands over a commit, a save or the finish, with the pending rows given since the last one. */
void frs_sink_request(struct frs_sink *sink, struct frs_write_request request);

/* Lets a flight recorder forget what is too old, and also older than any pending work. */
void frs_sink_forget(struct frs_sink *sink, int64_t oldest_pending_ns);

struct frs_tally {
    int64_t rows[FRS_TABLE_COUNT];
    int64_t dropped;
    int64_t untimed;
    int64_t problems;
};

const struct frs_tally *frs_sink_tally(const struct frs_sink *sink);
