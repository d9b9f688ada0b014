/* A plain table of count and time by name, which any SQLite client can read, and at once. */
#pragma once

#include "schema/write/texts.h"

struct frs_total {
    int64_t name;
    int64_t count;
    int64_t total_ns, min_ns, max_ns; /* of those that have times; FRS_NULL if none has */
    bool is_stored;
};

struct frs_totals {
    sqlite3_stmt *store;
    FRS_VEC(struct frs_total) rows;
    struct frs_map by_name;
};

int frs_totals_open(struct frs_totals *totals, sqlite3 *db, const char *table,
                    const char *name_column);
void frs_totals_close(struct frs_totals *totals);

int frs_totals_add(struct frs_totals *totals, int64_t name, int64_t start_ns, int64_t end_ns);
int frs_totals_flush(struct frs_totals *totals, const struct frs_text_writer *texts);
