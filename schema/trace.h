/*
 * Reads a trace, as it was when opened even if it is still being written. One thread at a time.
 *
 * Times lie within FRS_MAX_TIME_NS. Nothing else about a row can be trusted: an id may refer to a
 * row that is not there, and a WORD may be outside its list.
 */
#pragma once

#include "schema/rows.h"

struct frs_trace;

/* -EMEDIUMTYPE if the file is readable but no trace; -EBADMSG if it is cut off or damaged. */
int frs_trace_open(const char *path, struct frs_trace **out);
/* Accepts NULL. */
void frs_trace_close(struct frs_trace *trace);

/* The name that messages use for it: the path, unless it was renamed. */
const char *frs_trace_name(const struct frs_trace *trace);
int frs_trace_rename(struct frs_trace *trace, const char *name);

/* NULL, or FRS_NULL, if the key is absent. */
const char *frs_trace_meta(const struct frs_trace *trace, const char *key);
int64_t frs_trace_meta_int(const struct frs_trace *trace, const char *key);
/* The keys, for index 0, 1... until NULL. */
const char *frs_trace_meta_key(const struct frs_trace *trace, size_t index);

/* Whether a trace of this version has its programs' arguments though nobody asked for them. */
static inline bool frs_stores_all_arguments(int64_t format_version)
{
    return format_version < 2;
}

/* Cuts such a trace's commands down to the program and its script, in its rows but not its file. */
int frs_trace_drop_arguments(struct frs_trace *trace);

/* Freshet's tracer recorded it, from a program or a replay. Any other was imported. */
static inline bool frs_trace_is_own(const struct frs_trace *trace)
{
    const char *source = frs_trace_meta(trace, "source");
    return source && (strcmp(source, "freshet") == 0 || strcmp(source, "replay") == 0);
}

/* Its calls were kept for only part of the time, so work from before the first may be pending. */
bool frs_trace_is_windowed(const struct frs_trace *trace);

/* Its structure is the program's, but its times are not a GPU's. */
static inline bool frs_trace_is_emulated(const struct frs_trace *trace)
{
    return frs_trace_meta_int(trace, "emulated") == 1;
}

/* Work may be missing: by its completeness, its dropped records or a "problem" note. */
bool frs_trace_is_lossy(const struct frs_trace *trace);

/*
 * The text of a TEXT field, good until the trace is closed; NULL for FRS_NULL. Numbers lie below
 * frs_trace_text_count(). Within one column, equal texts have equal numbers, except in ranges.name.
 */
const char *frs_trace_text(const struct frs_trace *trace, int64_t number);
size_t frs_trace_text_count(const struct frs_trace *trace);

size_t frs_trace_count(const struct frs_trace *trace, enum frs_table table);

/* All rows of a plain table, in order of id, borrowed. There are frs_trace_count() of them. */
const void *frs_trace_rows(const struct frs_trace *trace, enum frs_table table);
/* One row of a plain table, borrowed; NULL if there is none with this id. */
const void *frs_trace_row(const struct frs_trace *trace, enum frs_table table, int64_t id);

/* Gets a row, which lasts until it returns. Anything but 0 ends the scan and is its result. */
typedef int frs_row_visitor(const void *row, void *context);

/* Visits every row of any table, in bounded memory. Ids mostly rise, but need not. */
int frs_trace_scan(struct frs_trace *trace, enum frs_table table, frs_row_visitor *visit,
                   void *context);

/*
 * Gets a row, and a slot that it shares with the nearby rows whose SHAPE columns are the same. The
 * slot begins as UINT32_MAX. Once it holds anything else, those columns of the row are not set.
 */
typedef int frs_shaped_row_visitor(const void *row, uint32_t *slot, void *context);

/* A faster frs_trace_scan() of a chunked table, for a visitor that works once for each shape. */
int frs_trace_scan_shaped(struct frs_trace *trace, enum frs_table table,
                          frs_shaped_row_visitor *visit, void *context);

/* The same as frs_trace_scan() for rows with first_id <= id <= last_id; a stack's frames come
 * innermost first. */
int frs_trace_scan_ids(struct frs_trace *trace, enum frs_table table, int64_t first_id,
                       int64_t last_id, frs_row_visitor *visit, void *context);

/* Copies one row of any table into *row, or returns -ENOENT. Fast for nearby ids. */
int frs_trace_find(struct frs_trace *trace, enum frs_table table, int64_t id, void *row);

/*
 * From now on a scan passes over a damaged chunk, and gives `report` a line that names it, where
 * it would have failed with -EBADMSG.
 */
void frs_trace_skip_damage(struct frs_trace *trace,
                           void (*report)(const char *message, size_t rows, void *context),
                           void *context);
