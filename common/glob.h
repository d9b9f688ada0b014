/* Names chosen by a user's shell pattern. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* A name such as "step[3]" also matches itself. A NULL text matches nothing. */
static inline bool frs_glob_matches(const char *glob, const char *text)
{
    return text && (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0);
}
