/*
 * Writes names from a trace so that they stay text. Bytes that are not UTF-8 become U+FFFD. Any
 * style may end up in a CI log, so all but the last escape its commands and bidirectional controls.
 */
#pragma once

#include <stdio.h>

#include "common/duration.h"

enum frs_text_style {
    FRS_TEXT_TERMINAL, /* one line; control characters as \x1b */
    FRS_TEXT_CSV,      /* a whole field, quoted if need be; a ' before what could start a formula */
    FRS_TEXT_JSON,     /* a whole string, with its quotes */
    FRS_TEXT_XML,      /* content or a quoted attribute, in XML, SVG or HTML */
    FRS_TEXT_MARKDOWN, /* one line, also in a table's cell */
    FRS_TEXT_PLAIN,    /* nothing else is changed */
};

/* NULL is written as nothing, or as JSON's null. */
void frs_text_write(FILE *out, enum frs_text_style style, const char *text);

/* The same into a new string; NULL if memory ran out. */
char *frs_text_escape(enum frs_text_style style, const char *text);

/* Such a text is valid UTF-8, so FRS_TEXT_PLAIN would leave it as it is. */
bool frs_text_is_ascii(const char *text, size_t size);
