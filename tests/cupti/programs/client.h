/*
 * What the test programs share. They know nothing of Freshet. With -DBY_DLOPEN a program links no
 * driver, and reaches it as the CUDA runtime does.
 */
#pragma once

#include <cuda.h>
#include <stdint.h>

/* Their header is not in every layout. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

#ifdef BY_DLOPEN
void *entry_point(const char *name);
#define ENTRY(function, name) ((__typeof__(function) *)entry_point(name))
#else
#define ENTRY(function, name) function
#endif

/* Exits unless the call succeeds. */
#define CU(function, ...) expect(ENTRY(function, #function)(__VA_ARGS__), CUDA_SUCCESS, #function)
/* Exits unless it fails. */
#define CU_FAILS(function, ...) \
    expect(ENTRY(function, #function)(__VA_ARGS__) != CUDA_SUCCESS, 1, #function " failing")
void expect(int result, int wanted, const char *what);

/* Of the calling thread's device, once use_device() has made its primary context current. */
extern _Thread_local CUcontext context;
extern _Thread_local CUfunction empty_kernel, spin_kernel, wait_kernel;
void use_device(int ordinal);

CUstream new_stream(unsigned flags);
CUevent new_event(void);
CUdeviceptr new_memory(size_t bytes);

/* The tests tell launches apart by the size of their grid. */
void launch(unsigned grid, CUstream stream);
void do_nothing(void *unused);

/* Returns once that thread has ended. */
void on_new_thread(void *(*function)(void *), void *argument);

struct scenario {
    const char *name;
    void (*run)(void);
};
/* Each program's own, ending with a null entry. Its first argument names the one to run. */
extern const struct scenario scenarios[];
/* Its second argument, or 1. */
extern int repeats;
