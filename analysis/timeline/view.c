/* The columns and paints that every kind of drawing shares. */
#include "analysis/timeline/picture.h"

/* The colours are Okabe and Ito's, which people with colour blindness can tell apart. */
const struct frs_paint_style frs_paints[FRS_PAINT_COUNT] = {
    [FRS_PAINT_COMPUTE] = {"kernel", "#009e73", 32, "█", "▄"},
    [FRS_PAINT_COPY] = {"copy or memset", "#56b4e9", 36, "▒", "░"},
    [FRS_PAINT_NCCL] = {"NCCL", "#cc79a7", 35, "N", "n"},
    [FRS_PAINT_HOST_FN] = {"host function", "#0072b2", 34, "F", "f"},
    [FRS_PAINT_CALL] = {"CUDA call", "#8a8f98", 39, "|", "'"},
    [FRS_PAINT_BLOCKED] = {"blocked in a call", "#d55e00", 31, "X", "x"},
    [FRS_PAINT_RANGE] = {"range", "#d9dee5", 39, "=", "-"},
    [FRS_PAINT_HOST] = {"host work", "#e69f00", 33, "H", "h"},
    [FRS_PAINT_WAIT] = {"launch or wait", "#f0e442", 39, "~", "."},
};

int64_t frs_column_start_ns(const struct frs_view *view, int column)
{
    return (int64_t)(((__int128)view->length_ns * column + view->columns - 1) / view->columns);
}

double frs_column_cover(const struct frs_picture *picture, const struct frs_picture_lane *lane,
                        int column, enum frs_paint *paint)
{
    const int64_t *ns = lane->columns[column].ns;
    double total = 0;
    *paint = 0;
    for (int i = 0; i < FRS_PAINT_COUNT; i++) {
        total += (double)ns[i];
        *paint = ns[i] > ns[*paint] ? (enum frs_paint)i : *paint;
    }
    return FRS_MIN(total * picture->view.columns / (double)picture->view.length_ns, 1);
}

int64_t frs_tick_ns(const struct frs_view *view, int columns_per_label)
{
    static const int multiples[] = {1, 2, 5};
    double least_ns = (double)view->length_ns / view->columns * columns_per_label;
    for (int64_t power = 1;; power *= 10) {
        for (size_t i = 0; i < FRS_COUNT(multiples); i++) {
            if ((double)(multiples[i] * power) >= least_ns)
                return multiples[i] * power;
        }
    }
}
