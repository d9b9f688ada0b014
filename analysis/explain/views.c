#include "analysis/explain/views.h"

#include "schema/processes.h"

/* What is left of a process's analysis. */
struct summary {
    struct frs_derivation rows[FRS_MOST_VIEWS];
    struct frs_dictionary texts;
    bool lacks_range;
};

struct pass {
    struct frs_views *views;
    bool is_due[FRS_MOST_VIEWS];
    struct summary **summaries; /* by process */
    bool has_range;
};

static int focus(const struct frs_views *views, struct frs_analysis *analysis)
{
    return views->has_focus && !analysis->focus.calls
               ? frs_focus_on(analysis, &views->part, views->wants_steady)
               : 0;
}

static int summarise(struct frs_trace *process, size_t number, void *context)
{
    const struct pass *pass = context;
    struct summary *summary = pass->summaries[number] = calloc(1, sizeof *summary);
    if (!summary)
        return frs_fail_memory();
    struct frs_analysis analysis = {.trace = process, .peers = &pass->views->peers};
    int err = focus(pass->views, &analysis);
    summary->lacks_range = err == -ENOENT;
    for (size_t i = 0; !err && frs_derived_tables[i]; i++)
        err = pass->is_due[i] ? frs_derive(&analysis, frs_derived_tables[i], &summary->rows[i]) : 0;
    summary->texts = analysis.texts;
    analysis.texts = (struct frs_dictionary){0};
    frs_analysis_close(&analysis);
    return summary->lacks_range ? 0 : err;
}

static void free_summary(struct summary **summary)
{
    for (size_t i = 0; *summary && i < FRS_MOST_VIEWS; i++)
        frs_derivation_free(&(*summary)->rows[i]);
    if (*summary)
        frs_dictionary_free(&(*summary)->texts);
    free(*summary);
    *summary = NULL;
}

static int append_rows(const struct frs_derived_table *table, struct frs_derivation *rows,
                       const int64_t *new_texts, struct frs_derivation *all)
{
    for (int column = 0; column < table->column_count; column++) {
        /* Rows that the join makes anew have no texts yet. */
        if (!table->columns[column].is_text || table->recipe.makes_rows_in_join)
            continue;
        for (size_t i = column; i < rows->cells.count; i += table->column_count)
            rows->cells.items[i] =
                rows->cells.items[i] == FRS_NULL ? FRS_NULL : new_texts[rows->cells.items[i]];
    }
    frs_vec_each(leg, &rows->legs) {
        leg->end_cell += all->cells.count;
        leg->leg.earlier += leg->leg.earlier == FRS_NONE ? 0 : all->legs.count;
    }
    return frs_vec_append(&all->cells, &rows->cells) ?: frs_vec_append(&all->legs, &rows->legs);
}

static int gather(size_t number, void *context)
{
    struct pass *pass = context;
    struct summary *summary = pass->summaries[number];
    pass->has_range |= !summary->lacks_range;
    int64_t *new_texts = calloc(summary->texts.words.count + 1, sizeof *new_texts);
    int err = new_texts ? 0 : frs_fail_memory();
    for (size_t i = 0; !err && i < summary->texts.words.count; i++) {
        struct frs_dictionary_word word = summary->texts.words.items[i];
        new_texts[i] = frs_dictionary_add(&pass->views->whole.texts, word.bytes, word.size);
        err = (int)FRS_MIN(new_texts[i], 0);
    }
    for (size_t i = 0; !err && frs_derived_tables[i]; i++)
        if (pass->is_due[i])
            err = append_rows(frs_derived_tables[i], &summary->rows[i], new_texts,
                              &pass->views->tables[i].rows);
    free(new_texts);
    free_summary(&pass->summaries[number]);
    return err;
}

static int derive_by_process(struct pass *pass)
{
    struct frs_views *views = pass->views;
    size_t count = frs_process_count(views->whole.trace);
    if (!(pass->summaries = calloc(count, sizeof(struct summary *))))
        return frs_fail_memory();
    int err = frs_visit_processes(
        views->whole.trace,
        &(struct frs_process_visitor){summarise, gather, pass, views->part.process_id});
    for (size_t i = 0; i < count; i++)
        free_summary(&pass->summaries[i]);
    free(pass->summaries);
    return err || pass->has_range ? err
                                  : frs_fail(-ENOENT, "no range is named %s", views->part.range);
}

static void add_cell(const struct frs_column *column, int64_t value, int64_t *total)
{
    if (strcmp(column->name, "first_ns") == 0)
        *total = FRS_MIN(*total, value);
    else if (strcmp(column->name, "last_ns") == 0)
        *total = FRS_MAX(*total, value);
    else if (__builtin_add_overflow(*total, value, total))
        *total = INT64_MAX;
}

static int add_up(const struct frs_derived_table *table, struct frs_derivation *all)
{
    struct frs_derivation totals = {.analysis = all->analysis, .width = all->width};
    int key_width = table->recipe.key_width;
    for (size_t first = 0; !totals.err && first < all->cells.count; first += all->width) {
        const int64_t *row = all->cells.items + first;
        size_t before = totals.cells.count;
        int64_t *cells = frs_group(&totals, row, key_width);
        for (int i = key_width; cells && i < all->width; i++) {
            if (totals.cells.count > before)
                cells[i - key_width] = row[i];
            else
                add_cell(&table->columns[i], row[i], &cells[i - key_width]);
        }
    }
    frs_derivation_free(all);
    *all = totals;
    return totals.err;
}

static int join(const struct frs_derived_table *table, struct frs_derivation *all)
{
    int err = table->recipe.join ? table->recipe.join(all) : 0;
    err = err || !table->recipe.key_width ? err : add_up(table, all);
    frs_vec_free(&all->legs);
    frs_map_free(&all->groups);
    return err ? err : all->analysis->err;
}

static int find_peers(struct frs_views *views)
{
    int err = views->peers.by_op_id ? 0 : frs_find_peers(views->whole.trace, &views->peers);
    if (err)
        frs_peers_free(&views->peers);
    return err;
}

static int run_pass(struct frs_views *views, size_t table, bool takes_wanted)
{
    struct pass pass = {.views = views};
    struct frs_analysis *whole = &views->whole;
    bool needs_peers = false;
    for (size_t i = 0; frs_derived_tables[i]; i++) {
        struct frs_view_table *view = &views->tables[i];
        pass.is_due[i] = i == table || (takes_wanted && view->is_wanted && !view->is_derived);
        needs_peers |= pass.is_due[i] && frs_derived_tables[i]->recipe.needs_peers;
        if (pass.is_due[i])
            view->rows = (struct frs_derivation){.analysis = whole,
                                                 .width = frs_derived_tables[i]->column_count};
    }
    int err;
    if (frs_process_count(whole->trace) > 1)
        err = (needs_peers ? find_peers(views) : 0) ?: derive_by_process(&pass);
    else if (!(err = focus(views, whole)))
        err = frs_derive(whole, frs_derived_tables[table], &views->tables[table].rows);
    for (size_t i = 0; frs_derived_tables[i]; i++) {
        if (!pass.is_due[i])
            continue;
        views->tables[i].rows.collectives =
            views->peers.by_op_id ? &views->peers.collectives : &whole->collectives;
        err = err ? err : join(frs_derived_tables[i], &views->tables[i].rows);
        views->tables[i].is_derived = !err;
        if (err)
            frs_derivation_free(&views->tables[i].rows);
    }
    return err;
}

int frs_views_derive(struct frs_views *views, size_t table)
{
    if (views->tables[table].is_derived)
        return 0;
    bool has_many = frs_process_count(views->whole.trace) > 1;
    int err = run_pass(views, table, has_many);
    for (size_t i = 0; i < FRS_MOST_VIEWS; i++)
        views->tables[i].is_wanted = false;
    /* A limit may be that of a table which some earlier statement named and never read. */
    return err == -E2BIG && has_many && !views->tables[table].is_derived
               ? run_pass(views, table, false)
               : err;
}

int frs_views_open_whole(struct frs_views *views)
{
    return frs_analysis_open(&views->whole) ?: focus(views, &views->whole);
}

void frs_views_close(struct frs_views *views)
{
    for (size_t i = 0; i < FRS_MOST_VIEWS; i++)
        frs_derivation_free(&views->tables[i].rows);
    frs_analysis_close(&views->whole);
    frs_peers_free(&views->peers);
}
