#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Whether `path` leads to the file that `known` describes. */
static inline bool frs_path_is_file(const char *path, const struct stat *known)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == known->st_dev &&
           named.st_ino == known->st_ino;
}

static inline bool frs_is_same_file(const char *first, const char *second)
{
    struct stat known;
    return stat(first, &known) == 0 && frs_path_is_file(second, &known);
}
