#include "tracer/preload/cuda/buffers.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PREPARED = 4,
    KEPT = 16, /* the others are unmapped after use, so that a burst costs no memory for long */
    MOST_BUFFERS = 16384,
};

/* Only the thread that holds `is_taken` changes `memory`. */
static struct slot {
    atomic_bool is_taken;
    uint8_t *_Atomic memory;
} slots[MOST_BUFFERS];

static uint8_t *map_buffer(void)
{
    void *memory = mmap(NULL, FRS_BUFFER_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void frs_buffers_prepare(void)
{
    for (int i = 0; i < PREPARED; i++)
        slots[i].memory = map_buffer();
}

uint8_t *frs_buffer_take(void)
{
    for (struct slot *slot = slots; slot < slots + MOST_BUFFERS; slot++) {
        if (slot->is_taken || atomic_exchange(&slot->is_taken, true))
            continue;
        uint8_t *memory = slot->memory ? slot->memory : map_buffer();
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
            munmap(buffer, FRS_BUFFER_BYTES);
        }
        slot->is_taken = false;
        return;
    }
}
