/* freshet query: SQL from an argument, a file, standard input or a prompt. */
#include <editline/readline.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "analysis/sql/statements.h"
#include "common/lines.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"
#include "tools/cli/quotes.h"

enum {
    HISTORY_LINES = 1000
};

static sqlite3 *interruptible;

static void interrupt(int signal_number)
{
    (void)signal_number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): it only sets a flag, and is meant for this. */
    sqlite3_interrupt(interruptible);
}

static int run_prompt(struct frs_statements *statements)
{
    char history[PATH_MAX];
    const char *home = getenv("HOME");
    snprintf(history, sizeof history, "%s/.freshet_history", home ? home : ".");
    using_history();
    stifle_history(HISTORY_LINES);
    read_history(history);
    interruptible = statements->db;
    signal(SIGINT, interrupt);
    puts("End SQL with a semicolon. Try .tables, .schema ops or .help.");
    for (char *line; !statements->has_quit &&
                     (line = readline(statements->unfinished.count ? "    ...> " : "freshet> "));) {
        if (*line)
            add_history(line);
        if (frs_statements_feed(statements, line))
            frs_say("%s", frs_error_message());
        free(line);
    }
    signal(SIGINT, SIG_DFL);
    write_history(history);
    return 0;
}

static int run_script(struct frs_statements *statements, FILE *script, const char *name)
{
    statements->joins_results = statements->format == FRS_FORMAT_JSON;
    struct frs_line_reader reader = {.file = script};
    int err = 0, status = 0;
    while (!err && !statements->has_quit && (status = frs_read_line(&reader, SIZE_MAX)) > 0)
        err = frs_statements_feed(statements, reader.line.items);
    frs_vec_free(&reader.line);
    if (status < 0) {
        frs_error_prefix("%s", name);
        return status;
    }
    return err ? err : frs_statements_flush(statements);
}

static int run_input(struct frs_statements *statements, const char *sql, const char *path)
{
    if (!sql && !path)
        return isatty(STDIN_FILENO) ? run_prompt(statements)
                                    : run_script(statements, stdin, "standard input");
    const char *name = sql ? "the SQL" : path;
    FILE *script = sql ? fmemopen((void *)sql, strlen(sql), "r") : fopen(path, "re");
    if (!script)
        return frs_fail_errno("cannot read %s", name);
    int err = run_script(statements, script, name);
    fclose(script);
    return err;
}

static int run(const struct frs_args *args)
{
    frs_warn_of_quoted_words();
    const char *path = frs_args_text(args, "file", NULL);
    const char *sql = args->operands[1];
    if (sql && path)
        return frs_fail(-EINVAL, "give either SQL or --file, not both");
    struct frs_statements statements = {0};
    struct frs_trace *trace = NULL;
    int err = frs_args_format(args, &statements.format);
    if (!err)
        err = frs_open_input(args->operands[0], &trace);
    if (!err)
        err = frs_sql_open(trace, &statements.db);
    if (!err)
        err = run_input(&statements, sql, path);
    err = frs_statements_end(&statements, err);
    if (!err)
        frs_say_caveats(trace);
    frs_trace_close(trace);
    return err;
}

static const struct frs_option options[] = {
    {"file", 0, "FILE", "read the SQL from a file"},
    FRS_OPTION_JOBS,
    FRS_OPTION_FORMAT,
    {0},
};

const struct frs_command frs_command_query = {
    .name = "query",
    .operands = "TRACE [SQL]",
    .summary = "Run SQL on a trace, read-only",
    .description =
        "With no SQL it reads standard input, or opens a prompt. '.tables' and '.schema ops' "
        "work wherever SQL does.\n"
        "  freshet query trace.db 'SELECT name, count(*) FROM ops GROUP BY name'",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
