/*
 * A consumer may move any child out of its parent and keep it longer, so each holds its own
 * reference to the rows. The interface's functions return a positive errno.
 */
#include "python/native/arrow.h"

enum {
    NULLABLE = 2
};

static const char *const formats[] = {[FRS_VALUE_INTEGER] = "l",
                                      [FRS_VALUE_REAL] = "g",
                                      [FRS_VALUE_TEXT] = "U",
                                      [FRS_VALUE_BYTES] = "Z"};

struct holder {
    struct frs_rows *rows;
    const void *buffers[3]; /* of an array */
    bool has_ended;         /* of a stream */
};

static struct holder *hold(struct frs_rows *rows)
{
    struct holder *holder = calloc(1, sizeof *holder);
    if (holder)
        holder->rows = frs_rows_retain(rows);
    return holder;
}

static void let_go(struct holder *holder)
{
    frs_rows_release(holder->rows);
    free(holder);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        free(schema->children[i]);
    }
    free(schema->children);
    frs_rows_release(schema->private_data);
    schema->release = NULL;
}

static struct ArrowSchema begin_schema(struct frs_rows *rows, const char *format, const char *name)
{
    return (struct ArrowSchema){.format = format,
                                .name = name,
                                .release = release_schema,
                                .private_data = frs_rows_retain(rows)};
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    struct frs_rows *rows = ((struct holder *)stream->private_data)->rows;
    struct ArrowSchema **children = calloc(rows->column_count + 1, sizeof(struct ArrowSchema *));
    if (!children)
        return ENOMEM;
    *out = begin_schema(rows, "+s", "");
    out->children = children;
    for (int i = 0; i < rows->column_count; i++) {
        struct ArrowSchema *child = malloc(sizeof *child);
        if (!child) {
            out->release(out);
            return ENOMEM;
        }
        *child = begin_schema(rows, formats[rows->columns[i].type], rows->columns[i].name);
        child->flags = NULLABLE;
        children[out->n_children++] = child;
    }
    return 0;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        free(array->children[i]);
    }
    free(array->children);
    let_go(array->private_data);
    array->release = NULL;
}

static bool begin_array(struct frs_rows *rows, struct ArrowArray *out)
{
    struct holder *holder = hold(rows);
    if (holder)
        *out = (struct ArrowArray){.length = rows->count,
                                   .n_buffers = 1,
                                   .buffers = holder->buffers,
                                   .release = release_array,
                                   .private_data = holder};
    return holder;
}

static struct ArrowArray *export_column(struct frs_rows *rows,
                                        const struct frs_result_column *column)
{
    struct ArrowArray *array = malloc(sizeof *array);
    if (!array || !begin_array(rows, array)) {
        free(array);
        return NULL;
    }
    array->null_count = column->null_count;
    array->n_buffers = column->type >= FRS_VALUE_TEXT ? 3 : 2;
    array->buffers[0] = column->null_count ? column->validity.items : NULL;
    array->buffers[1] = column->cells.items;
    array->buffers[2] = column->bytes.items;
    return array;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct holder *holder = stream->private_data;
    struct frs_rows *rows = holder->rows;
    *out = (struct ArrowArray){0};
    if (holder->has_ended)
        return 0;
    if (!begin_array(rows, out))
        return ENOMEM;
    out->children = calloc(rows->column_count + 1, sizeof(struct ArrowArray *));
    for (int i = 0; out->children && i < rows->column_count &&
                    (out->children[i] = export_column(rows, &rows->columns[i]));
         i++)
        out->n_children++;
    holder->has_ended = out->n_children == rows->column_count;
    if (holder->has_ended)
        return 0;
    out->release(out);
    return ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    let_go(stream->private_data);
    stream->release = NULL;
}

int frs_arrow_export(struct frs_rows *rows, struct ArrowArrayStream *out)
{
    *out =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, hold(rows)};
    return out->private_data ? 0 : frs_fail_memory();
}
