/* Durations as people write them. */
#pragma once

#include "common/base.h"

/* A duration for people, with three or four figures: "12.4 ms". "-" for FRS_NULL. */
struct frs_duration_text {
    char text[24];
};
struct frs_duration_text frs_duration(int64_t ns);

/* Reads a number with ns, us, ms or s; a bare one is seconds. False if it is no such time. */
bool frs_parse_duration(const char *text, int64_t *ns);
