/*
 * The reading end of a ring. The traced program can write anything there at any moment, so each
 * byte is read once, into a private copy, and is checked only then.
 */
#pragma once

#include "tracer/records.h"
#include "tracer/region.h"

struct frs_ring_reader {
    struct frs_ring_control *control;
    char *bytes;
    uint32_t size;
    uint64_t position;
    uint64_t head;
    size_t block_offset;    /* where the block of `position` lies in `bytes` */
    size_t farthest_offset; /* of the blocks that may have pages */
    bool has_moved;         /* to another block, since all other pages were given back */
    struct frs_record next; /* after frs_reader_peek() */
    int64_t damage_count;   /* of the times that nonsense made it skip to the head */
    uint64_t position_at_review;
};

/* A record, and after it zeros: any struct of records.h can be read, and any text ends. */
union frs_record_copy {
    struct frs_record head;
    char bytes[FRS_BLOCK_BYTES + 256];
};

/* Sees what has been published by now. */
void frs_reader_refresh(struct frs_ring_reader *reader);

/* False if there is no record left of those. One stamped after `latest_ns` is damaged. */
bool frs_reader_peek(struct frs_ring_reader *reader, int64_t latest_ns);

/* Moves past the record that was peeked at. */
void frs_reader_take(struct frs_ring_reader *reader, union frs_record_copy *copy);

/* Call about once a second: gives back the pages that the ring has had little use for since. */
void frs_reader_review(struct frs_ring_reader *reader);
