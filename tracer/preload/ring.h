/* The writing end of a thread's ring. Only the first record of a block takes the slow path. */
#pragma once

#include <string.h>

#include "common/map.h"
#include "tracer/preload/lifecycle.h"
#include "tracer/preload/stamp.h"

enum {
    /* Functions and names have slots apart, so that a call's one never takes the other's. */
    FRS_SLOT_CHOICES = 8,
    FRS_API_HOMES = 256,
    FRS_NAME_HOMES = 2048,
    FRS_FIRST_API_SLOT = FRS_NO_TEXT + 1,
    FRS_FIRST_NAME_SLOT = FRS_FIRST_API_SLOT + FRS_API_HOMES + FRS_SLOT_CHOICES,
    FRS_TEXT_COPY_BYTES = 256 << 10,
};

_Static_assert(FRS_FIRST_NAME_SLOT + FRS_NAME_HOMES + FRS_SLOT_CHOICES <= FRS_TEXT_SLOTS,
               "the collector has every slot");

/* Belongs to one thread at a time, and passes to another when that exits. */
struct frs_ring_writer {
    char *cursor;
    char *limit;     /* stops short of the block's end, so that an open call can always leave */
    uint64_t origin; /* the position of the cursor, less its address */
    struct frs_ring_control *control;
    struct frs_stamper stamper;
    frs_call_token last_token;
    frs_call_token open_token;
    bool is_busy; /* a signal handler that reports now would tear a record */
    bool is_dropping;
    bool is_introduced; /* the collector knows which thread this is */
    uint8_t exit_rounds;
    uint32_t tid;
    uint64_t lease;
    char *bytes;
    struct frs_ring_writer *next_free;

    struct {
        const char *original;
        const char *copy;
        uint64_t version; /* given when the two were last compared, or 0 */
    } texts[FRS_TEXT_SLOTS];
    size_t copied_bytes;
    char copies[FRS_TEXT_COPY_BYTES];
};

enum {
    FRS_TRACKED_RANGES = 256
};

struct frs_thread {
    struct frs_ring_writer *writer;
    const struct frs_observed_call *observed; /* the call of libfreshet's that it is in, or NULL */
    /* The collector may not know of all its open operators, or of its caller. */
    bool has_unsent_operators;
    struct frs_operators *operators; /* NULL until its first */
    uint32_t range_depth;
    /* The innermost of the open ones, of all domains, by depth. */
    struct frs_pushed_range {
        const char *domain;
        unsigned state;
    } ranges[FRS_TRACKED_RANGES];
};

extern _Thread_local struct frs_thread frs_this_thread;

/* The address of a thread-local variable, which a shared library would look up at every use. */
#define FRS_THREADS_OWN(variable)                     \
    __extension__({                                   \
        __typeof__(variable) *address_ = &(variable); \
        __asm__("" : "+r"(address_));                 \
        address_;                                     \
    })

/* In a forked child, which has none of its parent's rings. */
void frs_rings_forget(void);

struct frs_ring_writer *frs_ring_claim(void);
bool frs_ring_next_block(struct frs_ring_writer *writer);
uint16_t frs_ring_send_text(struct frs_ring_writer *writer, uint16_t slot, const char *text);
void frs_count_loss(enum frs_loss loss);

/* Tells the collector this thread's name as it is now, if the thread has reported anything. */
void frs_emit_own_name(void);

/* The calling thread's writer until frs_ring_end(); if there is none, NULL and the loss counted. */
static inline struct frs_ring_writer *frs_ring_begin(struct frs_thread *thread, enum frs_loss loss)
{
    struct frs_ring_writer *writer = thread->writer ? thread->writer : frs_ring_claim();
    if (!writer || writer->is_busy) {
        frs_count_loss(loss);
        return NULL;
    }
    writer->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return writer;
}

static inline void frs_ring_end(struct frs_ring_writer *writer)
{
    atomic_signal_fence(memory_order_seq_cst);
    writer->is_busy = false;
}

/* Room for `size` bytes at the cursor; NULL if the ring stays full. */
static inline void *frs_ring_reserve(struct frs_ring_writer *writer, size_t size)
{
    if (writer->cursor + size > writer->limit && !frs_ring_next_block(writer))
        return NULL;
    return writer->cursor;
}

/* Stamps the record of `size` bytes at the cursor, and hands it over. */
static inline void frs_ring_publish(struct frs_ring_writer *writer, struct frs_record head,
                                    size_t size)
{
    head.time_ns = frs_stamp(&writer->stamper);
    head.words = (size + 7) / 8;
    *(struct frs_record *)writer->cursor = head;
    writer->cursor += (size_t)head.words * 8;
    atomic_store_explicit(&writer->control->head, writer->origin + (uintptr_t)writer->cursor,
                          memory_order_release);
}

/* A whole record, then `text` unless it is NULL. False, and the loss counted, if it was dropped. */
bool frs_ring_put(struct frs_ring_writer *writer, enum frs_loss loss,
                  const struct frs_record *record, size_t size, const char *text);

/* The same from any thread, joining and finding the writer first. */
bool frs_emit(const struct frs_record *record, size_t size, const char *text);

/* The slot that holds a text from this address; else a free one near its home; else the last. */
static inline size_t frs_ring_slot(const struct frs_ring_writer *writer, const char *text,
                                   size_t first, size_t home_count)
{
    size_t slot = first + frs_hash_mix(0, (uintptr_t)text) % home_count;
    size_t last = slot + FRS_SLOT_CHOICES - 1;
    while (writer->texts[slot].original != text && writer->texts[slot].original && slot < last)
        slot++;
    return slot;
}

/* The slot of a text that never changes; FRS_NO_TEXT if it is NULL or could not be sent. */
static inline uint16_t frs_ring_api(struct frs_ring_writer *writer, const char *api)
{
    if (!api)
        return FRS_NO_TEXT;
    size_t slot = frs_ring_slot(writer, api, FRS_FIRST_API_SLOT, FRS_API_HOMES);
    return writer->texts[slot].original == api ? slot : frs_ring_send_text(writer, slot, api);
}

/*
 * The same for a borrowed text, whose address may have held another before. It is compared with the
 * one that was sent, unless the caller gives the same `version` as last time, and that is not 0.
 */
static inline uint16_t frs_ring_name(struct frs_ring_writer *writer, const char *name,
                                     uint64_t version)
{
    if (!name)
        return FRS_NO_TEXT;
    size_t slot = frs_ring_slot(writer, name, FRS_FIRST_NAME_SLOT, FRS_NAME_HOMES);
    if (writer->texts[slot].original == name && version && writer->texts[slot].version == version)
        return slot;
    if (writer->texts[slot].original != name || strcmp(writer->texts[slot].copy, name) != 0)
        return frs_ring_send_text(writer, slot, name);
    writer->texts[slot].version = version;
    return slot;
}
