/* Numbers sorted into groups, rising within each. */
#pragma once

#include "common/base.h"

struct frs_groups {
    uint32_t *starts; /* of each group in `members`, and then the end */
    uint32_t *members;
};

/* Groups 0 to count - 1 by `keys`. One whose key is FRS_NONE is left out. */
int frs_groups_make(const uint32_t *keys, size_t count, size_t group_count,
                    struct frs_groups *groups);
void frs_groups_free(struct frs_groups *groups);
/* Where in `members` the group's first member that is not below `member` is, or would be. */
uint32_t frs_groups_seek(const struct frs_groups *groups, uint32_t group, uint32_t member);
