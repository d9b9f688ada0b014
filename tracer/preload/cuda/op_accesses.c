#include "tracer/preload/cuda/op_accesses.h"

#include "tracer/preload/cuda/library.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/memory/nccl_buffers.h"
#include "tracer/preload/torch/tensors.h"

enum {
    MOST_PARAMETERS = 4096
};

/* The addresses that unified addressing hands out. */
#define LEAST_POINTER (UINT64_C(1) << 32)
#define POINTER_LIMIT (UINT64_C(1) << 57)

struct arguments {
    void *kernel;
    void **each;        /* a pointer to each, or else... */
    const char *packed; /* ...all of them at their offsets */
    size_t packed_bytes;
};

static struct arguments arguments_of(const struct frs_driver_function *function, const void *params)
{
    const cuLaunchKernel_params *plain = params;
    const cuLaunchKernelEx_params *configured = params;
    const cuLaunchCooperativeKernel_params *cooperative = params;
    struct arguments arguments = {.kernel = (void *)frs_argument_read(function->kernel, params)};
    void **extra = NULL;
    if (function->layout == FRS_LAYOUT_LAUNCH) {
        arguments.each = plain->kernelParams;
        extra = plain->extra;
    } else if (function->layout == FRS_LAYOUT_LAUNCH_CONFIG) {
        arguments.each = configured->kernelParams;
        extra = configured->extra;
    } else if (function->layout == FRS_LAYOUT_COOPERATIVE) {
        arguments.each = cooperative->kernelParams;
    }
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            arguments.packed = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            arguments.packed_bytes = *(const size_t *)extra[1];
    }
    return arguments;
}

/* A launch takes a CUfunction or a CUkernel, and only the driver knows which it was given. */
static frs_parameter_query *query_for(void *kernel)
{
    frs_parameter_query *queries[] = {frs_driver.function_parameter, frs_driver.kernel_parameter};
    size_t offset, size;
    for (size_t i = 0; kernel && i < FRS_COUNT(queries); i++) {
        if (queries[i] && queries[i](kernel, 0, &offset, &size) == CUDA_SUCCESS)
            return queries[i];
    }
    return NULL;
}

/* Words that might be pointers. The collector keeps only those that lead into a live block. */
static void add_pointers(struct arguments arguments)
{
    frs_parameter_query *query = query_for(arguments.kernel);
    size_t offset, size;
    for (size_t i = 0; query && i < MOST_PARAMETERS && !query(arguments.kernel, i, &offset, &size);
         i++) {
        bool is_packed = arguments.packed && offset + size <= arguments.packed_bytes;
        const char *bytes = arguments.each ? arguments.each[i]
                            : is_packed    ? arguments.packed + offset
                                           : NULL;
        for (size_t at = 0; bytes && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
            uint64_t word;
            memcpy(&word, bytes + at, sizeof word);
            struct frs_access_part access = frs_access_of(word, 1, false, FRS_SOURCE_INFERRED);
            access.parameter = i + 1;
            if (word >= LEAST_POINTER && word < POINTER_LIMIT)
                frs_accesses_add(access);
        }
    }
}

void frs_emit_call_accesses(const struct frs_driver_function *function, const void *params,
                            const struct frs_observed_call *call, const struct frs_observed_op *op)
{
    const struct frs_observed_call *outer = frs_observed_call();
    if (!params || op->kind == FRS_OP_HOST_FN ||
        (outer && (op->kind != FRS_OP_KERNEL || !outer->op || outer->op->access_count)))
        return;
    if (op->kind != FRS_OP_KERNEL && !(op->flags & FRS_OP_FLAG_STRIDED))
        frs_accesses_add_op(op);
    else if (op->name && frs_is_nccl_kernel(op->name))
        frs_nccl_add_accesses(call->ref.stream, frs_context_ordinal(call->ref.context));
    else if (!frs_tensors_add_accesses() && op->kind == FRS_OP_KERNEL)
        add_pointers(arguments_of(function, params));
    frs_accesses_end(FRS_ACCESSES_OF_CALL, op->name);
}
