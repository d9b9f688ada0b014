/* Modules, kernels and launches. */
#include <string.h>

#include "runtime/call.h"

struct kernel {
    struct frs_object object;
    struct frs_object *module; /* held; NULL if it has none */
    char name[];
};

static int destroy_module(struct frs_object *object)
{
    FRS_NAMED_CALL(call, "frs_module_unload", FRS_ACTION_OTHER);
    if (frs_call_enter_to_destroy(&call, object))
        call.status = call.backend->module_unload(object->native);
    return frs_call_end(&call);
}

static int destroy_kernel(struct frs_object *object)
{
    struct kernel *kernel = (struct kernel *)object;
    if (object->native)
        object->device->backend->kernel_destroy(object->native);
    return kernel->module ? frs_object_release(kernel->module) : 0;
}

static const struct frs_object_class module_class = {"module", destroy_module};
static const struct frs_object_class kernel_class = {"kernel", destroy_kernel};

int frs_module_load(struct frs_device device, const void *image, struct frs_module *module)
{
    FRS_CALL(call, FRS_ACTION_MODULE_LOAD);
    struct frs_object *made;
    if (frs_call_on_device(&call, device) && frs_call_needs(&call, image) &&
        frs_call_needs(&call, module) &&
        (made = frs_call_make(&call, &module_class, sizeof *made)) && frs_call_enter(&call) &&
        frs_call_try(&call, call.backend->module_load(image, &made->native)))
        module->id = made->id;
    return frs_call_end(&call);
}

int frs_module_unload(struct frs_module module)
{
    return frs_object_close(__func__, &module_class, module.id);
}

/* Holds the module that the options name or carry, if any, for as long as the kernel lives. */
static bool hold_module(struct frs_call *call, const struct frs_kernel_opts *opts,
                        struct kernel *kernel)
{
    struct frs_module module = opts->module;
    if (!opts->image && !module.id)
        return true;
    if (!frs_call_check(call, !opts->native && !(opts->image && module.id),
                        "give only one of image, module and native") ||
        (opts->image &&
         !frs_call_try(call, frs_module_load(call->device->id, opts->image, &module))))
        return false;
    kernel->module = frs_object_hold(&module_class, module.id);
    if (opts->image)
        frs_module_unload(module);
    return kernel->module ? frs_call_owns(call, kernel->module) : frs_call_try(call, -EBADF);
}

int frs_kernel_create(struct frs_device device, const struct frs_kernel_opts *opts,
                      struct frs_kernel *kernel)
{
    FRS_UNSEEN_CALL(call);
    struct frs_kernel_opts ours;
    if (!frs_call_on_device(&call, device) || !frs_call_needs(&call, kernel) ||
        !frs_call_try(&call, frs_options_read(&ours, sizeof ours, opts)) ||
        !frs_call_check(&call, ours.name, "the kernel has no name"))
        return frs_call_end(&call);

    size_t name_bytes = strlen(ours.name) + 1;
    struct kernel *made = frs_call_make(&call, &kernel_class, sizeof *made + name_bytes);
    if (made && hold_module(&call, &ours, made)) {
        memcpy(made->name, ours.name, name_bytes);
        void *module = made->module ? made->module->native : NULL;
        if (frs_call_try(&call, call.backend->kernel_create(&ours, module, &made->object.native)))
            kernel->id = made->object.id;
        else
            frs_error_prefix("kernel %s", ours.name);
    }
    return frs_call_end(&call);
}

int frs_kernel_destroy(struct frs_kernel kernel)
{
    return frs_object_close(__func__, &kernel_class, kernel.id);
}

int frs_kernel_get(struct frs_kernel kernel, enum frs_kernel_attribute attribute, int32_t *value)
{
    FRS_UNSEEN_CALL(call);
    struct frs_object *found = frs_call_on_object(&call, &kernel_class, kernel.id);
    if (found && frs_call_needs(&call, value) &&
        frs_call_check(&call, (unsigned)attribute <= FRS_KERNEL_LARGE_CLUSTERS,
                       "unknown attribute"))
        call.status = call.backend->kernel_get(found->native, attribute, value);
    return frs_call_end(&call);
}

int frs_kernel_set(struct frs_kernel kernel, enum frs_kernel_attribute attribute, int32_t value)
{
    FRS_UNSEEN_CALL(call);
    struct frs_object *found = frs_call_on_object(&call, &kernel_class, kernel.id);
    bool can_be_set =
        attribute >= FRS_KERNEL_MAX_DYNAMIC_SHARED_BYTES && attribute <= FRS_KERNEL_LARGE_CLUSTERS;
    if (found && frs_call_check(&call, can_be_set, "attribute %d cannot be set", attribute))
        call.status = call.backend->kernel_set(found->native, attribute, value);
    return frs_call_end(&call);
}

int frs_kernel_occupancy(struct frs_kernel kernel, uint32_t threads_per_block,
                         uint32_t shared_bytes, int32_t *blocks_per_sm)
{
    FRS_UNSEEN_CALL(call);
    struct frs_object *found = frs_call_on_object(&call, &kernel_class, kernel.id);
    if (found && frs_call_needs(&call, blocks_per_sm))
        call.status = call.backend->kernel_occupancy(found->native, threads_per_block, shared_bytes,
                                                     blocks_per_sm);
    return frs_call_end(&call);
}

static void read_axes(uint32_t axes[3], const uint32_t given[3])
{
    axes[0] = FRS_MAX(given[0], 1);
    axes[1] = FRS_MAX(given[1], 1);
    axes[2] = FRS_MAX(given[2], 1);
}

static bool read_launch(struct frs_call *call, const struct frs_launch_opts *given,
                        struct frs_launch_opts *opts)
{
    const uint32_t known = FRS_LAUNCH_PRIORITY | FRS_LAUNCH_DEPENDENT | FRS_LAUNCH_COOPERATIVE;
    if (given && given->size == sizeof *opts)
        *opts = *given;
    else if (frs_call_try(call, frs_options_read(opts, sizeof *opts, given)))
        given = opts;
    else
        return false;
    read_axes(opts->grid, given->grid);
    read_axes(opts->block, given->block);
    if (given->cluster[0] | given->cluster[1] | given->cluster[2])
        read_axes(opts->cluster, given->cluster);
    opts->priority = frs_device_clamp_priority(call->device, given->priority);
    return frs_call_check(call, !(given->flags & ~known), "unknown flags") &&
           frs_call_check(call, opts->accesses || !opts->access_count, "accesses is NULL");
}

int frs_kernel_resident_blocks(struct frs_kernel kernel, const struct frs_launch_opts *opts,
                               int32_t *blocks)
{
    FRS_UNSEEN_CALL(call);
    struct frs_launch_opts ours;
    struct frs_object *found = frs_call_on_object(&call, &kernel_class, kernel.id);
    if (found && frs_call_needs(&call, blocks) && read_launch(&call, opts, &ours))
        call.status = call.backend->kernel_resident_blocks(found->native, &ours, blocks);
    return frs_call_end(&call);
}

static void describe_launch(struct frs_observed_op *op, const char *name,
                            const struct frs_launch_opts *opts)
{
    frs_call_op(op, FRS_OP_KERNEL, name);
    memcpy(op->grid, opts->grid, sizeof op->grid);
    memcpy(op->block, opts->block, sizeof op->block);
    memcpy(op->cluster, opts->cluster, sizeof op->cluster);
    op->shared_bytes = opts->shared_bytes;
    op->has_priority = opts->flags & FRS_LAUNCH_PRIORITY;
    op->priority = opts->priority;
    op->accesses = opts->accesses;
    op->access_count = opts->access_count;
    op->flags = (opts->flags & FRS_LAUNCH_DEPENDENT ? FRS_OP_FLAG_DEPENDENT_LAUNCH : 0) |
                (opts->flags & FRS_LAUNCH_COOPERATIVE ? FRS_OP_FLAG_COOPERATIVE : 0);
}

int frs_kernel_launch(struct frs_kernel kernel, struct frs_stream stream,
                      const struct frs_launch_opts *opts, void **args)
{
    FRS_CALL(call, FRS_ACTION_LAUNCH);
    struct frs_launch_opts ours;
    struct frs_observed_op op;
    struct kernel *found;
    if (frs_call_on_stream(&call, stream) &&
        (found = frs_call_hold(&call, &kernel_class, kernel.id)) &&
        frs_call_owns(&call, &found->object) && read_launch(&call, opts, &ours)) {
        if (frs_observer) {
            describe_launch(&op, found->name, &ours);
            call.request.op = &op;
        }
        frs_call_enter(&call);
        if (!frs_call_try(&call,
                          call.backend->launch(&call.request, found->object.native, &ours, args)))
            frs_error_prefix("kernel %s", found->name);
    }
    return frs_call_end(&call);
}
