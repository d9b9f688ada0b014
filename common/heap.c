#include "common/heap.h"

static bool is_before(struct frs_heap_entry a, struct frs_heap_entry b)
{
    return a.key != b.key ? a.key < b.key : a.value < b.value;
}

int frs_heap_push(struct frs_heap *heap, int64_t key, int64_t value)
{
    struct frs_heap_entry entry = {key, value};
    if (frs_vec_push(heap, entry))
        return -ENOMEM;
    size_t at = heap->count - 1;
    for (; at > 0 && is_before(entry, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = entry;
    return 0;
}

struct frs_heap_entry frs_heap_pop(struct frs_heap *heap)
{
    struct frs_heap_entry *items = heap->items, first = items[0];
    size_t count = --heap->count, at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_before(items[child + 1], items[child]);
        if (!is_before(items[child], items[count]))
            break;
        items[at] = items[child];
    }
    items[at] = items[count];
    return first;
}
