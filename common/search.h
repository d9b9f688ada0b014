/* Binary search, by a test written in place. */
#pragma once

#include "common/base.h"

/* For how many `index` from 0 the test holds. It must hold for a prefix of those below `count`. */
#define FRS_COUNT_LEADING(index, count, test)         \
    __extension__({                                   \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (test)                                 \
                low_ = index + 1;                     \
            else                                      \
                high_ = index;                        \
        }                                             \
        low_;                                         \
    })
