/* libFuzzer's way in. The target's seeds are written to the folder "seeds". */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    mkdir("seeds", 0777);
    for (int number = 0; number < FRS_FUZZ_SEEDS; number++) {
        struct frs_bytes_out seed = {0};
        frs_fuzz_target.seed(number, &seed);
        char path[32];
        snprintf(path, sizeof path, "seeds/%d", number);
        frs_fuzz_write_file(path, seed.bytes.items, seed.bytes.count);
        frs_vec_free(&seed.bytes);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    frs_fuzz_target.run((struct frs_bytes_in){.next = bytes, .left = size});
    return 0;
}
