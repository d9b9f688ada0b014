#include "schedule/simulate/rendezvous.h"

#include <math.h>

struct frs_peer_group {
    uint32_t missing; /* peers that have not arrived */
    uint32_t first;   /* in the list of collectives */
    int64_t last_ns;  /* the latest arrival so far */
    bool is_abandoned;
};

struct frs_arrival {
    uint32_t op;
    int64_t ns; /* FRS_NULL unless it is waiting for its peers */
};

/* Ends the peers that have arrived: together, or if the group was abandoned, each by itself. */
static int release_peers(struct frs_rendezvous *rendezvous, const struct frs_peer_group *group)
{
    struct frs_simulator *simulator = rendezvous->simulator;
    const struct frs_collective *list = rendezvous->collectives.list.items;
    int err = 0;
    for (size_t i = group->first; !err && i < group->first + list[group->first].peer_count; i++) {
        struct frs_arrival arrival = rendezvous->arrivals[i];
        if (arrival.ns == FRS_NULL)
            continue;
        rendezvous->arrivals[i].ns = FRS_NULL;
        if (group->is_abandoned) {
            err = frs_simulator_run_op(simulator, arrival.op, arrival.ns);
            continue;
        }
        simulator->out->joined_collectives++;
        struct frs_scheduled_op op = frs_schedule_op(simulator->schedule, arrival.op);
        double joint_ns = (double)list[i].joint_ns * frs_op_factor(simulator->schedule, op);
        int64_t end_ns = frs_add_capped(group->last_ns, llround(joint_ns));
        err = frs_simulator_finish(simulator, op.node, (struct frs_interval){arrival.ns, end_ns});
    }
    return err;
}

int frs_rendezvous_arrive(struct frs_rendezvous *rendezvous, uint32_t op, int64_t ready_ns)
{
    size_t index = frs_map_get(&rendezvous->collective_of, op, 0);
    const struct frs_collective *collective = &rendezvous->collectives.list.items[index];
    struct frs_peer_group *group = &rendezvous->groups[collective->group];
    int err = group->last_ns == FRS_NULL ? frs_vec_push(&rendezvous->opened, collective->group) : 0;
    group->last_ns = FRS_MAX(group->last_ns, ready_ns);
    group->missing--;
    if (collective->joint_ns != FRS_NULL)
        rendezvous->arrivals[index] = (struct frs_arrival){op, ready_ns};
    else if (!err) /* it did not wait for all its peers, though they may have waited for it */
        err = frs_simulator_run_op(rendezvous->simulator, op, ready_ns);
    return err || (group->missing && !group->is_abandoned) ? err : release_peers(rendezvous, group);
}

int frs_rendezvous_abandon(struct frs_rendezvous *rendezvous)
{
    while (rendezvous->next_opened < rendezvous->opened.count) {
        struct frs_peer_group *group =
            &rendezvous->groups[rendezvous->opened.items[rendezvous->next_opened++]];
        if (group->missing) {
            group->is_abandoned = true;
            int err = release_peers(rendezvous, group);
            return err ? err : 1;
        }
    }
    return 0;
}

int frs_rendezvous_init(struct frs_rendezvous *rendezvous, struct frs_simulator *simulator)
{
    const struct frs_schedule *original = simulator->schedule->original;
    *rendezvous = (struct frs_rendezvous){simulator, .collectives = simulator->model->collectives};
    int err = 0;
    size_t count = rendezvous->collectives.list.count;
    if (!count)
        return 0;
    rendezvous->groups = calloc(count, sizeof *rendezvous->groups);
    rendezvous->arrivals = calloc(count, sizeof *rendezvous->arrivals);
    if (!rendezvous->groups || !rendezvous->arrivals)
        return frs_fail_memory();
    for (size_t i = count; !err && i-- > 0;) {
        const struct frs_collective *collective = &rendezvous->collectives.list.items[i];
        struct frs_peer_group *group = &rendezvous->groups[collective->group];
        uint32_t op =
            frs_schedule_find_op(simulator->schedule, frs_schedule_op(original, collective->op).id);
        group->first = i;
        group->last_ns = rendezvous->arrivals[i].ns = FRS_NULL;
        if (collective->transfer_ns == FRS_NULL || op == FRS_NONE)
            continue;
        group->missing++;
        err = frs_map_put(&rendezvous->collective_of, op, (int64_t)i);
    }
    return err;
}

void frs_rendezvous_free(struct frs_rendezvous *rendezvous)
{
    free(rendezvous->groups);
    free(rendezvous->arrivals);
    frs_vec_free(&rendezvous->opened);
    frs_map_free(&rendezvous->collective_of);
}
