#include "analysis/output/names.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "common/vec.h"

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
    bool failed;
};

static void append(const char *piece, size_t size, void *context)
{
    struct pieces *pieces = context;
    size_t wanted = pieces->text.count + size + 1;
    pieces->failed |= wanted > MAX_DEMANGLED_BYTES || frs_vec_reserve(&pieces->text, wanted);
    if (pieces->failed)
        return;
    memcpy(pieces->text.items + pieces->text.count, piece, size);
    pieces->text.count += size;
    pieces->text.items[pieces->text.count] = '\0';
}

char *frs_demangle(const char *name)
{
    struct pieces pieces = {0};
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    if (strncmp(name, "_Z", 2) == 0 && strlen(name) <= MAX_MANGLED_BYTES &&
        cplus_demangle_v3_callback(name, options, append, &pieces) && !pieces.failed)
        return pieces.text.items;
    frs_vec_free(&pieces.text);
    return strdup(name);
}

/* "Memcpy HtoD (Pinned -> Device)" and "step (warm-up)" are not signatures, and stay whole. */
static bool is_signature(const char *name)
{
    const char *bracket = strpbrk(name, "<(");
    return bracket && (bracket == name || bracket[-1] != ' ' || strncmp(name, "void ", 5) == 0);
}

char *frs_short_name(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *text = frs_demangle(name);
    if (!text || !is_signature(text))
        return text;
    size_t length = 0;
    int depth = 0;
    for (const char *next = text; *next; next++) {
        if (strncmp(next, anonymous, strlen(anonymous)) == 0)
            next += strlen(anonymous) - 1;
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
