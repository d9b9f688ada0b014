/* Ties each wait, sync and query to what the trace says it waited for. No timing is used here. */
#include "schedule/graph/build.h"

/* What an event's entry holds, where it is not the call that last recorded it. */
enum {
    EVENT_UNSEEN = -1,
    EVENT_UNRECORDED = -2,
    EVENT_IMPORTED = -3,
};

/* Bounds the search for the write that first satisfied a value wait. */
enum {
    MAX_WRITES_SEARCHED = 1024
};

struct binder {
    struct frs_schedule *schedule;
    struct frs_schedule_store *store;
    const struct frs_load *load;
    struct frs_map events;
    struct frs_map last_writes;    /* by process and address */
    struct frs_map earlier_writes; /* by call */
    struct frs_map lone_devices;   /* by process; FRS_NONE if it uses several */
    int64_t last_nameless_record;
    uint32_t *last_devices; /* by thread */
};

/* Of a call with a link. */
static int64_t argument_of(const struct binder *binder, uint32_t call)
{
    uint32_t link = binder->store->calls[call].shape_or_link;
    return link < binder->load->arguments.count ? binder->load->arguments.items[link] : FRS_NULL;
}

static bool records_event(const struct frs_schedule_store *store, uint32_t call)
{
    const struct frs_call_row *row = frs_call_shape(store, call)->row;
    if (store->calls[call].has_op)
        return frs_has_flag(row->flags, FRS_CALL_FLAG_EARLY_EVENT);
    return store->calls[call].role == FRS_ROLE_RECORD &&
           frs_action_kind(row->action) == FRS_CALL_RECORD;
}

static void bind_to_event(struct binder *binder, uint32_t call)
{
    struct frs_schedule_store *store = binder->store;
    struct frs_link *link = frs_link_of(store, call);
    int64_t record = frs_map_get(&binder->events, link->object, EVENT_UNSEEN);
    /* A record that names no event may have been of this one. */
    if (record != EVENT_IMPORTED && binder->last_nameless_record > FRS_MAX(record, -1))
        record = EVENT_UNSEEN;
    if (argument_of(binder, call) != FRS_NULL) {
        uint32_t named = frs_schedule_find_call(binder->schedule, argument_of(binder, call));
        /* One outside the part, or one that raced with this call, leaves nothing to wait for. */
        record = named < call && records_event(store, named) ? (int64_t)named : EVENT_UNRECORDED;
    }
    if (record == EVENT_IMPORTED && !link->defect)
        link->defect = FRS_DEFECT_EXTERNAL;
    store->calls[call].is_unresolved = record == EVENT_UNSEEN;
    if (record < 0)
        return;
    struct frs_link *recorded = frs_link_of(store, record);
    if (recorded && recorded->stream == FRS_NONE &&
        frs_call_shape(store, record)->row->action == FRS_ACTION_EVENT_RECORD) {
        /* Imported records name no stream, but their waiters may. */
        recorded->stream = frs_call_shape(store, call)->source_stream;
        store->calls[call].is_unresolved = recorded->stream == FRS_NONE;
    }
    if (!store->calls[call].is_unresolved)
        link->source = store->calls[record].node + 1;
}

static bool satisfies(int64_t flags, uint64_t written, uint64_t wanted)
{
    int unused_bits = frs_has_flag(flags, FRS_CALL_FLAG_VALUE_64) ? 0 : 32;
    if (frs_has_flag(flags, FRS_CALL_FLAG_VALUE_EQUAL))
        return (written ^ wanted) << unused_bits == 0;
    if (frs_has_flag(flags, FRS_CALL_FLAG_VALUE_AND))
        return (written & wanted) << unused_bits != 0;
    if (frs_has_flag(flags, FRS_CALL_FLAG_VALUE_NOR))
        return ~(written | wanted) << unused_bits != 0;
    return ((written - wanted) << unused_bits) >> 63 == 0;
}

static uint64_t address_key(const struct frs_schedule_store *store, uint32_t call)
{
    return frs_hash_mix(frs_hash_mix(0, frs_call_shape(store, call)->row->process_id),
                        frs_link_of(store, call)->object);
}

/* The wait may end as soon as the first of the latest run of satisfying writes lands. */
static void bind_to_value(struct binder *binder, uint32_t call)
{
    struct frs_schedule_store *store = binder->store;
    struct frs_link *link = frs_link_of(store, call);
    int64_t write = frs_map_get(&binder->last_writes, address_key(store, call), -1);
    for (int i = 0; write >= 0 && i < MAX_WRITES_SEARCHED; i++) {
        if (!satisfies(frs_call_shape(store, call)->row->flags, argument_of(binder, write),
                       argument_of(binder, call)))
            break;
        link->source = store->calls[write].node + 1;
        write = frs_map_get(&binder->earlier_writes, write, -1);
    }
    if (link->source == FRS_NONE && !link->defect)
        link->defect = FRS_DEFECT_UNSEEN_VALUE;
}

static int note_write(struct binder *binder, uint32_t call)
{
    uint64_t key = address_key(binder->store, call);
    int err =
        frs_map_put(&binder->earlier_writes, call, frs_map_get(&binder->last_writes, key, -1));
    return err ? err : frs_map_put(&binder->last_writes, key, call);
}

static int note_event(struct binder *binder, uint32_t call, int64_t action, int64_t event)
{
    if (records_event(binder->store, call))
        return frs_map_put(&binder->events, event, call);
    if (action == FRS_ACTION_EVENT_CREATE)
        return frs_map_put(&binder->events, event, EVENT_UNRECORDED);
    if (action == FRS_ACTION_EVENT_IMPORT)
        return frs_map_put(&binder->events, event, EVENT_IMPORTED);
    return 0;
}

static bool is_context_wide(int64_t action)
{
    return action == FRS_ACTION_CONTEXT_RECORD || action == FRS_ACTION_CONTEXT_WAIT;
}

/* A call on a whole context acts on the only device of its process, else on its thread's last. */
static void bind_to_device(struct binder *binder, uint32_t index,
                           const struct frs_scheduled_call *call)
{
    struct frs_link *link = frs_link_of(binder->store, index);
    link->stream = FRS_NONE;
    link->device = call->device;
    if (link->device != FRS_NONE)
        return;
    int64_t lone = frs_map_get(&binder->lone_devices, call->shape->process_id, -1);
    link->device = lone >= 0 && lone != FRS_NONE ? lone : binder->last_devices[call->thread];
    if (lone == FRS_NONE)
        binder->store->calls[index].is_inferred = true;
}

static int bind_call(struct binder *binder, uint32_t index)
{
    struct frs_schedule_store *store = binder->store;
    struct frs_scheduled_call call = frs_schedule_call(binder->schedule, index);
    if (call.stream != FRS_NONE)
        binder->last_devices[call.thread] = call.device;
    struct frs_link *link = frs_link_of(store, index);
    if (!link)
        return 0;
    int64_t action = call.shape->action;
    if (action == FRS_ACTION_EVENT_RECORD && call.event_id == FRS_NULL)
        binder->last_nameless_record = index;
    if (is_context_wide(action) || call.role == FRS_ROLE_SYNC_DEVICE)
        bind_to_device(binder, index, &call);
    if (call.role == FRS_ROLE_WAIT && action == FRS_ACTION_WAIT_VALUE)
        bind_to_value(binder, index);
    else if (call.role == FRS_ROLE_WAIT || call.role == FRS_ROLE_SYNC_EVENT)
        bind_to_event(binder, index);
    if (call.stream == FRS_NONE && !is_context_wide(action) &&
        (call.role == FRS_ROLE_WAIT || call.role == FRS_ROLE_SYNC_STREAM))
        store->calls[index].is_unresolved = true;
    if (call.role == FRS_ROLE_RECORD && action == FRS_ACTION_WRITE_VALUE &&
        link->object != FRS_NULL)
        return note_write(binder, index);
    return call.event_id == FRS_NULL ? 0 : note_event(binder, index, action, call.event_id);
}

static int find_lone_devices(struct binder *binder)
{
    int err = 0;
    frs_vec_each(shape, &binder->store->op_shapes) {
        if (err || shape->device == FRS_NONE)
            continue;
        int64_t process = binder->schedule->devices[shape->device].process_id;
        bool is_alone = frs_map_get(&binder->lone_devices, process, shape->device) == shape->device;
        err = frs_map_put(&binder->lone_devices, process, is_alone ? shape->device : FRS_NONE);
    }
    return err;
}

/* A record or a wait whose stream is still unknown orders nothing. */
static void demote_streamless(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    for (uint32_t i = 0; i < schedule->call_count; i++) {
        struct frs_stored_call *call = &store->calls[i];
        if (call->role != FRS_ROLE_RECORD && call->role != FRS_ROLE_WAIT)
            continue;
        int64_t action = frs_call_shape(store, i)->row->action;
        if (frs_link_of(store, i)->stream == FRS_NONE && !is_context_wide(action))
            call->role = FRS_ROLE_HOST;
    }
}

int frs_schedule_bind(struct frs_schedule *schedule, const struct frs_load *load)
{
    struct binder binder = {.schedule = schedule,
                            .store = schedule->store,
                            .load = load,
                            .last_nameless_record = -1,
                            .last_devices = frs_nones(schedule->thread_count)};
    int err = binder.last_devices ? find_lone_devices(&binder) : -ENOMEM;
    for (uint32_t i = 0; !err && i < schedule->call_count; i++)
        err = bind_call(&binder, i);
    if (!err)
        demote_streamless(schedule);
    frs_map_free(&binder.events);
    frs_map_free(&binder.last_writes);
    frs_map_free(&binder.earlier_writes);
    frs_map_free(&binder.lone_devices);
    free(binder.last_devices);
    return err;
}
