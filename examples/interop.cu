/*
 * libfreshet beside the CUDA runtime. Each side launches a __global__ function on the other's
 * stream.
 *
 *     nvcc interop.cu $(pkg-config --cflags --libs freshet) -o interop
 */
#include <cstdio>
#include <cstdlib>
#include <freshet.h>

static const int count = 256;

__global__ void append_digit(int *values, int digit)
{
    values[threadIdx.x] = values[threadIdx.x] * 10 + digit;
}

static void quit_if(bool failed, const char *message)
{
    if (failed) {
        std::fprintf(stderr, "interop: %s\n", message);
        std::exit(1);
    }
}

static void must(int err)
{
    quit_if(err, frs_last_error());
}

static void must(cudaError_t err)
{
    quit_if(err, cudaGetErrorString(err));
}

int main()
{
    frs_device device = {FRS_DEVICE_CUDA, 0};
    int *values;
    must(cudaMalloc(&values, count * sizeof *values));

    /* The application launches on a stream of libfreshet's... */
    frs_stream ours;
    void *native;
    must(frs_stream_create(device, nullptr, &ours));
    must(frs_stream_get_native(ours, &native));
    must(frs_memory_zero_async(ours, values, count * sizeof *values));
    append_digit<<<1, count, 0, static_cast<cudaStream_t>(native)>>>(values, 4);
    must(cudaGetLastError());

    /* ...and libfreshet on one of the application's. */
    cudaStream_t theirs;
    frs_stream wrapped;
    must(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking));
    must(frs_stream_wrap(theirs, FRS_BORROWED, &wrapped));

    cudaFunction_t function;
    must(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(append_digit)));
    frs_kernel_opts code = {};
    code.size = sizeof code;
    code.name = "append_digit";
    code.native = function;
    frs_kernel kernel;
    must(frs_kernel_create(device, &code, &kernel));

    frs_launch_opts shape = {};
    shape.size = sizeof shape;
    shape.block[0] = count;
    int digit = 2;
    void *args[] = {&values, &digit};
    must(frs_stream_wait_stream(wrapped, ours));
    must(frs_kernel_launch(kernel, wrapped, &shape, args));

    int result[count];
    must(cudaMemcpyAsync(result, values, sizeof result, cudaMemcpyDeviceToHost, theirs));
    must(cudaStreamSynchronize(theirs));
    must(frs_stream_destroy(wrapped));
    must(cudaStreamDestroy(theirs));
    std::printf("%d\n", result[count - 1]);
    return result[count - 1] == 42 ? 0 : 1;
}
