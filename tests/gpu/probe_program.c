/* A program for the probes and the bundle to run. Its argument picks what it does. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/rig.h"

/* Then keeps the GPU open until its input ends, which saves every later process a slow start. */
static void describe_card(void)
{
    char name[128];
    int version;
    int count;
    CALL(cuInit, 0);
    CALL(cuDeviceGetName, name, sizeof name, 0);
    CALL(cuDeviceGetCount, &count);
    CALL(cuDriverGetVersion, &version);
    printf("%d x %s, %d SMs, compute %d.%d, driver for CUDA %d.%d\n", count, name,
           rig_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
           rig_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           rig_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), version / 1000,
           version % 1000 / 10);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

/* Prints an interprocess event's handle, and holds its record back until its input ends. */
static void export_event(void)
{
    CUevent event = rig_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
    CUipcEventHandle handle;
    CALL(cuIpcGetEventHandle, &handle, event);
    rig_hold(NULL, GATE_LIMIT_NS);
    CALL(cuEventRecord, event, NULL);
    fwrite(&handle, sizeof handle, 1, stdout);
    fflush(stdout);
    getchar();
    rig_open_gate();
    CALL(cuCtxSynchronize);
    getchar();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "card") == 0) {
        describe_card();
        return 0;
    }
    rig_open();
    if (strcmp(mode, "export") == 0) {
        export_event();
        return 0;
    }
    rig_empty(NULL);
    CALL(cuCtxSynchronize);
    if (strcmp(mode, "one-kernel") == 0)
        return 0;
    /* The other modes leave with a kernel running. */
    rig_spin(NULL, 100 * FRS_NS_PER_MS);
    if (strcmp(mode, "reset") == 0)
        CALL(cuDevicePrimaryCtxReset, 0);
    if (strcmp(mode, "fork") == 0 && fork() != 0)
        wait(NULL);
    return 0;
}
