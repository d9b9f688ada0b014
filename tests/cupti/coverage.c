/* Holds the table of driver functions against NVIDIA's headers. */
#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/dictionary.h"
#include "tests/support/test.h"
#include "tracer/preload/cuda/functions.h"

static const struct {
    const char *pattern; /* an extended glob */
    const char *reason;
} exclusions[] = {
    {"cuStream@(Get|IsCapturing)*", "only reads a property"},
    {"cuGraph@(ExecGet|NodeGet)*", "only reads a property"},
    {"cuStream@(SetAttribute|CopyAttributes)*", "sets a property that orders nothing"},
    {"cuOccupancy*", "only computes"},
    {"cuStreamUpdateCaptureDependencies*", "its edges are read when the graph is instantiated"},
    {"cuGraphAdd*Node", "builds a graph, which is read when it is instantiated"},
    {"cuGraph@(Event*|Mem*)Node@(Get|Set)*",
     "builds a graph, which is read when it is instantiated"},
    {"cuMemAddressFree", "gives back addresses that hold no memory"},
    {"cuMem@(Alloc|AllocPitch|AllocHost|Free)", "the 32-bit interface from before CUDA 3.2"},
    {"cuMemcpy@(?to?|[23]D)?(Async|Unaligned)", "the 32-bit interface from before CUDA 3.2"},
    {"cuMemsetD?(2D)@(8|16|32)", "the 32-bit interface from before CUDA 3.2"},
    {"cu@(Memcpy|MemHostAlloc)_v2", "an id with no function or arguments behind it"},
};

static bool is_excluded(const char *name)
{
    for (size_t i = 0; i < FRS_COUNT(exclusions); i++) {
        if (fnmatch(exclusions[i].pattern, name, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

static bool is_handled(const char *name)
{
    const struct frs_driver_function *function = frs_driver_function_named(name);
    return function && function != &frs_unlisted_function;
}

static char *read_header(const char *name)
{
    char *folders = frs_test_format("%s", FRS_CUDA_FOLDERS);
    for (char *folder; (folder = strsep(&folders, ":"));) {
        char *path = frs_test_format("%s/%s", folder, name);
        if (access(path, R_OK) == 0)
            return frs_read_file(path, NULL);
    }
    frs_test_skip("CUDA's headers are gone");
}

/* The two groups of the next match of `pattern`, which moves *text on. */
static bool next_match(const regex_t *pattern, const char **text, char *groups[2])
{
    regmatch_t match[3];
    if (regexec(pattern, *text, 3, match, 0) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        const regmatch_t *group = &match[i + 1];
        groups[i] = frs_test_format("%.*s", group->rm_eo - group->rm_so, *text + group->rm_so);
    }
    *text += match[0].rm_eo;
    return true;
}

static regex_t compile(const char *source)
{
    regex_t pattern;
    ck_assert_int_eq(regcomp(&pattern, source, REG_EXTENDED), 0);
    return pattern;
}

/* Those that take a stream, an event or an executable graph, or may block on the device. */
static struct frs_dictionary functions_that_matter(void)
{
    regex_t prototype = compile("CUDAAPI (cu[A-Za-z0-9]+)[a-z0-9_]* ?\\(([^)]*)\\)");
    regex_t by_type = compile("CU(stream|event|graphExec|launchConfig)[ *]");
    regex_t by_name = compile("^cu(Launch|Mem(cpy|set|Alloc|Host(Alloc|Reg|Unreg))|.*Synchronize|"
                              "Mem.*Free|Ctx(Create|Destroy)|DevicePrimaryCtxRe|ModuleLoad)");
    struct frs_dictionary names = {0};
    const char *text = read_header("cuda.h");
    for (char *groups[2]; (text = strstr(text, "CUDAAPI cu"));) {
        const char *line = frs_test_format("%.*s", (int)strcspn(text, ";"), text);
        text++;
        if (next_match(&prototype, &line, groups) &&
            (regexec(&by_type, groups[1], 0, NULL, 0) == 0 ||
             regexec(&by_name, groups[0], 0, NULL, 0) == 0))
            ck_assert_int_ge(frs_dictionary_add(&names, groups[0], strlen(groups[0])), 0);
    }
    regfree(&prototype);
    regfree(&by_type);
    regfree(&by_name);
    return names;
}

FRS_TEST(every_form_of_every_function_that_matters_is_handled_or_excluded)
{
    struct frs_dictionary wanted = functions_that_matter();
    regex_t callback = compile("TRACE_CBID_(cu[A-Za-z0-9]+)([a-z0-9_]*)");
    const char *text = read_header("cupti_driver_cbid.h");
    char *missing = "";
    int handled = 0;
    for (char *groups[2]; next_match(&callback, &text, groups);) {
        char *name = frs_test_format("%s%s", groups[0], groups[1]);
        ck_assert_msg(!(is_handled(name) && is_excluded(name)), "%s is both", name);
        if (frs_dictionary_find(&wanted, groups[0], strlen(groups[0])) < 0)
            continue;
        handled += is_handled(name);
        if (!is_handled(name) && !is_excluded(name))
            missing = frs_test_format("%s %s", missing, name);
    }
    ck_assert_msg(!*missing, "neither handled nor excluded:%s", missing);
    ck_assert_int_gt(handled, 200);
    regfree(&callback);
    frs_dictionary_free(&wanted);
}

/* The offset of the first field of this type in a struct's source text, or -1. */
static int offset_in(char *fields, const char *type)
{
    int offset = 0;
    for (char *field; (field = strsep(&fields, ";")) && fields;) {
        field += strspn(field, " \r\n");
        bool is_narrow = !strchr(field, '*') &&
                         fnmatch("@(int|unsigned @(int|char|short)|cuuint32_t|CUdevice|CU*Mode) *",
                                 field, FNM_EXTMATCH) == 0;
        int size = is_narrow ? 4 : 8;
        offset = (offset + size - 1) / size * size;
        if (strncmp(field, type, strlen(type)) == 0 && !strchr(field, '*'))
            return offset;
        offset += size;
    }
    return -1;
}

FRS_TEST(each_stream_is_read_from_where_cupti_puts_it)
{
    regex_t params = compile("struct (cu[A-Za-z0-9_]+)_params_st \\{([^}]*)\\}");
    const char *text = read_header("generated_cuda_meta.h");
    int checked = 0;
    for (char *groups[2]; next_match(&params, &text, groups);) {
        int offset = offset_in(groups[1], "CUstream ");
        if (offset < 0 || !is_handled(groups[0]))
            continue;
        struct frs_argument stream = frs_driver_function_named(groups[0])->stream;
        ck_assert_msg(stream.size == 8 && stream.offset == offset, "%s has it at %d, not %d",
                      groups[0], offset, stream.offset);
        checked++;
    }
    ck_assert_int_gt(checked, 100);
    regfree(&params);
}

FRS_TEST(a_newer_function_that_looks_like_work_is_not_ignored)
{
    ck_assert_ptr_eq(frs_driver_function_named("cuMemcpyTiledAsync_ptsz"), &frs_unlisted_function);
    ck_assert_ptr_eq(frs_driver_function_named("cuLaunchKernel_v9"), &frs_unlisted_function);
    ck_assert_ptr_null(frs_driver_function_named("cuDeviceGetName"));
}
