#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 1024
};

static _Thread_local char message[MESSAGE_BYTES];

static void append(const char *text)
{
    size_t used = strlen(message);
    size_t length = strnlen(text, sizeof message - 1 - used);
    memcpy(message + used, text, length);
    message[used + length] = '\0';
}

/* An argument may be the current message, so the new one is built aside. */
static void replace(const char *format, va_list args)
{
    int saved_errno = errno;
    char text[MESSAGE_BYTES];
    vsnprintf(text, sizeof text, format, args);
    memcpy(message, text, sizeof message);
    errno = saved_errno;
}

void frs_error_set(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    replace(format, args);
    va_end(args);
}

void frs_error_prefix(const char *format, ...)
{
    char cause[MESSAGE_BYTES];
    memcpy(cause, message, sizeof cause);
    va_list args;
    va_start(args, format);
    replace(format, args);
    va_end(args);
    append(": ");
    append(cause);
}

void frs_error_append_errno(void)
{
    const char *cause = strerror(errno);
    append(": ");
    append(cause);
}

const char *frs_error_message(void)
{
    return message;
}
