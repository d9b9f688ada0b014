/*
 * A call site is sent in full once, as files and addresses that the collector turns into names.
 * From then on a call only carries its key, a hash of those.
 *
 * Unwinding the native frames takes longer than an operator of PyTorch does, and so does finding
 * Python's lines and hashing its names. So a site that is taken at every launch has Python's frames
 * alone, and its key is remembered under a fingerprint, which takes two words of each frame.
 */
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/map.h"
#include "tracer/preload/emit.h"
#include "tracer/preload/nvtx/utf8.h"
#include "tracer/preload/stacks/python.h"
#include "tracer/preload/torch/backward.h"
#include "tracer/stack_message.h"

enum {
    SENT_SLOTS = 1 << 16,
    KNOWN_SLOTS = 1 << 16,
};

struct site {
    void *addresses[FRS_MOST_NATIVE_FRAMES];
    int count;
    const void *python;  /* the innermost frame */
    const void *callers; /* the same, of the thread whose backward pass this one runs */
};

/* Goes on from a site's own Python frames to its caller's. */
struct python_walk {
    const void *cursor, *then;
    int count;
};

/* The loaded segment that holds an address. */
struct segment {
    uintptr_t address;
    uintptr_t start, end, bias;
    const char *path;
};

struct draft {
    char *bytes;
    size_t size;
    bool is_full;
};

/* Keys that the collector has. One that is pushed out is merely sent again. */
static _Atomic uint64_t sent[SENT_SLOTS];
/* Sent keys by fingerprint. A slot that two threads have written at once fails its check. */
static struct known_site {
    _Atomic uint64_t key;
    _Atomic uint64_t check; /* the key xor the fingerprint */
} known[KNOWN_SLOTS];
static struct segment interpreter;
static char program_path[PATH_MAX];

static int match_segment(struct dl_phdr_info *object, size_t size, void *wanted)
{
    (void)size;
    struct segment *segment = wanted;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && segment->address - start < header->p_memsz) {
            *segment = (struct segment){segment->address, start, start + header->p_memsz,
                                        object->dlpi_addr,
                                        *object->dlpi_name ? object->dlpi_name : program_path};
            return 1;
        }
    }
    return 0;
}

static struct segment segment_of(const void *address)
{
    struct segment segment = {.address = (uintptr_t)address, .path = ""};
    dl_iterate_phdr(match_segment, &segment);
    return segment;
}

static void prepare(void)
{
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
    const void *code = frs_python_find();
    if (code)
        interpreter = segment_of(code);
}

/* Python's frames stand in for the interpreter's own, and for whatever called those. */
static void find_site(struct site *site)
{
    site->count = backtrace(site->addresses, FRS_MOST_NATIVE_FRAMES);
    site->python = frs_python_innermost();
    site->callers = frs_backward_borrow_frames();
    for (int i = 0; site->python && i < site->count; i++) {
        if ((uintptr_t)site->addresses[i] - interpreter.start < interpreter.end - interpreter.start)
            site->count = i;
    }
}

static bool next_python_frame(struct python_walk *walk, struct frs_python_frame *frame)
{
    return walk->count++ < FRS_MOST_PYTHON_FRAMES &&
           (frs_python_next(&walk->cursor, frame) || frs_python_next(&walk->then, frame));
}

/* By content, because Python reuses the addresses of code that it has freed. */
static uint64_t hash_text(uint64_t hash, struct frs_python_text text)
{
    return frs_hash_mix(hash, frs_hash_bytes(text.characters, text.length * text.width));
}

static uint64_t hash_site(const struct site *site)
{
    uint64_t hash = frs_hash_mix(1, frs_join_count());
    for (int i = 0; i < site->count; i++)
        hash = frs_hash_mix(hash, (uintptr_t)site->addresses[i]);
    struct python_walk walk = {site->python, site->callers, 0};
    struct frs_python_frame frame;
    while (next_python_frame(&walk, &frame))
        hash = frs_hash_mix(hash_text(hash_text(hash, frame.file), frame.function), frame.line);
    return hash;
}

static void put(struct draft *draft, const void *bytes, size_t size)
{
    draft->is_full |= size > FRS_LONGEST_PAYLOAD - draft->size;
    if (!draft->is_full) {
        memcpy(draft->bytes + draft->size, bytes, size);
        draft->size += size;
    }
}

static void put_python_text(struct draft *draft, struct frs_python_text text)
{
    for (size_t i = 0; i < text.length && !draft->is_full; i++) {
        char bytes[FRS_UTF8_MOST_BYTES];
        uint32_t code = text.width == 1   ? ((const uint8_t *)text.characters)[i]
                        : text.width == 2 ? ((const uint16_t *)text.characters)[i]
                                          : ((const uint32_t *)text.characters)[i];
        put(draft, bytes, frs_utf8_put(bytes, code ? code : '?'));
    }
    put(draft, "", 1);
}

/* A frame that is cut off by the end of the payload is ignored by the collector. */
static void put_frames(struct draft *draft, const struct site *site)
{
    for (int i = 0; i < site->count; i++) {
        struct segment segment = segment_of(site->addresses[i]);
        struct frs_stack_frame head = {.position = segment.address - segment.bias};
        char path[PATH_MAX];
        /* The collector has another working directory. */
        if (segment.path[0] && segment.path[0] != '/' && realpath(segment.path, path))
            segment.path = path;
        put(draft, &head, sizeof head);
        put(draft, segment.path, strlen(segment.path) + 1);
        put(draft, "", 1);
    }
    struct python_walk walk = {site->python, site->callers, 0};
    struct frs_python_frame frame;
    while (next_python_frame(&walk, &frame)) {
        struct frs_stack_frame head = {.position = frame.line, .is_python = true};
        put(draft, &head, sizeof head);
        put_python_text(draft, frame.file);
        put_python_text(draft, frame.function);
    }
}

/* In a mapping of its own: the thread's stack may be small, and its heap is the program's. */
static bool define(uint64_t key, const struct site *site)
{
    struct frs_stack_message message = {key, FRS_STACK_DEFINITION};
    struct draft draft = {.bytes = mmap(NULL, FRS_LONGEST_PAYLOAD, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    if (draft.bytes == MAP_FAILED)
        return false;
    put(&draft, &message, sizeof message);
    put_frames(&draft, site);
    bool was_sent = frs_emit_payload(FRS_RECORD_STACK, draft.bytes, draft.size);
    munmap(draft.bytes, FRS_LONGEST_PAYLOAD);
    return was_sent;
}

/* The site's key, once the collector has its frames; 0 if they could not be sent. */
static uint64_t key_of(const struct site *site)
{
    uint64_t key = hash_site(site);
    _Atomic uint64_t *slot = &sent[key % SENT_SLOTS];
    if (*slot != key) {
        if (!define(key, site))
            return 0;
        *slot = key;
    }
    return key;
}

/* The same, for a site with no native frames. */
static uint64_t remembered_key_of(const struct site *site)
{
    uint64_t seed = frs_hash_mix(frs_hash_mix(1, frs_join_count()), frs_python_code_epoch());
    uint64_t fingerprint = frs_python_hash(frs_python_hash(seed, site->python), site->callers);
    struct known_site *slot = &known[fingerprint % KNOWN_SLOTS];
    uint64_t key = slot->key;
    if (key && slot->check == (key ^ fingerprint))
        return key;
    key = key_of(site);
    slot->key = key;
    slot->check = key ^ fingerprint;
    return key;
}

static void use_site(uint64_t key, const struct site *site)
{
    struct frs_stack_message use = {key, FRS_STACK_USE};
    if (site->callers)
        frs_backward_give_back();
    if (key)
        frs_emit_payload(FRS_RECORD_STACK, &use, sizeof use);
}

void frs_stacks_capture(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, prepare);
    struct site site;
    find_site(&site);
    use_site(key_of(&site), &site);
    errno = saved_errno;
}

void frs_stacks_capture_quickly(void)
{
    int saved_errno = errno;
    struct site site;
    site.count = 0;
    site.python = frs_python_innermost();
    site.callers = frs_backward_borrow_frames();
    if (site.python || site.callers)
        use_site(remembered_key_of(&site), &site);
    else
        frs_stacks_capture();
    errno = saved_errno;
}
