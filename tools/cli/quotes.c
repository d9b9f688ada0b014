#include "tools/cli/quotes.h"

#include <sqlite3.h>
#include <string.h>

#include "tools/cli/command.h"

static void read_log(void *context, int code, const char *message)
{
    (void)context;
    static const char start[] = "double-quoted string literal: ";
    if (code == SQLITE_WARNING && strncmp(message, start, strlen(start)) == 0)
        frs_say("%s is no column, so it is taken as text; put text in single quotes",
                message + strlen(start));
}

void frs_warn_of_quoted_words(void)
{
    sqlite3_config(SQLITE_CONFIG_LOG, read_log, NULL);
}
