/* A trace reduced to what can be seen at one width, so that its size does not depend on its ops. */
#pragma once

#include <stdio.h>

#include "analysis/explain/explain.h"
#include "analysis/output/table.h"

enum frs_paint {
    FRS_PAINT_COMPUTE = FRS_CATEGORY_COMPUTE,
    FRS_PAINT_COPY = FRS_CATEGORY_COPY,
    FRS_PAINT_NCCL = FRS_CATEGORY_NCCL,
    FRS_PAINT_HOST_FN = FRS_CATEGORY_HOST,
    FRS_PAINT_CALL = FRS_CATEGORY_COUNT,
    FRS_PAINT_BLOCKED,
    FRS_PAINT_RANGE,
    FRS_PAINT_HOST,
    FRS_PAINT_WAIT,
    FRS_PAINT_COUNT,
};

struct frs_paint_style {
    const char *name;
    const char *colour;
    int ansi_colour;
    const char *full_glyph;
    const char *partial_glyph; /* for a column that is less than half covered */
};

extern const struct frs_paint_style frs_paints[FRS_PAINT_COUNT];

/* Something wide enough to be drawn by itself. */
struct frs_block {
    struct frs_interval time; /* from the window's start */
    int64_t duration_ns;      /* also what lies outside the window */
    enum frs_paint paint;
    bool is_critical;
    char *name;
};

/* The time that narrower things took in one column. */
struct frs_column_load {
    int64_t ns[FRS_PAINT_COUNT];
};

struct frs_picture_lane {
    char label[96];
    struct frs_column_load *columns;
    FRS_VEC(struct frs_block) blocks;
};

/* An op that had to wait for one on another stream. */
struct frs_arrow {
    size_t from_lane, to_lane;
    int64_t from_ns, to_ns;
    enum frs_reason reason;
    bool is_inferred;
};

struct frs_view {
    int64_t start_ns; /* in the trace's own time */
    int64_t length_ns;
    int columns;
    size_t max_blocks;
    size_t max_arrows;
};

struct frs_picture {
    char *title;
    struct frs_view view;
    FRS_VEC(struct frs_picture_lane) lanes;
    FRS_VEC(struct frs_arrow) arrows;
    unsigned paints_used; /* a bit for each */
};

/* Free the picture also on failure. */
int frs_picture_take(const struct frs_analysis *analysis, struct frs_view view,
                     struct frs_picture *picture);

enum {
    FRS_MAX_PICTURES = 4
};

/*
 * Pictures of several traces for one axis; it fills in the view's times. Their first ops, or the
 * first of the part's ranges, start together. The part's window is in the first trace's time.
 */
int frs_pictures_take(const struct frs_analysis *analyses, size_t count,
                      const struct frs_part *part, struct frs_view view,
                      struct frs_picture *pictures);

void frs_picture_free(struct frs_picture *picture);

/* Where a column starts, from the window's start. */
int64_t frs_column_start_ns(const struct frs_view *view, int column);

/* The paint that covers most of a column, and how much all cover together: 0 to 1. */
double frs_column_cover(const struct frs_picture *picture, const struct frs_picture_lane *lane,
                        int column, enum frs_paint *paint);

/* The distance between labelled ticks: 1, 2 or 5 times a power of ten. */
int64_t frs_tick_ns(const struct frs_view *view, int columns_per_label);

/* These draw pictures of one length and width above each other, on one axis. */
int frs_draw_text(FILE *out, const struct frs_picture *pictures, size_t count, bool in_colour);
void frs_draw_svg(FILE *out, const struct frs_picture *pictures, size_t count);
void frs_draw_html(FILE *out, const struct frs_picture *pictures, size_t count);
int frs_list_columns(FILE *out, enum frs_format format, const struct frs_picture *pictures,
                     size_t count);

enum {
    FRS_TEXT_LABEL_COLUMNS = 24,
    FRS_SVG_COLUMNS = 1200
};
