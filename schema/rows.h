/*
 * The tables of a trace, declared once. Each list gives a C struct (struct frs_call_row), a row
 * that is all NULL (frs_null_call), the stored layout and the SQL columns.
 *
 * Every field is an int64_t, and FRS_NULL where unknown: start from the null row. Ids count from 1.
 * A column is X(name, type, storage), and lists only grow at their end.
 *
 * Types:    INT; TEXT, a number from frs_writer_text() or for frs_trace_text(); WORD(vocabulary).
 * Storage:  VALUE, by itself; SHAPE, interned with the row's other SHAPE columns, which suits
 *           values that repeat together; TRACK, a SHAPE that names the row's thread or stream;
 *           START and END, nanoseconds from the origin.
 */
#pragma once

#include "common/vocabulary.h"

#define FRS_PROCESS_COLUMNS(X)                                            \
    X(id, INT, VALUE)                                                     \
    X(pid, INT, VALUE)                                                    \
    X(host, TEXT, VALUE)                                                  \
    X(rank, INT, VALUE)                                                   \
    X(command, TEXT, VALUE)                                               \
    X(driver_version, INT, VALUE)                                         \
    X(cupti_version, INT, VALUE)                                          \
    /* What was added to this process's times when traces were merged. */ \
    X(clock_offset_ns, INT, VALUE)

/* The few CUDA_* variables that change scheduling. */
#define FRS_SETTING_COLUMNS(X) \
    X(id, INT, VALUE)          \
    X(process_id, INT, VALUE)  \
    X(name, TEXT, VALUE)       \
    X(value, TEXT, VALUE)

#define FRS_THREAD_COLUMNS(X) \
    X(id, INT, VALUE)         \
    X(process_id, INT, VALUE) \
    X(tid, INT, VALUE)        \
    X(name, TEXT, VALUE)

#define FRS_DEVICE_COLUMNS(X)           \
    X(id, INT, VALUE)                   \
    X(process_id, INT, VALUE)           \
    /* "cuda", "cpu", "hip" or "sim" */ \
    X(type, TEXT, VALUE)                \
    X(ordinal, INT, VALUE)              \
    X(name, TEXT, VALUE)                \
    X(sm_count, INT, VALUE)             \
    X(compute_major, INT, VALUE)        \
    X(compute_minor, INT, VALUE)        \
    X(threads_per_sm, INT, VALUE)       \
    X(blocks_per_sm, INT, VALUE)        \
    X(registers_per_sm, INT, VALUE)     \
    X(shared_bytes_per_sm, INT, VALUE)  \
    X(copy_engines, INT, VALUE)         \
    X(memory_bytes, INT, VALUE)

#define FRS_STREAM_COLUMNS(X)                                 \
    X(id, INT, VALUE)                                         \
    X(process_id, INT, VALUE)                                 \
    X(device_id, INT, VALUE)                                  \
    /* The source's own number, unique within the process. */ \
    X(context_id, INT, VALUE)                                 \
    X(native_id, INT, VALUE)                                  \
    X(name, TEXT, VALUE)                                      \
    X(priority, INT, VALUE)                                   \
    X(kind, WORD(frs_stream_kinds), VALUE)

#define FRS_EVENT_COLUMNS(X)  \
    X(id, INT, VALUE)         \
    X(process_id, INT, SHAPE) \
    X(flags, INT, SHAPE)

/* SQL adds kind (from the action) and range_id (from schema/nesting.h). */
#define FRS_CALL_COLUMNS(X)                                                                      \
    X(id, INT, VALUE)                                                                            \
    X(process_id, INT, SHAPE)                                                                    \
    X(thread_id, INT, TRACK)                                                                     \
    X(api, TEXT, SHAPE)                                                                          \
    X(action, WORD(frs_actions), SHAPE)                                                          \
    X(start_ns, INT, START)                                                                      \
    /* NULL: it never returned. */                                                               \
    X(end_ns, INT, END)                                                                          \
    X(stream_id, INT, SHAPE)                                                                     \
    X(event_id, INT, VALUE)                                                                      \
    /* The record that a wait, sync or query bound to. */                                        \
    X(record_call_id, INT, VALUE)                                                                \
    /* 1 if CUDA's rules make this call wait for the device. */                                  \
    X(blocking, INT, SHAPE)                                                                      \
    X(result, INT, SHAPE)                                                                        \
    X(stack_id, INT, SHAPE)                                                                      \
    X(flags, INT, SHAPE)                                                                         \
    /* Where the call acts, for calls that name no stream: a device sync, a free. */             \
    X(device_id, INT, SHAPE)                                                                     \
    X(context_id, INT, SHAPE)                                                                    \
    /* The stream that a wait or event sync waited for, where the source names no record. */     \
    X(source_stream_id, INT, SHAPE)                                                              \
    /* The executable graph that it makes, updates, launches or destroys. */                     \
    X(graph_id, INT, SHAPE)                                                                      \
    /* Of an allocation, a free or a value operation. */                                         \
    X(address, INT, VALUE)                                                                       \
    X(bytes, INT, VALUE)                                                                         \
    X(value, INT, VALUE)                                                                         \
    /* In a replay: the call that it stands for. */                                              \
    X(source_id, INT, VALUE)                                                                     \
    /* The thread that it is made for, which waits meanwhile: the one that called backward(). */ \
    X(caller_thread_id, INT, SHAPE)

#define FRS_OP_COLUMNS(X)                                                               \
    X(id, INT, VALUE)                                                                   \
    X(call_id, INT, VALUE)                                                              \
    X(device_id, INT, SHAPE)                                                            \
    X(stream_id, INT, TRACK)                                                            \
    X(kind, WORD(frs_op_kinds), SHAPE)                                                  \
    X(name, TEXT, SHAPE)                                                                \
    X(start_ns, INT, START)                                                             \
    X(end_ns, INT, END)                                                                 \
    X(bytes, INT, SHAPE)                                                                \
    X(direction, WORD(frs_directions), SHAPE)                                           \
    X(src_kind, WORD(frs_memory_kinds), SHAPE)                                          \
    X(dst_kind, WORD(frs_memory_kinds), SHAPE)                                          \
    X(grid_x, INT, SHAPE)                                                               \
    X(grid_y, INT, SHAPE)                                                               \
    X(grid_z, INT, SHAPE)                                                               \
    X(block_x, INT, SHAPE)                                                              \
    X(block_y, INT, SHAPE)                                                              \
    X(block_z, INT, SHAPE)                                                              \
    X(registers, INT, SHAPE)                                                            \
    X(shared_bytes, INT, SHAPE)                                                         \
    X(graph_id, INT, SHAPE)                                                             \
    /* In a replay: the op that it stands for. */                                       \
    X(source_id, INT, VALUE)                                                            \
    /* Unique within its graph; graph_edges joins these. */                             \
    X(graph_node, INT, SHAPE)                                                           \
    X(flags, INT, SHAPE)                                                                \
    /* Set by a launch attribute; otherwise the stream's holds. */                      \
    X(priority, INT, SHAPE)                                                             \
    X(cluster_x, INT, SHAPE)                                                            \
    X(cluster_y, INT, SHAPE)                                                            \
    X(cluster_z, INT, SHAPE)                                                            \
    X(src_address, INT, VALUE)                                                          \
    X(dst_address, INT, VALUE)                                                          \
    /* Of an NCCL kernel, where the source tells. Its message size is in bytes. */      \
    X(collective, TEXT, SHAPE)                                                          \
    X(communicator, TEXT, SHAPE)                                                        \
    X(group_size, INT, SHAPE)                                                           \
    /* Ranks within the communicator: its own, and the other of a send or a receive. */ \
    X(group_rank, INT, SHAPE)                                                           \
    X(peer, INT, SHAPE)                                                                 \
    /* Of a graph's node: the call that was captured as it. */                          \
    X(captured_call_id, INT, SHAPE)                                                     \
    /* A collective's number in its communicator, where the source gives one. */        \
    X(sequence, INT, VALUE)                                                             \
    /* Its rows in accesses; NULL if what it touches is unknown. */                     \
    X(access_set_id, INT, VALUE)

/* SQL adds parent_id (from schema/nesting.h). */
#define FRS_RANGE_COLUMNS(X)                                           \
    X(id, INT, VALUE)                                                  \
    X(process_id, INT, SHAPE)                                          \
    X(thread_id, INT, TRACK)                                           \
    X(name, TEXT, SHAPE)                                               \
    X(start_ns, INT, START)                                            \
    /* NULL: it was never closed. */                                   \
    X(end_ns, INT, END)                                                \
    X(kind, WORD(frs_range_kinds), SHAPE)                              \
    X(domain, TEXT, SHAPE)                                             \
    /* Of an operator: JSON arrays, with an element for each input. */ \
    X(input_shapes, TEXT, SHAPE)                                       \
    X(input_types, TEXT, SHAPE)

/* A row for each frame; depth 0 is the innermost. The one table whose id repeats. */
#define FRS_FRAME_COLUMNS(X)   \
    X(id, INT, VALUE)          \
    X(depth, INT, VALUE)       \
    X(function, TEXT, SHAPE)   \
    X(file, TEXT, SHAPE)       \
    X(line, INT, SHAPE)        \
    X(module, TEXT, SHAPE)     \
    /* "native" or "python" */ \
    X(language, TEXT, SHAPE)

#define FRS_STALL_COLUMNS(X)              \
    X(id, INT, VALUE)                     \
    X(process_id, INT, SHAPE)             \
    X(thread_id, INT, TRACK)              \
    X(call_id, INT, VALUE)                \
    X(kind, WORD(frs_stall_kinds), SHAPE) \
    X(start_ns, INT, START)               \
    X(end_ns, INT, END)

/* The edges of each executable graph. A node that leaves no op still passes order on. */
#define FRS_GRAPH_EDGE_COLUMNS(X)                       \
    X(id, INT, VALUE)                                   \
    X(graph_id, INT, VALUE)                             \
    X(from_node, INT, VALUE)                            \
    X(to_node, INT, VALUE)                              \
    /* 1 if to_node may start before from_node ends. */ \
    X(programmatic, INT, VALUE)

/* What was lost, skipped or could not be told, so that no loss is silent. */
#define FRS_NOTE_COLUMNS(X)              \
    X(id, INT, VALUE)                    \
    X(process_id, INT, VALUE)            \
    X(kind, WORD(frs_note_kinds), VALUE) \
    X(count, INT, VALUE)                 \
    X(message, TEXT, VALUE)

/* When a process was being recorded, if that was in several stretches. See schema/windows.h. */
#define FRS_WINDOW_COLUMNS(X) \
    X(id, INT, VALUE)         \
    X(process_id, INT, VALUE) \
    X(start_ns, INT, START)   \
    X(end_ns, INT, END)

/* What ops, and operators on the host, read and write. Several ops may share a set. */
#define FRS_ACCESS_COLUMNS(X)                                                       \
    X(id, INT, VALUE)                                                               \
    X(access_set_id, INT, VALUE)                                                    \
    X(mode, WORD(frs_access_modes), SHAPE)                                          \
    X(source, WORD(frs_access_sources), SHAPE)                                      \
    /* 1 if only some of these bytes are touched, and it is not known which. */     \
    X(partial, INT, SHAPE)                                                          \
    X(address, INT, SHAPE)                                                          \
    X(bytes, INT, SHAPE)                                                            \
    /* The bytes repeat in rows, and the rows in planes. NULL where they do not. */ \
    X(rows, INT, SHAPE)                                                             \
    X(row_stride, INT, SHAPE)                                                       \
    X(planes, INT, SHAPE)                                                           \
    X(plane_stride, INT, SHAPE)                                                     \
    X(allocation_id, INT, VALUE)

/* An operator that touched pinned memory on the CPU. */
#define FRS_HOST_ACCESS_COLUMNS(X) \
    X(id, INT, VALUE)              \
    X(process_id, INT, SHAPE)      \
    X(thread_id, INT, TRACK)       \
    X(name, TEXT, SHAPE)           \
    X(start_ns, INT, START)        \
    X(end_ns, INT, END)            \
    X(access_set_id, INT, VALUE)   \
    X(stack_id, INT, SHAPE)

/* The life of a block of memory. */
#define FRS_ALLOCATION_COLUMNS(X)                                                             \
    X(id, INT, VALUE)                                                                         \
    X(process_id, INT, SHAPE)                                                                 \
    X(thread_id, INT, TRACK)                                                                  \
    X(start_ns, INT, START)                                                                   \
    /* NULL: it was never freed. */                                                           \
    X(end_ns, INT, END)                                                                       \
    X(address, INT, SHAPE)                                                                    \
    X(bytes, INT, SHAPE)                                                                      \
    X(kind, WORD(frs_memory_kinds), SHAPE)                                                    \
    X(flags, INT, SHAPE)                                                                      \
    X(stack_id, INT, SHAPE)                                                                   \
    /* The first of the event records with which record_stream() holds it back from reuse. */ \
    X(hold_call_id, INT, VALUE)

/*
 * X(enumerator, SQL name, row name, columns, form). A PLAIN table is an ordinary SQLite table; a
 * CHUNKED one is compressed, and needs Freshet or its SQLite extension.
 */
#define FRS_TABLES(X)                                                                          \
    X(FRS_TABLE_PROCESSES, "processes", process, FRS_PROCESS_COLUMNS, PLAIN)                   \
    X(FRS_TABLE_SETTINGS, "settings", setting, FRS_SETTING_COLUMNS, PLAIN)                     \
    X(FRS_TABLE_THREADS, "threads", thread, FRS_THREAD_COLUMNS, PLAIN)                         \
    X(FRS_TABLE_DEVICES, "devices", device, FRS_DEVICE_COLUMNS, PLAIN)                         \
    X(FRS_TABLE_STREAMS, "streams", stream, FRS_STREAM_COLUMNS, PLAIN)                         \
    X(FRS_TABLE_NOTES, "notes", note, FRS_NOTE_COLUMNS, PLAIN)                                 \
    X(FRS_TABLE_EVENTS, "events", event, FRS_EVENT_COLUMNS, CHUNKED)                           \
    X(FRS_TABLE_CALLS, "calls", call, FRS_CALL_COLUMNS, CHUNKED)                               \
    X(FRS_TABLE_OPS, "ops", op, FRS_OP_COLUMNS, CHUNKED)                                       \
    X(FRS_TABLE_RANGES, "ranges", range, FRS_RANGE_COLUMNS, CHUNKED)                           \
    X(FRS_TABLE_STACKS, "stacks", frame, FRS_FRAME_COLUMNS, CHUNKED)                           \
    X(FRS_TABLE_STALLS, "stalls", stall, FRS_STALL_COLUMNS, CHUNKED)                           \
    X(FRS_TABLE_GRAPH_EDGES, "graph_edges", graph_edge, FRS_GRAPH_EDGE_COLUMNS, CHUNKED)       \
    X(FRS_TABLE_WINDOWS, "windows", window, FRS_WINDOW_COLUMNS, PLAIN)                         \
    X(FRS_TABLE_ALLOCATIONS, "allocations", allocation, FRS_ALLOCATION_COLUMNS, CHUNKED)       \
    X(FRS_TABLE_HOST_ACCESSES, "host_accesses", host_access, FRS_HOST_ACCESS_COLUMNS, CHUNKED) \
    X(FRS_TABLE_ACCESSES, "accesses", access, FRS_ACCESS_COLUMNS, CHUNKED)

enum frs_table {
    FRS_TABLES(FRS_ENUMERATOR) FRS_TABLE_COUNT
};

#define FRS_ROW_FIELD(name, type, storage) int64_t name;
#define FRS_ROW_STRUCT(table, name, row, COLUMNS, form) \
    struct frs_##row##_row {                            \
        COLUMNS(FRS_ROW_FIELD)                          \
    };                                                  \
    extern const struct frs_##row##_row frs_null_##row;
FRS_TABLES(FRS_ROW_STRUCT)

enum {
    FRS_MAX_COLUMNS = 48,
    FRS_MAX_TEXT_BYTES = 1 << 20,
};

/* About 36 years either side of the origin, so that adding two times never overflows. */
#define FRS_MAX_TIME_NS (INT64_C(1) << 60)

enum frs_storage {
    FRS_STORAGE_VALUE,
    FRS_STORAGE_SHAPE,
    FRS_STORAGE_TRACK,
    FRS_STORAGE_START,
    FRS_STORAGE_END,
};

struct frs_column {
    const char *name;
    enum frs_storage storage;
    bool is_text;
    const struct frs_vocabulary *vocabulary; /* of a WORD */
};

static inline bool frs_column_is_time(const struct frs_column *column)
{
    return column->storage == FRS_STORAGE_START || column->storage == FRS_STORAGE_END;
}

/* A TEXT or a WORD: a number in a row, and text in SQL and in exports. */
static inline bool frs_column_shows_text(const struct frs_column *column)
{
    return column->is_text || column->vocabulary;
}

/* For code that treats all tables alike, to which a row is an array of column_count int64_t. */
struct frs_table_info {
    const char *name;
    const struct frs_column *columns;
    int column_count;
    bool is_chunked;
};

extern const struct frs_table_info frs_tables[FRS_TABLE_COUNT];

/* A column's place in its row: FRS_COLUMN(op, start_ns). */
#define FRS_COLUMN(row, name) ((int)(offsetof(struct frs_##row##_row, name) / sizeof(int64_t)))

/* -1 if the table has no such column. */
int frs_column_named(enum frs_table table, const char *name);
int frs_column_stored_as(enum frs_table table, enum frs_storage storage);

/* -E2BIG past FRS_MAX_TEXT_BYTES. */
int frs_check_text_length(size_t length);

const char *frs_column_sql_type(const struct frs_column *column);

/* -1 for NULL, and if no chunked table has this name. */
int frs_chunked_table_named(const char *name);
