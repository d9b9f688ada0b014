#include "tracer/preload/torch/operator_kinds.h"

#include <fnmatch.h>
#include <string.h>

/* Its name without "aten::"; NULL if it has another namespace. */
static const char *aten_name(const char *name)
{
    static const char prefix[] = "aten::";
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

bool frs_is_running_statistic(const char *name, size_t argument)
{
    return (argument == 3 || argument == 4) && (strcmp(name, "aten::native_batch_norm") == 0 ||
                                                strcmp(name, "aten::cudnn_batch_norm") == 0);
}

bool frs_operator_indexes(const char *name)
{
    static const char *const starts[] = {"index",  "_index_put", "_unsafe_index", "scatter",
                                         "gather", "take",       "put",           "masked_scatter"};
    const char *own = aten_name(name);
    for (size_t i = 0; own && i < FRS_COUNT(starts); i++) {
        if (own[0] == starts[i][0] && strncmp(own, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return own && (strcmp(own, "_embedding_bag") == 0 || strcmp(own, "masked_fill_") == 0);
}

/* Views are known by their schemas. */
bool frs_operator_touches_data(const char *name)
{
    static const char *const patterns[] = {
        /* They ask about a tensor, or make another like it. */
        "is_*", "_is_*", "_has_*", "sym_*", "size", "stride", "numel", "dim", "result_type",
        "_version", "output_nr", "retains_grad", "_shape_as_tensor", "*_like", "new_*", "*_as",
        "*_as_", "_new_*",
        /* They change its shape or its flags in place. */
        "set_*", "resize_", "as_strided_", "*squeeze_", "t_", "transpose_", "swap*_", "detach_",
        "requires_grad_", "retain_grad", "rename_", "record_stream",
        /* They may return it, or a view of it, and their schemas do not say so. */
        "_unsafe_view", "unsafe_*", "atleast_*", "broadcast_tensors", "meshgrid", "*dropout*",
        "lift", "sum_to_size", "einsum", "cartesian_prod"};
    const char *own = aten_name(name);
    for (size_t i = 0; own && i < FRS_COUNT(patterns); i++) {
        if (fnmatch(patterns[i], own, 0) == 0)
            return false;
    }
    return own != NULL;
}

bool frs_operator_exports(const char *name)
{
    return strcmp(name, "aten::resolve_neg") == 0;
}
