/*
 * The chunk decoder. An input is a table, the size of a head, that head and the data. The checksum
 * is made right, since it would otherwise stop nearly every input.
 */
#include "schema/chunk/chunk.h"

#include "schema/chunk/builder.h"
#include "tests/fuzz/fuzz.h"

enum {
    PROBES_THAT_BUILD_AN_INDEX = 26,
};

static enum frs_table chunked_table(uint8_t choice)
{
    while (!frs_tables[choice % FRS_TABLE_COUNT].is_chunked)
        choice++;
    return choice % FRS_TABLE_COUNT;
}

static struct frs_codec *codec(void)
{
    static struct frs_codec *shared;
    shared = shared ? shared : frs_codec_new();
    return shared;
}

/* Readers skip chunks by their bounds, and trust a selection to be exact. */
static void check_column(struct frs_chunk *chunk, const struct frs_chunk_head *head, int column,
                         struct frs_cells cells, int probes)
{
    struct frs_bounds bounds = head->bounds[column];
    struct frs_bounds wanted = {bounds.min, frs_cell(cells, head->rows / 2)};
    size_t passing = 0;
    for (size_t row = 0; row < head->rows; row++) {
        int64_t value = frs_cell(cells, row);
        frs_fuzz_require(value == FRS_NULL || (value >= bounds.min && value <= bounds.max));
        passing += value != FRS_NULL && value <= wanted.max;
    }
    for (; probes; probes--) {
        static uint16_t rows[FRS_CHUNK_ROWS];
        size_t count;
        frs_fuzz_require(frs_chunk_select(chunk, column, wanted, rows, &count) == 0);
        frs_fuzz_require(count == passing);
    }
}

static bool run(struct frs_bytes_in input)
{
    uint8_t choice = frs_fuzz_byte(&input);
    enum frs_table table = chunked_table(choice);
    struct frs_bytes_in head_bytes = frs_bytes_take(&input, frs_bytes_take_varint(&input));
    struct frs_chunk_head head;
    if (!frs_head_decode(table, head_bytes, &head))
        return false;
    head.data_checksum = frs_checksum(input.next, input.left);
    struct frs_chunk *chunk;
    if (frs_chunk_open(&head, input.next, input.left, codec(), &chunk))
        return false;
    int column_count = frs_tables[table].column_count;
    for (int i = 0; i < column_count; i++) {
        int column = (i + choice / FRS_TABLE_COUNT) % column_count;
        struct frs_cells cells;
        if (frs_chunk_column(chunk, column, &cells) == 0)
            check_column(chunk, &head, column, cells, i ? 1 : PROBES_THAT_BUILD_AN_INDEX);
    }
    frs_chunk_close(chunk);
    return true;
}

/* Most columns are constant, which keeps a seed small. */
static int64_t make_cell(uint64_t style, int64_t row, bool is_time, uint64_t *state)
{
    switch (style % (is_time ? 3 : 12)) {
    case 0:
        return 1000 * row + 7;
    case 1:
        return (int64_t)frs_fuzz_pick(state, 5000) - 100;
    case 2:
        return row % 3 ? row % 4 : FRS_NULL;
    case 3:
        return frs_fuzz_odd_value(frs_fuzz_pick(state, 256));
    default:
        return style % 2 ? 1 : FRS_NULL;
    }
}

static void seed(uint64_t number, struct frs_bytes_out *out)
{
    uint8_t choice = number % FRS_TABLE_COUNT;
    const struct frs_table_info *info = &frs_tables[chunked_table(choice)];
    struct frs_chunk_builder *builder = frs_chunk_builder_new(chunked_table(choice));
    uint64_t state = number;
    for (int64_t row = 0; row <= (int64_t)(number * number % 97); row++) {
        int64_t cells[FRS_MAX_COLUMNS];
        uint64_t styles = number;
        for (int i = 0; i < info->column_count; i++)
            cells[i] = make_cell(frs_fuzz_pick(&styles, 12), row,
                                 frs_column_is_time(&info->columns[i]), &state);
        frs_fuzz_require(frs_chunk_builder_add(builder, cells) == 0);
    }
    struct frs_chunk_head head;
    struct frs_bytes_out head_bytes = {0};
    struct frs_bytes_out data = {0};
    frs_fuzz_require(frs_chunk_builder_encode(builder, codec(), &head, &data) == 0);
    frs_head_encode(&head, &head_bytes);
    frs_bytes_put(out, &choice, 1);
    frs_bytes_put_varint(out, head_bytes.bytes.count);
    frs_bytes_put(out, head_bytes.bytes.items, head_bytes.bytes.count);
    frs_bytes_put(out, data.bytes.items, data.bytes.count);
    frs_vec_free(&head_bytes.bytes);
    frs_vec_free(&data.bytes);
    frs_chunk_builder_free(builder);
}

const struct frs_fuzz_target frs_fuzz_target = {run, seed, 3000};
