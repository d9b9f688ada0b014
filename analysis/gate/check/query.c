/* The user's own rules: SQL that must return no rows. */
#include <string.h>

#include "analysis/gate/rules.h"
#include "analysis/sql/sql.h"

struct query {
    struct frs_findings *findings;
    size_t rule;
};

/* A column named call_id or op_id places the row, so that limits and waivers can tell it apart. */
static int report_row(sqlite3_stmt *row, void *context)
{
    const struct query *query = context;
    const struct frs_schedule *schedule = query->findings->analysis->schedule;
    char detail[512] = ", such as";
    struct frs_violation violation = {
        .rule = query->rule, .call = FRS_NONE, .op = FRS_NONE, .detail = detail};
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *name = sqlite3_column_name(row, column);
        if (!name)
            return frs_fail_memory();
        if (strcmp(name, "call_id") == 0)
            violation.call = frs_schedule_find_call(schedule, sqlite3_column_int64(row, column));
        if (strcmp(name, "op_id") == 0)
            violation.op = frs_schedule_find_op(schedule, sqlite3_column_int64(row, column));
        const char *value = (const char *)sqlite3_column_text(row, column);
        size_t used = strlen(detail);
        snprintf(detail + used, sizeof detail - used, " %s=%.120s", name, value ? value : "NULL");
    }
    if (violation.call == FRS_NONE && violation.op != FRS_NONE)
        violation.call = frs_schedule_op(schedule, violation.op).call;
    frs_findings_add(query->findings, violation, "the query returned rows");
    return query->findings->err;
}

static int prepare_query(sqlite3 *db, const char *sql, sqlite3_stmt **statement)
{
    const char *tail;
    sqlite3_stmt *second = NULL;
    /* SQLite would take a misspelt "column" for a text, and the rule would find nothing. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (sqlite3_prepare_v2(db, sql, -1, statement, &tail) != SQLITE_OK ||
        sqlite3_prepare_v2(db, tail, -1, &second, NULL) != SQLITE_OK)
        return frs_db_fail(db);
    sqlite3_finalize(second);
    if (!*statement || second || !sqlite3_stmt_readonly(*statement) ||
        sqlite3_column_count(*statement) == 0)
        return frs_fail(-EINVAL, "its query must be one SELECT");
    return 0;
}

static int check_query(struct frs_findings *findings, size_t rule)
{
    const struct frs_rule *facts = &findings->policy->rules.items[rule];
    sqlite3 *db;
    sqlite3_stmt *statement = NULL;
    int err = frs_sql_open(findings->analysis->trace, &db);
    if (!err)
        err = prepare_query(db, facts->query, &statement);
    if (err)
        sqlite3_finalize(statement);
    else
        err = frs_db_each(statement, report_row, &(struct query){findings, rule});
    if (err)
        frs_error_prefix("rule '%s'", facts->name);
    return err;
}

int frs_check_queries(struct frs_findings *findings)
{
    int err = 0;
    for (size_t rule = FRS_BUILT_IN_RULES; rule < findings->policy->rules.count && !err; rule++)
        err = frs_findings_want(findings, rule) ? check_query(findings, rule) : 0;
    return err;
}
