/*
 * One stream fills a buffer, and another brings it back. Runs on a GPU if there is one.
 *
 *     cc two_streams.c $(pkg-config --cflags --libs freshet) -o two_streams
 *     freshet record -o trace.db -- ./two_streams
 */
#include <freshet.h>
#include <stdio.h>

int main(void)
{
    const size_t bytes = 1 << 20;
    struct frs_device device = frs_device_preferred();
    struct frs_stream producer;
    struct frs_stream consumer;
    void *buffer;
    void *result;

    frs_range_push("fill and fetch");
    if (frs_stream_from_pool(device, FRS_PRIORITY_HIGH, &producer) ||
        frs_stream_from_pool(device, FRS_PRIORITY_NORMAL, &consumer) ||
        frs_memory_alloc(device, FRS_MEMORY_DEVICE, bytes, &buffer) ||
        frs_memory_alloc(device, FRS_MEMORY_PINNED, bytes, &result) ||
        frs_memory_set_async(producer, buffer, 42, bytes) ||
        frs_stream_wait_stream(consumer, producer) ||
        frs_memory_copy_async(consumer, result, buffer, bytes) ||
        frs_stream_synchronize(consumer)) {
        fprintf(stderr, "%s\n", frs_last_error());
        return 1;
    }
    frs_range_pop();
    printf("%d\n", ((unsigned char *)result)[bytes - 1]);
    return frs_memory_free(buffer) || frs_memory_free(result);
}
