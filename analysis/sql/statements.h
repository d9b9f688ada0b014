/* Runs a user's SQL on a trace, and prints the results. */
#pragma once

#include "analysis/output/table.h"
#include "analysis/sql/sql.h"
#include "common/vec.h"

struct frs_statements {
    sqlite3 *db;
    enum frs_format format;
    FRS_VEC(char) unfinished; /* lines that do not make a whole statement yet */
    bool has_quit;
    bool joins_results; /* the rows of all statements make one JSON array */
    struct frs_table_writer *writer;
};

/* Takes one line, with or without its newline: SQL, or a command such as .tables. */
int frs_statements_feed(struct frs_statements *statements, const char *line);

/* Runs what is left, which needs no semicolon, and frees it. */
int frs_statements_flush(struct frs_statements *statements);

/* Ends the output and frees all. Returns `err` or its own failure. */
int frs_statements_end(struct frs_statements *statements, int err);
