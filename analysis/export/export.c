#include "analysis/export/export.h"

#include <string.h>

enum {
    ROWS_PER_STEP = 1 << 12
};

/* Each pass over a table meets the same chunks again. */
static void remember_damage(const char *message, size_t rows, void *context)
{
    struct frs_export *export = context;
    (void)rows;
    frs_dictionary_add(&export->damage, message, strlen(message));
}

void frs_export_skip_damage(struct frs_export *export)
{
    frs_trace_skip_damage(export->trace, remember_damage, export);
}

int frs_export_advance(struct frs_export *export)
{
    if (++export->rows_done % ROWS_PER_STEP)
        return 0;
    /* The views and arrows that come last are about two for each op. */
    size_t total = 2 * frs_trace_count(export->trace, FRS_TABLE_OPS);
    for (enum frs_table table = 0; table < FRS_TABLE_COUNT; table++)
        total += frs_trace_count(export->trace, table);
    return export->watcher.step((double)export->rows_done /
                                    (double)FRS_MAX(total, export->rows_done),
                                export->watcher.context);
}
