/* A trace reduced to what can be seen at one width, so that its size does not depend on its ops. */
#pragma once

#include <stdio.h>

#include "analysis/explain/explain.h"
#include "analysis/output/table.h"
#include "schedule/load/load.h"

enum frs_block_kind {
    FRS_BLOCK_COMPUTE = FRS_CATEGORY_COMPUTE,
    FRS_BLOCK_COPY = FRS_CATEGORY_COPY,
    FRS_BLOCK_NCCL = FRS_CATEGORY_NCCL,
    FRS_BLOCK_HOST_FN = FRS_CATEGORY_HOST,
    FRS_BLOCK_CALL = FRS_CATEGORY_COUNT,
    FRS_BLOCK_BLOCKED,
    FRS_BLOCK_RANGE,
    FRS_BLOCK_HOST,
    FRS_BLOCK_WAIT,
    FRS_BLOCK_COUNT,
};

struct frs_block_style {
    const char *name;
    const char *colour;
    int ansi_colour;
    const char *full_glyph;
    const char *partial_glyph; /* for a column that is less than half covered */
};

extern const struct frs_block_style frs_block_styles[FRS_BLOCK_COUNT];

/* Something wide enough to be drawn by itself. */
struct frs_timeline_block {
    struct frs_interval time; /* from the window's start */
    int64_t duration_ns;      /* also what lies outside the window */
    enum frs_block_kind kind;
    bool is_critical;
    char *name;
};

/* The time that narrower things took in one column. */
struct frs_column_load {
    int64_t ns[FRS_BLOCK_COUNT];
};

struct frs_timeline_lane {
    char label[96];
    struct frs_column_load *columns;
    FRS_VEC(struct frs_timeline_block) blocks;
};

/* An op that had to wait for one on another stream. */
struct frs_arrow {
    size_t from_lane, to_lane;
    int64_t from_ns, to_ns;
    enum frs_reason reason;
    bool is_inferred;
};

struct frs_viewport {
    int64_t start_ns; /* in the trace's own time */
    int64_t length_ns;
    int64_t blank_ns;   /* at its end, where nothing is drawn */
    int64_t process_id; /* whose threads and streams have lanes; 0 for all */
    int columns;
    size_t max_blocks;
    size_t max_arrows;
};

struct frs_timeline {
    char *title;
    const char *caption; /* borrowed; if set, SVG has it in place of the title */
    struct frs_viewport view;
    FRS_VEC(struct frs_timeline_lane) lanes;
    FRS_VEC(struct frs_arrow) arrows;
    unsigned kinds_used; /* a bit for each */
};

/* Free the timeline also on failure. */
int frs_timeline_make(const struct frs_analysis *analysis, struct frs_viewport view,
                      struct frs_timeline *timeline);

enum {
    FRS_MAX_TIMELINES = 4
};

/*
 * Timelines of several traces for one axis; it fills in the view's times. Their first ops, or the
 * first of the part's ranges, start together. The part's window is in the first trace's time.
 */
int frs_timelines_make(const struct frs_analysis *analyses, size_t count,
                       const struct frs_part *part, struct frs_viewport view,
                       struct frs_timeline *timelines);

void frs_timeline_free(struct frs_timeline *timeline);

/* Where a column starts, from the window's start. */
int64_t frs_column_start_ns(const struct frs_viewport *view, int column);

/* The kind that covers most of a column, and how much all cover together: 0 to 1. */
double frs_column_cover(const struct frs_timeline *timeline, const struct frs_timeline_lane *lane,
                        int column, enum frs_block_kind *kind);

enum {
    FRS_COVER_LEVELS = 8
};

/* A cover above 0 as a height, from 1 to FRS_COVER_LEVELS. */
static inline int frs_cover_level(double cover)
{
    return FRS_MAX((int)(cover * FRS_COVER_LEVELS + 0.5), 1);
}

/* The distance between labelled ticks: 1, 2 or 5 times a power of ten. */
int64_t frs_tick_ns(const struct frs_viewport *view, int columns_per_label);

/* These draw timelines of one length and width above each other, on one axis. */
int frs_draw_text(FILE *out, const struct frs_timeline *timelines, size_t count, bool in_colour);
void frs_draw_svg(FILE *out, const struct frs_timeline *timelines, size_t count);
void frs_draw_html(FILE *out, const struct frs_timeline *timelines, size_t count);
int frs_list_columns(FILE *out, enum frs_format format, const struct frs_timeline *timelines,
                     size_t count);

enum {
    FRS_TEXT_LABEL_COLUMNS = 24,
    FRS_SVG_COLUMNS = 1200
};
