#include "tracer/preload/cuda/buffers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    PREPARED = 4,
    KEPT = 16, /* the others are freed after use, so that a burst costs no memory for long */
    MOST_BUFFERS = 16384,
};

/* Only the thread that holds `is_taken` changes `memory`. */
static struct slot {
    atomic_bool is_taken;
    uint8_t *_Atomic memory;
} slots[MOST_BUFFERS];

/*
 * From malloc, because a profiler that replaces our callbacks is handed the buffers that are out,
 * and frees them. Their slots then stay taken, but CUPTI gives us nothing more to match with them.
 */
static uint8_t *new_buffer(void)
{
    uint8_t *memory = malloc(FRS_BUFFER_BYTES);
    /* Unlike calloc, or a memset that the compiler turns into it, this brings the pages in. */
    if (memory)
        explicit_bzero(memory, FRS_BUFFER_BYTES);
    return memory;
}

void frs_buffers_prepare(void)
{
    for (int i = 0; i < PREPARED; i++)
        slots[i].memory = new_buffer();
}

uint8_t *frs_buffer_take(void)
{
    for (struct slot *slot = slots; slot < slots + MOST_BUFFERS; slot++) {
        if (slot->is_taken || atomic_exchange(&slot->is_taken, true))
            continue;
        uint8_t *memory = slot->memory ? slot->memory : new_buffer();
        slot->memory = memory;
        slot->is_taken = memory != NULL;
        return memory;
    }
    return NULL;
}

void frs_buffer_give_back(uint8_t *buffer)
{
    for (struct slot *slot = slots; buffer && slot < slots + MOST_BUFFERS; slot++) {
        if (slot->memory != buffer)
            continue;
        if (slot < slots + KEPT) {
            memset(buffer, 0, FRS_BUFFER_BYTES);
        } else {
            slot->memory = NULL;
            free(buffer);
        }
        slot->is_taken = false;
        return;
    }
}
