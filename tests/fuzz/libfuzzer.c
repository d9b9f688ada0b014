/* libFuzzer's way in. FRESHET_FUZZ_TARGET names the target, whose seeds go to the folder "seeds".
 */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct frs_fuzz_target *target;

static void write_seed(int number)
{
    struct frs_bytes_out seed = {0};
    target->seed(number, &seed);
    char path[32];
    snprintf(path, sizeof path, "seeds/%d", number);
    FILE *file = fopen(path, "we");
    frs_fuzz_require(file && fwrite(seed.bytes.items, seed.bytes.count, 1, file) == 1);
    frs_fuzz_require(fclose(file) == 0);
    frs_vec_free(&seed.bytes);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    const char *name = getenv("FRESHET_FUZZ_TARGET");
    for (size_t i = 0; name && i < FRS_FUZZ_TARGETS; i++)
        target = strcmp(name, frs_fuzz_targets[i]->name) == 0 ? frs_fuzz_targets[i] : target;
    if (!target) {
        fprintf(stderr, "FRESHET_FUZZ_TARGET names no target\n");
        exit(2);
    }
    mkdir("seeds", 0777);
    for (int number = 0; number < FRS_FUZZ_SEEDS; number++)
        write_seed(number);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run((struct frs_bytes_in){.next = bytes, .left = size});
    return 0;
}
