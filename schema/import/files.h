/* Lists the files that inputs stand for: each input itself, or all that is in and under a folder.
 */
#pragma once

#include "common/map.h"
#include "common/vec.h"

struct frs_listed_file {
    char *path;
    const char *name;    /* for messages: within its folder, or as it was given */
    bool is_from_folder; /* nobody named it, so it may be anything */
    bool is_hidden;      /* a file or a folder that is not to be read */
};

/* All zero is empty. */
struct frs_file_list {
    FRS_VEC(struct frs_listed_file) files;
    struct frs_map seen; /* by device and inode, so that links bring nothing in twice */
};

/* "-" is standard input. */
int frs_list_files(struct frs_file_list *list, const char *input);
void frs_file_list_free(struct frs_file_list *list);

/* Whether a path, in a folder or an archive, is left there by a tool and is never a trace. */
bool frs_is_litter(const char *path);
