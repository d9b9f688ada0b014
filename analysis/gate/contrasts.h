/* What `diff` shows above its findings: how a step of the new run differs from one of the base. */
#pragma once

#include "analysis/output/json.h"
#include "analysis/output/text.h"
#include "common/vec.h"

/* Over a loop's steps: a count's mean and extremes, or a time's median and quartiles. */
struct frs_spread {
    double typical;
    int64_t low, high;
};

enum frs_unit {
    FRS_UNIT_COUNT,
    FRS_UNIT_BYTES,
    FRS_UNIT_NS,
};

struct frs_contrast {
    const char *figure; /* "step time", "kernel" */
    const char *name;   /* of the kernel or range; else NULL */
    enum frs_unit unit;
    struct frs_spread base, new;
};

struct frs_contrasts {
    char subject[600]; /* what the rows are of: "a step of rank 3" */
    FRS_VEC(struct frs_contrast) rows;
    double change;             /* by which that was chosen: the more, the more it differs */
    int64_t ops, compared_ops; /* of the new run's steady state; 0 if nothing was compared */
};

struct frs_amount {
    char text[32];
};
/* "12.4 ms", "3.1 MB" or "0.25". */
struct frs_amount frs_amount(double value, enum frs_unit unit);

/* For people: drops from a text the hashes that stand for a kernel's template arguments. */
void frs_drop_hashes(char *text);

/* For a terminal, as Markdown, or with FRS_TEXT_XML as HTML. */
int frs_contrasts_write(const struct frs_contrasts *contrasts, enum frs_text_style style,
                        FILE *out);
/* As members of the open object. */
void frs_contrasts_write_json(const struct frs_contrasts *contrasts, struct frs_json_writer *json);
