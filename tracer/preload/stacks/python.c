#include "tracer/preload/stacks/python.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/map.h"
#include "tracer/stack_message.h"

/* Offsets in CPython's structs on 64-bit machines. They hold for a whole minor version. */
static const struct layout {
    const char *version;
    uint8_t thread_frame;   /* PyThreadState: frame, cframe or current_frame */
    int8_t c_frame_current; /* _PyCFrame.current_frame; -1 where there is no such step */
    uint8_t frame_previous; /* f_back or previous */
    uint8_t frame_code;     /* f_code or f_executable */
    uint8_t frame_position; /* f_lasti, an index; or prev_instr or instr_ptr, a pointer */
    uint8_t frame_owner;    /* 0 where no frame is a mere marker of an entry from C */
    uint8_t code_file;      /* co_filename */
    uint8_t code_name;      /* co_name */
    uint8_t code_bytecode;  /* co_code_adaptive; 0 where the position is an index */
    uint8_t ascii_header;   /* sizeof(PyASCIIObject) */
    uint8_t unicode_header; /* sizeof(PyCompactUnicodeObject) */
} layouts[] = {
    {"3.10.", 24, -1, 24, 32, 96, 0, 104, 112, 0, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, 0, 112, 120, 184, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 70, 112, 120, 192, 40, 56},
    {"3.13.", 72, -1, 8, 0, 56, 70, 112, 120, 200, 40, 56},
    {"3.14.", 72, -1, 8, 0, 56, 74, 112, 120, 208, 40, 56},
};

enum {
    OBJECT_TYPE = 8,
    TYPE_DEALLOC = 48,
    TEXT_LENGTH = 16,
    TEXT_STATE = 32,
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
    FIRST_MARKER_OWNER = 3,
    REFERENCE_TAG = 1, /* may be set in f_executable, from 3.14 */
    INSTRUCTION_BYTES = 2,
};

/* None of these functions touches the GIL, a reference count or the heap. */
static struct {
    const struct layout *layout;
    int (*is_initialized)(void);
    const void *(*this_thread)(void);
    int (*line_at)(const void *code, int byte);
    void *code_type;
    const void *some_code;
} python;

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

static void find(void)
{
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.line_at = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    const void *type_type = dlsym(RTLD_DEFAULT, "PyType_Type");
    dlerror();
    if (!get_version || !python.is_initialized || !python.this_thread || !python.line_at ||
        !python.code_type || !type_type)
        return;
    /* Free-threaded builds, and some that trace references, keep an object's type further on. */
    if (FIELD(void *, python.code_type, OBJECT_TYPE) != type_type)
        return;

    const char *version = get_version();
    for (size_t i = 0; i < FRS_COUNT(layouts); i++) {
        if (strncmp(version, layouts[i].version, strlen(layouts[i].version)) == 0)
            python.layout = &layouts[i];
    }
    python.some_code = python.layout ? (const void *)get_version : NULL;
}

const void *frs_python_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find);
    return python.some_code;
}

const void *frs_python_innermost(void)
{
    /* An interpreter that is shutting down frees the frames of its daemon threads. */
    if (!frs_python_find() || !python.is_initialized())
        return NULL;
    const void *thread = python.this_thread();
    const void *frame = thread ? FIELD(void *, thread, python.layout->thread_frame) : NULL;
    if (frame && python.layout->c_frame_current >= 0)
        return FIELD(void *, frame, python.layout->c_frame_current);
    return frame;
}

static struct frs_python_text read_text(const void *object)
{
    unsigned state = FIELD(uint8_t, object, TEXT_STATE);
    /* Only an instance of a subclass of str is not compact. */
    if (!(state & TEXT_IS_COMPACT))
        return (struct frs_python_text){"", 0, 1};
    size_t header =
        state & TEXT_IS_ASCII ? python.layout->ascii_header : python.layout->unicode_header;
    return (struct frs_python_text){(const char *)object + header,
                                    FIELD(size_t, object, TEXT_LENGTH), state >> 2 & 7};
}

static int byte_in_code(const void *frame, const char *code)
{
    const struct layout *layout = python.layout;
    return layout->code_bytecode
               ? FIELD(char *, frame, layout->frame_position) - (code + layout->code_bytecode)
               : FIELD(int, frame, layout->frame_position) * INSTRUCTION_BYTES;
}

/* The code of the next frame that runs any, and where it is in that. NULL at the end. */
static inline const char *next_code(const void **cursor, int *byte)
{
    const struct layout *layout = python.layout;
    while (*cursor) {
        const void *frame = *cursor;
        *cursor = FIELD(void *, frame, layout->frame_previous);
        if (layout->frame_owner && FIELD(char, frame, layout->frame_owner) >= FIRST_MARKER_OWNER)
            continue;
        uintptr_t reference = FIELD(uintptr_t, frame, layout->frame_code);
        const char *code = (const char *)(reference & ~(uintptr_t)REFERENCE_TAG);
        if (code && FIELD(void *, code, OBJECT_TYPE) == python.code_type) {
            *byte = byte_in_code(frame, code);
            return code;
        }
    }
    return NULL;
}

bool frs_python_next(const void **cursor, struct frs_python_frame *out)
{
    int byte;
    const char *code = next_code(cursor, &byte);
    if (!code)
        return false;
    int line = python.line_at(code, byte);
    out->file = read_text(FIELD(void *, code, python.layout->code_file));
    out->function = read_text(FIELD(void *, code, python.layout->code_name));
    out->line = FRS_MAX(line, 0);
    return true;
}

typedef void destructor(void *object);

static destructor *pythons_code_destructor;
static _Atomic uint64_t freed_code_count;

static destructor *_Atomic *code_destructor(void)
{
    return (destructor * _Atomic *)((char *)python.code_type + TYPE_DEALLOC);
}

static void count_and_free_code(void *code)
{
    freed_code_count++;
    pythons_code_destructor(code);
}

/* Python's own way to watch code objects needs the GIL, and 3.12. */
static void count_freed_code(void)
{
    pythons_code_destructor = *code_destructor();
    *code_destructor() = count_and_free_code;
}

uint64_t frs_python_code_epoch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_freed_code);
    /* A profiler in the program may take the same place, and need not pass the call on. */
    return *code_destructor() == count_and_free_code ? freed_code_count : ++freed_code_count;
}

uint64_t frs_python_hash(uint64_t hash, const void *cursor)
{
    int byte;
    const char *code;
    for (int i = 0; i < FRS_MOST_PYTHON_FRAMES && (code = next_code(&cursor, &byte)); i++)
        hash = frs_hash_mix(hash, frs_hash_mix(0, (uintptr_t)code) + byte);
    return hash;
}
