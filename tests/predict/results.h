/* The JSON of `freshet replay` and `freshet advise`, for the tests in this folder. */
#pragma once

#include <json.h>

#include "tests/sketch/script.h"

/* Of a command that must succeed. It lasts until the test ends. */
struct json_object *result_of(struct frs_run run);
#define SIMULATE(...) result_of(FRESHET("replay", "--device=sim", "--format=json", __VA_ARGS__))
#define ADVISE(...) result_of(FRESHET("advise", "--format=json", __VA_ARGS__))

/* A member that is a time in nanoseconds, as microseconds. Fails the test if it is null. */
double us_of(struct json_object *object, const char *key);
/* Any member, as text. */
const char *text_of(struct json_object *object, const char *key);

/* The first of the advice's fixes of a kind, and in *rank its place from 1; NULL with none. */
struct json_object *fix_of(struct json_object *advice, const char *kind, size_t *rank);

#define assert_near(value, wanted, share) \
    ck_assert_double_eq_tol((double)(value), (double)(wanted), (double)(wanted) * (share))
