/* Fills NVTX's function table directly, which needs neither CUPTI nor a GPU. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/map.h"
#include "common/operators.h"
#include "tracer/preload/emit.h"
#include "tracer/preload/nvtx/nccl.h"
#include "tracer/preload/nvtx/utf8.h"

enum {
    LONGEST_WIDE_TEXT = 1024, /* in bytes of UTF-8 */
    BUCKETS = 4096,
};

/* The handle of a domain or a registered string is its text, kept once and for good. */
static struct kept_text {
    struct kept_text *next;
    char text[];
} * _Atomic buckets[BUCKETS];

/* Without a lock, which a fork could leave held. Two threads may at worst keep one text twice. */
static const char *keep(const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    struct kept_text *_Atomic *bucket = &buckets[frs_hash_bytes(text, size) % BUCKETS];
    for (const struct kept_text *kept = *bucket; kept; kept = kept->next) {
        if (strcmp(kept->text, text) == 0)
            return kept->text;
    }

    int saved_errno = errno;
    struct kept_text *kept = malloc(sizeof *kept + size);
    errno = saved_errno;
    if (!kept)
        return NULL;
    memcpy(kept->text, text, size);
    kept->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &kept->next, kept))
        continue;
    return kept->text;
}

/* The result lasts until this thread's next conversion. */
static const char *narrow(const wchar_t *wide)
{
    static _Thread_local char text[LONGEST_WIDE_TEXT];
    size_t length = 0;
    if (!wide)
        return NULL;
    for (; *wide && length + FRS_UTF8_MOST_BYTES < sizeof text; wide++)
        length += frs_utf8_put(text + length, (uint32_t)*wide);
    text[length] = '\0';
    return text;
}

static const char *text_of(const struct frs_nvtx_text *message)
{
    if (message->type == FRS_NVTX_WIDE)
        return narrow(message->text);
    bool is_narrow = message->type == FRS_NVTX_ASCII || message->type == FRS_NVTX_REGISTERED;
    return is_narrow ? message->text : NULL;
}

static const char *name_of(const struct frs_nvtx_event *event)
{
    return event && event->size >= sizeof *event ? text_of(&event->message) : NULL;
}

static int push(const char *domain, const char *name)
{
    frs_emit_range_push(domain, name);
    return FRS_NVTX_NO_DEPTH;
}

static int pop_with(const char *domain, const struct frs_nvtx_payload *payloads, size_t count)
{
    if (frs_is_nccl_domain(domain))
        frs_nccl_pop(payloads, payloads ? count : 0);
    frs_emit_range_pop(domain);
    return FRS_NVTX_NO_DEPTH;
}

static int pop_in(const char *domain)
{
    return pop_with(domain, NULL, 0);
}

static int pop(void)
{
    return pop_in(NULL);
}

static void end_in(const char *domain, uint64_t key)
{
    (void)domain;
    frs_emit_interval_end(key);
}

/* Marks, starts and pushes each come in four spellings. `give` is "return", or nothing. */
#define SPELLINGS(type, verb, give, report)                                       \
    static type verb##_in(const char *domain, const struct frs_nvtx_event *event) \
    {                                                                             \
        give report(domain, name_of(event));                                      \
    }                                                                             \
    static type verb##_event(const struct frs_nvtx_event *event)                  \
    {                                                                             \
        give report(NULL, name_of(event));                                        \
    }                                                                             \
    static type verb##_ascii(const char *name)                                    \
    {                                                                             \
        give report(NULL, name);                                                  \
    }                                                                             \
    static type verb##_wide(const wchar_t *name)                                  \
    {                                                                             \
        give report(NULL, narrow(name));                                          \
    }

SPELLINGS(void, mark, , frs_emit_mark)
SPELLINGS(uint64_t, start, return, frs_emit_interval_start)
SPELLINGS(int, push, return, push)

static int push_and_read(const char *domain, const struct frs_nvtx_event *event)
{
    if (frs_is_nccl_domain(domain)) {
        bool has_payloads = name_of(event) && event->payload_type == FRS_NVTX_PAYLOADS &&
                            event->payload && event->payload_count > 0;
        frs_nccl_push(name_of(event), has_payloads ? (const void *)event->payload : NULL,
                      has_payloads ? event->payload_count : 0);
    }
    return push_in(domain, event);
}

/* Its name is somewhere in the payloads. It is kept without one, since its pop will come. */
static int push_with(const char *domain, const struct frs_nvtx_payload *payloads, size_t count)
{
    (void)payloads;
    (void)count;
    return push_and_read(domain, NULL);
}

static void end_with(const char *domain, uint64_t key, const struct frs_nvtx_payload *payloads,
                     size_t count)
{
    (void)payloads;
    (void)count;
    end_in(domain, key);
}

/* Returns the schema's id. Those that ask for one all get the same, since none of them is read. */
static uint64_t register_schema(const char *domain, const struct frs_nvtx_schema *schema)
{
    if (!schema)
        return 0;
    if (frs_is_nccl_domain(domain))
        frs_nccl_register(schema);
    return schema->field_mask & FRS_NVTX_HAS_SCHEMA_ID ? schema->id : UINT64_C(1) << 32;
}

/* Many programs pass pthread_self() cut to 32 bits, where NVTX asks for the kernel's number. */
static void name_thread(uint32_t tid, const char *name)
{
    if (name)
        frs_emit_thread_name(tid == (uint32_t)pthread_self() ? (uint32_t)gettid() : tid, name);
}

static void name_thread_wide(uint32_t tid, const wchar_t *name)
{
    name_thread(tid, narrow(name));
}

/* NVTX gives no context, so a default stream cannot be told from another context's. */
static void name_stream(uintptr_t stream, const char *name)
{
    struct frs_stream_ref ref = {.is_cuda = true, .ordinal = -1, .stream = stream};
    if (name && stream > FRS_OBSERVED_PER_THREAD_STREAM)
        frs_emit_stream(&ref, name, -1, FRS_UNKNOWN_PRIORITY);
}

static void name_stream_wide(uintptr_t stream, const wchar_t *name)
{
    name_stream(stream, narrow(name));
}

static const void *name_resource(const char *domain, const struct frs_nvtx_resource *resource)
{
    (void)domain;
    if (!resource || resource->size < sizeof *resource)
        return NULL;
    if (resource->type == FRS_NVTX_CUDA_STREAM || resource->type == FRS_NVTX_CUDART_STREAM)
        name_stream(resource->identifier, text_of(&resource->message));
    else if (resource->type == FRS_NVTX_NATIVE_THREAD ||
             (resource->type == FRS_NVTX_POSIX_THREAD && resource->identifier == pthread_self()))
        name_thread((uint32_t)resource->identifier, text_of(&resource->message));
    return NULL;
}

static const char *keep_wide(const wchar_t *text)
{
    return keep(narrow(text));
}

static const char *register_ascii(const char *domain, const char *text)
{
    (void)domain;
    return keep(text);
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    return register_ascii(domain, narrow(text));
}

#define HOOK(module, index, function)                         \
    {                                                         \
        FRS_NVTX_##module, index, (frs_nvtx_function)function \
    }

/*
 * An index is the function's NVTX_CBID_* in nvtxTypes.h. NVTX turns each entry that is left out
 * into one that does nothing.
 */
static const struct hook {
    enum frs_nvtx_module module;
    unsigned index;
    frs_nvtx_function function;
} hooks[] = {
    HOOK(CORE, 1, mark_event),
    HOOK(CORE, 2, mark_ascii),
    HOOK(CORE, 3, mark_wide),
    HOOK(CORE, 4, start_event),
    HOOK(CORE, 5, start_ascii),
    HOOK(CORE, 6, start_wide),
    HOOK(CORE, 7, frs_emit_interval_end),
    HOOK(CORE, 8, push_event),
    HOOK(CORE, 9, push_ascii),
    HOOK(CORE, 10, push_wide),
    HOOK(CORE, 11, pop),
    HOOK(CORE, 14, name_thread),
    HOOK(CORE, 15, name_thread_wide),
    HOOK(CUDA, 5, name_stream),
    HOOK(CUDA, 6, name_stream_wide),
    HOOK(CUDART, 3, name_stream),
    HOOK(CUDART, 4, name_stream_wide),
    HOOK(DOMAINS, 1, mark_in),
    HOOK(DOMAINS, 2, start_in),
    HOOK(DOMAINS, 3, end_in),
    HOOK(DOMAINS, 4, push_and_read),
    HOOK(DOMAINS, 5, pop_in),
    HOOK(DOMAINS, 6, name_resource),
    HOOK(DOMAINS, 10, register_ascii),
    HOOK(DOMAINS, 11, register_wide),
    HOOK(DOMAINS, 12, keep),
    HOOK(DOMAINS, 13, keep_wide),
};

/* Always reports success: on failure NVTX would unload this library. */
int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id))
{
    const struct frs_nvtx_callbacks *callbacks = export_table(FRS_NVTX_CALLBACKS_TABLE);
    if (!callbacks || callbacks->size < sizeof *callbacks || !frs_join())
        return 1;
    for (const struct hook *hook = hooks; hook < hooks + FRS_COUNT(hooks); hook++) {
        frs_nvtx_function **table = NULL;
        unsigned size = 0;
        if (callbacks->module_table(hook->module, &table, &size) && hook->index < size &&
            table[hook->index])
            *table[hook->index] = hook->function;
    }
    return 1;
}

int InitializeInjectionNvtxExtension(const struct frs_nvtx_extension *extension)
{
    /* By NVTX3EXT_CBID_* in nvToolsExtPayload.h. */
    static const frs_nvtx_function payload_hooks[] = {
        [0] = (frs_nvtx_function)register_schema,
        [3] = (frs_nvtx_function)push_with,
        [4] = (frs_nvtx_function)pop_with,
        [6] = (frs_nvtx_function)end_with,
    };
    if (extension->size < sizeof *extension || extension->module != FRS_NVTX_PAYLOAD_MODULE ||
        extension->version < FRS_NVTX_FIRST_PAYLOAD_VERSION ||
        extension->version > FRS_NVTX_LAST_PAYLOAD_VERSION || extension->segment_count == 0 ||
        !frs_join())
        return 1;
    for (size_t i = 0; i < FRS_MIN(FRS_COUNT(payload_hooks), extension->segments->count); i++) {
        if (payload_hooks[i])
            extension->segments->functions[i] = payload_hooks[i];
    }
    return 1;
}
