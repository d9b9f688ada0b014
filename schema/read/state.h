/* An open trace, as the files of the reader share it. */
#pragma once

#include <pthread.h>

#include "common/dictionary.h"
#include "schema/chunk/chunk.h"
#include "schema/database.h"
#include "schema/nesting.h"

enum {
    FRS_NESTING_HINTS = 16
};

struct frs_stored_chunk {
    int64_t id;
    struct frs_chunk_head head;
    bool is_damaged;
    bool was_reported;
    bool is_mixed; /* it may have rows of other processes than its trace's, or of other times */
    /* The data of a chunk that a live writer may replace, read along with its head. */
    void *copy;
    size_t copy_size;
    struct frs_chunk *open; /* NULL unless it is in the cache */
    unsigned users;
    uint64_t last_use;
};

struct frs_trace_table {
    size_t row_count;
    FRS_VEC(int64_t) plain_rows;             /* a table has these or chunks, never both */
    FRS_VEC(struct frs_stored_chunk) chunks; /* by least id */
    struct frs_cursor *spare_cursor; /* kept between scans, so that nearby lookups are quick */
};

struct frs_meta_entry {
    char *key;
    char *value;
};

struct frs_trace {
    char *name;
    sqlite3 *db;
    int64_t file_bytes;
    FRS_VEC(struct frs_meta_entry) meta;
    struct frs_trace_table tables[FRS_TABLE_COUNT];

    FRS_VEC(const char *) texts;
    FRS_VEC(char *) text_blocks;
    int64_t text_bytes;
    /* The texts of plain tables, which are numbered after the stored ones. */
    struct frs_dictionary plain_texts;
    size_t stored_text_count;

    int64_t rows_lacking; /* for its chunks so far to be of a fair size on average */
    sqlite3_stmt *read_data;
    struct frs_codec *codec;
    FRS_VEC(struct frs_stored_chunk *) cached;
    uint64_t use_count;
    void (*report_damage)(const char *message, size_t rows, void *context);
    void *damage_context;

    struct frs_nesting nesting;
    atomic_size_t nesting_hints[FRS_NESTING_HINTS];
    bool has_nesting;

    FRS_VEC(struct frs_share) shares; /* by process; see split.h */
    pthread_mutex_t read_lock;        /* of `read_data`, which its processes use from any thread */
    /* Of some processes, which borrow the name, meta, texts and chunks' copies of the whole. */
    struct frs_trace *whole;
    uint64_t *members;                      /* a bit for each of its processes that this has */
    const struct frs_process_slice *slices; /* by process; NULL if it has all of their rows */
};

/* These run in this order, in one read transaction. */
int frs_load_meta(struct frs_trace *trace);
int frs_load_texts(struct frs_trace *trace);
int frs_load_plain_tables(struct frs_trace *trace);
int frs_load_chunk_heads(struct frs_trace *trace);

/* Opens a chunk, or finds it in the cache, and keeps it there until it is released. */
int frs_chunk_acquire(struct frs_trace *trace, struct frs_stored_chunk *chunk);
void frs_chunk_release(struct frs_stored_chunk *chunk);
/* Takes it out of the cache, unless it is in use. */
void frs_chunk_forget(struct frs_trace *trace, const struct frs_stored_chunk *chunk);

/* Passes `err` on, naming the chunk if it is -EBADMSG. */
int frs_chunk_blame(struct frs_trace *trace, struct frs_stored_chunk *chunk, int err);
/* After that: 0 in place of -EBADMSG if the trace skips damage, which is then reported. */
int frs_chunk_skip(struct frs_trace *trace, struct frs_stored_chunk *chunk, int err);
