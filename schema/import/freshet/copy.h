/* Takes in rows and meta entries that are already Freshet's, from a trace or an export of one. */
#pragma once

#include "schema/import/recording/recording.h"

void frs_copy_meta(struct frs_recording *recording, const char *key, const char *value);

/* The field for the text of a TEXT or WORD column. */
int64_t frs_copy_text(struct frs_recording *recording, enum frs_table table, int column,
                      const char *text);
