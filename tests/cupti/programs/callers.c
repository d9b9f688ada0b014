/* Prints the lines on which it synchronises, and on which that function is called. */
#include <stdio.h>

#include "client.h"

static int inner_line, outer_line;

static inline __attribute__((always_inline)) void read_result(CUstream stream)
{
    CU(cuStreamSynchronize, (inner_line = __LINE__, stream));
}

static __attribute__((noinline)) void train_step(CUstream stream)
{
    launch(1, stream);
    read_result((outer_line = __LINE__, stream));
}

static void train(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < repeats; i++)
        train_step(stream);
    CU(cuCtxSynchronize, );
    printf("read_result,%d\ntrain_step,%d", inner_line, outer_line);
}

const struct scenario scenarios[] = {{"train", train}, {0}};
