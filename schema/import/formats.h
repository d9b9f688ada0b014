/*
 * The formats that can be imported. To add one, give it a folder here with a test and a reader, and
 * a row in the table of formats.c. The reader adds what it finds to a recording, as nsys/ does.
 */
#pragma once

#include "schema/import/recording/recording.h"
#include "schema/import/select.h"
#include "schema/import/source.h"

struct frs_input {
    struct frs_source *source; /* past any byte-order mark, white space and comments */
    sqlite3 *db;               /* NULL unless it is an SQLite file */
};

typedef bool frs_input_test(const struct frs_input *input);
/* Fills recording->writer, and leaves any failure in recording->err. */
typedef void frs_input_reader(struct frs_recording *recording, struct frs_input *input);

bool frs_is_sqlite(const struct frs_source *source);

/*
 * Writes what the source holds as a trace, in whatever format its content shows. An SQLite file is
 * opened again at `path`. Messages call it `name`.
 */
int frs_convert(struct frs_source *source, const char *path, const char *name, const char *draft,
                struct frs_import_options options);
