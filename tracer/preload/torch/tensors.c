#include "tracer/preload/torch/tensors.h"

#include <dlfcn.h>
#include <pthread.h>

#include "common/vec.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/ring.h"
#include "tracer/preload/torch/layout.h"
#include "tracer/preload/torch/operator_kinds.h"
#include "tracer/preload/window.h"

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

enum {
    MOST_DIMENSIONS = 64,
    MOST_TYPES = 64,
};

struct open_operator {
    const void *function;
    const char *name;
    size_t first_tensor, first_block;
    uint64_t effects_before;
    bool is_view;
    bool has_device_tensor;
    bool is_opaque; /* a tensor of its is sparse, nested or a subclass, or memory ran out */
};

struct block {
    uint64_t address, bytes; /* 0 bytes once it is freed */
};

/* The vectors are stacks: what belongs to an inner operator lies above what belongs to an outer. */
struct operator_stack {
    FRS_VEC(struct open_operator) operators;
    FRS_VEC(struct frs_access_part) tensors; /* `parameter` is the argument's position */
    FRS_VEC(struct block) blocks;
    uint64_t effects; /* ops enqueued, and accesses reported for the host */
};

static _Thread_local struct operator_stack this_thread;
static pthread_key_t exit_key;
static size_t shape_offset;
static size_t (*ask_element_bytes)(int32_t type);

static void free_stack(void *context)
{
    struct operator_stack *stack = context;
    frs_vec_free(&stack->operators);
    frs_vec_free(&stack->tensors);
    frs_vec_free(&stack->blocks);
}

bool frs_tensors_start(void *libtorch, struct frs_torch_release release)
{
    shape_offset = FRS_TORCH_TENSOR_SHAPE +
                   (release.minor < FRS_TORCH_SHORTER_TENSOR_MINOR ? sizeof(void *) : 0);
    ask_element_bytes = dlsym(libtorch, "aoti_torch_dtype_element_size");
    return ask_element_bytes && pthread_key_create(&exit_key, free_stack) == 0;
}

/* Merges the dimensions, from the finest stride up, into a run of bytes and two levels of rows. */
static bool describe_extent(const struct frs_torch_shape *shape, uint64_t element_bytes,
                            struct frs_access_part *access)
{
    bool is_inside = shape->dimensions <= FRS_TORCH_INLINE_DIMENSIONS;
    const int64_t *sizes = is_inside ? shape->inside[0] : shape->outside;
    const int64_t *strides = is_inside ? shape->inside[1] : sizes + shape->dimensions;
    struct axis {
        uint64_t count, stride;
    } axes[MOST_DIMENSIONS];
    size_t axis_count = 0;
    uint64_t elements = 1;
    for (size_t i = 0; i < FRS_MIN(shape->dimensions, MOST_DIMENSIONS); i++) {
        elements *= sizes[i];
        if (sizes[i] <= 1 || strides[i] <= 0)
            continue;
        struct axis axis = {sizes[i], strides[i] * element_bytes};
        size_t at = axis_count++;
        for (; at > 0 && axes[at - 1].stride > axis.stride; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    access->bytes = element_bytes;
    int levels = 0;
    for (const struct axis *axis = axes; axis < axes + axis_count; axis++) {
        uint64_t reach = (axis->count - 1) * axis->stride;
        if (levels == 0 && axis->stride <= access->bytes) {
            access->bytes += reach;
        } else if (levels > 0 &&
                   axis->stride == access->counts[levels - 1] * access->strides[levels - 1]) {
            access->counts[levels - 1] *= axis->count;
        } else {
            if (levels == FRS_STRIDE_LEVELS) {
                /* The finest rows become one run, which then has bytes that are not touched. */
                access->bytes += (access->counts[0] - 1) * access->strides[0];
                access->counts[0] = access->counts[1];
                access->strides[0] = access->strides[1];
                access->is_partial = true;
                levels--;
            }
            access->counts[levels] = axis->count;
            access->strides[levels++] = axis->stride;
        }
    }
    return elements == (uint64_t)shape->count;
}

static void add_tensor(struct operator_stack *stack, struct open_operator *open, const char *tensor,
                       size_t argument, bool writes)
{
    const struct frs_torch_shape *shape = (const void *)(tensor + shape_offset);
    const char *storage = FIELD(char *, tensor, FRS_TORCH_TENSOR_STORAGE);
    uint64_t data = storage ? FIELD(uint64_t, storage, FRS_TORCH_STORAGE_DATA) : 0;
    if (!shape->has_device || shape->count == 0)
        return;
    bool is_cuda = shape->device_type == FRS_TORCH_DEVICE_CUDA;
    if (!is_cuda && (shape->device_type != FRS_TORCH_DEVICE_CPU || !data || !frs_is_pinned(data)))
        return;
    open->has_device_tensor |= is_cuda;
    if (!data || shape->type >= MOST_TYPES) {
        open->is_opaque = true;
        return;
    }
    uint64_t element_bytes = ask_element_bytes(shape->type);
    struct frs_access_part access =
        frs_access_of(data + shape->offset * element_bytes, 0, writes, FRS_SOURCE_SCHEMA);
    access.parameter = argument;
    open->is_opaque |=
        !describe_extent(shape, element_bytes, &access) || frs_vec_push(&stack->tensors, access);
}

static void add_value(struct operator_stack *stack, struct open_operator *open,
                      const struct frs_torch_value *value, size_t argument, bool writes)
{
    if (value->tag == FRS_TORCH_TAG_TENSOR)
        add_tensor(stack, open, value->payload, argument, writes);
    if (value->tag != FRS_TORCH_TAG_LIST)
        return;
    const struct frs_torch_value *const *items =
        (const void *)(value->payload + FRS_TORCH_LIST_ITEMS);
    for (const struct frs_torch_value *item = items[0]; item < items[1]; item++)
        add_value(stack, open, item, argument, writes);
}

/* The inputs are gone once the callback has returned, so their extents are copied here. */
void frs_tensors_begin(const void *function, const char *name)
{
    struct operator_stack *stack = FRS_THREADS_OWN(this_thread);
    const struct frs_torch_value *inputs = FIELD(void *, function, FRS_TORCH_FUNCTION_INPUTS);
    size_t count = FIELD(size_t, function, FRS_TORCH_FUNCTION_INPUTS + sizeof inputs);
    if (!FIELD(bool, function, FRS_TORCH_FUNCTION_HAS_SCHEMA))
        return;
    int saved_errno = errno;
    if (!stack->operators.items)
        pthread_setspecific(exit_key, stack);
    const char *schema = FIELD(char *, function, FRS_TORCH_FUNCTION_SCHEMA);
    const char *const *arguments = (const void *)(schema + FRS_TORCH_SCHEMA_ARGUMENTS);
    struct open_operator open = {function, name, stack->tensors.count, stack->blocks.count,
                                 .effects_before = stack->effects};
    open.is_opaque = count != (size_t)(arguments[1] - arguments[0]) / FRS_TORCH_ARGUMENT_BYTES;
    bool is_training = count > FRS_BATCH_NORM_TRAINING &&
                       inputs[FRS_BATCH_NORM_TRAINING].tag == FRS_TORCH_TAG_BOOL &&
                       FIELD(bool, &inputs[FRS_BATCH_NORM_TRAINING], 0);
    for (size_t i = 0; i < count && !open.is_opaque; i++) {
        const char *alias =
            FIELD(char *, arguments[0] + i * FRS_TORCH_ARGUMENT_BYTES, FRS_TORCH_ARGUMENT_ALIAS);
        bool writes = alias && FIELD(bool, alias, FRS_TORCH_ALIAS_IS_WRITE);
        open.is_view |= alias && !writes;
        add_value(stack, &open, &inputs[i], i,
                  writes || (is_training && frs_is_running_statistic(name, i)));
    }
    if (frs_vec_push(&stack->operators, open))
        frs_emit_note(FRS_NOTE_PROBLEM, 1, "operators whose tensors were lost for want of memory");
    errno = saved_errno;
}

static void add_tensors(const struct operator_stack *stack, const struct open_operator *open)
{
    bool indexes = frs_operator_indexes(open->name);
    for (size_t i = open->first_tensor; i < stack->tensors.count; i++) {
        struct frs_access_part access = stack->tensors.items[i];
        access.is_partial |= indexes && access.parameter == 0;
        access.parameter = 0;
        frs_accesses_add(access);
    }
}

/* An array from numpy() may be read only after a later sync, so an export's read is a guess. */
static void report_host_access(struct operator_stack *stack, const struct open_operator *open)
{
    bool exports = frs_operator_exports(open->name);
    if (!exports && (open->is_view || !frs_operator_touches_data(open->name)))
        return;
    if (exports)
        stack->tensors.items[open->first_tensor].source = FRS_SOURCE_INFERRED;
    add_tensors(stack, open);
    if (frs_guest.rules.stacks != FRS_STACKS_NONE)
        frs_stacks_capture_quickly();
    frs_accesses_end(FRS_ACCESSES_OF_HOST, exports ? "tolist() or numpy()" : open->name);
    stack->effects++;
}

void frs_tensors_end(const void *function)
{
    struct operator_stack *stack = FRS_THREADS_OWN(this_thread);
    struct open_operator *open =
        stack->operators.count ? &stack->operators.items[stack->operators.count - 1] : NULL;
    if (!open || open->function != function)
        return;
    if (stack->tensors.count > open->first_tensor && !open->has_device_tensor &&
        stack->effects == open->effects_before && frs_records_accesses() && frs_window_is_open())
        report_host_access(stack, open);
    stack->tensors.count = open->first_tensor;
    if (--stack->operators.count == 0)
        stack->blocks.count = 0;
}

void frs_tensors_note_op(void)
{
    this_thread.effects++;
}

/* The size is negative for a block that is freed. */
void frs_tensors_note_block(uint64_t address, int64_t bytes)
{
    struct operator_stack *stack = FRS_THREADS_OWN(this_thread);
    if (!stack->operators.count)
        return;
    if (bytes > 0 && frs_vec_push(&stack->blocks, (struct block){address, bytes}))
        stack->operators.items[stack->operators.count - 1].is_opaque = true;
    for (size_t i = stack->blocks.count; bytes < 0 && i-- > 0;) {
        if (stack->blocks.items[i].address == address) {
            stack->blocks.items[i].bytes = 0;
            break;
        }
    }
}

bool frs_tensors_add_accesses(void)
{
    const struct operator_stack *stack = FRS_THREADS_OWN(this_thread);
    const struct open_operator *open =
        stack->operators.count ? &stack->operators.items[stack->operators.count - 1] : NULL;
    if (!open || open->is_opaque)
        return false;
    add_tensors(stack, open);
    for (size_t i = open->first_block; i < stack->blocks.count; i++)
        frs_accesses_add(frs_access_of(stack->blocks.items[i].address, stack->blocks.items[i].bytes,
                                       true, FRS_SOURCE_SCHEMA));
    return stack->tensors.count > open->first_tensor || stack->blocks.count > open->first_block;
}
