/* Reads the text files that people keep in a repository: policies and baselines. */
#pragma once

/* Gets a line that it may change, with no line end, BOM or trailing blanks. */
typedef int frs_line_visitor(char *line, void *context);

/* Skips blank lines and those that start with '#'. A failure gets "path:line: " before it. */
int frs_read_lines(const char *path, frs_line_visitor *visit, void *context);

/* Cuts the blanks from both ends, in place. */
char *frs_trim(char *text);

/* The same, once a comment is cut off: a blank, and then one of `marks` that is not in quotes. */
char *frs_cut_comment(char *text, const char *marks);

/* Takes the quotes off a text that is one quoted string, in place. */
char *frs_unquote(char *text);
