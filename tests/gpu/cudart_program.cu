/* A program on the runtime API, linked with the static cudart. It prints how many ops it ran. */
#include <stdio.h>

__global__ void increment(unsigned *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    const int rounds = 50;
    const size_t bytes = 1 << 20;
    unsigned *device;
    unsigned *host;
    cudaStream_t compute;
    cudaStream_t download;
    cudaEvent_t computed;
    if (cudaMalloc(&device, bytes) || cudaMallocHost(&host, bytes) || cudaStreamCreate(&compute) ||
        cudaStreamCreate(&download) ||
        cudaEventCreateWithFlags(&computed, cudaEventDisableTiming)) {
        fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }
    for (int round = 0; round < rounds; round++) {
        cudaMemsetAsync(device, 0, bytes, compute);
        increment<<<4, 256, 0, compute>>>(device);
        cudaEventRecord(computed, compute);
        cudaStreamWaitEvent(download, computed);
        cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, download);
        cudaStreamSynchronize(download);
    }
    printf("ran ops=%d\n", 3 * rounds);
    return cudaDeviceSynchronize() || cudaGetLastError() || host[0] != 1;
}
