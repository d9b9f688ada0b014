/*
 * Finds the parts of a JSON text in place: most of a trace is never looked at, and building
 * json-c's trees takes over twice as long as a whole import. It takes what profilers really write:
 * NaN, decimal commas, control characters and bytes that are not UTF-8.
 */
#pragma once

#include <string.h>

#include "common/vec.h"

enum {
    FRS_JSON_MAX_DEPTH = 128,
    /* Results of frs_json_scan(), besides 0 and errors. */
    FRS_JSON_SHORT = 1,
    FRS_JSON_BROKEN = 2,
};

/* The text of one value. All zero is an absent one, which every function here accepts. */
struct frs_json {
    const char *at;
    uint32_t size; /* so that the whole is passed in registers */
    bool is_mended;
};

struct frs_json_member {
    struct frs_json key;
    struct frs_json value;
};

struct frs_json_object {
    FRS_VEC(struct frs_json_member) members;
    /* If set, gets the members of the object under this key as the outer one is scanned. */
    struct frs_json_object *inner;
    const char *inner_key;
};

struct frs_json_buffer {
    FRS_VEC(char) bytes;
};

static inline const char *frs_json_skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Also passes over the comments that people add, in the manner of C or of a shell. */
const char *frs_json_skip_comments(const char *at, const char *end);

/*
 * Finds the value that `text` begins with, and its members if it is an object and `object` is not
 * NULL. With text.is_mended it also takes unescaped quotes and stray commas, and a member
 * whose value is missing or makes no sense has an empty one.
 */
int frs_json_scan(struct frs_json text, struct frs_json *value, struct frs_json_object *object);

/* Anything but an object has no members. */
int frs_json_members(struct frs_json value, struct frs_json_object *object);
/* Steps *element, which starts as absent, through an array. */
bool frs_json_next(struct frs_json array, struct frs_json *element);

/* These two are inline, so that a literal is measured and compared with no call. */
static inline bool frs_json_equals(struct frs_json value, const char *text)
{
    size_t size = strlen(text);
    return value.size == size + 2 && *value.at == '"' && memcmp(value.at + 1, text, size) == 0;
}

static inline struct frs_json frs_json_get(const struct frs_json_object *object, const char *key)
{
    size_t size = strlen(key);
    frs_vec_each(member, &object->members) {
        if (member->key.size == size + 2 && memcmp(member->key.at + 1, key, size) == 0)
            return member->value;
    }
    return (struct frs_json){0};
}

/* A number, quoted or not, times 10^decimals and rounded, exact to the last digit; or FRS_NULL. */
int64_t frs_json_number(struct frs_json value, int decimals);

static inline int64_t frs_json_int(const struct frs_json_object *object, const char *key)
{
    return frs_json_number(frs_json_get(object, key), 0);
}

/* An array without its white space, kept in `buffer`; NULL for any other value. */
const char *frs_json_compact(struct frs_json value, struct frs_json_buffer *buffer, int *err);

/* A string's text, kept in `buffer`; NULL for any other value. A failure goes into a clear *err. */
const char *frs_json_text(struct frs_json value, struct frs_json_buffer *buffer, int *err);
