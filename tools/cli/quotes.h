/* SQLite takes a word in double quotes that names no column as text, which hides a typing error. */
#pragma once

/* Has each such word said on standard error. Call it before any database is opened. */
void frs_warn_of_quoted_words(void);
