#include "common/lines.h"

#include <string.h>

int frs_read_line(struct frs_line_reader *reader, size_t max_bytes)
{
    reader->line.count = 0;
    reader->number++;
    int next = getc(reader->file);
    if (next == '\n' && reader->is_after_return)
        next = getc(reader->file);
    for (; next != EOF && next != '\n' && next != '\r'; next = getc(reader->file)) {
        if (next == '\0')
            return frs_fail(-EINVAL, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
        if (reader->line.count == max_bytes)
            return frs_fail(-EINVAL, "the line is over %zu MiB", max_bytes >> 20);
        if (frs_vec_push(&reader->line, (char)next))
            return -ENOMEM;
        if (reader->line.count == 3 && memcmp(reader->line.items, "\xef\xbb\xbf", 3) == 0)
            reader->line.count = 0;
    }
    reader->is_after_return = next == '\r';
    if (ferror(reader->file))
        return frs_fail_errno("cannot read it");
    if (next == EOF && !reader->line.count)
        return 0;
    return frs_vec_push(&reader->line, '\0') ? -ENOMEM : 1;
}
