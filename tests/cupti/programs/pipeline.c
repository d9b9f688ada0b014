/* Built three ways: linked, linked with per-thread default streams, and by dlopen. */
#include "client.h"

static void pipeline(void)
{
    use_device(0);
    CUstream upload = new_stream(CU_STREAM_NON_BLOCKING), compute;
    CU(cuStreamCreateWithPriority, &compute, CU_STREAM_DEFAULT, -1);
    CUevent uploaded = new_event();
    CUdeviceptr device = new_memory(4096);
    void *pinned;
    CU(cuMemHostAlloc, &pinned, 4096, 0);

    CU(cuMemcpyHtoDAsync, device, pinned, 4096, upload);
    CU(cuEventRecord, uploaded, upload);
    CU(cuStreamWaitEvent, compute, uploaded, 0);
    launch(2, compute);
    launch(3, CU_STREAM_LEGACY);
    CU(cuMemsetD32Async, device, 7, 256, compute);
    CU(cuStreamSynchronize, compute);
    CU(cuMemcpyDtoHAsync, pinned, device, 2048, upload);
    CU(cuStreamSynchronize, upload);
    CU(cuEventQuery, uploaded);
    expect(*(uint32_t *)pinned, 7, "the copy");

    CU(cuEventDestroy, uploaded);
    CU(cuStreamDestroy, upload);
    CU(cuStreamDestroy, compute);
    CU(cuMemFree, device);
    CU(cuMemFreeHost, pinned);
    CU(cuDevicePrimaryCtxRelease, 0);
}

static void default_streams(void)
{
    use_device(0);
    launch(1, NULL);
    launch(2, CU_STREAM_LEGACY);
    launch(3, CU_STREAM_PER_THREAD);
    CU(cuMemsetD8, new_memory(64), 0, 64);
    CU(cuCtxSynchronize, );
}

const struct scenario scenarios[] = {
    {"pipeline", pipeline},
    {"default-streams", default_streams},
    {0},
};
