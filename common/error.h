/*
 * Functions return 0 or a negative errno. The one that knows the cause also leaves a message, per
 * thread; its callers pass the code up, and only a command prints.
 */
#pragma once

#include <errno.h>

#include "common/base.h"

void frs_error_set(const char *format, ...) FRS_PRINTF(1);

/* Puts "<context>: " before the current message. */
void frs_error_prefix(const char *format, ...) FRS_PRINTF(1);

/* Valid until this thread's next failure. */
const char *frs_error_message(void);

/* return frs_fail(-EINVAL, "%s is not a trace", path); */
#define frs_fail(code, ...) (frs_error_set(__VA_ARGS__), (code))
#define frs_fail_memory() frs_fail(-ENOMEM, "out of memory")

/* Fails with the current errno, whose text ends the message. */
#define frs_fail_errno(...) (frs_error_set(__VA_ARGS__), frs_error_add_errno())

void frs_error_append_errno(void);

static inline int frs_error_add_errno(void)
{
    int code = -errno;
    frs_error_append_errno();
    return code < 0 ? code : -EIO;
}
