/*
 * The part of NVTX v3's binary interface that a tool needs. It is declared here so that ranges are
 * traced by a build that has none of NVIDIA's headers; tests/cupti calls it through the real ones.
 */
#pragma once

#include <wchar.h>

#include "common/base.h"

enum {
    FRS_NVTX_CALLBACKS_TABLE = 1,
    /* What push and pop return in a program that no tool watches. */
    FRS_NVTX_NO_DEPTH = -2,
};

enum frs_nvtx_module {
    FRS_NVTX_CORE = 1,
    FRS_NVTX_CUDA = 2,
    FRS_NVTX_CUDART = 4,
    FRS_NVTX_DOMAINS = 5,
};

enum frs_nvtx_text_type {
    FRS_NVTX_ASCII = 1,
    FRS_NVTX_WIDE = 2,
    FRS_NVTX_REGISTERED = 3,
};

enum frs_nvtx_resource_type {
    FRS_NVTX_NATIVE_THREAD = 1 << 16 | 3,
    FRS_NVTX_POSIX_THREAD = 1 << 16 | 4,
    FRS_NVTX_CUDA_STREAM = 4 << 16 | 3,
    FRS_NVTX_CUDART_STREAM = 5 << 16 | 1,
};

struct frs_nvtx_text {
    int32_t type;
    const void *text;
};

struct frs_nvtx_event {
    uint16_t version;
    uint16_t size;
    uint32_t category_and_colour[5];
    uint64_t payload;
    struct frs_nvtx_text message;
};

struct frs_nvtx_resource {
    uint16_t version;
    uint16_t size;
    int32_t type;
    uint64_t identifier;
    struct frs_nvtx_text message;
};

typedef void (*frs_nvtx_function)(void);

struct frs_nvtx_callbacks {
    size_t size;
    /* Gives the addresses of a module's function pointers, from index 1. */
    int (*module_table)(enum frs_nvtx_module module, frs_nvtx_function ***table, unsigned *size);
};

/* Each library that uses NVTX calls this for itself, at any time and on any thread. */
FRS_EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id));
