#include "runtime/handles.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/error.h"

enum {
    SLOT_BITS = 24,
    CHUNK_SLOTS = 1024,
    MAX_SLOTS = 1 << SLOT_BITS,
    /* A slot's state is its generation, this flag, and a count of holds below it. */
    IS_LIVE = 1 << (SLOT_BITS - 1),
    HOLDS = IS_LIVE - 1,
};

/* One to a cache line, so that threads on different streams share nothing. */
struct slot {
    _Alignas(64) _Atomic uint64_t state;
    struct frs_object *object;
    uint32_t next_free;
};

/* Chunks never move or go away. */
static struct slot *_Atomic chunks[MAX_SLOTS / CHUNK_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these two, and next_free */
static uint32_t first_unused = FRS_FIRST_HANDLE;
static uint32_t first_free;

static uint64_t generation_of(uint64_t id_or_state)
{
    return id_or_state & ~(uint64_t)(MAX_SLOTS - 1);
}

static struct slot *slot_of(uint64_t id)
{
    struct slot *chunk = chunks[id % MAX_SLOTS / CHUNK_SLOTS];
    return chunk ? &chunk[id % CHUNK_SLOTS] : NULL;
}

/* 0 if there is none. */
static uint32_t take_slot(void)
{
    if (first_free) {
        uint32_t index = first_free;
        first_free = slot_of(index)->next_free;
        return index;
    }
    if (first_unused == MAX_SLOTS)
        return 0;
    if (!slot_of(first_unused)) {
        struct slot *chunk = aligned_alloc(_Alignof(struct slot), CHUNK_SLOTS * sizeof *chunk);
        if (!chunk)
            return 0;
        for (int i = 0; i < CHUNK_SLOTS; i++)
            chunk[i] = (struct slot){0};
        chunks[first_unused / CHUNK_SLOTS] = chunk;
    }
    return first_unused++;
}

void *frs_object_new(const struct frs_object_class *class, size_t size,
                     struct frs_device_object *device, void *context)
{
    struct frs_object *object = calloc(1, size);
    pthread_mutex_lock(&lock);
    uint32_t index = object ? take_slot() : 0;
    pthread_mutex_unlock(&lock);
    if (!index) {
        free(object);
        frs_error_set("no room for another %s", class->noun);
        return NULL;
    }
    struct slot *slot = slot_of(index);
    uint64_t generation = slot->state;
    *object = (struct frs_object){class, device, context, NULL, generation | index};
    slot->object = object;
    /* Pairs with the exchange in frs_object_hold(), which then reads the object. */
    slot->state = generation | IS_LIVE;
    return object;
}

static void *refuse(const struct frs_object_class *class, uint64_t id, struct frs_object *held)
{
    if (held)
        frs_object_release(held);
    frs_error_set("%s %" PRIu64 " was destroyed, or never made", class->noun, id);
    return NULL;
}

void *frs_object_hold(const struct frs_object_class *class, uint64_t id)
{
    struct slot *slot = slot_of(id);
    uint64_t state = slot ? slot->state : 0;
    while ((state & ~(uint64_t)HOLDS) == (generation_of(id) | IS_LIVE)) {
        if (atomic_compare_exchange_weak(&slot->state, &state, state + 1))
            return slot->object->class == class ? slot->object : refuse(class, id, slot->object);
    }
    return refuse(class, id, NULL);
}

static int destroy(struct frs_object *object)
{
    uint64_t id = object->id;
    struct slot *slot = slot_of(id);
    int err = object->class->destroy(object);
    free(object);

    pthread_mutex_lock(&lock);
    slot->state = generation_of(id) + MAX_SLOTS;
    slot->next_free = first_free;
    first_free = id % MAX_SLOTS;
    pthread_mutex_unlock(&lock);
    return err;
}

int frs_object_release(struct frs_object *object)
{
    uint64_t id = object->id;
    return atomic_fetch_sub(&slot_of(id)->state, 1) - 1 == generation_of(id) ? destroy(object) : 0;
}

int frs_object_close(const char *api, const struct frs_object_class *class, uint64_t id)
{
    struct frs_object *object = frs_object_hold(class, id);
    if (!object) {
        frs_error_prefix("%s", api);
        return -EBADF;
    }
    bool was_live = atomic_fetch_and(&slot_of(id)->state, ~(uint64_t)IS_LIVE) & IS_LIVE;
    int err = frs_object_release(object);
    return was_live ? err : frs_fail(-EBADF, "%s: the %s was already destroyed", api, class->noun);
}
