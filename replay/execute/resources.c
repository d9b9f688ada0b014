#include "replay/execute/resources.h"

#include <string.h>

#include "common/map.h"
#include "replay/execute/delay.h"
#include "replay/execute/issue.h"

enum {
    /* A kernel of more or shorter waves than this gets fewer: dispatch would outlast the spins. */
    MOST_WAVES = 64,
    SHORTEST_WAVE_NS = 10000,
    WARM_UP_BYTES = 1024,
};

static void cpu_proxy(const struct frs_cpu_launch *launch, void *const *args)
{
    (void)launch;
    frs_delay_op(*(const int64_t *)args[0]);
}

static int load_proxy(const struct frs_plan_resources *resources,
                      struct frs_resources_device *device, int variant, int form)
{
    struct frs_kernel *kernel = &device->kernels[form][variant];
    if (kernel->id)
        return 0;
    char *ptx = frs_proxy_ptx(variant, form);
    if (!ptx)
        return frs_fail_memory();
    static const size_t arg_sizes[] = {sizeof(int64_t), sizeof(int64_t), sizeof(int64_t)};
    struct frs_proxy_name name = frs_proxy_name(variant);
    struct frs_kernel_opts opts = {.size = sizeof opts,
                                   .name = name.text,
                                   .image = ptx,
                                   .cpu_function = cpu_proxy,
                                   .arg_sizes = arg_sizes,
                                   .arg_count = FRS_COUNT(arg_sizes)};
    int err = frs_kernel_create(device->device, &opts, kernel);
    free(ptx);
    if (!err && variant != FRS_PROXY_THIN)
        err = frs_kernel_set(*kernel, FRS_KERNEL_MAX_DYNAMIC_SHARED_BYTES,
                             resources->plan->settings.target.info.shared_bytes_per_block);
    if (!err && (form & FRS_PROXY_CLUSTERED))
        err = frs_kernel_set(*kernel, FRS_KERNEL_LARGE_CLUSTERS, 1);
    return frs_pass_on(err);
}

/* How many of its blocks the device holds at once. A cluster that does not fit is given up. */
static int find_wave(struct frs_kernel kernel, struct frs_planned_work *work, int32_t *wave)
{
    struct frs_planned_work one = *work;
    one.blocks = frs_cluster_blocks(work);
    struct frs_launch_opts opts = frs_proxy_launch(&one);
    int err = frs_kernel_resident_blocks(kernel, &opts, wave);
    if (!work->cluster[0] || (!err && *wave > 0))
        return frs_pass_on(err);
    memset(work->cluster, 0, sizeof work->cluster);
    return find_wave(kernel, work, wave);
}

/* Turns a kernel's duration into the spin of each block. */
static int fit_proxy(const struct frs_plan_resources *resources, struct frs_planned_work *work)
{
    const struct frs_plan_settings *settings = &resources->plan->settings;
    struct frs_resources_device *device = &resources->devices[work->device];
    work->duration_ns = FRS_MAX(work->duration_ns - settings->overheads.proxy_ns, 0);
    int err = load_proxy(resources, device, work->variant, work->form);
    if (err || (work->variant == FRS_PROXY_THIN && !work->cluster[0]))
        return err;

    struct frs_kernel kernel = device->kernels[work->form][work->variant];
    int32_t most_threads, resident;
    err = frs_pass_on(frs_kernel_get(kernel, FRS_KERNEL_MAX_THREADS_PER_BLOCK, &most_threads));
    if (err)
        return err;
    work->threads = FRS_MIN(work->threads, most_threads);
    if ((err = find_wave(kernel, work, &resident)))
        return err;
    int64_t wave = FRS_MAX(resident, 1);
    int64_t most_waves = FRS_MIN(FRS_MAX(work->duration_ns / SHORTEST_WAVE_NS, 1), MOST_WAVES);
    if (work->launch_flags & FRS_LAUNCH_COOPERATIVE)
        most_waves = 1;
    uint32_t cluster = frs_cluster_blocks(work);
    work->blocks = FRS_MIN((work->blocks + cluster - 1) / cluster * cluster, most_waves * wave);
    work->duration_ns /= FRS_MAX((work->blocks + wave - 1) / wave, 1);
    return 0;
}

static int allocate(struct frs_device device, enum frs_buffer_kind kind, size_t bytes, void **out)
{
    if (bytes == 0)
        return 0;
    if (kind != FRS_BUFFER_PAGEABLE) {
        enum frs_memory_type type =
            kind == FRS_BUFFER_DEVICE ? FRS_MEMORY_DEVICE : FRS_MEMORY_PINNED;
        return frs_pass_on(frs_memory_alloc(device, type, bytes, out));
    }
    *out = malloc(bytes);
    if (!*out)
        return frs_fail_memory();
    /* Not with zeroes, which would let the compiler leave the pages untouched. */
    memset(*out, 1, bytes);
    return 0;
}

/* All copies share these. What they hold is never read, so it does not matter that copies race. */
static int make_buffers(const struct frs_plan_resources *resources, uint32_t number)
{
    int64_t read[FRS_BUFFER_KINDS] = {0}, written[FRS_BUFFER_KINDS] = {0};
    frs_vec_each(work, &resources->plan->works) {
        int64_t bytes = FRS_MIN(work->bytes, resources->plan->settings.buffer_bytes);
        if (work->device == number && work->kind == FRS_PLANNED_COPY)
            read[work->from] = FRS_MAX(read[work->from], bytes);
        if (work->device == number &&
            (work->kind == FRS_PLANNED_COPY || work->kind == FRS_PLANNED_SET))
            written[work->to] = FRS_MAX(written[work->to], bytes);
    }
    struct frs_resources_device *device = &resources->devices[number];
    int err = 0;
    for (int kind = 0; kind < FRS_BUFFER_KINDS && !err; kind++) {
        err = allocate(device->device, kind, read[kind], &device->sources[kind]);
        if (!err)
            err = allocate(device->device, kind, written[kind], &device->destinations[kind]);
    }
    return err;
}

static int open_devices(struct frs_plan_resources *resources)
{
    const struct frs_target *target = &resources->plan->settings.target;
    int err = 0;
    for (uint32_t i = 0; i < resources->plan->settings.devices_used && !err; i++) {
        struct frs_resources_device *device = &resources->devices[i];
        device->device = target->device;
        device->device.index = (target->device.index + i) % target->device_count;
        err = frs_pass_on(frs_device_bind(device->device));
        if (!err)
            err = load_proxy(resources, device, FRS_PROXY_THIN, 0);
        if (!err)
            err = make_buffers(resources, i);
    }
    return err;
}

static int open_stream(const struct frs_plan_resources *resources,
                       const struct frs_planned_stream *planned, struct frs_stream *stream)
{
    struct frs_device device = resources->devices[planned->device].device;
    if (planned->kind == FRS_STREAM_KIND_LEGACY)
        return frs_stream_get_default(device, stream);
    if (planned->kind == FRS_STREAM_KIND_PER_THREAD)
        return frs_stream_get_per_thread(device, stream);
    struct frs_stream_opts opts = {
        .size = sizeof opts,
        .name = planned->name,
        .priority = planned->priority,
        .flags = planned->kind == FRS_STREAM_KIND_BLOCKING ? FRS_STREAM_BLOCKING : 0};
    return frs_stream_create(device, &opts, stream);
}

static int open_streams_and_events(struct frs_plan_resources *resources)
{
    const struct frs_plan *plan = resources->plan;
    int err = 0;
    for (size_t i = 0; i < plan->streams.count && !err; i++)
        err = open_stream(resources, &plan->streams.items[i], &resources->streams[i]);
    /* A stream of the plan serves to warm up, so the driver has no more than were traced. */
    for (size_t i = plan->streams.count; i-- > 0;)
        resources->devices[plan->streams.items[i].device].warm_up = resources->streams[i];
    /* The driver sets an event up at its first record. */
    for (size_t i = 0; i < plan->events.count && !err; i++) {
        const struct frs_planned_event *event = &plan->events.items[i];
        uint32_t device = plan->streams.items[event->stream].device;
        err = frs_event_record_new(resources->devices[device].warm_up, event->flags,
                                   &resources->events[i]);
    }
    return frs_pass_on(err);
}

/* The shortest work of each sort is run once, which loads its code and the driver's helpers. */
static int fit_and_warm_up_works(const struct frs_plan_resources *resources)
{
    struct frs_map seen = {0};
    int err = 0;
    for (size_t i = 0; i < resources->plan->works.count && !err; i++) {
        struct frs_planned_work *work = &resources->plan->works.items[i];
        if (work->kind == FRS_PLANNED_PROXY)
            err = fit_proxy(resources, work);
        uint8_t lasting_flags = work->launch_flags & FRS_LAUNCH_COOPERATIVE;
        uint64_t sort = (uint64_t)lasting_flags << 48 | (uint64_t)work->form << 40 |
                        (uint64_t)work->device << 32 | work->kind << 24 | work->variant << 16 |
                        work->from << 8 | work->to;
        if (err || frs_map_find(&seen, sort))
            continue;
        struct frs_planned_work shortest = *work;
        shortest.duration_ns = 0;
        shortest.bytes = FRS_MIN(work->bytes, WARM_UP_BYTES);
        shortest.blocks = frs_cluster_blocks(work);
        shortest.launch_flags = lasting_flags;
        err = frs_pass_on(
            frs_issue_work(resources, resources->devices[work->device].warm_up, &shortest));
        if (!err)
            err = frs_map_put(&seen, sort, true);
    }
    frs_map_free(&seen);
    return err;
}

static int capture(const struct frs_plan_resources *resources,
                   const struct frs_planned_graph *planned, struct frs_graph_exec *exec)
{
    struct frs_stream stream = resources->streams[planned->stream];
    int err = frs_pass_on(frs_capture_begin(stream, FRS_CAPTURE_THREAD_LOCAL));
    for (uint32_t i = 0; i < planned->instruction_count && !err; i++) {
        const struct frs_instruction *instruction =
            &resources->plan->captured.items[planned->first_instruction + i];
        err =
            frs_issue_instruction(resources, instruction,
                                  frs_instruction_work(instruction, resources->plan->works.items));
    }
    frs_tag_set(NULL, 0, 0);
    struct frs_graph graph;
    if (err || (err = frs_pass_on(frs_capture_end(stream, &graph))))
        return err;
    err = frs_pass_on(frs_graph_instantiate(graph, planned->flags, exec));
    if (!err)
        err = frs_pass_on(frs_graph_upload(*exec, stream));
    return err ? err : frs_pass_on(frs_graph_destroy(graph));
}

int frs_resources_open(struct frs_plan *plan, struct frs_plan_resources *resources)
{
    *resources = (struct frs_plan_resources){
        .plan = plan,
        .devices = calloc(plan->settings.devices_used, sizeof *resources->devices),
        .streams = calloc(plan->streams.count, sizeof *resources->streams),
        .events = calloc(plan->events.count + 1, sizeof *resources->events),
        .graphs = calloc(plan->graphs.count + 1, sizeof *resources->graphs),
    };
    if (!resources->devices || !resources->streams || !resources->events || !resources->graphs)
        return frs_fail_memory();
    int err = open_devices(resources);
    if (!err)
        err = open_streams_and_events(resources);
    if (!err)
        err = fit_and_warm_up_works(resources);
    for (size_t i = 0; i < plan->graphs.count && !err; i++)
        err = capture(resources, &plan->graphs.items[i], &resources->graphs[i]);
    return err ? err : frs_resources_drain(resources);
}

static int warm_stream(const struct frs_plan_resources *resources, size_t number)
{
    const struct frs_resources_device *device =
        &resources->devices[resources->plan->streams.items[number].device];
    struct frs_planned_work nothing = {.blocks = 1, .threads = 1};
    int err = frs_device_bind(device->device);
    if (!err)
        err = frs_issue_proxy(device, resources->streams[number], &nothing);
    return err ? err : frs_stream_synchronize(resources->streams[number]);
}

/* That of the thread's first op or graph; the first device if it launches nothing. */
static struct frs_device first_device(const struct frs_plan_resources *resources, uint32_t thread)
{
    const struct frs_plan *plan = resources->plan;
    for (uint32_t number = plan->threads.items[thread]; number != FRS_NONE;) {
        const struct frs_instruction *instruction = &plan->instructions.items[number];
        if (instruction->kind == FRS_INSTRUCTION_WORK || instruction->kind == FRS_INSTRUCTION_GRAPH)
            return resources->devices[plan->streams.items[instruction->stream].device].device;
        number = instruction->next;
    }
    return resources->devices[0].device;
}

int frs_resources_warm_thread(const struct frs_plan_resources *resources, uint32_t thread)
{
    int err = 0;
    for (size_t i = 0; i < resources->plan->streams.count && !err; i++) {
        if (resources->plan->streams.items[i].thread == thread)
            err = warm_stream(resources, i);
    }
    /* The driver and the tracer set a thread up at its first call, and it may have made none. */
    struct frs_device device = first_device(resources, thread);
    if (!err)
        err = frs_device_bind(device);
    return frs_pass_on(err ? err : frs_device_synchronize(device));
}

int frs_resources_drain(const struct frs_plan_resources *resources)
{
    int err = 0;
    for (uint32_t i = 0; i < resources->plan->settings.devices_used && !err; i++)
        err = frs_device_synchronize(resources->devices[i].device);
    return frs_pass_on(err);
}

void frs_resources_close(struct frs_plan_resources *resources)
{
    for (uint32_t i = 0; resources->devices && i < resources->plan->settings.devices_used; i++) {
        free(resources->devices[i].sources[FRS_BUFFER_PAGEABLE]);
        free(resources->devices[i].destinations[FRS_BUFFER_PAGEABLE]);
    }
    free(resources->devices);
    free(resources->streams);
    free(resources->events);
    free(resources->graphs);
}
