/*
 * Modules, libraries and their kernels. A binary image has a kernel of whatever name is asked for,
 * and that kernel does nothing.
 */
#include <elf.h>
#include <sys/stat.h>

#include "common/dictionary.h"
#include "runtime/emulator/driver/binary.h"
#include "runtime/emulator/driver/driver.h"

enum {
    LOADING_NS = 50000,
    BINARY_REGISTERS = 32,
};

struct module {
    void *handle;
    struct context *context; /* NULL for a library */
    struct ptx_module ptx;
    bool is_binary;
    struct binary_parameters parameters;
    struct frs_dictionary binary_names;
    FRS_VEC(struct ptx_kernel *) binary_kernels; /* by the name's number */
    FRS_VEC(struct function *) functions;        /* those asked for so far */
};

/* Never freed, as records point at kernels' names and graphs at their code. */
static FRS_VEC(struct module *) modules;

static void write_log(const char *text, unsigned count, const CUjit_option *options, void **values)
{
    char *log = NULL;
    size_t size = 0;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            size = (unsigned)(uintptr_t)values[i];
    }
    if (log)
        snprintf(log, size, "%s", text);
}

static bool is_binary(const char *image)
{
    /* A cubin, a fat binary, and the wrapper of one in fatbinary_section.h. */
    static const char *const signatures[] = {ELFMAG, "\x50\xed\x55\xba", "\xb1\x43\x62\x46"};
    for (size_t i = 0; i < FRS_COUNT(signatures); i++)
        REQUIRE(strncmp(image, signatures[i], SELFMAG) != 0, true);
    return false;
}

static CUresult load(struct context *context, const void *image, unsigned count,
                     const CUjit_option *options, void **values, void *result_handle)
{
    VALID(image && result_handle);
    struct module *module = zeroed(sizeof *module);
    must(frs_vec_push(&modules, module));
    module->is_binary = is_binary(image);
    if (module->is_binary)
        binary_read_parameters(image, &module->parameters);
    module->ptx.target = knobs()->compute;
    CUresult result = module->is_binary ? CUDA_SUCCESS
                                        : ptx_parse(image, knobs()->compute,
                                                    knobs()->driver_version, &module->ptx);
    write_log(module->ptx.error, count, options, values);
    TRY(result);
    module->context = context;
    module->handle = handle_open(HANDLE_module, module);
    memcpy(result_handle, &module->handle, sizeof module->handle);
    if (context)
        report_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, NULL,
                        &(CUpti_ModuleResourceData){modules.count,
                                                    module->is_binary ? 0 : strlen(image), image});
    return CUDA_SUCCESS;
}

static CUresult load_file(struct context *context, const char *path, void *result_handle)
{
    VALID(path);
    FILE *file = fopen(path, "re");
    REQUIRE(file, CUDA_ERROR_FILE_NOT_FOUND);
    struct stat status;
    size_t size = fstat(fileno(file), &status) ? 0 : status.st_size;
    char *image = zeroed(size + 1);
    bool was_read = size && fread(image, size, 1, file) == 1;
    fclose(file);
    CUresult result =
        was_read ? load(context, image, 0, NULL, NULL, result_handle) : CUDA_ERROR_INVALID_IMAGE;
    free(image);
    return result;
}

/* NULL stands for every context. */
static void close_functions(struct module *module, const struct context *context)
{
    frs_vec_each(function, &module->functions) {
        if ((*function)->handle && (!context || (*function)->context == context)) {
            handle_close((*function)->handle);
            (*function)->handle = NULL;
        }
    }
}

static void unload(struct module *module)
{
    close_functions(module, NULL);
    handle_close(module->handle);
}

void module_unload_context(struct context *context)
{
    each_object(module, module)
    {
        if (module->context == context)
            unload(module);
        else
            close_functions(module, context);
    }
}

/* A kernel is loaded into a context when it is first needed there. */
static struct function *instance(struct module *module, struct ptx_kernel *kernel,
                                 struct context *context, const struct function *origin)
{
    frs_vec_each(known, &module->functions) {
        if ((*known)->handle && (*known)->kernel == kernel && (*known)->context == context)
            return *known;
    }
    struct function *function = zeroed(sizeof *function);
    *function = (struct function){handle_open(HANDLE_function, function), module, kernel, context,
                                  .attributes = {
                                      [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] =
                                          FRS_MIN(THREADS_PER_BLOCK, 32 * warps_that_fit(kernel)),
                                      [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = kernel->shared_bytes,
                                      [CU_FUNC_ATTRIBUTE_NUM_REGS] = kernel->registers,
                                      [CU_FUNC_ATTRIBUTE_PTX_VERSION] = module->ptx.target,
                                      [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = knobs()->compute,
                                      [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
                                          SHARED_DEFAULT - kernel->shared_bytes,
                                      [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
                                  }};
    if (origin)
        memcpy(function->attributes, origin->attributes, sizeof function->attributes);
    must(frs_vec_push(&module->functions, function));
    if (context) {
        int64_t start_ns = frs_now_ns();
        frs_sleep_ns(LOADING_NS);
        report_overhead(CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, start_ns);
    }
    return function;
}

static struct ptx_kernel *binary_kernel(struct module *module, const char *name,
                                        emulator_routine *routine)
{
    int64_t number = frs_dictionary_add(&module->binary_names, name, strlen(name));
    must(number < 0);
    if ((size_t)number == module->binary_kernels.count) {
        struct ptx_kernel *kernel = zeroed(sizeof *kernel);
        *kernel = (struct ptx_kernel){.name = strdup(name),
                                      .registers = BINARY_REGISTERS,
                                      .is_empty = !routine,
                                      .routine = routine};
        must(frs_vec_push(&module->binary_kernels, kernel));
    }
    return module->binary_kernels.items[number];
}

static struct ptx_kernel *kernel_named(struct module *module, const char *name)
{
    frs_vec_each(kernel, &module->ptx.kernels) {
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    }
    return module->is_binary ? binary_kernel(module, name, NULL) : NULL;
}

static CUresult find_by_name(void *handle, bool is_library, const char *name, void *result)
{
    FIND(module, module, handle);
    REQUIRE(is_library == !module->context, CUDA_ERROR_INVALID_HANDLE);
    VALID(name && result);
    struct ptx_kernel *kernel = kernel_named(module, name);
    REQUIRE(kernel, CUDA_ERROR_NOT_FOUND);
    memcpy(result, &instance(module, kernel, module->context, NULL)->handle, sizeof(CUfunction));
    return CUDA_SUCCESS;
}

CUfunction module_builtin(const char *name, emulator_routine *routine)
{
    static CUlibrary library;
    if (!library)
        load(NULL, ELFMAG, 0, NULL, NULL, &library);
    struct module *module = handle_find(HANDLE_module, library);
    return instance(module, binary_kernel(module, name, routine), NULL, NULL)->handle;
}

CUresult function_resolve(CUfunction handle, struct context *context, struct function **function)
{
    FIND(function, found, handle);
    REQUIRE(!found->context || found->context == context, CUDA_ERROR_INVALID_HANDLE);
    *function = found->context ? found : instance(found->module, found->kernel, context, found);
    return CUDA_SUCCESS;
}

CUresult function_parameter(const struct function *function, size_t index, size_t *offset,
                            size_t *size)
{
    const struct binary_parameters *binary = &function->module->parameters;
    const struct ptx_kernel *kernel = function->kernel;
    const struct ptx_parameter *parameters = kernel->parameters.items;
    size_t count = kernel->parameters.count;
    if (function->module->is_binary) {
        int64_t number = frs_dictionary_find(&binary->names, kernel->name, strlen(kernel->name));
        REQUIRE(number >= 0, CUDA_ERROR_NOT_SUPPORTED);
        parameters = binary->lists.items[number].items;
        count = binary->lists.items[number].count;
    }
    VALID(index < count);
    if (size)
        *size = parameters[index].size;
    return GIVE(offset, parameters[index].offset);
}

ENTRY(cuModuleLoadDataEx)
{
    CURRENT(context);
    return load(context, p->image, p->numOptions, p->options, p->optionValues, p->module);
}

ENTRY(cuModuleLoadData)
{
    CURRENT(context);
    return load(context, p->image, 0, NULL, NULL, p->module);
}

ENTRY(cuModuleLoadFatBinary)
{
    return run_cuModuleLoadData(&(cuModuleLoadData_params){p->module, p->fatCubin});
}

ENTRY(cuModuleLoad)
{
    CURRENT(context);
    return load_file(context, p->fname, p->module);
}

ENTRY(cuModuleUnload)
{
    CURRENT(context);
    FIND(module, module, p->hmod);
    REQUIRE(module->context == context, CUDA_ERROR_INVALID_HANDLE);
    context_synchronize(module->context);
    unload(module);
    return CUDA_SUCCESS;
}

ENTRY(cuModuleGetFunction)
{
    return find_by_name(p->hmod, false, p->name, p->hfunc);
}

ENTRY(cuModuleGetLoadingMode)
{
    return GIVE(p->mode, CU_MODULE_LAZY_LOADING);
}

ENTRY(cuLibraryLoadData)
{
    return load(NULL, p->code, p->numJitOptions, p->jitOptions, p->jitOptionsValues, p->library);
}

ENTRY(cuLibraryLoadFromFile)
{
    return load_file(NULL, p->fileName, p->library);
}

ENTRY(cuLibraryUnload)
{
    FIND(module, module, p->library);
    REQUIRE(!module->context, CUDA_ERROR_INVALID_HANDLE);
    unload(module);
    return CUDA_SUCCESS;
}

ENTRY(cuLibraryGetKernel)
{
    return find_by_name(p->library, true, p->name, p->pKernel);
}

ENTRY(cuKernelGetFunction)
{
    CURRENT(context);
    struct function *function;
    TRY(function_resolve((CUfunction)p->kernel, context, &function));
    return GIVE(p->pFunc, function->handle);
}
