#include "schema/chunk/series.h"

#include <string.h>
#include <zstd.h>

enum {
    HAS_NULLS = 1,
    DELTAS = 2,
    ZIGZAG = 4,
    ALL_FLAGS = 7
};
enum {
    ZSTD_LEVEL = 1,
    MAX_PLANE_BYTES = FRS_CHUNK_ROWS * 9
};

struct frs_codec {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    struct frs_bytes_out header;
    uint8_t planes[MAX_PLANE_BYTES];
    uint8_t frame[ZSTD_COMPRESSBOUND(MAX_PLANE_BYTES) + 256];
};

struct layout {
    uint64_t flags;
    int64_t base;
    uint64_t factor;
    uint64_t width; /* bytes a value */
    uint64_t present;
};

struct frs_codec *frs_codec_new(void)
{
    struct frs_codec *codec = malloc(sizeof *codec);
    if (!codec)
        return NULL;
    codec->header = (struct frs_bytes_out){0};
    codec->packer = ZSTD_createCCtx();
    codec->unpacker = ZSTD_createDCtx();
    if (codec->packer && codec->unpacker)
        return codec;
    frs_codec_free(codec);
    return NULL;
}

void frs_codec_free(struct frs_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    frs_vec_free(&codec->header.bytes);
    free(codec);
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static int bit_length(uint64_t value)
{
    return 64 - __builtin_clzll(value | 1);
}

/* Marks the NULLs in `marks`, and moves the other values to the front. */
static size_t gather_present(int64_t *values, size_t count, uint8_t *marks)
{
    size_t present = 0;
    while (present < count && values[present] != FRS_NULL)
        present++;
    memset(marks, 0, present < count ? present : 0);
    for (size_t i = present; i < count; i++) {
        int64_t value = values[i];
        marks[i] = value == FRS_NULL;
        values[present] = value;
        present += value != FRS_NULL;
    }
    return present;
}

/* Differences of values that do not trend are noisier than the values, so they must save well. */
static bool deltas_pay(const int64_t *values, size_t count)
{
    int64_t saved_bits = 0;
    int64_t samples = 0;
    for (size_t i = 1; i < count; i += 7, samples++) {
        saved_bits += bit_length(magnitude(values[i]));
        saved_bits -= bit_length(magnitude(frs_wrapping_sub(values[i], values[i - 1])));
    }
    return saved_bits > 5 * samples;
}

static uint64_t common_factor(const int64_t *values, size_t count)
{
    uint64_t factor = 0;
    for (size_t i = 0; i < count && factor != 1; i++) {
        uint64_t other = magnitude(values[i]);
        while (factor) {
            uint64_t rest = other % factor;
            other = factor;
            factor = rest;
        }
        factor = other;
    }
    return factor == 0 || factor > INT64_MAX ? 1 : factor;
}

/* Turns the values into small unsigned codes, in place. */
static void shrink(int64_t *values, size_t count, struct layout *layout)
{
    if (deltas_pay(values, count)) {
        layout->flags |= DELTAS;
        layout->base = values[0];
        for (size_t i = count - 1; i > 0; i--)
            values[i] = frs_wrapping_sub(values[i], values[i - 1]);
        values[0] = 0;
    }
    layout->factor = common_factor(values, count);
    for (size_t i = 0; layout->factor > 1 && i < count; i++)
        values[i] /= (int64_t)layout->factor;

    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)values[i];
    if (bits > INT64_MAX) {
        layout->flags |= ZIGZAG;
        bits = 0;
        for (size_t i = 0; i < count; i++) {
            values[i] = (int64_t)frs_zigzag(values[i]);
            bits |= (uint64_t)values[i];
        }
    }
    layout->width = bits ? (bit_length(bits) + 7) / 8 : 0;
}

/* Each plane ends a zstd block, so that it gets an entropy table of its own. */
static bool pack(struct frs_codec *codec, size_t mark_bytes, const struct layout *layout,
                 ZSTD_outBuffer *frame)
{
    size_t total = mark_bytes + layout->width * layout->present;
    if (!total)
        return true;
    ZSTD_CCtx_reset(codec->packer, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(codec->packer, total);
    ZSTD_inBuffer plane = {.src = codec->planes};
    while (plane.size < total) {
        plane.size += plane.size == 0 && mark_bytes ? mark_bytes : layout->present;
        ZSTD_EndDirective end = plane.size == total ? ZSTD_e_end : ZSTD_e_flush;
        if (ZSTD_compressStream2(codec->packer, frame, &plane, end) != 0)
            return false;
    }
    return true;
}

void frs_series_encode(struct frs_codec *codec, int64_t *values, size_t count,
                       struct frs_bytes_out *out)
{
    size_t present = gather_present(values, count, codec->planes);
    struct layout layout = {.present = present, .flags = present < count ? HAS_NULLS : 0};
    size_t mark_bytes = present < count ? count : 0;
    shrink(values, present, &layout);
    for (size_t byte = 0; byte < layout.width; byte++) {
        uint8_t *restrict plane = codec->planes + mark_bytes + byte * present;
        for (size_t i = 0; i < present; i++)
            plane[i] = (uint8_t)((uint64_t)values[i] >> (8 * byte));
    }
    ZSTD_outBuffer frame = {.dst = codec->frame, .size = sizeof codec->frame};
    out->failed |= !pack(codec, mark_bytes, &layout, &frame);

    struct frs_bytes_out *header = &codec->header;
    header->bytes.count = 0;
    frs_bytes_put_varint(header, layout.flags);
    frs_bytes_put_varint(header, frs_zigzag(layout.base));
    frs_bytes_put_varint(header, layout.factor);
    frs_bytes_put_varint(header, layout.width);
    frs_bytes_put_varint(header, layout.present);
    out->failed |= header->failed;
    frs_bytes_put_varint(out, header->bytes.count + frame.pos);
    frs_bytes_put(out, header->bytes.items, header->bytes.count);
    frs_bytes_put(out, codec->frame, frame.pos);
}

static void expand(const uint8_t *restrict planes, const struct layout *layout,
                   uint64_t *restrict codes)
{
    size_t count = layout->present;
    memset(codes, 0, count * sizeof *codes);
    for (size_t byte = 0; byte < layout->width; byte++, planes += count) {
        for (size_t i = 0; i < count; i++)
            codes[i] |= (uint64_t)planes[i] << (8 * byte);
    }
    for (size_t i = 0; (layout->flags & ZIGZAG) && i < count; i++)
        codes[i] = (uint64_t)frs_unzigzag(codes[i]);
    for (size_t i = 0; layout->factor != 1 && i < count; i++)
        codes[i] *= layout->factor;
    uint64_t sum = (uint64_t)layout->base;
    for (size_t i = 0; (layout->flags & DELTAS) && i < count; i++) {
        sum += codes[i];
        codes[i] = sum;
    }
}

static bool spread_present(int64_t *values, size_t count, const uint8_t *marks, size_t present)
{
    for (size_t i = count; i-- > 0;) {
        if (!marks[i] && !present)
            return false;
        values[i] = marks[i] ? FRS_NULL : values[--present];
    }
    return present == 0;
}

bool frs_series_decode(struct frs_codec *codec, struct frs_bytes_in in, int64_t *values,
                       size_t count)
{
    struct layout layout;
    layout.flags = frs_bytes_take_varint(&in);
    layout.base = frs_unzigzag(frs_bytes_take_varint(&in));
    layout.factor = frs_bytes_take_varint(&in);
    layout.width = frs_bytes_take_varint(&in);
    layout.present = frs_bytes_take_varint(&in);
    size_t mark_bytes = layout.flags & HAS_NULLS ? count : 0;
    if (in.failed || layout.flags > ALL_FLAGS || layout.width > 8 || layout.present > count ||
        (!mark_bytes && layout.present != count))
        return false;

    size_t total = mark_bytes + layout.width * layout.present;
    if (total &&
        ZSTD_decompressDCtx(codec->unpacker, codec->planes, total, in.next, in.left) != total)
        return false;
    expand(codec->planes + mark_bytes, &layout, (uint64_t *)values);
    return !mark_bytes || spread_present(values, count, codec->planes, layout.present);
}
