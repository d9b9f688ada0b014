/* What the schemas of ATen's operators do not say about the memory that they touch. */
#pragma once

#include "common/base.h"

enum {
    FRS_BATCH_NORM_TRAINING = 5 /* the position of that argument */
};

/* In training, batch normalisation writes these, though its schema does not mark them. */
bool frs_is_running_statistic(const char *name, size_t argument);

/* It touches only the elements of its first argument that an index or a mask chooses. */
bool frs_operator_indexes(const char *name);

/* False for one that needs only its tensors' shapes and types, or that is not ATen's. */
bool frs_operator_touches_data(const char *name);

/* The last that tolist() and numpy() call before they hand a tensor's memory to Python. */
bool frs_operator_exports(const char *name);
