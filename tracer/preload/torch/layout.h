/*
 * Where PyTorch's C++ objects keep what an operator's accesses are read from. Its own accessors are
 * inline, or may throw, warn, copy a tensor or call into Python; reading a field can do none of
 * that. tests/frameworks/programs/layout.cpp holds an installed release's headers to these.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* at::RecordFunction: a std::variant of a name and a schema's address, and an ArrayRef. */
    FRS_TORCH_FUNCTION_SCHEMA = 160,
    FRS_TORCH_FUNCTION_HAS_SCHEMA = FRS_TORCH_FUNCTION_SCHEMA + 32,
    FRS_TORCH_FUNCTION_INPUTS = 208,

    /* c10::FunctionSchema, c10::Argument and c10::AliasInfo */
    FRS_TORCH_SCHEMA_ARGUMENTS = 64,
    FRS_TORCH_ARGUMENT_BYTES = 112,
    FRS_TORCH_ARGUMENT_ALIAS = 96,
    FRS_TORCH_ALIAS_IS_WRITE = 136,

    /* c10::IValue, and the std::vector of a list in one. */
    FRS_TORCH_TAG_TENSOR = 1,
    FRS_TORCH_TAG_BOOL = 10,
    FRS_TORCH_TAG_LIST = 14,
    FRS_TORCH_LIST_ITEMS = 16,

    /* c10::TensorImpl. From its sizes on, it is a word shorter since 2.13. */
    FRS_TORCH_TENSOR_STORAGE = 16,
    FRS_TORCH_TENSOR_SHAPE = 56,
    FRS_TORCH_SHORTER_TENSOR_MINOR = 13,

    /* c10::StorageImpl */
    FRS_TORCH_STORAGE_DATA = 16,

    /* c10::DeviceType */
    FRS_TORCH_DEVICE_CPU = 0,
    FRS_TORCH_DEVICE_CUDA = 1,

    FRS_TORCH_INLINE_DIMENSIONS = 5,
};

/* c10::IValue */
struct frs_torch_value {
    const char *payload;
    uint32_t tag;
};

/* c10::TensorImpl, from sizes_and_strides_ to device_opt_. */
struct frs_torch_shape {
    size_t dimensions;
    union {
        const int64_t *outside; /* the sizes, then the strides */
        int64_t inside[2][FRS_TORCH_INLINE_DIMENSIONS];
    };
    int64_t offset;
    int64_t count;
    uint16_t type;
    int8_t device_type, device;
    bool has_device;
};
