#include "analysis/gate/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"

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

static int visit_lines(FILE *file, const char *path, char *buffer, frs_line_visitor *visit,
                       void *context)
{
    for (size_t number = 1; fgets(buffer, MAX_LINE_BYTES, file); number++) {
        if (!strchr(buffer, '\n') && !feof(file))
            return frs_fail(-EINVAL, "%s:%zu: this is not UTF-8 text, or the line is over 1 MiB",
                            path, number);
        char *line = buffer + (number == 1 && strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        char first = *frs_trim(line);
        int err = first == '\0' || first == '#' ? 0 : visit(line, context);
        if (err) {
            frs_error_prefix("%s:%zu", path, number);
            return err;
        }
    }
    return ferror(file) ? frs_fail_errno("cannot read %s", path) : 0;
}

int frs_read_lines(const char *path, frs_line_visitor *visit, void *context)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return frs_fail_errno("cannot open %s", path);
    char *buffer = malloc(MAX_LINE_BYTES);
    int err = buffer ? visit_lines(file, path, buffer, visit, context) : frs_fail_memory();
    free(buffer);
    fclose(file);
    return err;
}
