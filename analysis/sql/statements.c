#include "analysis/sql/statements.h"

#include <string.h>

static const char help[] = ".tables         list the tables and views\n"
                           ".schema [NAME]  list the columns of one, or of all\n"
                           ".quit           leave\n"
                           "Anything else is SQL, and runs at its semicolon.\n";

static int fail_with_hint(sqlite3 *db)
{
    int err = frs_db_fail(db);
    const char *message = frs_error_message();
    if (strstr(message, "no such table") == message)
        frs_error_set("%s; '.tables' lists them", message);
    else if (strstr(message, "no such column") == message)
        frs_error_set("%s; '.schema TABLE' lists them", message);
    else if (sqlite3_errcode(db) == SQLITE_READONLY || strstr(message, "may not be modified"))
        frs_error_set(
            "a trace is read-only; CREATE TEMP TABLE works, and 'freshet export' copies it");
    return err;
}

static int add_blob(struct frs_table_writer *writer, sqlite3_stmt *row, int column)
{
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    sqlite3_str *hex = sqlite3_str_new(NULL);
    sqlite3_str_appendall(hex, "x'");
    for (int i = 0; i < sqlite3_column_bytes(row, column); i++)
        sqlite3_str_appendf(hex, "%02x", bytes[i]);
    sqlite3_str_appendall(hex, "'");
    char *text = sqlite3_str_finish(hex);
    frs_cell_text(writer, text);
    int err = text ? 0 : frs_fail_memory();
    sqlite3_free(text);
    return err;
}

static int add_row(struct frs_table_writer *writer, sqlite3_stmt *row)
{
    int err = 0;
    for (int i = 0; !err && i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        if (type == SQLITE_INTEGER)
            frs_cell_int(writer, sqlite3_column_int64(row, i));
        else if (type == SQLITE_FLOAT)
            frs_cell_real(writer, sqlite3_column_double(row, i));
        else if (type == SQLITE_BLOB)
            err = add_blob(writer, row, i);
        else
            frs_cell_text(writer, (const char *)sqlite3_column_text(row, i));
    }
    return err;
}

static int end_table(struct frs_statements *statements)
{
    int err = statements->writer ? frs_table_end(statements->writer) : 0;
    statements->writer = NULL;
    return err;
}

static int print_rows(struct frs_statements *statements, sqlite3_stmt *statement, int code,
                      char **names)
{
    const char *const *columns = (const char *const *)names;
    int count = sqlite3_column_count(statement);
    int err = 0;
    if (statements->writer)
        frs_table_change_columns(statements->writer, columns, count);
    else if ((err =
                  frs_table_begin(stdout, statements->format, columns, count, &statements->writer)))
        return err;
    for (; !err && code == SQLITE_ROW && !ferror(stdout); code = sqlite3_step(statement))
        err = add_row(statements->writer, statement);
    int end_err = statements->joins_results && !ferror(stdout) ? 0 : end_table(statements);
    if (err || end_err)
        return err ? err : end_err;
    return code == SQLITE_DONE ? 0 : fail_with_hint(statements->db);
}

static int run_statement(struct frs_statements *statements, sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return fail_with_hint(statements->db);
    int count = sqlite3_column_count(statement);
    if (count == 0)
        return 0;
    char **names = calloc(count, sizeof *names);
    if (!names)
        return frs_fail_memory();
    int err = 0;
    for (int i = 0; !err && i < count; i++) {
        names[i] = frs_sql_column_name(statement, i);
        err = names[i] ? 0 : frs_fail_memory();
    }
    if (!err)
        err = print_rows(statements, statement, code, names);
    for (int i = 0; i < count; i++)
        sqlite3_free(names[i]);
    free(names);
    return err;
}

static int run_sql(struct frs_statements *statements, const char *sql)
{
    int err = 0;
    while (!err && *sql) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(statements->db, sql, -1, &statement, &sql) != SQLITE_OK)
            return fail_with_hint(statements->db);
        err = statement ? run_statement(statements, statement) : 0;
        sqlite3_finalize(statement);
    }
    return err;
}

/* Lists the relations, with their columns if `wanted` is "" or the name of one. */
static int describe(struct frs_statements *statements, const char *wanted)
{
    sqlite3_str *sql = sqlite3_str_new(statements->db);
    sqlite3_str_appendall(sql, "WITH listed(name) AS (VALUES ");
    size_t found = 0;
    for (size_t i = 0; frs_sql_relation(i).name; i++) {
        const char *name = frs_sql_relation(i).name;
        if (!wanted || !*wanted || sqlite3_stricmp(name, wanted) == 0)
            sqlite3_str_appendf(sql, "%s(%Q)", found++ ? ", " : "", name);
    }
    if (!wanted)
        sqlite3_str_appendall(sql, ") SELECT name FROM listed ORDER BY name");
    else if (*wanted)
        sqlite3_str_appendall(sql, ") SELECT c.name AS \"column\", c.type FROM listed, "
                                   "pragma_table_info(listed.name) AS c");
    else
        sqlite3_str_appendall(sql, ") SELECT name, (SELECT group_concat(c.name, ', ') FROM "
                                   "pragma_table_info(listed.name) AS c) AS columns FROM listed");
    char *text = sqlite3_str_finish(sql);
    int err = text ? 0 : frs_fail_memory();
    if (!err)
        err = found ? run_sql(statements, text)
                    : frs_fail(-ENOENT, "no such table: %s; '.tables' lists them", wanted);
    sqlite3_free(text);
    return err;
}

static int run_command(struct frs_statements *statements, const char *line)
{
    char command[32] = "";
    char argument[64] = "";
    sscanf(line, "%31[.a-z] %63[^; \t\r\n]", command, argument);
    if (strcmp(command, ".tables") == 0)
        return describe(statements, NULL);
    if (strcmp(command, ".schema") == 0)
        return describe(statements, argument);
    if (strcmp(command, ".quit") == 0 || strcmp(command, ".exit") == 0)
        statements->has_quit = true;
    else if (strcmp(command, ".help") == 0)
        fputs(help, stdout);
    else
        return frs_fail(-EINVAL, "there is no command '%s'; '.help' lists them", command);
    return 0;
}

int frs_statements_flush(struct frs_statements *statements)
{
    int err = statements->unfinished.count ? run_sql(statements, statements->unfinished.items) : 0;
    frs_vec_free(&statements->unfinished);
    return err;
}

int frs_statements_feed(struct frs_statements *statements, const char *line)
{
    size_t used = statements->unfinished.count;
    if (!used) {
        /* Blanks, a byte-order mark and comments start no statement. */
        line += strspn(line, " \t\r\n\xef\xbb\xbf");
        if (!*line || strncmp(line, "--", 2) == 0)
            return 0;
        if (*line == '.')
            return run_command(statements, line);
    }
    size_t length = strcspn(line, "\n");
    if (frs_vec_reserve(&statements->unfinished, used + length + 2))
        return -ENOMEM;
    char *text = statements->unfinished.items;
    memcpy(text + used, line, length);
    memcpy(text + used + length, "\n", 2);
    statements->unfinished.count += length + 1;
    return strchr(line, ';') && sqlite3_complete(text) ? frs_statements_flush(statements) : 0;
}

int frs_statements_end(struct frs_statements *statements, int err)
{
    if (!err && statements->joins_results && !statements->writer)
        puts("[]");
    frs_vec_free(&statements->unfinished);
    int end_err = end_table(statements);
    return err ? err : end_err;
}
