// Compiles only if the installed PyTorch keeps its fields where the tracer reads them.
#include <ATen/core/function_schema.h>
#include <ATen/record_function.h>
#include <c10/core/TensorImpl.h>
#include <torch/version.h>

#include "tracer/preload/torch/layout.h"

using namespace c10;

#define AT(type, field, offset) static_assert(offsetof(type, field) == (offset))

AT(at::RecordFunction, fn_, FRS_TORCH_FUNCTION_SCHEMA);
AT(at::RecordFunction, inputs_, FRS_TORCH_FUNCTION_INPUTS);
AT(FunctionSchema, arguments_, FRS_TORCH_SCHEMA_ARGUMENTS);
static_assert(sizeof(Argument) == FRS_TORCH_ARGUMENT_BYTES);
AT(Argument, alias_info_, FRS_TORCH_ARGUMENT_ALIAS);
AT(AliasInfo, isWrite_, FRS_TORCH_ALIAS_IS_WRITE);

static_assert(sizeof(IValue) == sizeof(frs_torch_value));
static_assert(int(IValue::Tag::Tensor) == FRS_TORCH_TAG_TENSOR);
static_assert(int(IValue::Tag::Bool) == FRS_TORCH_TAG_BOOL);
static_assert(int(IValue::Tag::GenericList) == FRS_TORCH_TAG_LIST);
AT(c10::detail::ListImpl, list, FRS_TORCH_LIST_ITEMS);

constexpr size_t shape =
    FRS_TORCH_TENSOR_SHAPE + (TORCH_VERSION_MINOR < FRS_TORCH_SHORTER_TENSOR_MINOR ? 8 : 0);
AT(TensorImpl, storage_, FRS_TORCH_TENSOR_STORAGE);
AT(TensorImpl, sizes_and_strides_, shape);
AT(TensorImpl, storage_offset_, shape + offsetof(frs_torch_shape, offset));
AT(TensorImpl, numel_, shape + offsetof(frs_torch_shape, count));
AT(TensorImpl, data_type_, shape + offsetof(frs_torch_shape, type));
AT(TensorImpl, device_opt_, shape + offsetof(frs_torch_shape, device_type));
AT(StorageImpl, data_ptr_, FRS_TORCH_STORAGE_DATA);
static_assert(int(DeviceType::CUDA) == FRS_TORCH_DEVICE_CUDA);
