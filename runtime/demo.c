/*
 * freshet-demo: a pipeline on three streams, written on libfreshet's public API.
 *
 * Each step uploads a batch, adds it to running totals, and downloads it. Three buffers take turns,
 * so one step's upload and another's download overlap a third's kernel. The host only enqueues, and
 * waits once at the end. Each --flaw plants one mistake for `freshet check` and `diff` to find.
 */
#include <freshet.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    SLOTS = 3,
    ROWS = 256,
    ROW_WORDS = 4096,
    BATCH_BYTES = ROWS * ROW_WORDS * (int)sizeof(uint32_t),
    KERNEL_NS = 400000,
};

enum flaw {
    HIDDEN_SYNC,
    DEFAULT_STREAM,
    MISSING_WAIT,
    HANG,
    NO_FLAW
};
static const char *const flaw_names[] = {"hidden-sync", "default-stream", "missing-wait", "hang"};

static enum flaw flaw = NO_FLAW;
static long steps = 20;
static bool polls;

static struct frs_device device;
static struct frs_stream upload, compute, download;
static struct frs_kernel kernel;
static uint32_t *totals;
static struct slot {
    uint32_t *input, *batch, *output;
    struct frs_event uploaded, computed, downloaded;
} slots[SLOTS];

/*
 * accumulate(batch, totals, ns) adds the first word of each row to that row's total, and writes the
 * total back. It then takes `ns` more, as a stand-in for real arithmetic. Here it is for a GPU...
 */
static const char accumulate_ptx[] =
    ".version 7.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".visible .entry accumulate(.param .u64 batch, .param .u64 totals, .param .u64 ns) {\n"
    "    .reg .pred %p<2>;\n"
    "    .reg .u32 %r<3>;\n"
    "    .reg .u64 %rd<5>;\n"
    "    mov.u32 %r0, %tid.x;\n"
    "    ld.param.u64 %rd0, [batch];\n"
    "    ld.param.u64 %rd1, [totals];\n"
    "    cvta.to.global.u64 %rd0, %rd0;\n"
    "    cvta.to.global.u64 %rd1, %rd1;\n"
    "    mad.wide.u32 %rd0, %r0, 16384, %rd0;\n"
    "    mad.wide.u32 %rd1, %r0, 4, %rd1;\n"
    "    ld.global.u32 %r1, [%rd0];\n"
    "    ld.global.u32 %r2, [%rd1];\n"
    "    add.u32 %r2, %r2, %r1;\n"
    "    st.global.u32 [%rd0], %r2;\n"
    "    st.global.u32 [%rd1], %r2;\n"
    "    setp.ne.u32 %p0, %r0, 0;\n"
    "    @%p0 bra DONE;\n"
    "    ld.param.u64 %rd2, [ns];\n"
    "    mov.u64 %rd3, %globaltimer;\n"
    "    add.u64 %rd3, %rd3, %rd2;\n"
    "WAIT:\n"
    "    nanosleep.u32 1000;\n"
    "    mov.u64 %rd4, %globaltimer;\n"
    "    setp.lt.u64 %p1, %rd4, %rd3;\n"
    "    @%p1 bra WAIT;\n"
    "DONE:\n"
    "    ret;\n"
    "}\n";

/* ...and here for the CPU. */
static void accumulate(const struct frs_cpu_launch *launch, void *const *args)
{
    uint32_t *batch = *(uint32_t **)args[0];
    uint32_t *sums = *(uint32_t **)args[1];
    uint64_t ns = *(uint64_t *)args[2];
    for (uint32_t row = 0; row < launch->block[0]; row++) {
        sums[row] += batch[row * ROW_WORDS];
        batch[row * ROW_WORDS] = sums[row];
    }
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static _Noreturn void quit(const char *message)
{
    fprintf(stderr, "freshet-demo: %s\n", message);
    exit(2);
}

static void must(int err)
{
    if (err)
        quit(frs_last_error());
}

static struct frs_stream new_stream(const char *name)
{
    /* Blocking, like those of cudaStreamCreate(): work on the default stream holds them all up. */
    struct frs_stream_opts opts = {.size = sizeof opts, .name = name, .flags = FRS_STREAM_BLOCKING};
    struct frs_stream stream;
    must(frs_stream_create(device, &opts, &stream));
    return stream;
}

static uint32_t *new_buffer(enum frs_memory_type type, size_t bytes)
{
    void *memory;
    must(frs_memory_alloc(device, type, bytes, &memory));
    return memory;
}

static void set_up(void)
{
    must(frs_device_bind(device));
    upload = new_stream("upload");
    compute = new_stream("compute");
    download = new_stream("download");
    struct frs_kernel_opts opts = {
        .size = sizeof opts,
        .name = "accumulate",
        .image = accumulate_ptx,
        .cpu_function = accumulate,
        .arg_sizes = (size_t[]){sizeof(void *), sizeof(void *), sizeof(uint64_t)},
        .arg_count = 3,
    };
    must(frs_kernel_create(device, &opts, &kernel));

    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        /* Pinned, or each copy would make the host wait. */
        slot->input = new_buffer(FRS_MEMORY_PINNED, BATCH_BYTES);
        slot->output = new_buffer(FRS_MEMORY_PINNED, BATCH_BYTES);
        slot->batch = new_buffer(FRS_MEMORY_DEVICE, BATCH_BYTES);
        for (uint32_t i = 0; i < ROWS * ROW_WORDS; i++)
            slot->input[i] = i + (uint32_t)(slot - slots);
        must(frs_event_create(device, 0, &slot->uploaded));
        must(frs_event_create(device, 0, &slot->computed));
        must(frs_event_create(device, 0, &slot->downloaded));
    }
    totals = new_buffer(FRS_MEMORY_DEVICE, ROWS * sizeof *totals);
    must(frs_memory_zero_async(compute, totals, ROWS * sizeof *totals));
}

static void never_return(void *unused)
{
    (void)unused;
    for (;;)
        pause();
}

static void enqueue_kernel(struct slot *slot, long step)
{
    struct frs_stream stream = compute;
    if (flaw == DEFAULT_STREAM)
        must(frs_stream_get_default(device, &stream));
    /* A GPU is never left spinning: after a minute the hang goes on in a host function. */
    bool hangs = flaw == HANG && step == steps / 2;
    uint64_t ns = hangs ? 60 * UINT64_C(1000000000) : KERNEL_NS;

    struct frs_launch_opts launch = {.size = sizeof launch, .block = {ROWS}};
    must(frs_kernel_launch(kernel, stream, &launch, (void *[]){&slot->batch, &totals, &ns}));
    if (hangs)
        must(frs_stream_call(compute, never_return, NULL));
    if (flaw == HIDDEN_SYNC)
        must(frs_stream_synchronize(compute));
}

static void enqueue_step(long step)
{
    struct slot *slot = &slots[step % SLOTS];
    /* The buffer is free once the download of three steps ago has read it. */
    if (step >= SLOTS && flaw != MISSING_WAIT)
        must(frs_stream_wait_event(upload, slot->downloaded));
    must(frs_memory_copy_async(upload, slot->batch, slot->input, BATCH_BYTES));
    must(frs_event_record(slot->uploaded, upload));

    must(frs_stream_wait_event(compute, slot->uploaded));
    enqueue_kernel(slot, step);
    must(frs_event_record(slot->computed, compute));

    must(frs_stream_wait_event(download, slot->computed));
    must(frs_memory_copy_async(download, slot->output, slot->batch, BATCH_BYTES));
    must(frs_event_record(slot->downloaded, download));

    /* As a caching allocator does, to learn which buffers it may reuse. */
    for (long old = step - 1; polls && old >= 0 && old > step - SLOTS; old--) {
        if (frs_event_query(slots[old % SLOTS].downloaded) == 0)
            break;
    }
}

/* The last batch holds the totals, which depend on every step. */
static bool is_correct(void)
{
    const uint32_t *output = slots[(steps - 1) % SLOTS].output;
    for (uint32_t first = 0; first < ROWS * ROW_WORDS; first += ROW_WORDS) {
        uint32_t total = 0;
        for (long step = 0; step < steps; step++)
            total += slots[step % SLOTS].input[first];
        if (output[first] != total)
            return false;
    }
    return true;
}

static void parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"iterations", required_argument, NULL, 'i'},
        {"flaw", required_argument, NULL, 'f'},   {"poll", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const char *device_name = NULL;
    char *end;
    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (letter == 'd') {
            device_name = optarg;
        } else if (letter == 'i') {
            steps = strtol(optarg, &end, 10);
            if (*end || steps < 1 || steps > 1000000)
                quit("--iterations takes a number from 1 to 1000000");
        } else if (letter == 'f') {
            for (flaw = 0; flaw < NO_FLAW && strcmp(optarg, flaw_names[flaw]) != 0;)
                flaw++;
            if (flaw == NO_FLAW)
                quit("--flaw takes hidden-sync, default-stream, missing-wait or hang");
        } else if (letter == 'p') {
            polls = true;
        } else if (letter == 'h') {
            puts("usage: freshet-demo [OPTION]...\n"
                 "Runs a copy and compute pipeline on three streams, and checks its result.\n\n"
                 "  --device D      cpu, cuda or cuda:N (default: a GPU if there is one)\n"
                 "  --iterations N  steps to run (default: 20)\n"
                 "  --flaw FLAW     hidden-sync, default-stream, missing-wait or hang\n"
                 "  --poll          also query events, which changes no ordering");
            exit(0);
        } else {
            exit(2); /* getopt has said why */
        }
    }
    if (optind < argc)
        quit("it takes only options: see --help");
    if (device_name)
        must(frs_device_parse(device_name, &device));
    else
        device = frs_device_preferred();
}

int main(int argc, char **argv)
{
    parse_arguments(argc, argv);
    set_up();
    for (long step = 0; step < steps; step++) {
        frs_range_push("step");
        enqueue_step(step);
        frs_range_pop();
    }
    must(frs_stream_synchronize(download));

    char name[FRS_PRINT_BYTES];
    bool is_right = is_correct();
    printf("%ld steps on %s: the result is %s\n", steps, frs_device_print(upload.device, name),
           is_right ? "right" : "wrong");
    /* A race may go either way, which is why it takes a trace to catch one. */
    return is_right || flaw == MISSING_WAIT ? 0 : 1;
}
