/* Small macros that every part uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FRS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FRS_MAX(a, b) ((a) > (b) ? (a) : (b))
/* The order of two numbers, as qsort wants it. */
#define FRS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define FRS_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define FRS_EXPORT __attribute__((visibility("default")))
/* Keeps a long path out of a hot caller, which would else save its registers at every call. */
#define FRS_NOINLINE __attribute__((noinline))

/* An unknown value: SQL's NULL. */
#define FRS_NULL INT64_MIN

/* Flags that are unknown hold none. */
static inline bool frs_has_flag(int64_t flags, int64_t flag)
{
    return flags != FRS_NULL && (flags & flag);
}
