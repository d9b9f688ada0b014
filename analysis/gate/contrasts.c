#include "analysis/gate/contrasts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/output/table.h"
#include "analysis/output/text.h"

enum {
    HASH_DIGITS = 6,
    MAX_NAME_BYTES = 48,
};

struct frs_amount frs_amount(double value, enum frs_unit unit)
{
    static const char *const suffixes[] = {" B", " kB", " MB", " GB", " TB"};
    struct frs_amount amount;
    size_t power = 0;
    for (; unit == FRS_UNIT_BYTES && value >= 1000 && power + 1 < FRS_COUNT(suffixes); power++)
        value /= 1000;
    if (unit == FRS_UNIT_NS)
        snprintf(amount.text, sizeof amount.text, "%s", frs_duration(llround(value)).text);
    else if (unit == FRS_UNIT_BYTES && power == 0)
        snprintf(amount.text, sizeof amount.text, value > 0 && value < 1 ? "<%.0f B" : "%.0f B",
                 value < 1 ? ceil(value) : value);
    else
        snprintf(amount.text, sizeof amount.text,
                 value < 1     ? "%.2g%s"
                 : value < 100 ? "%.3g%s"
                               : "%.0f%s",
                 value, unit == FRS_UNIT_BYTES ? suffixes[power] : "");
    return amount;
}

void frs_drop_hashes(char *text)
{
    while ((text = strchr(text, '<'))) {
        if (strspn(text + 1, "0123456789abcdef") == HASH_DIGITS && text[1 + HASH_DIGITS] == '>')
            memmove(text, text + HASH_DIGITS + 2, strlen(text + HASH_DIGITS + 2) + 1);
        else
            text++;
    }
}

struct cells {
    char text[4][128];
};

static void describe(struct frs_spread spread, enum frs_unit unit, char cell[128])
{
    int length = snprintf(cell, 128, "%s", frs_amount(spread.typical, unit).text);
    if (spread.low != spread.high)
        snprintf(cell + length, 128 - length, " (%s to %s)",
                 frs_amount((double)spread.low, unit).text,
                 frs_amount((double)spread.high, unit).text);
}

static struct cells cells_of(const struct frs_contrast *row)
{
    struct cells cells = {0};
    const char *name = row->name ? row->name : "";
    /* The end of a long name tells more than its namespaces do. */
    size_t skipped = strlen(name) > MAX_NAME_BYTES ? strlen(name) - MAX_NAME_BYTES : 0;
    snprintf(cells.text[0], sizeof cells.text[0], "%s%s%s%.64s", row->figure, row->name ? " " : "",
             skipped ? "..." : "", name + skipped);
    describe(row->base, row->unit, cells.text[1]);
    describe(row->new, row->unit, cells.text[2]);
    double base = row->base.typical, new = row->new.typical;
    if (fabs(new - base) <= 0.005 * base)
        return cells;
    if (base > 0 && new >= 10 * base)
        snprintf(cells.text[3], sizeof cells.text[3], "%.0fx", new / base);
    else if (base > 0 && new > 0)
        snprintf(cells.text[3], sizeof cells.text[3], "%+.0f%%", 100 * (new / base - 1));
    else
        snprintf(cells.text[3], sizeof cells.text[3], "%s", base > 0 ? "gone" : "new");
    return cells;
}

static void write_markdown_rows(const struct frs_contrasts *contrasts, FILE *out)
{
    fputs("\n| ", out);
    frs_text_write(out, FRS_TEXT_MARKDOWN, contrasts->subject);
    fputs(" | Base | New | Change |\n|---|--:|--:|--:|\n", out);
    frs_vec_each(row, &contrasts->rows) {
        struct cells cells = cells_of(row);
        fputs("| ", out);
        frs_text_write(out, FRS_TEXT_MARKDOWN, cells.text[0]);
        fprintf(out, " | %s | %s | %s |\n", cells.text[1], cells.text[2], cells.text[3]);
    }
}

static int write_rows(const struct frs_contrasts *contrasts, enum frs_format format, FILE *out)
{
    const char *const names[] = {contrasts->subject, "base", "new", "change"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(out, format, names, FRS_COUNT(names), &writer);
    if (err)
        return err;
    frs_vec_each(row, &contrasts->rows) {
        struct cells cells = cells_of(row);
        for (size_t i = 0; i < FRS_COUNT(names); i++)
            frs_cell_text(writer, cells.text[i]);
    }
    return frs_table_end(writer);
}

int frs_contrasts_write(const struct frs_contrasts *contrasts, enum frs_text_style style, FILE *out)
{
    bool is_markdown = style == FRS_TEXT_MARKDOWN;
    int err = 0;
    if (contrasts->rows.count && is_markdown)
        write_markdown_rows(contrasts, out);
    else if (contrasts->rows.count)
        err =
            write_rows(contrasts, style == FRS_TEXT_XML ? FRS_FORMAT_HTML : FRS_FORMAT_TABLE, out);
    if (contrasts->ops > 0)
        fprintf(out, "%sCompared %" PRId64 "%% of the new run's %" PRId64 " steady ops.\n%s",
                contrasts->rows.count || is_markdown ? "\n" : "",
                100 * contrasts->compared_ops / contrasts->ops, contrasts->ops,
                is_markdown ? "" : "\n");
    return err;
}

static void write_spread(struct frs_json_writer *json, const char *key, struct frs_spread spread)
{
    frs_json_begin_object(json, key, false);
    frs_json_put_key(json, "typical");
    fprintf(json->out, "%.15g", spread.typical);
    frs_json_put_int(json, "low", spread.low);
    frs_json_put_int(json, "high", spread.high);
    frs_json_end(json);
}

void frs_contrasts_write_json(const struct frs_contrasts *contrasts, struct frs_json_writer *json)
{
    static const char *const units[] = {"count", "bytes", "ns"};
    frs_json_put_int(json, "ops", contrasts->ops);
    frs_json_put_int(json, "compared_ops", contrasts->compared_ops);
    frs_json_put_text(json, "changes_of", contrasts->rows.count ? contrasts->subject : NULL);
    frs_json_begin_array(json, "changes", true);
    frs_vec_each(row, &contrasts->rows) {
        frs_json_begin_object(json, NULL, false);
        frs_json_put_text(json, "figure", row->figure);
        frs_json_put_text(json, "name", row->name);
        frs_json_put_text(json, "unit", units[row->unit]);
        write_spread(json, "base", row->base);
        write_spread(json, "new", row->new);
        frs_json_end(json);
    }
    frs_json_end(json);
}
