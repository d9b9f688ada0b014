/* The frame of a page that has no script and loads nothing, and the elements in it. */
#pragma once

#include <stdio.h>

#include "common/duration.h"

void frs_html_begin(FILE *out, const char *format, ...) FRS_PRINTF(2);
void frs_html_end(FILE *out);

/* `tag` is markup, such as "p class='note'". All that is formatted stays text. */
void frs_html_element(FILE *out, const char *tag, const char *format, ...) FRS_PRINTF(3);

/* A bar that takes a share of its container's width. It may have a tooltip. */
void frs_html_bar(FILE *out, const char *colour, double share, const char *tooltip);
void frs_html_key(FILE *out, const char *colour, const char *name);
