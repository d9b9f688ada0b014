#include "common/vocabulary.h"

#include <string.h>

#define WORD(symbol, word) word,
#define ACTION_WORD(symbol, word, kind) word,
#define VOCABULARY(name, ...)                                \
    static const char *const name##_words[] = {__VA_ARGS__}; \
    const struct frs_vocabulary name = {name##_words, FRS_COUNT(name##_words)}

VOCABULARY(frs_call_kinds, FRS_CALL_KINDS(WORD));
VOCABULARY(frs_actions, FRS_ACTIONS(ACTION_WORD));
VOCABULARY(frs_op_kinds, FRS_OP_KINDS(WORD));
VOCABULARY(frs_directions, FRS_DIRECTIONS(WORD));
VOCABULARY(frs_memory_kinds, FRS_MEMORY_KINDS(WORD));
VOCABULARY(frs_stream_kinds, FRS_STREAM_KINDS(WORD));
VOCABULARY(frs_range_kinds, FRS_RANGE_KINDS(WORD));
VOCABULARY(frs_stall_kinds, FRS_STALL_KINDS(WORD));
VOCABULARY(frs_note_kinds, FRS_NOTE_KINDS(WORD));
VOCABULARY(frs_access_modes, FRS_ACCESS_MODES(WORD));
VOCABULARY(frs_access_sources, FRS_ACCESS_SOURCES(WORD));

const char *frs_word(const struct frs_vocabulary *vocabulary, int64_t number)
{
    return number >= 0 && number < vocabulary->count ? vocabulary->words[number] : NULL;
}

int64_t frs_word_number(const struct frs_vocabulary *vocabulary, const char *word)
{
    for (int64_t number = 0; word && number < vocabulary->count; number++) {
        if (strcmp(vocabulary->words[number], word) == 0)
            return number;
    }
    return FRS_NULL;
}
