#include "replay/session/target.h"

#include <signal.h>

#include "common/map.h"

static int describe_target(const char *name, struct frs_target *target)
{
    *target = (struct frs_target){.info.size = sizeof target->info};
    if (!name)
        target->device = frs_device_preferred();
    else if (frs_device_parse(name, &target->device))
        return frs_fail(-EINVAL, "--device takes cuda:N, cpu or sim, not '%s'", name);
    target->device.index = FRS_MAX(target->device.index, 0);
    int err = frs_device_get_info(target->device, &target->info);
    if (!err)
        err = frs_device_count(target->device.type, &target->device_count);
    return err ? frs_fail(err, "cannot replay on %s: %s", name ? name : "this GPU",
                          frs_last_error())
               : 0;
}

/* Threads that the driver starts inherit the mask, and must not take frs_launch()'s signals. */
int frs_target_open(const char *name, struct frs_target *target)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    int err = describe_target(name, target);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return err;
}

int frs_choose_process(const struct frs_schedule *schedule, const struct frs_target *target,
                       int64_t *process_id)
{
    struct frs_map devices = {0}, op_counts = {0};
    int64_t most_ops = 0;
    int err = 0;
    for (uint32_t op = 0; op < schedule->op_count && !err; op++) {
        uint32_t device = frs_schedule_op(schedule, op).device;
        if (device == FRS_NONE || schedule->devices[device].process_id < 1)
            continue;
        int64_t process = schedule->devices[device].process_id;
        int64_t ops = frs_map_get(&op_counts, process, 0) + 1;
        *process_id = ops > most_ops ? process : *process_id;
        most_ops = FRS_MAX(most_ops, ops);
        err = frs_map_put(&op_counts, process, ops);
        if (!err)
            err = frs_map_put(&devices, device, true);
    }
    if (target->device.type == FRS_DEVICE_CPU || op_counts.count < 2 ||
        devices.count <= (size_t)target->device_count)
        *process_id = 0;
    frs_map_free(&devices);
    frs_map_free(&op_counts);
    return err;
}
