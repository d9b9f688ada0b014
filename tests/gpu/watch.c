#include "tests/gpu/watch.h"

#include <string.h>

enum {
    BUFFER_BYTES = 1 << 20
};

struct watch watch;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Held, as the tracer holds them: a wrong free() here would crash every probe. */
static const char *volatile device_names[64];

#define ADD(list, item) rig_check(frs_vec_push(list, item), "frs_vec_push", __FILE__, __LINE__)

int64_t watch_clock_ns(void)
{
    uint64_t now;
    CALL(cuptiGetTimestamp, &now);
    return now;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_ENTER &&
        !watch.counts_only) {
        struct seen_call seen = {id, call->functionName, call->correlationId, watch_clock_ns()};
        pthread_mutex_lock(&lock);
        ADD(&watch.calls, seen);
        pthread_mutex_unlock(&lock);
    }
    if (watch.on_callback)
        watch.on_callback(domain, id, data);
}

static void give_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = calloc(1, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

/* Newer layouts only add to the end of these. */
static struct seen_op read_record(const CUpti_Activity *record)
{
#define AS(type) ((const type *)record)
#define OP(type)                                                                                   \
    .kind = record->kind, .correlation = AS(type)->correlationId, .stream_id = AS(type)->streamId, \
    .graph_id = AS(type)->graphId, .node_id = AS(type)->graphNodeId, .start_ns = AS(type)->start,  \
    .end_ns = AS(type)->end
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return (struct seen_op){OP(CUpti_ActivityKernel9)};
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return (struct seen_op){OP(CUpti_ActivityMemcpy5),
                                .runtime_correlation =
                                    AS(CUpti_ActivityMemcpy5)->runtimeCorrelationId};
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return (struct seen_op){OP(CUpti_ActivityMemcpyPtoP4)};
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return (struct seen_op){OP(CUpti_ActivityMemset4)};
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        if (AS(CUpti_ActivityOverhead3)->overheadKind ==
            CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL)
            free(AS(CUpti_ActivityOverhead3)->overheadData);
        return (struct seen_op){.kind = record->kind,
                                .overhead = AS(CUpti_ActivityOverhead3)->overheadKind,
                                .correlation = AS(CUpti_ActivityOverhead3)->correlationId};
    case CUPTI_ACTIVITY_KIND_DEVICE:
        device_names[AS(CUpti_ActivityDevice5)->id % FRS_COUNT(device_names)] =
            AS(CUpti_ActivityDevice5)->name;
        return (struct seen_op){0};
    default:
        return (struct seen_op){0};
    }
}

static void note(struct seen_op op, int64_t now_ns)
{
    if (op.kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
        ADD(&watch.overheads, op);
        return;
    }
    bool is_timed = op.start_ns && op.end_ns >= op.start_ns;
    watch.op_count++;
    watch.kernel_count += op.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    watch.untimed_count += !is_timed;
    if (is_timed)
        watch.longest_delay_ns = FRS_MAX(watch.longest_delay_ns, now_ns - op.end_ns);
    if (!watch.counts_only)
        ADD(&watch.ops, op);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                        size_t used)
{
    (void)context;
    (void)stream;
    (void)size;
    if (watch.on_buffer)
        watch.on_buffer(bytes, used);
    int64_t now_ns = watch_clock_ns();
    for (CUpti_Activity *record = NULL;
         used && !TRY_CALL(cuptiActivityGetNextRecord, bytes, used, &record);) {
        struct seen_op op = read_record(record);
        pthread_mutex_lock(&lock);
        if (op.kind)
            note(op, now_ns);
        pthread_mutex_unlock(&lock);
    }
    free(bytes);
}

void watch_start(void)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_OVERHEAD,          CUPTI_ACTIVITY_KIND_DEVICE,
        CUPTI_ACTIVITY_KIND_CONTEXT,           CUPTI_ACTIVITY_KIND_STREAM};
    CUpti_SubscriberHandle subscriber;
    CALL(cuptiSubscribe, &subscriber, on_callback, NULL);
    CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_STATE);
    CALL(cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
    for (size_t i = 0; i < (watch.kernels_only ? 1 : FRS_COUNT(kinds)); i++)
        CALL(cuptiActivityEnable, kinds[i]);
}

size_t watch_flush(void)
{
    size_t dropped;
    CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CALL(cuptiActivityGetNumDroppedRecords, NULL, 0, &dropped);
    return dropped;
}

uint32_t watch_last_id(void)
{
    return watch.calls.items[watch.calls.count - 1].correlation;
}

const struct seen_op *watch_op_of(uint32_t correlation)
{
    frs_vec_each(op, &watch.ops) {
        if (op->correlation == correlation)
            return op;
    }
    return NULL;
}
