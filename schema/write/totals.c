#include "schema/write/totals.h"

int frs_totals_open(struct frs_totals *totals, sqlite3 *db, const char *table,
                    const char *name_column)
{
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql,
                        "CREATE TABLE %s(%s TEXT, count INTEGER, total_ns INTEGER, "
                        "min_ns INTEGER, max_ns INTEGER)",
                        table, name_column);
    int err = frs_db_run_built(db, sql);
    if (err)
        return err;
    sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql,
                        "REPLACE INTO %s(rowid, %s, count, total_ns, min_ns, max_ns) "
                        "VALUES (?, ?, ?, ?, ?, ?)",
                        table, name_column);
    return frs_db_prepare_built(db, sql, &totals->store);
}

void frs_totals_close(struct frs_totals *totals)
{
    sqlite3_finalize(totals->store);
    frs_vec_free(&totals->rows);
    frs_map_free(&totals->by_name);
}

int frs_totals_add(struct frs_totals *totals, int64_t name, int64_t start_ns, int64_t end_ns)
{
    int64_t index = frs_map_get(&totals->by_name, name, -1);
    if (index < 0) {
        index = (int64_t)totals->rows.count;
        struct frs_total fresh = {name, 0, FRS_NULL, FRS_NULL, FRS_NULL, false};
        if (frs_vec_push(&totals->rows, fresh) || frs_map_put(&totals->by_name, name, index))
            return -ENOMEM;
    }
    struct frs_total *total = &totals->rows.items[index];
    total->count++;
    total->is_stored = false;
    if (start_ns == FRS_NULL || end_ns == FRS_NULL)
        return 0;
    int64_t ns = end_ns - start_ns;
    bool is_first = total->min_ns == FRS_NULL;
    total->total_ns = is_first ? ns : frs_wrapping_add(total->total_ns, ns);
    total->min_ns = is_first ? ns : FRS_MIN(total->min_ns, ns);
    total->max_ns = FRS_MAX(total->max_ns, ns);
    return 0;
}

int frs_totals_flush(struct frs_totals *totals, const struct frs_text_writer *texts)
{
    frs_vec_each(total, &totals->rows) {
        if (total->is_stored)
            continue;
        sqlite3_bind_int64(totals->store, 1, total - totals->rows.items + 1);
        sqlite3_bind_text(totals->store, 2, frs_text_writer_find(texts, total->name), -1,
                          SQLITE_STATIC);
        frs_db_bind_int(totals->store, 3, total->count);
        frs_db_bind_int(totals->store, 4, total->total_ns);
        frs_db_bind_int(totals->store, 5, total->min_ns);
        frs_db_bind_int(totals->store, 6, total->max_ns);
        int err = frs_db_finish(totals->store);
        if (err)
            return err;
        total->is_stored = true;
    }
    return 0;
}
