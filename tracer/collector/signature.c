#include "tracer/collector/signature.h"

#include <string.h>

#include "schema/names.h"
#include "tracer/collector/model.h"

static bool ends_with(const char *start, const char *end, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0;
}

/* The demangler writes "float const*", and "float const* restrict". */
static enum frs_pointer_kind kind_of(const char *start, const char *end)
{
    end -= ends_with(start, end, " restrict") ? strlen(" restrict") : 0;
    if (!ends_with(start, end, "*"))
        return FRS_POINTER_UNKNOWN;
    return ends_with(start, end, " const*") || ends_with(start, end, " const volatile*")
               ? FRS_POINTER_CONST
               : FRS_POINTER_MUTABLE;
}

/* From the end, since the function's name and its template arguments may hold anything. */
static uint64_t read_kinds(const char *declaration)
{
    const char *end = strchr(declaration, '\0') - 1;
    if (end < declaration || *end != ')')
        return 0;
    uint64_t kinds = 0;
    int depth = 0;
    for (const char *at = end; at-- > declaration;) {
        if (depth == 0 && (*at == ',' || *at == '(')) {
            kinds = kinds << 2 | kind_of(at, end);
            if (*at == '(')
                return kinds;
            end = at;
        } else {
            depth +=
                (*at == ')' || *at == '>' || *at == '}') - (*at == '(' || *at == '<' || *at == '{');
        }
    }
    return 0;
}

struct frs_signature frs_signature_of(struct frs_process *process, int64_t name)
{
    union {
        struct frs_signature signature;
        int64_t number;
    } known = {.number = frs_map_get(&process->memory.signatures, name, 0)};
    const char *text = frs_sink_text_at(process->sink, name);
    if (!text || frs_map_find(&process->memory.signatures, name))
        return known.signature;
    char *declaration = frs_demangle(text);
    known.signature.kinds = declaration ? read_kinds(declaration) : 0;
    known.signature.is_inductors = strncmp(text, "triton_", strlen("triton_")) == 0;
    frs_sink_check(process->sink,
                   !declaration || frs_map_put(&process->memory.signatures, name, known.number));
    free(declaration);
    return known.signature;
}
