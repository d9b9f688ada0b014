/* Folds loops: whenever a sequence ends in the same stretch twice, the second is dropped. */
#pragma once

#include "common/map.h"
#include "common/vec.h"

struct frs_fold_cell {
    uint32_t token;
    uint32_t origin;  /* its position in the input */
    uint32_t earlier; /* the nearest cell before it that ends the same few tokens */
    uint64_t hash;    /* of all the tokens up to here */
};

/* All zero is ready for use, and it can be used again. */
struct frs_fold {
    FRS_VEC(struct frs_fold_cell) word; /* what is left */
    FRS_VEC(uint64_t) powers;
    struct frs_map endings;
};

/* Replaces each token by its place in fold->word. */
int frs_fold(struct frs_fold *fold, uint32_t *tokens, size_t count);
void frs_fold_free(struct frs_fold *fold);
