/* Writes JSON as it comes, with the commas in their places. Set `out`, and zero the rest. */
#pragma once

#include <stdio.h>

#include "common/base.h"

enum {
    FRS_JSON_MAX_DEPTH = 8
};

struct frs_json_writer {
    FILE *out;
    bool is_compact; /* no spaces, for files that only programs read */
    int depth;
    struct frs_json_level {
        char closer;
        bool has_lines, has_members, ends_in_container;
    } levels[FRS_JSON_MAX_DEPTH];
};

/*
 * Each writes the next member. A key is for a member of an object, and is NULL elsewhere. With
 * `has_lines`, each member of the object or array starts a line.
 */
void frs_json_begin_object(struct frs_json_writer *json, const char *key, bool has_lines);
void frs_json_begin_array(struct frs_json_writer *json, const char *key, bool has_lines);
/* NULL and FRS_NULL are null. */
void frs_json_put_text(struct frs_json_writer *json, const char *key, const char *text);
void frs_json_put_int(struct frs_json_writer *json, const char *key, int64_t value);
/* The caller then writes the value to `out` itself. */
void frs_json_put_key(struct frs_json_writer *json, const char *key);

/* Ends the innermost object or array, and after the outermost, the line. */
void frs_json_end(struct frs_json_writer *json);
