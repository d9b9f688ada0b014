#include "schema/import/source.h"

#include <string.h>
#include <sys/stat.h>
#include <zstd_errors.h>

enum {
    BLOCK_BYTES = 256 << 10,
    MAX_ZSTD_WINDOW_LOG = 31, /* what `zstd --long` may ask for */
};

static const char cut_off[] = "the compressed data is cut off";
static const char corrupt[] = "the compressed data is corrupt";

/* gzread() passes on what is not gzip as it is. */
static int read_file(struct frs_source *source, void *bytes, size_t room, size_t *size)
{
    /* It keeps back all it unpacked in a call that meets corrupt data, so ask for little. */
    int count = gzread(source->file, bytes, (unsigned)FRS_MIN(room, BLOCK_BYTES / 16));
    *size = FRS_MAX(count, 0);
    if (count > 0)
        return 0;
    int code;
    gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return frs_fail_errno("cannot read it");
    if (code == Z_MEM_ERROR)
        return frs_fail_memory();
    if (code != Z_OK)
        source->fault = code == Z_BUF_ERROR ? cut_off : corrupt;
    return 0;
}

static int read_zstd(struct frs_source *source, void *bytes, size_t room, size_t *size)
{
    ZSTD_inBuffer *packed = &source->packed;
    ZSTD_outBuffer out = {bytes, room, 0};
    while (!out.pos && !source->fault) {
        if (packed->pos == packed->size) {
            packed->pos = 0;
            int err = read_file(source, (void *)packed->src, BLOCK_BYTES, &packed->size);
            if (err)
                return err;
        }
        if (!packed->size && !source->is_within_frame)
            break;
        size_t wanted = ZSTD_decompressStream(source->zstd, &out, packed);
        source->is_within_frame = wanted != 0;
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
            return frs_fail_memory();
        if (ZSTD_isError(wanted))
            source->fault = corrupt;
        else if (!packed->size && !out.pos && wanted)
            source->fault = cut_off;
    }
    *size = out.pos;
    return 0;
}

int frs_source_refill(struct frs_source *source)
{
    size_t kept = source->end - source->at;
    if (kept >= (size_t)FRS_SOURCE_MAX_WINDOW_MIB << 20)
        return frs_fail(-EFBIG, "one JSON value in it is larger than %d MiB",
                        FRS_SOURCE_MAX_WINDOW_MIB);
    source->window_offset = frs_source_offset(source);
    memmove(source->window.items, source->at, kept);
    size_t wanted = kept < BLOCK_BYTES / 2 ? BLOCK_BYTES : 2 * kept;
    wanted = FRS_MIN(wanted, (size_t)FRS_SOURCE_MAX_WINDOW_MIB << 20);
    int err = frs_vec_reserve(&source->window, wanted);
    while (!err && kept < wanted && !source->is_finished) {
        size_t size = 0;
        err = (source->zstd ? read_zstd : read_file)(source, source->window.items + kept,
                                                     wanted - kept, &size);
        kept += size;
        source->is_finished = size == 0;
    }
    source->at = source->window.items;
    source->end = source->at + kept;
    return err;
}

/* What the window holds turns out to be packed. */
static int begin_zstd(struct frs_source *source)
{
    source->zstd = ZSTD_createDStream();
    void *packed = malloc(BLOCK_BYTES);
    source->packed = (ZSTD_inBuffer){packed, source->end - source->at, 0};
    if (!source->zstd || !packed)
        return frs_fail_memory();
    ZSTD_DCtx_setParameter(source->zstd, ZSTD_d_windowLogMax, MAX_ZSTD_WINDOW_LOG);
    memcpy(packed, source->at, source->packed.size);
    source->end = source->at;
    source->is_finished = false;
    return frs_source_refill(source);
}

static bool is_zstd(const struct frs_source *source)
{
    uint32_t magic = 0;
    memcpy(&magic, source->at, FRS_MIN(sizeof magic, (size_t)(source->end - source->at)));
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

int frs_source_open(struct frs_source *source, const char *path)
{
    *source = (struct frs_source){.file = gzopen(path, "rbe")};
    struct stat status;
    if (!source->file || stat(path, &status))
        return frs_fail_errno("cannot open it");
    source->file_size = status.st_size;
    if (frs_vec_reserve(&source->window, BLOCK_BYTES))
        return -ENOMEM;
    source->at = source->end = source->window.items;
    int err = frs_source_refill(source);
    return !err && is_zstd(source) ? begin_zstd(source) : err;
}

void frs_source_close(struct frs_source *source)
{
    if (source->file)
        gzclose(source->file);
    ZSTD_freeDStream(source->zstd);
    free((void *)source->packed.src);
    frs_vec_free(&source->window);
}

bool frs_source_begins_with(const struct frs_source *source, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(source->end - source->at) >= size && memcmp(source->at, text, size) == 0;
}

int64_t frs_source_offset(const struct frs_source *source)
{
    return source->window_offset + (source->at - source->window.items);
}

double frs_source_fraction(const struct frs_source *source)
{
    return source->file_size > 0 ? (double)gzoffset(source->file) / (double)source->file_size : 0;
}
