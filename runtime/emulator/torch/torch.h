/*
 * This library stands in front of a few of PyTorch's C++ functions, and passes each call on. Their
 * names hold their signatures, so a release with other ones is left alone.
 */
#pragma once

#include "common/libraries.h"
#include "runtime/emulator/library.h"

/* c10::DeviceType::CUDA */
enum {
    DEVICE_CUDA = 1
};

/* Finds a function that this library stands in front of. It is kept in `next`. */
void *torch_next(void *_Atomic *next, const char *library, const char *symbol);
/* Gives the calling thread's stream on a device. Returns false if PyTorch cannot be asked. */
bool torch_stream(int device, CUstream *stream);

/* Defines a function under PyTorch's name for it. Its body passes the call on to NEXT(name). */
#define STAND_IN_FRONT(type, name, parameters, library, symbol) \
    FRS_EXPORT type name parameters __asm__(symbol);            \
    static __typeof__(name) *next_##name(void)                  \
    {                                                           \
        static void *_Atomic next;                              \
        return torch_next(&next, library, symbol);              \
    }                                                           \
    type name parameters
#define NEXT(name) next_##name()
