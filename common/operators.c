#include "common/operators.h"

#include <stdio.h>
#include <string.h>

static const char seq[] = ", seq = ";
static const char op_id[] = ", op_id = ";
static const char sizes[] = ", sizes = [";
static const char input_ids[] = ", input_op_ids = [";

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Moves past a label and its number, if they come next. */
static bool skip_number(const char **cursor, const char *label)
{
    size_t digits = starts_with(*cursor, label) ? strspn(*cursor + strlen(label), "0123456789") : 0;
    if (digits)
        *cursor += strlen(label) + digits;
    return digits;
}

bool frs_read_emitted_name(const char *name, char out[FRS_OPERATOR_NAME_BYTES])
{
    for (const char *end = name; end && (end = strchr(end, ',')); end++) {
        const char *rest = end;
        bool has_seq = skip_number(&rest, seq);
        /* Old releases give no op_id, but a program's own range may well have a "seq". */
        bool is_torchs =
            skip_number(&rest, op_id) ||
            (has_seq && (starts_with(name, "aten::") || memmem(name, end - name, "Backward", 8)));
        if (!is_torchs || (*rest && !starts_with(rest, sizes) && !starts_with(rest, input_ids)))
            continue;
        const char *ids = strstr(rest, input_ids);
        snprintf(out, FRS_OPERATOR_NAME_BYTES, "%.*s%.*s", (int)(end - name), name,
                 (int)(ids ? (size_t)(ids - rest) : strlen(rest)), rest);
        return true;
    }
    return false;
}

bool frs_is_nccl_domain(const char *domain)
{
    return domain && strcmp(domain, "NCCL") == 0;
}

bool frs_is_library_domain(const char *domain)
{
    return frs_is_nccl_domain(domain) || (domain && strcmp(domain, "CCCL") == 0);
}
