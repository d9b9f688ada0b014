#include "schema/chunk/bytes.h"

#include <string.h>

#include "common/varint.h"

void frs_bytes_put(struct frs_bytes_out *out, const void *bytes, size_t size)
{
    out->failed |= frs_vec_reserve(&out->bytes, out->bytes.count + size) != 0;
    if (out->failed || !size)
        return;
    memcpy(out->bytes.items + out->bytes.count, bytes, size);
    out->bytes.count += size;
}

void frs_bytes_put_varint(struct frs_bytes_out *out, uint64_t value)
{
    uint8_t code[FRS_MAX_VARINT_BYTES];
    frs_bytes_put(out, code, frs_varint_put(code, value) - code);
}

struct frs_bytes_in frs_bytes_take(struct frs_bytes_in *in, uint64_t size)
{
    in->failed |= size > in->left;
    if (in->failed || !size)
        return (struct frs_bytes_in){.failed = in->failed};
    struct frs_bytes_in part = {.next = in->next, .left = size};
    in->next += size;
    in->left -= size;
    return part;
}

uint64_t frs_bytes_take_varint(struct frs_bytes_in *in)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        struct frs_bytes_in byte = frs_bytes_take(in, 1);
        if (byte.failed)
            return 0;
        value |= (uint64_t)(*byte.next & 0x7f) << shift;
        if (*byte.next < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}
