/* The columns and paints that every kind of drawing shares. */
#include "analysis/timeline/model.h"

/* The colours are Okabe and Ito's, which people with colour blindness can tell apart. */
const struct frs_block_style frs_block_styles[FRS_BLOCK_COUNT] = {
    [FRS_BLOCK_COMPUTE] = {"kernel", "#009e73", 32, NULL, NULL},
    [FRS_BLOCK_COPY] = {"copy or memset", "#56b4e9", 36, "▒", "░"},
    [FRS_BLOCK_NCCL] = {"NCCL", "#cc79a7", 35, "N", "n"},
    [FRS_BLOCK_HOST_FN] = {"host function", "#0072b2", 34, "F", "f"},
    [FRS_BLOCK_CALL] = {"CUDA call", "#8a8f98", 39, "|", "'"},
    [FRS_BLOCK_BLOCKED] = {"blocked in a call", "#d55e00", 31, "X", "x"},
    [FRS_BLOCK_RANGE] = {"range", "#d9dee5", 39, "=", "-"},
    [FRS_BLOCK_HOST] = {"host work", "#e69f00", 33, "H", "h"},
    [FRS_BLOCK_WAIT] = {"launch or wait", "#f0e442", 39, "~", "."},
};

int64_t frs_column_start_ns(const struct frs_viewport *view, int column)
{
    return (int64_t)(((__int128)view->length_ns * column + view->columns - 1) / view->columns);
}

double frs_column_cover(const struct frs_timeline *timeline, const struct frs_timeline_lane *lane,
                        int column, enum frs_block_kind *kind)
{
    const int64_t *ns = lane->columns[column].ns;
    double total = 0;
    *kind = 0;
    for (int i = 0; i < FRS_BLOCK_COUNT; i++) {
        total += (double)ns[i];
        *kind = ns[i] > ns[*kind] ? (enum frs_block_kind)i : *kind;
    }
    return FRS_MIN(total * timeline->view.columns / (double)timeline->view.length_ns, 1);
}

int64_t frs_tick_ns(const struct frs_viewport *view, int columns_per_label)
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
