#include "schedule/load/bind.h"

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
    struct frs_call_list *list;
    struct frs_listed_call *calls;
    const struct frs_call_arguments *arguments;
    struct frs_map events;
    struct frs_map records;        /* by id: the records so far */
    struct frs_map last_writes;    /* by process and address */
    struct frs_map earlier_writes; /* by call */
    struct frs_map lone_devices;   /* by process; FRS_NONE if it uses several */
    int64_t last_nameless_record;
    uint32_t *last_devices; /* by thread */
};

static const struct frs_call_row *row_of(const struct binder *binder, uint32_t call)
{
    return frs_call_shape(binder->list, &binder->calls[call])->row;
}

static bool records_event(const struct binder *binder, uint32_t call)
{
    const struct frs_call_row *row = row_of(binder, call);
    if (binder->calls[call].op_count)
        return frs_has_flag(row->flags, FRS_CALL_FLAG_EARLY_EVENT);
    return binder->calls[call].role == FRS_ROLE_RECORD &&
           frs_action_kind(row->action) == FRS_CALL_RECORD;
}

static void bind_to_event(struct binder *binder, struct frs_listed_call *call)
{
    int64_t record = frs_map_get(&binder->events, call->event_id, EVENT_UNSEEN);
    /* A record that names no event may have been of this one. */
    if (record != EVENT_IMPORTED && binder->last_nameless_record > FRS_MAX(record, -1))
        record = EVENT_UNSEEN;
    const int64_t *named = frs_map_find(&binder->arguments->record_ids, call->id);
    /* One outside the part, or one that raced with this call, leaves nothing to wait for. */
    if (named)
        record = frs_map_get(&binder->records, *named, EVENT_UNRECORDED);
    if (record == EVENT_IMPORTED && !call->defect)
        call->defect = FRS_DEFECT_EXTERNAL;
    call->is_unresolved = record == EVENT_UNSEEN;
    if (record < 0)
        return;
    struct frs_listed_call *recorded = &binder->calls[record];
    if (recorded->stream == FRS_NONE && row_of(binder, record)->action == FRS_ACTION_EVENT_RECORD) {
        /* Imported records name no stream, but their waiters may. */
        recorded->stream = frs_call_shape(binder->list, call)->source_stream;
        call->is_unresolved = recorded->stream == FRS_NONE;
    }
    if (!call->is_unresolved)
        call->source = record;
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

static int64_t argument_of(const struct binder *binder, const struct frs_map *map, uint32_t call)
{
    return frs_map_get(map, binder->calls[call].id, FRS_NULL);
}

static uint64_t address_key(const struct binder *binder, uint32_t call)
{
    return frs_hash_mix(frs_hash_mix(0, row_of(binder, call)->process_id),
                        argument_of(binder, &binder->arguments->addresses, call));
}

/* The wait may end as soon as the first of the latest run of satisfying writes lands. */
static void bind_to_value(struct binder *binder, uint32_t index)
{
    const struct frs_map *values = &binder->arguments->values;
    struct frs_listed_call *call = &binder->calls[index];
    int64_t write = frs_map_get(&binder->last_writes, address_key(binder, index), -1);
    for (int i = 0; write >= 0 && i < MAX_WRITES_SEARCHED; i++) {
        if (!satisfies(row_of(binder, index)->flags, argument_of(binder, values, write),
                       argument_of(binder, values, index)))
            break;
        call->source = write;
        write = frs_map_get(&binder->earlier_writes, write, -1);
    }
    if (call->source == FRS_NONE && !call->defect)
        call->defect = FRS_DEFECT_UNSEEN_VALUE;
}

static int note_write(struct binder *binder, uint32_t call)
{
    if (argument_of(binder, &binder->arguments->addresses, call) == FRS_NULL)
        return 0;
    uint64_t key = address_key(binder, call);
    int err =
        frs_map_put(&binder->earlier_writes, call, frs_map_get(&binder->last_writes, key, -1));
    return err ? err : frs_map_put(&binder->last_writes, key, call);
}

static int note_event(struct binder *binder, uint32_t call)
{
    int64_t action = row_of(binder, call)->action;
    uint32_t event = binder->calls[call].event_id;
    bool is_record = records_event(binder, call);
    if (is_record && frs_map_put(&binder->records, binder->calls[call].id, call))
        return -ENOMEM;
    if (event == FRS_NONE) {
        if (is_record && action == FRS_ACTION_EVENT_RECORD)
            binder->last_nameless_record = call;
        return 0;
    }
    if (is_record)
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
static int bind_to_device(struct binder *binder, struct frs_listed_call *call)
{
    struct frs_call_shape shape = *frs_call_shape(binder->list, call);
    shape.device = frs_call_device(binder->list, call);
    call->stream = FRS_NONE;
    if (shape.device == FRS_NONE) {
        int64_t lone = frs_map_get(&binder->lone_devices, shape.row->process_id, -1);
        shape.device = lone >= 0 && lone != FRS_NONE ? lone : binder->last_devices[shape.thread];
        call->is_inferred |= lone == FRS_NONE;
    }
    return frs_set_call_shape(binder->list, call, shape);
}

static int bind_call(struct binder *binder, uint32_t index)
{
    struct frs_listed_call *call = &binder->calls[index];
    int64_t action = row_of(binder, index)->action;
    if (call->stream != FRS_NONE)
        binder->last_devices[frs_call_shape(binder->list, call)->thread] =
            frs_call_device(binder->list, call);
    if ((is_context_wide(action) || call->role == FRS_ROLE_SYNC_DEVICE) &&
        bind_to_device(binder, call))
        return -ENOMEM;
    if (call->role == FRS_ROLE_WAIT && action == FRS_ACTION_WAIT_VALUE)
        bind_to_value(binder, index);
    else if (call->role == FRS_ROLE_WAIT || call->role == FRS_ROLE_SYNC_EVENT)
        bind_to_event(binder, call);
    if (call->stream == FRS_NONE && !is_context_wide(action) &&
        (call->role == FRS_ROLE_WAIT || call->role == FRS_ROLE_SYNC_STREAM))
        call->is_unresolved = true;
    return call->role == FRS_ROLE_RECORD && action == FRS_ACTION_WRITE_VALUE
               ? note_write(binder, index)
               : note_event(binder, index);
}

static int find_lone_devices(struct binder *binder)
{
    int err = 0;
    frs_vec_each(shape, &binder->list->op_shapes) {
        if (err || shape->device == FRS_NONE)
            continue;
        int64_t process = binder->list->devices.items[shape->device].process_id;
        bool is_alone = frs_map_get(&binder->lone_devices, process, shape->device) == shape->device;
        err = frs_map_put(&binder->lone_devices, process, is_alone ? shape->device : FRS_NONE);
    }
    return err;
}

int frs_bind_calls(struct frs_call_list *list, const struct frs_call_arguments *arguments)
{
    struct binder binder = {list, list->calls.items, arguments, .last_nameless_record = -1,
                            .last_devices = frs_index_array(list->threads.count)};
    int err = binder.last_devices ? find_lone_devices(&binder) : -ENOMEM;
    for (uint32_t i = 0; !err && i < list->calls.count; i++)
        err = bind_call(&binder, i);
    /* A record or a wait whose stream is still unknown orders nothing. */
    frs_vec_each(call, &list->calls)
        if ((call->role == FRS_ROLE_RECORD || call->role == FRS_ROLE_WAIT) &&
            call->stream == FRS_NONE && !is_context_wide(frs_call_shape(list, call)->row->action))
            call->role = FRS_ROLE_HOST;
    frs_map_free(&binder.events);
    frs_map_free(&binder.records);
    frs_map_free(&binder.last_writes);
    frs_map_free(&binder.earlier_writes);
    frs_map_free(&binder.lone_devices);
    free(binder.last_devices);
    return err;
}
