/* Numbers in seven bits a byte, unchecked: for memory that this process wrote, never for a file. */
#pragma once

#include <stdint.h>

enum {
    FRS_MAX_VARINT_BYTES = 10
};

static inline uint8_t *frs_varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint64_t frs_varint_get(const uint8_t **in)
{
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}
