#include "analysis/report/report.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/output/json.h"
#include "analysis/output/text.h"
#include "analysis/report/sections.h"

enum {
    MAX_COLUMNS = 12,
    MAX_HEADING_BYTES = 32,
    BRIEF_BYTES = 44,
    LONG_BRIEF_BYTES = 76,
};

/* Each shows the view of its name in sections.sql. */
static const struct section {
    const char *name;
    const char *title; /* heads its first column in a table */
    bool is_whole;     /* short by nature, and misleading if cut to the top rows */
    int table_columns; /* that the whole report has room for; 0 for all */
    int name_bytes;    /* in a table; 0 for BRIEF_BYTES */
} sections[] = {
    {"in_flight", "In flight", .is_whole = false},
    {"steps", "Steps", .is_whole = false},
    {"devices", "Devices", .is_whole = false},
    {"idle", "Idle by cause", .is_whole = true},
    {"critical_path", "Critical path", .is_whole = false},
    {"host", "Host was late in", .is_whole = false},
    {"kernels", "Kernels and copies", .is_whole = false},
    {"sequences", "Kernels that come together", .name_bytes = LONG_BRIEF_BYTES},
    {"copies", "Copies", .is_whole = false},
    {"streams", "Streams", .is_whole = false},
    {"ranges", "Ranges", .is_whole = false},
    {"operators", "Operators", .table_columns = 5},
    {"blocking_calls", "Blocked the host", .is_whole = false},
    {"launch_bound", "Launch-bound", .is_whole = false},
    {"outlier_step", "Slowest step", .is_whole = false},
    {"collectives", "Rank, by least wait", .is_whole = false},
    {0},
};

struct report {
    sqlite3 *db;
    const struct frs_report_layout *options;
    FILE *out;
    struct frs_json_writer json;
    const struct section *section;
    struct frs_table_writer *writer;
    char headings[MAX_COLUMNS][MAX_HEADING_BYTES];
    const char *heading_list[MAX_COLUMNS];
    int64_t row_number;
    bool has_ops;
};

struct brief {
    char text[LONG_BRIEF_BYTES + 1];
};

/* Keeps both ends of a long name, since namespaces lead and what tells names apart often trails. */
static struct brief brief(const char *name, int bytes)
{
    struct brief result;
    size_t length = strlen(name);
    if (length <= (size_t)bytes) {
        memcpy(result.text, name, length + 1);
        return result;
    }
    int head = bytes / 3;
    const char *tail = name + length - (bytes - head - 3);
    while (head > 0 && (name[head] & 0xc0) == 0x80)
        head--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    snprintf(result.text, sizeof result.text, "%.*s...%s", head, name, tail);
    return result;
}

static void sql_brief(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const char *name = (const char *)sqlite3_value_text(argv[0]);
    if (name)
        sqlite3_result_text(context, brief(name, BRIEF_BYTES).text, -1, SQLITE_TRANSIENT);
}

static void sql_duration(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    sqlite3_result_text(context, frs_duration(sqlite3_value_int64(argv[0])).text, -1,
                        SQLITE_TRANSIENT);
}

static bool is_table(const struct report *report)
{
    return frs_format_is_for_people(report->options->format);
}

/* Sections have different columns, so one CSV file holds them as a cell a line. */
static bool is_long_csv(const struct report *report)
{
    return report->options->format == FRS_FORMAT_CSV && !report->options->section;
}

static int count_columns(const struct report *report, sqlite3_stmt *statement)
{
    int shown = is_table(report) && !report->options->section ? report->section->table_columns : 0;
    return shown ? shown : sqlite3_column_count(statement);
}

static bool is_duration(const char *column)
{
    size_t length = strlen(column);
    return length > 3 && strcmp(column + length - 3, "_ns") == 0;
}

static int begin_table(struct report *report, sqlite3_stmt *statement)
{
    int count = count_columns(report, statement);
    for (int i = 0; i < count; i++) {
        const char *name =
            i == 0 && is_table(report) ? report->section->title : sqlite3_column_name(statement, i);
        char *heading = report->headings[i];
        int length = (int)strlen(name) - (is_table(report) && is_duration(name) ? 3 : 0);
        snprintf(heading, MAX_HEADING_BYTES, "%.*s", length, name);
        if (is_table(report) && strcmp(name, "gb_per_s") == 0)
            snprintf(heading, MAX_HEADING_BYTES, "GB/s");
        for (char *underscore; is_table(report) && (underscore = strchr(heading, '_'));)
            *underscore = ' ';
        report->heading_list[i] = heading;
    }
    return frs_table_begin(report->out, report->options->format, report->heading_list, count,
                           &report->writer);
}

static void begin_long_row(struct report *report, const char *section, const char *column)
{
    frs_cell_text(report->writer, section);
    frs_cell_int(report->writer, report->row_number);
    frs_cell_text(report->writer, column);
}

static int add_row(sqlite3_stmt *row, void *context)
{
    struct report *report = context;
    if (report->row_number++ == 0 && is_table(report) && !report->options->section)
        putc('\n', report->out);
    for (int i = 0; i < count_columns(report, row); i++) {
        const char *column = sqlite3_column_name(row, i);
        int type = sqlite3_column_type(row, i);
        if (is_long_csv(report))
            begin_long_row(report, report->section->name, column);
        if (type == SQLITE_INTEGER) {
            (is_duration(column) ? frs_cell_duration : frs_cell_int)(report->writer,
                                                                     sqlite3_column_int64(row, i));
        } else if (type == SQLITE_FLOAT) {
            frs_cell_real(report->writer, sqlite3_column_double(row, i));
        } else {
            const char *text = (const char *)sqlite3_column_text(row, i);
            int bytes = FRS_MAX(report->section->name_bytes, BRIEF_BYTES);
            frs_cell_text(report->writer,
                          text && is_table(report) ? brief(text, bytes).text : text);
        }
    }
    return 0;
}

static int print_section(struct report *report, const struct section *section)
{
    report->section = section;
    report->row_number = 0;
    sqlite3_str *sql = sqlite3_str_new(report->db);
    sqlite3_str_appendf(sql, "SELECT * FROM temp.report_%s LIMIT %lld", section->name,
                        section->is_whole ? -1LL : (long long)report->options->top);
    sqlite3_stmt *statement = NULL;
    int err = frs_db_prepare_built(report->db, sql, &statement);
    if (!err && !is_long_csv(report))
        err = begin_table(report, statement);
    if (err) {
        sqlite3_finalize(statement);
        return err;
    }
    err = frs_db_each(statement, add_row, report);
    int end_err = is_long_csv(report) ? 0 : frs_table_end(report->writer);
    return err ? err : end_err;
}

static int print_sections(struct report *report)
{
    int err = 0;
    for (const struct section *section = sections; !err && section->name; section++) {
        if (report->options->format == FRS_FORMAT_JSON)
            frs_json_put_key(&report->json, section->name);
        err = print_section(report, section);
    }
    return err;
}

static int print_sentence(sqlite3_stmt *row, void *context)
{
    struct report *report = context;
    const char *sentence = (const char *)sqlite3_column_text(row, 0);
    report->row_number++;
    if (is_long_csv(report)) {
        begin_long_row(report, "conclusion", "sentence");
        frs_cell_text(report->writer, sentence);
    } else if (is_table(report)) {
        frs_text_write(report->out, FRS_TEXT_TERMINAL, sentence);
        putc('\n', report->out);
    } else {
        frs_json_put_text(&report->json, NULL, sentence);
    }
    return 0;
}

static int print_all(struct report *report)
{
    bool is_json = report->options->format == FRS_FORMAT_JSON;
    sqlite3_stmt *statement;
    int err = frs_db_prepare(report->db, "SELECT * FROM temp.report_conclusion", &statement);
    if (err)
        return err;
    if (is_json) {
        frs_json_begin_object(&report->json, NULL, false);
        frs_json_begin_array(&report->json, "conclusion", false);
    }
    err = frs_db_each(statement, print_sentence, report);
    if (is_json)
        frs_json_end(&report->json);
    err = err ? err : print_sections(report);
    if (is_json && !err)
        frs_json_end(&report->json);
    if (!err && is_table(report) && report->has_ops)
        fputs("\nRun 'freshet advise' on this trace to see what to change first, and what it will "
              "gain.\n",
              report->out);
    return err;
}

static int print_long_csv(struct report *report)
{
    static const char *const columns[] = {"section", "row", "column", "value"};
    int err =
        frs_table_begin(report->out, FRS_FORMAT_CSV, columns, FRS_COUNT(columns), &report->writer);
    if (err)
        return err;
    err = print_all(report);
    int end_err = frs_table_end(report->writer);
    return err ? err : end_err;
}

static int add_views(sqlite3 *db, const struct frs_views *views)
{
    if (sqlite3_create_function(db, "duration", 1, SQLITE_UTF8, NULL, sql_duration, NULL, NULL) ||
        sqlite3_create_function(db, "brief", 1, SQLITE_UTF8, NULL, sql_brief, NULL, NULL))
        return frs_db_fail(db);
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql,
                        "CREATE VIRTUAL TABLE temp.process_focus USING freshet_derived;"
                        "CREATE TEMP VIEW request(range, is_lossy) AS VALUES (%Q, %d);%s",
                        views->part.range, frs_trace_is_lossy(views->whole.trace),
                        FRS_SECTIONS_SQL);
    return frs_db_run_built(db, sql);
}

/* Preparing a statement makes its tables wanted, so one pass over the processes serves all. */
static int count_ops(sqlite3 *db, int64_t *ops)
{
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendall(sql, "SELECT ops FROM focus");
    for (const struct section *section = sections; section->name; section++)
        sqlite3_str_appendf(sql, " UNION ALL SELECT 0 FROM temp.report_%s", section->name);
    sqlite3_str_appendall(sql, " LIMIT 1");
    char *text = sqlite3_str_finish(sql);
    int err = text ? frs_db_read_int(db, text, ops) : frs_fail_memory();
    sqlite3_free(text);
    return err;
}

int frs_report_open(struct frs_trace *trace, struct frs_part part, bool is_whole,
                    struct frs_report *out)
{
    int err = frs_part_resolve(trace, &part);
    if (err || (err = frs_sql_open_with_views(trace, &out->db, &out->views)))
        return err;
    out->analysis = &out->views->whole;
    out->views->has_focus = true;
    out->views->wants_steady = !is_whole;
    out->views->part = part;
    int64_t ops = 0;
    err = add_views(out->db, out->views);
    err = err ? err : count_ops(out->db, &ops);
    if (!err && !ops && frs_part_narrows(&part))
        return frs_fail(-ENODATA, "that part of %s has no timed ops to report on",
                        frs_trace_name(trace));
    return err;
}

int frs_report_print(const struct frs_report *opened, const struct frs_report_layout *options,
                     FILE *out)
{
    struct report report = {.db = opened->db,
                            .options = options,
                            .out = out,
                            .json.out = out,
                            .has_ops = frs_trace_count(opened->analysis->trace, FRS_TABLE_OPS)};
    if (options->format == FRS_FORMAT_HTML)
        return print_sections(&report);
    if (!options->section)
        return is_long_csv(&report) ? print_long_csv(&report) : print_all(&report);
    const struct section *section = sections;
    while (section->name && strcmp(section->name, options->section) != 0)
        section++;
    return section->name
               ? print_section(&report, section)
               : frs_fail(-EINVAL, "a report has no section '%s'; see 'freshet report --help'",
                          options->section);
}
