#include "common/vec.h"

#include <string.h>

int frs_vec_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = FRS_MAX(wanted, *capacity + *capacity / 2 + 8);
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return frs_fail_memory();
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return 0;
}
