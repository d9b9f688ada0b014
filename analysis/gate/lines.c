#include "analysis/gate/lines.h"

#include <ctype.h>
#include <string.h>

#include "common/lines.h"

enum {
    MAX_LINE_BYTES = 1 << 20
};

char *frs_trim(char *text)
{
    static const char blanks[] = " \t\r\n";
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, blanks);
}

/* "#12" and "ProfilerStep #*" are parts of names, and no comments. */
static bool begins_comment(const char *at, const char *marks)
{
    return strchr(" \t", at[-1]) && strchr(marks, *at) &&
           !(at[1] && strchr("0123456789*?[", at[1]));
}

char *frs_cut_comment(char *text, const char *marks)
{
    for (char *at = text; *at; at++) {
        if (at > text && begins_comment(at, marks)) {
            *at = '\0';
            break;
        }
        /* An apostrophe within a word opens nothing. */
        if (!strchr("\"'", *at) || (at > text && isalnum((unsigned char)at[-1])))
            continue;
        char *end = at + 1;
        while (*end && *end != *at)
            end += *at == '"' && *end == '\\' && end[1] ? 2 : 1;
        at = *end ? end : at;
    }
    return frs_trim(text);
}

char *frs_unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", *text) || strchr(text + 1, *text) != text + length - 1)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

int frs_read_lines(const char *path, frs_line_visitor *visit, void *context)
{
    struct frs_line_reader reader = {.file = fopen(path, "re")};
    if (!reader.file)
        return frs_fail_errno("cannot open %s", path);
    int err;
    while ((err = frs_read_line(&reader, MAX_LINE_BYTES)) > 0) {
        char first = *frs_trim(reader.line.items);
        if (first != '\0' && first != '#' && (err = visit(reader.line.items, context)))
            break;
    }
    if (err)
        frs_error_prefix("%s:%zu", path, reader.number);
    frs_vec_free(&reader.line);
    fclose(reader.file);
    return err;
}
