/*
 * The arithmetic that programs steer by. torch.distributed joins, sums and compares sizes on the
 * device, and text generation works out there whether to stop. If these came out as zeros, ranks
 * would hang and loops would never end. So these operators are computed, for a few integers or
 * flags, right behind their kernels. Each is caught below the dispatcher, where tensors are plain,
 * and tensors are read through the stable C API. In a release that has not been checked, calls are
 * only passed on.
 */
#include <math.h>
#include <string.h>

#include "common/torch.h"
#include "runtime/emulator/torch/torch.h"

enum {
    MOST_VALUES = 1024,
    /* c10::ScalarType */
    TYPE_BYTE = 0,
    TYPE_LONG = 4,
    TYPE_FLOAT = 6,
    TYPE_BOOL = 11,
    /* c10::IListRefTag */
    LIST_OF_VALUES = 0,
    /* c10::Scalar::Tag */
    SCALAR_REAL = 0,
    SCALAR_INTEGER = 1,
    SCALAR_BOOL = 4,
};

/* at::Tensor */
struct tensor {
    void *implementation;
};

/* c10::Scalar */
struct scalar {
    int form;
    _Alignas(16) union {
        double real;
        int64_t integer;
    };
};

static struct {
    int32_t (*device_type)(const struct tensor *tensor, int32_t *type);
    int32_t (*device)(const struct tensor *tensor, int32_t *index);
    int32_t (*type)(const struct tensor *tensor, int32_t *type);
    int32_t (*dimensions)(const struct tensor *tensor, int64_t *count);
    int32_t (*count)(const struct tensor *tensor, int64_t *count);
    int32_t (*is_contiguous)(const struct tensor *tensor, bool *answer);
    int32_t (*data)(const struct tensor *tensor, void **data);
    bool is_whole;
} api;

static void find_api(void)
{
#define FIND(field, symbol) (api.field = frs_library_symbol(symbol, "libtorch_cpu.so"))
    api.is_whole =
        frs_torch_is_checked(
            frs_torch_release(frs_library_symbol(FRS_TORCH_VERSION_SYMBOL, "libtorch_cpu.so"))) &&
        FIND(device_type, "aoti_torch_get_device_type") &&
        FIND(device, "aoti_torch_get_device_index") && FIND(type, "aoti_torch_get_dtype") &&
        FIND(dimensions, "aoti_torch_get_dim") && FIND(count, "aoti_torch_get_numel") &&
        FIND(is_contiguous, "aoti_torch_is_contiguous") && FIND(data, "aoti_torch_get_data_ptr");
}

struct array {
    CUdeviceptr address;
    int64_t count;
    int32_t type;
    int32_t device; /* negative for the host */
};

/* False unless the tensor is contiguous, of this type, and has no more elements than `most`. */
static bool as_array(const struct tensor *tensor, int32_t type, int64_t most, struct array *array)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_api);
    int32_t its_type, device_type;
    bool is_contiguous;
    void *data;
    if (!api.is_whole || api.type(tensor, &its_type) || its_type != type ||
        api.count(tensor, &array->count) || array->count > most ||
        api.is_contiguous(tensor, &is_contiguous) || !is_contiguous ||
        api.device_type(tensor, &device_type) || api.device(tensor, &array->device) ||
        api.data(tensor, &data))
        return false;
    array->address = (CUdeviceptr)data;
    array->type = type;
    if (device_type != DEVICE_CUDA)
        array->device = -1;
    return true;
}

static bool as_integers(const struct tensor *tensor, struct array *array)
{
    return (as_array(tensor, TYPE_LONG, MOST_VALUES, array) ||
            as_array(tensor, TYPE_BOOL, MOST_VALUES, array)) &&
           array->count;
}

enum operation {
    SUM,
    MAXIMUM,
    ADD,
    GREATER,
    EQUAL,
    AND,
    OR,
    NOT,
    FILL,
    COPY,
};

/* On the host, it is one number, which is taken at the call. */
struct operand {
    struct array array;
    int64_t value;
};

struct step {
    enum operation operation;
    struct array to;
    size_t size; /* of the result, in bytes */
    struct operand from[2];
    int64_t factor;
};

static size_t unit_of(int32_t type)
{
    return type == TYPE_LONG ? sizeof(int64_t) : type == TYPE_FLOAT ? sizeof(float) : 1;
}

/* One element stands for all. */
static int64_t element(const struct operand *operand, int64_t index)
{
    const struct array *array = &operand->array;
    int64_t value = operand->value;
    size_t unit = unit_of(array->type);
    if (array->device >= 0)
        emulator_read(array->address + index % array->count * unit, &value, unit);
    return value;
}

/* Integers wrap round, so they are added without a sign. */
static int64_t apply(const struct step *step, int64_t a, int64_t b)
{
    switch (step->operation) {
    case SUM:
    case ADD:
        return (int64_t)(a + (uint64_t)step->factor * b);
    case MAXIMUM:
        return FRS_MAX(a, b);
    case GREATER:
        return a > b;
    case EQUAL:
        return a == b;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case NOT:
        return step->to.type == TYPE_BOOL ? !a : ~a;
    default:
        return a;
    }
}

static void run_step(void *arguments)
{
    const struct step *step = arguments;
    const struct operand *from = step->from;
    char *bytes = zeroed(step->size);
    bool is_written =
        step->operation != COPY || emulator_read(from->array.address, bytes, step->size);
    size_t unit = unit_of(step->to.type);
    for (int64_t i = 0; step->operation != COPY && i < step->to.count; i++) {
        int64_t value = element(from, i);
        if (step->operation > MAXIMUM)
            value = apply(step, value, element(&from[1], i));
        for (int64_t j = 1; step->operation <= MAXIMUM && j < from->array.count; j++)
            value = apply(step, value, element(from, j));
        value = step->to.type == TYPE_BOOL ? value != 0 : value;
        memcpy(bytes + i * unit, &value, unit);
    }
    emulator_write(step->to.address, is_written ? bytes : NULL, step->size);
    free(bytes);
}

static void enqueue(const struct step *step)
{
    CUstream stream;
    if (step->size && step->to.device >= 0 && torch_stream(step->to.device, &stream))
        emulator_write_unseen(step->to.address, step->size, stream, run_step, step, sizeof *step);
}

static struct operand number(int64_t value)
{
    return (struct operand){{.count = 1, .device = -1}, value};
}

/* A count of 0 is an operand that cannot be read. */
static struct operand of_scalar(const struct scalar *scalar)
{
    if (scalar->form == SCALAR_INTEGER || scalar->form == SCALAR_BOOL)
        return number(scalar->integer);
    /* ones() fills with 1.0. */
    bool is_whole = scalar->form == SCALAR_REAL && fabs(scalar->real) < 0x1p63 &&
                    scalar->real == trunc(scalar->real);
    return is_whole ? number((int64_t)scalar->real) : (struct operand){0};
}

static struct operand of_tensor(const struct tensor *tensor)
{
    struct operand operand = {0};
    struct array *array = &operand.array;
    if (!as_integers(tensor, array) || (array->device < 0 && array->count > 1))
        return (struct operand){0};
    if (array->device < 0)
        memcpy(&operand.value, (const void *)array->address, unit_of(array->type));
    return operand;
}

/* Reductions give one number. Otherwise an operand has the result's size, or is one number. */
static void compute(enum operation operation, struct operand left, struct operand right,
                    int64_t factor, const struct tensor *result)
{
    struct step step = {operation, .from = {left, right}, .factor = factor};
    if (!left.array.count || !right.array.count || !as_integers(result, &step.to))
        return;
    step.size = step.to.count * unit_of(step.to.type);
    bool fits = operation <= MAXIMUM
                    ? step.to.count == 1
                    : (left.array.count == 1 || left.array.count == step.to.count) &&
                          (right.array.count == 1 || right.array.count == step.to.count);
    if (fits && (step.to.type == TYPE_LONG || (operation != ADD && operation != SUM)))
        enqueue(&step);
}

static void compute_fill(const struct tensor *result, const struct scalar *value)
{
    struct step step = {FILL, .size = sizeof(float), .from = {number(0), number(0)}};
    if (value->form <= SCALAR_INTEGER && as_array(result, TYPE_FLOAT, 1, &step.to) &&
        step.to.count) {
        float real = value->form == SCALAR_REAL ? (float)value->real : (float)value->integer;
        memcpy(&step.from->value, &real, sizeof real);
        enqueue(&step);
    } else {
        compute(FILL, of_scalar(value), number(0), 1, result);
    }
}

/* c10::IListRef */
struct list {
    const struct tensor *items;
    size_t count;
    int form;
};

static void compute_join(const struct list *inputs, int32_t type, const struct tensor *result)
{
    struct step step = {.operation = COPY};
    int64_t dimensions;
    if (!as_array(result, type, INT64_MAX, &step.to) || api.dimensions(result, &dimensions) ||
        dimensions != 1 || inputs->form != LIST_OF_VALUES)
        return;
    for (size_t i = 0;
         i < inputs->count && as_array(&inputs->items[i], type, INT64_MAX, &step.from->array);
         i++) {
        step.size = step.from->array.count * unit_of(type);
        enqueue(&step);
        step.to.address += step.size;
    }
}

/* c10::OptionalArrayRef<int64_t> and std::optional<c10::ScalarType> */
struct optional_array {
    uint64_t words[3];
};

struct optional_type {
    int8_t bytes[2];
};

STAND_IN_FRONT(void, sum,
               (void *self, const struct tensor *input, struct optional_array dimensions,
                bool keeps, struct optional_type type, const struct tensor *result),
               "libtorch_cpu.so",
               "_ZN2at6native18structured_sum_out4implERKNS_6TensorEN3c1016OptionalArrayRefIlEEb"
               "St8optionalINS5_10ScalarTypeEES4_")
{
    NEXT(sum)(self, input, dimensions, keeps, type, result);
    compute(SUM, of_tensor(input), number(0), 1, result);
}

/* A returned object's address is a first argument only here. */
#ifdef __x86_64__
STAND_IN_FRONT(struct tensor *, maximum, (struct tensor * result, const struct tensor *input),
               "libtorch_cpu.so", "_ZN2at6native3maxERKNS_6TensorE")
{
    NEXT(maximum)(result, input);
    compute(MAXIMUM, of_tensor(input), number(0), 1, result);
    return result;
}
#endif

STAND_IN_FRONT(void, add,
               (void *self, const struct tensor *left, const struct tensor *right,
                const struct scalar *factor, const struct tensor *result),
               "libtorch_cuda.so",
               "_ZN2at6native25structured_ufunc_add_CUDA4implERKNS_6TensorES4_RKN3c106ScalarES4_")
{
    NEXT(add)(self, left, right, factor, result);
    struct operand first = of_tensor(left);
    if (first.array.count && factor->form == SCALAR_INTEGER)
        compute(ADD, first, of_tensor(right), factor->integer, result);
}

#define PAIR(name, operation, symbol)                                                     \
    STAND_IN_FRONT(void, name,                                                            \
                   (void *self, const struct tensor *left, const struct tensor *right,    \
                    const struct tensor *result),                                         \
                   "libtorch_cpu.so", "_ZN2at6native" symbol "4implERKNS_6TensorES4_S4_") \
    {                                                                                     \
        NEXT(name)(self, left, right, result);                                            \
        compute(operation, of_tensor(left), of_tensor(right), 1, result);                 \
    }

PAIR(greater, GREATER, "24structured_gt_Tensor_out")
PAIR(both, AND, "26structured_bitwise_and_out")
PAIR(either, OR, "25structured_bitwise_or_out")

STAND_IN_FRONT(void, invert, (void *self, const struct tensor *input, const struct tensor *result),
               "libtorch_cpu.so", "_ZN2at6native26structured_bitwise_not_out4implERKNS_6TensorES4_")
{
    NEXT(invert)(self, input, result);
    compute(NOT, of_tensor(input), number(0), 1, result);
}

STAND_IN_FRONT(void, equal,
               (void *self, const struct tensor *left, const struct scalar *right,
                const struct tensor *result),
               "libtorch_cpu.so",
               "_ZN2at6native24structured_eq_Scalar_out4implERKNS_6TensorERKN3c106ScalarES4_")
{
    NEXT(equal)(self, left, right, result);
    compute(EQUAL, of_tensor(left), of_scalar(right), 1, result);
}

STAND_IN_FRONT(void, join,
               (void *self, const struct list *inputs, int64_t dimension, int64_t valid,
                bool contiguous, bool same_type, bool same_shape, int8_t format,
                const struct tensor *result),
               "libtorch_cuda.so",
               "_ZN2at6native23structured_cat_out_cuda4implERKN3c108IListRefINS_6TensorEEEllbbb"
               "NS2_12MemoryFormatERKS4_")
{
    NEXT(join)(self, inputs, dimension, valid, contiguous, same_type, same_shape, format, result);
    compute_join(inputs, TYPE_LONG, result);
    compute_join(inputs, TYPE_BYTE, result);
}

STAND_IN_FRONT(struct tensor *, fill, (struct tensor * result, const struct scalar *value),
               "libtorch_cpu.so", "_ZN2at6native5fill_ERNS_6TensorERKN3c106ScalarE")
{
    NEXT(fill)(result, value);
    compute_fill(result, value);
    return result;
}
