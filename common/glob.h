/* Names chosen by a user's shell pattern. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "common/vec.h"

/* A name such as "step[3]" also matches itself. A NULL text matches nothing. */
static inline bool frs_glob_matches(const char *glob, const char *text)
{
    return text && (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0);
}

struct frs_globs {
    FRS_VEC(const char *) list;
};

static inline bool frs_globs_match(const struct frs_globs *globs, const char *text)
{
    frs_vec_each(glob, &globs->list) {
        if (frs_glob_matches(*glob, text))
            return true;
    }
    return false;
}
