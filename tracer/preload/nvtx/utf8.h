/* libc's own conversions follow the traced program's locale, which is often "C". */
#pragma once

#include "common/base.h"

enum {
    FRS_UTF8_MOST_BYTES = 4
};

/* Writes one code point, and returns how many bytes it took. */
static inline size_t frs_utf8_put(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t trailing = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    for (size_t i = trailing; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[trailing] | code);
    return trailing + 1;
}
