/*
 * Chooses the CUDA driver for a test and for the programs that it runs. Call one of the three
 * functions first; from then on dlopen("libcuda.so.1") finds that driver, here and in children.
 * Without CUDA's headers they all skip the test.
 *
 * In meson.build, a test program takes `standin_dep`. A program that it runs takes `kernels_dep`
 * for kernels.h and CUDA's headers, or `libcuda_dep` to link the driver as well. A test in the
 * suite "gpu" goes into the GPU bundle, with each program and library built in its folder whose
 * name does not start with "test-". One that times nothing may also join "gpu-shared": the bundle
 * runs those side by side.
 */
#pragma once

#include <stdbool.h>

/* The stand-in, or the real driver if FRESHET_TEST_DRIVER=real. Skips if that has no GPU. */
void frs_use_driver(void);
/* For a test that needs a knob or reads the stand-in's own figures. Skips in a run on a GPU. */
void frs_use_standin(void);
/* For a test that only hardware can answer. Skips anywhere else. */
void frs_use_gpu(void);

bool frs_driver_is_real(void);

/* In the bundle, adds a trace to those that come back from the GPU, as NAME.db. */
void frs_keep_trace(const char *path, const char *name);

/*
 * Sets a knob. Knobs are environment variables that the stand-in reads once in each process, when
 * first called, so RUN("STANDIN_DEVICES=2", ...) works too. A real driver ignores them.
 *
 * STANDIN_DEVICES=1            0 makes cuInit fail with NO_DEVICE
 * STANDIN_COMPUTE=90           compute capability; newer PTX targets are refused
 * STANDIN_SMS=132
 * STANDIN_MEMORY_MIB=16384     of each device
 * STANDIN_DRIVER_VERSION       the headers' by default; hides newer entry points
 * STANDIN_QUEUE_DEPTH=1024     pending operations of a stream before a call blocks
 * STANDIN_FAIL=cuMemAlloc:2    calls of that name, in any _v2 or _ptsz form, return that code.
 *                              "cuLaunchKernel:719@3" fails only the third. Commas join several.
 * STANDIN_CUPTI_TAKEN=1        cuptiSubscribe returns MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
 * STANDIN_NO_RECORDS=1         cuptiActivityRegisterCallbacks returns NOT_SUPPORTED
 * STANDIN_FIRST_CORRELATION=1  near 4294967295, the ids wrap
 * STANDIN_SKEW_NS=0            added to the GPU times in records; may be negative
 * STANDIN_STEP_NS=0            CUPTI's clock (records and cuptiGetTimestamp) jumps by this much...
 * STANDIN_STEP_AFTER=1         ...when this many operations have ended
 * STANDIN_LATE_FLUSHES=0       a finished buffer sits out this many unforced flushes
 * STANDIN_WITHHOLD=1           only a forced flush delivers anything
 * STANDIN_ZERO_EVERY=N         each Nth operation's record has start = end = 0
 * STANDIN_REVERSE_EVERY=N      each Nth has its start and end exchanged
 * STANDIN_DROP_EVERY=N         each Nth is dropped, and counted as dropped
 * STANDIN_FATAL_AFTER=N        after N operations, CUPTI reports a fatal error and shuts down
 * STANDIN_INIT_MS=0            cuInit goes on for this long after it has injected a tool
 * STANDIN_SPLIT_COPIES=N       a cloned copy node gets a second piece. 1: announced as a clone, and
 *                              idle; 2: announced, and it runs; 3: it runs unannounced
 *
 * With no knob set, buffers are still per thread, come newest first, and are held back while any
 * record in them is unfinished; and a destroyed handle is the next one to be given out.
 */
void frs_standin_set(const char *knob, const char *value);
