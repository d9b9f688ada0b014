/* Where the collector puts rows. Memory that runs out is reported when the trace is finished. */
#pragma once

#include "schema/rows.h"

struct frs_sink;

/* The number of a text, for a TEXT field; FRS_NULL for NULL. */
int64_t frs_sink_text(struct frs_sink *sink, const char *text);

/* The next unused id of a table. */
int64_t frs_sink_new_id(struct frs_sink *sink, enum frs_table table);

/* As frs_writer_add() and frs_writer_note(). */
void frs_sink_add(struct frs_sink *sink, enum frs_table table, const void *row);
void frs_sink_note(struct frs_sink *sink, int64_t process_id, enum frs_note_kind kind,
                   int64_t count, const char *message);
