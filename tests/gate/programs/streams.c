/*
 * Runs a script of libfreshet's calls on a device: `streams DEVICE SCRIPT`. A line is a verb and
 * numbers. Addresses are offsets into one buffer, and each call and op is tagged with its line.
 *
 *     launch STREAM [WRITES OFFSET BYTES ROWS ROW_STRIDE]...
 *     pass STREAM FROM TO      a kernel that declares nothing, and takes (const float *, float *)
 */
#include <freshet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STREAMS = 4,
    EVENTS = 4,
    MOST_ACCESSES = 4,
    MOST_NUMBERS = 1 + 5 * MOST_ACCESSES,
    BUFFER_BYTES = 1 << 20,
};

#define PASS "_Z4passPKfPf"

static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry touch() { ret; }\n"
                          ".visible .entry " PASS "(.param .u64 from, .param .u64 to) { ret; }\n";

static struct frs_device device;
static struct frs_stream streams[STREAMS];
static struct frs_event events[EVENTS];
static struct frs_kernel touch, pass;
static struct frs_graph_exec graph;
static char *buffer;

static void do_nothing(const struct frs_cpu_launch *launch, void *const *args)
{
    (void)launch;
    (void)args;
}

static int launch(struct frs_stream stream, const long *numbers, int count)
{
    struct frs_access accesses[MOST_ACCESSES];
    struct frs_launch_opts opts = {.size = sizeof opts, .accesses = accesses};
    for (const long *n = numbers; n + 5 <= numbers + count; n += 5)
        accesses[opts.access_count++] = (struct frs_access){buffer + n[1], n[2], n[0], n[3], n[4]};
    return frs_kernel_launch(touch, stream, &opts, NULL);
}

static int end_capture(struct frs_stream stream)
{
    struct frs_graph captured;
    return frs_capture_end(stream, &captured) || frs_graph_instantiate(captured, 0, &graph);
}

static int query_late(struct frs_stream stream)
{
    usleep(200000);
    return frs_stream_query(stream) < 0;
}

static int run(const char *verb, const long *n, int count)
{
#define ON(word, call)           \
    if (strcmp(verb, word) == 0) \
    return call
    struct frs_stream stream = streams[n[0] % STREAMS];
    ON("launch", launch(stream, n + 1, count - 1));
    ON("pass", frs_kernel_launch(pass, stream, NULL,
                                 (void *[]){&(void *){buffer + n[1]}, &(void *){buffer + n[2]}}));
    ON("set", frs_memory_set_async(stream, buffer + n[1], 0, n[2]));
    ON("record", frs_event_record(events[n[1]], stream));
    ON("wait", frs_stream_wait_event(stream, events[n[1]]));
    ON("sync", frs_stream_synchronize(stream));
    ON("sync-event", frs_event_synchronize(events[n[1]]));
    ON("sync-device", frs_device_synchronize(device));
    ON("query", query_late(stream));
    ON("capture", frs_capture_begin(stream, FRS_CAPTURE_GLOBAL));
    ON("instantiate", end_capture(stream));
    ON("replay", frs_graph_launch(graph, stream));
    ON("allocate",
       frs_memory_alloc_async(stream, (struct frs_memory_pool){0}, 4096, (void **)&buffer));
    ON("free", frs_memory_free_async(stream, buffer));
    ON("push", (frs_range_push("step"), 0));
    ON("pop", (frs_range_pop(), 0));
    return 1;
}

static int set_up(const char *name)
{
    static const size_t sizes[] = {sizeof(void *), sizeof(void *)};
    struct frs_kernel_opts opts = {
        .size = sizeof opts, .name = "touch", .image = ptx, .cpu_function = do_nothing};
    int err = frs_device_parse(name, &device) || frs_kernel_create(device, &opts, &touch) ||
              frs_memory_alloc(device, FRS_MEMORY_DEVICE, BUFFER_BYTES, (void **)&buffer);
    opts.name = PASS;
    opts.arg_sizes = sizes;
    opts.arg_count = 2;
    for (int i = 0; i < STREAMS; i++)
        err = err || frs_stream_create(device, NULL, &streams[i]) ||
              frs_event_create(device, 0, &events[i]);
    return err || frs_kernel_create(device, &opts, &pass);
}

int main(int argc, char **argv)
{
    FILE *script = argc == 3 ? fopen(argv[2], "re") : NULL;
    int err = !script || set_up(argv[1]);
    char line[256];
    for (long number = 1; !err && fgets(line, sizeof line, script); number++) {
        long numbers[MOST_NUMBERS] = {0};
        int count = 0;
        const char *verb = strtok(line, " \n");
        for (const char *word; count < MOST_NUMBERS && (word = strtok(NULL, " \n"));)
            numbers[count++] = strtol(word, NULL, 10);
        frs_tag_set(NULL, number, number);
        err = run(verb, numbers, count);
    }
    frs_tag_set(NULL, 0, 0);
    err = err || frs_device_synchronize(device);
    if (err)
        fprintf(stderr, "%s\n", frs_last_error());
    return (script && fclose(script)) || err;
}
