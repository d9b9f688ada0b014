/*
 * Calls the driver and CUPTI with no help from Freshet's own code, so that what the contract test
 * finds is about them alone. A call that should not fail ends the process if it does.
 */
#pragma once

#include <cupti.h>

#include "common/clock.h"
#include "common/vec.h"

#define RIG_QUOTE(name) #name
/* cuda.h's macros rename the function first, as they would for a linked program. */
#define RIG_CALL(name, ...)                          \
    ({                                               \
        static void *_Atomic address_;               \
        if (!address_)                               \
            address_ = rig_symbol(RIG_QUOTE(name));  \
        ((__typeof__(name) *)address_)(__VA_ARGS__); \
    })
/* TRY_CALL gives the result of a cu... or cupti... function. CALL insists on success. */
#define TRY_CALL(name, ...) RIG_CALL(name, __VA_ARGS__)
#define CALL(name, ...) rig_check(RIG_CALL(name, __VA_ARGS__), #name, __FILE__, __LINE__)

/* libcupti is $FRESHET_TEST_CUPTI, unless the program has loaded one. */
void *rig_symbol(const char *name);
void rig_load_cupti(const char *path);
void rig_check(int result, const char *call, const char *file, int line);

/* A gate that a test forgets to open gives way after this long. */
#define GATE_LIMIT_NS (20 * FRS_NS_PER_S)

/* Everything is loaded and allocated up front, since doing so later may wait for a gate. */
struct rig {
    CUcontext context;
    CUmodule module;
    CUfunction empty, spin, fill, add, wait, ticket, stamp;
    CUdeviceptr device; /* RIG_BYTES of each */
    uint32_t *pinned;
    uint32_t *gate;
};

enum {
    RIG_BYTES = 16 << 20
};

extern struct rig rig;

/* Initialises the driver, and fills `rig` in device 0's primary context. */
void rig_open(void);
int rig_attribute(CUdevice_attribute attribute);
CUfunction rig_function(CUmodule module, const char *name);
CUstream rig_stream(unsigned flags);
CUevent rig_event(unsigned flags);

/* One thread, with the addresses of its arguments. */
#define LAUNCH(function, stream, ...) \
    CALL(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL)

void rig_empty(CUstream stream);
void rig_spin(CUstream stream, int64_t ns);
/* Holds the stream until rig_open_gate(), or for `limit_ns`. */
void rig_hold(CUstream stream, int64_t limit_ns);
void rig_open_gate(void);
bool rig_is_idle(CUstream stream);
/* Launches with one attribute. */
void rig_launch_with(CUfunction function, CUstream stream, void **arguments,
                     CUlaunchAttribute attribute);
