/* What the ids, texts and times of one part's rows become in a merged trace. */
#pragma once

#include "schema/import/recording/recording.h"
#include "schema/trace.h"

enum {
    /* Each table has its own ids, and executable graphs have theirs. */
    FRS_GRAPH_IDS = FRS_TABLE_COUNT,
    FRS_ACCESS_SET_IDS,
    FRS_ID_SPACES,
};

/* Set the first two, and zero the rest. Failures go to the recording. */
struct frs_mover {
    struct frs_recording *recording;
    bool moves_ids;
    int64_t offsets[FRS_ID_SPACES], last_ids[FRS_ID_SPACES];

    /* The part and table at hand. */
    int64_t shift_ns;
    struct frs_map known_ids[FRS_ID_SPACES]; /* of its objects that an earlier part has too */
    struct frs_trace *trace;
    enum frs_table table;
    int spaces[FRS_MAX_COLUMNS];
    struct frs_map texts; /* by a text's number and column, its number in the merged trace */
};

void frs_mover_begin_part(struct frs_mover *mover, int64_t shift_ns);
void frs_mover_begin_table(struct frs_mover *mover, struct frs_trace *trace, enum frs_table table);
void frs_mover_free(struct frs_mover *mover);

int64_t frs_move_id(struct frs_mover *mover, int space, int64_t id);
void frs_move_row(struct frs_mover *mover, const int64_t *old, int64_t *row);

/* Writes the whole table by its chunks, which is several times quicker. False if it cannot. */
bool frs_move_chunks(struct frs_mover *mover);
