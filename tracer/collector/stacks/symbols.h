/* Turns addresses in ELF files into functions and lines. One thread at a time. */
#pragma once

#include "common/dictionary.h"

/* Its texts last as long as the frs_symbols, and are NULL where unknown. */
struct frs_source_location {
    const char *function;
    const char *file;
    int line; /* 0 if unknown */
};

enum {
    FRS_MOST_INLINED = 32
};

/* All zero is empty. */
struct frs_symbols {
    struct frs_dictionary paths;
    FRS_VEC(struct frs_elf_module *) modules; /* by the path's number */
    struct frs_dictionary texts;
};

/*
 * Where the call that returns to `address` lies: in each inlined function, innermost first, and
 * then in the function that holds the code. Returns how many places there are, at least 1.
 */
int frs_symbols_find(struct frs_symbols *symbols, const char *path, uint64_t address,
                     struct frs_source_location locations[FRS_MOST_INLINED]);

/* Keeps a copy of a text. NULL for an empty one, and if memory ran out. */
const char *frs_symbols_keep(struct frs_symbols *symbols, const char *text);

void frs_symbols_free(struct frs_symbols *symbols);
