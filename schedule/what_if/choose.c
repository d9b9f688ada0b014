#include "schedule/what_if/choose.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/glob.h"
#include "common/search.h"
#include "common/sort.h"
#include "schedule/graph/ranges.h"
#include "schema/names.h"

/* Whatever its name, a copy is known as "memcpy HtoD" to a glob that spells either word. */
static bool names_transfer(const char *glob, const struct frs_op_row *row)
{
    const char *kind = frs_word(&frs_op_kinds, row->kind);
    const char *direction = frs_word(&frs_directions, row->direction);
    char label[32];
    return kind && direction && (strstr(glob, kind) || strstr(glob, direction)) &&
           snprintf(label, sizeof label, "%s %s", kind, direction) > 0 &&
           frs_glob_matches(glob, label);
}

/* By op shape: whether the glob names it. */
static int match_op_shapes(const struct frs_schedule *schedule, const char *glob, bool **out)
{
    const struct frs_call_list *list = &schedule->list;
    struct frs_map by_name = {0}; /* demangling is slow, and many shapes share a name */
    bool *matches = *out = calloc(list->op_shapes.count + 1, sizeof *matches);
    int err = matches ? 0 : frs_fail_memory();
    for (size_t i = 0; !err && i < list->op_shapes.count; i++) {
        const struct frs_op_row *row = list->op_shapes.items[i].row;
        const int64_t *known = row->name == FRS_NULL ? NULL : frs_map_find(&by_name, row->name);
        if (known)
            matches[i] = *known;
        else if (!(err = frs_glob_chooses_op(glob, frs_trace_text(list->trace, row->name),
                                             row->kind, &matches[i])))
            err = frs_map_put(&by_name, row->name, matches[i]);
        matches[i] |= names_transfer(glob, row);
    }
    frs_map_free(&by_name);
    return err;
}

struct site_search {
    const struct frs_trace *trace;
    const char *glob;
};

/* "train.py:20" matches "/home/job/train.py" at that line, and "train.py" any line of it. */
static int is_at_site(const void *row, void *context)
{
    const struct frs_frame_row *frame = row;
    const struct site_search *search = context;
    const char *file = frs_trace_text(search->trace, frame->file);
    if (frs_glob_matches(search->glob, frs_trace_text(search->trace, frame->function)))
        return 1;
    for (const char *tail = file; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL) {
        char place[512];
        snprintf(place, sizeof place, "%.480s:%" PRId64, tail, frame->line);
        if (frs_glob_matches(search->glob, place) || frs_glob_matches(search->glob, tail))
            return 1;
    }
    return 0;
}

static bool has_rank(const struct frs_schedule *schedule, int64_t process_id,
                     const frs_id_spans *ranks)
{
    const struct frs_process_row *process =
        frs_trace_row(schedule->trace, FRS_TABLE_PROCESSES, process_id);
    frs_vec_each(span, ranks)
        if (process && process->rank >= span->first && process->rank <= span->last)
            return true;
    return !ranks->count;
}

/* By call shape: whether it has the change's rank and site. */
static int match_call_shapes(const struct frs_schedule *schedule, const struct frs_change *change,
                             bool **out)
{
    const struct frs_call_list *list = &schedule->list;
    bool *matches = *out = calloc(list->call_shapes.count + 1, sizeof *matches);
    int result = matches ? 0 : frs_fail_memory();
    for (size_t i = 0; result >= 0 && i < list->call_shapes.count; i++) {
        const struct frs_call_row *row = list->call_shapes.items[i].row;
        matches[i] = has_rank(schedule, row->process_id, &change->ranks);
        if (!matches[i] || !change->site)
            continue;
        result =
            row->stack_id == FRS_NULL
                ? 0
                : frs_trace_scan_ids(list->trace, FRS_TABLE_STACKS, row->stack_id, row->stack_id,
                                     is_at_site, &(struct site_search){list->trace, change->site});
        matches[i] = result == 1;
    }
    return FRS_MIN(result, 0);
}

static void keep_listed_calls(const struct frs_schedule *schedule, struct frs_change *change)
{
    frs_vec_sort(&change->call_ids, frs_compare_int64);
    struct frs_id_span *spans = change->call_ids.items;
    for (size_t i = 1; i < change->call_ids.count; i++)
        spans[i].last = FRS_MAX(spans[i].last, spans[i - 1].last);
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        int64_t id = frs_schedule_call(schedule, call).id;
        size_t begun = FRS_COUNT_LEADING(i, change->call_ids.count, spans[i].first <= id);
        if (!begun || spans[begun - 1].last < id)
            frs_bit_clear(change->calls, call);
    }
}

/* Those whose thread launched such an op last before them; or next, they themselves included. */
static int keep_calls_beside(const struct frs_schedule *schedule, const char *glob, bool is_before,
                             uint64_t *calls)
{
    bool *matches;
    int err = match_op_shapes(schedule, glob, &matches);
    bool *is_beside = calloc(schedule->thread_count + 1, sizeof *is_beside);
    err = err ? err : is_beside ? 0 : frs_fail_memory();
    for (uint32_t done = 0; !err && done < schedule->call_count; done++) {
        uint32_t i = is_before ? schedule->call_count - 1 - done : done;
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        bool was_beside = is_beside[call.thread];
        if (call.op_count)
            is_beside[call.thread] =
                matches[schedule->list.ops
                            .items[call.first_op + (is_before ? 0 : call.op_count - 1)]
                            .shape];
        if (!(is_before ? is_beside[call.thread] : was_beside))
            frs_bit_clear(calls, i);
    }
    free(matches);
    free(is_beside);
    return err;
}

/* With `or_named`, a call that has the glob as its api, action or copy stays too. */
static int keep_calls_in(const struct frs_schedule *schedule, const char *glob, bool or_named,
                         uint64_t *calls)
{
    struct frs_range_filter filter;
    int err = frs_range_filter_init(&filter, schedule->trace, glob);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        if (!frs_bit(calls, i))
            continue;
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        const struct frs_call_row *row = call.shape;
        bool is_named =
            or_named && (frs_glob_matches(glob, frs_trace_text(schedule->trace, row->api)) ||
                         frs_glob_matches(glob, frs_word(&frs_actions, row->action)) ||
                         (call.op_count &&
                          names_transfer(glob, frs_schedule_op(schedule, call.first_op).shape)));
        if (!is_named && !frs_range_filter_holds(&filter, frs_origin_of(schedule, i)))
            frs_bit_clear(calls, i);
    }
    free(filter.matches);
    return err;
}

static int choose_calls(struct frs_change *change, const struct frs_schedule *schedule)
{
    bool is_for_syncs = frs_change_types[change->kind].form == FRS_VALUE_CALL;
    bool *matches;
    int err = match_call_shapes(schedule, change, &matches);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        const struct frs_listed_call *call = &schedule->list.calls.items[i];
        if (matches[call->shape] && !call->is_outside &&
            (!is_for_syncs || frs_call_holds_host(&schedule->list, call)))
            frs_bit_set(change->calls, i);
    }
    free(matches);
    if (!err && change->call_ids.count)
        keep_listed_calls(schedule, change);
    if (!err && change->after)
        err = keep_calls_beside(schedule, change->after, false, change->calls);
    if (!err && change->before)
        err = keep_calls_beside(schedule, change->before, true, change->calls);
    /* Host time is in a range whether or not its calls are, so that change looks for itself. */
    if (!err && change->range && change->kind != FRS_CHANGE_SCALE_HOST)
        err = keep_calls_in(schedule, change->range, false, change->calls);
    return !err && is_for_syncs ? keep_calls_in(schedule, change->glob, true, change->calls) : err;
}

/* A glob is tried on the names of ops, and if none has such a name, on ranges and operators. */
static int choose_ops(struct frs_change *change, const struct frs_schedule *schedule)
{
    bool *matches;
    int err = match_op_shapes(schedule, change->glob, &matches);
    bool names_ops = false;
    for (size_t i = 0; !err && i < schedule->list.op_shapes.count; i++)
        names_ops |= matches[i];
    if (!err && !names_ops)
        err = keep_calls_in(schedule, change->glob, false, change->calls);
    bool needs_call = !names_ops || change->range || change->site || change->after ||
                      change->before || change->call_ids.count;
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        bool meets_conditions =
            op.call != FRS_NONE ? frs_bit(change->calls, op.call)
                                : !needs_call && !op.is_outside &&
                                      has_rank(schedule, frs_process_of_device(schedule, op.device),
                                               &change->ranks);
        if (meets_conditions && (!names_ops || matches[schedule->list.ops.items[i].shape]))
            frs_bit_set(change->ops, i);
    }
    free(matches);
    return err;
}

int frs_change_choose(struct frs_change *change, const struct frs_schedule *original)
{
    enum frs_value_form form = frs_change_types[change->kind].form;
    free(change->calls);
    free(change->ops);
    change->calls = frs_bits_new(original->call_count);
    change->ops = frs_bits_new(original->op_count);
    int err = change->calls && change->ops ? choose_calls(change, original) : frs_fail_memory();
    return !err && (form == FRS_VALUE_OP || form == FRS_VALUE_OP_FACTOR)
               ? choose_ops(change, original)
               : err;
}
