#include "schema/names.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "common/glob.h"
#include "common/vec.h"
#include "common/vocabulary.h"

/*
 * CUDA's templates exceed the demangler's own recursion limit, so it is lifted, and these keep a
 * crafted name from using up the stack or memory instead. Longer names stay mangled.
 */
enum {
    MAX_MANGLED_BYTES = 16 << 10,
    MAX_DEMANGLED_BYTES = 1 << 20
};

struct pieces {
    FRS_VEC(char) text;
    bool lacks_memory;
    jmp_buf escape;
};

/* Substitutions can double the text at each step, and the demangler has no other way to stop. */
static void append(const char *piece, size_t size, void *context)
{
    struct pieces *pieces = context;
    size_t wanted = pieces->text.count + size + 1;
    pieces->lacks_memory = frs_vec_reserve(&pieces->text, wanted);
    if (pieces->lacks_memory || wanted > MAX_DEMANGLED_BYTES)
        longjmp(pieces->escape, 1);
    memcpy(pieces->text.items + pieces->text.count, piece, size);
    pieces->text.count += size;
    pieces->text.items[pieces->text.count] = '\0';
}

/* This form of the demangler allocates nothing, so jumping out of it is safe. */
static bool demangle_into(const char *name, struct pieces *pieces)
{
    if (setjmp(pieces->escape))
        return false;
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(name, options, append, pieces);
}

char *frs_demangle(const char *name)
{
    if (strncmp(name, "_Z", 2) != 0 || strlen(name) > MAX_MANGLED_BYTES)
        return strdup(name);
    struct pieces pieces = {0};
    if (demangle_into(name, &pieces))
        return pieces.text.items;
    frs_vec_free(&pieces.text);
    return pieces.lacks_memory ? NULL : strdup(name);
}

/* "Memcpy HtoD (Pinned -> Device)" and "step (warm-up)" are not signatures, and stay whole. */
static bool is_signature(const char *name)
{
    const char *bracket = strpbrk(name, "<(");
    return bracket && (bracket == name || bracket[-1] != ' ' || strncmp(name, "void ", 5) == 0);
}

/* The demangler's spelling, and that of Nsight Systems. */
static size_t anonymous_scope_length(const char *text)
{
    static const char *const scopes[] = {"(anonymous namespace)::", "<unnamed>::"};
    for (size_t i = 0; i < FRS_COUNT(scopes); i++) {
        if (*text == *scopes[i] && strncmp(text, scopes[i], strlen(scopes[i])) == 0)
            return strlen(scopes[i]);
    }
    return 0;
}

char *frs_short_name(const char *name)
{
    char *text = frs_demangle(name);
    if (!text || !is_signature(text))
        return text;
    size_t length = 0;
    int depth = 0;
    for (const char *next = text; *next; next++) {
        size_t scope_length = anonymous_scope_length(next);
        if (scope_length)
            next += scope_length - 1;
        else if (*next == '(' && depth == 0 && length > 0)
            break;
        else if (*next == '<' || *next == '(')
            depth++;
        else if (*next == '>' || *next == ')')
            depth -= depth > 0;
        else if (depth == 0 && *next == ' ')
            length = 0; /* what came before was the return type */
        else if (depth == 0)
            text[length++] = *next;
    }
    text[length] = '\0';
    if (length)
        return text;
    free(text);
    return frs_demangle(name);
}

int frs_glob_chooses_op(const char *glob, const char *name, int64_t kind, bool *is_chosen)
{
    if (!name) {
        const char *word = frs_word(&frs_op_kinds, kind);
        *is_chosen = frs_glob_matches(glob, "") || (word && strcmp(glob, word) == 0);
        return 0;
    }
    char *full = frs_demangle(name);
    char *brief = frs_short_name(name);
    int err = full && brief ? 0 : frs_fail_memory();
    *is_chosen = frs_glob_matches(glob, name) || frs_glob_matches(glob, full) ||
                 frs_glob_matches(glob, brief);
    free(full);
    free(brief);
    return err;
}
