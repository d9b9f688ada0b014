#include "schedule/what_if/change.h"

#include "schedule/what_if/capture.h"
#include "schedule/what_if/fuse.h"
#include "schedule/what_if/memory.h"
#include "schedule/what_if/remove.h"
#include "schedule/what_if/scale.h"
#include "schedule/what_if/streams.h"

#define MOST_FACTOR 1e6

const struct frs_change_type frs_change_types[FRS_CHANGE_KINDS] = {
    [FRS_CHANGE_PREFETCH] = {"prefetch", FRS_VALUE_NONE, frs_prefetch, "page faults prefetched",
                             "no page fault on managed memory"},
    [FRS_CHANGE_PIN] = {"pin", FRS_VALUE_OP, frs_pin, "copies pinned",
                        "no copy of pageable memory"},
    [FRS_CHANGE_REMOVE_SYNC] = {"remove-sync", FRS_VALUE_CALL, frs_remove_syncs, "syncs removed",
                                "no call that blocks"},
    [FRS_CHANGE_LEAVE_LEGACY] = {NULL, FRS_VALUE_NONE, frs_leave_legacy_rule, "calls freed", NULL},
    [FRS_CHANGE_SCALE] = {"scale", FRS_VALUE_OP_FACTOR, frs_scale_ops, "ops scaled", "no op"},
    [FRS_CHANGE_SCALE_HOST] = {"scale-host", FRS_VALUE_RANGE_FACTOR, frs_scale_host,
                               "calls with their host time scaled", "no time of the host's"},
    [FRS_CHANGE_DROP] = {"drop", FRS_VALUE_OP, frs_drop_ops, "ops dropped", "no op"},
    [FRS_CHANGE_FUSE] = {"fuse", FRS_VALUE_OP, frs_fuse_kernels, "kernels fused into others",
                         "no two small kernels in a row"},
    [FRS_CHANGE_SIDE_STREAM] = {"side-stream", FRS_VALUE_OP, frs_move_to_side_stream,
                                "ops moved to a side stream", "no op outside a graph launch"},
    [FRS_CHANGE_GRAPH] = {"graph", FRS_VALUE_RANGE, frs_capture_graphs, "graph launches made",
                          "no two launches in a row that a graph could hold"},
    [FRS_CHANGE_PRIORITY] = {"priority", FRS_VALUE_STREAM_NUMBER, frs_set_priority, NULL, NULL},
    [FRS_CHANGE_ONE_STREAM] = {"one-stream", FRS_VALUE_NONE, frs_move_to_one_stream, NULL, NULL},
    [FRS_CHANGE_LAUNCH_QUEUE] = {"launch-queue", FRS_VALUE_DEPTH, frs_set_queue_depth, NULL, NULL},
};

static bool read_integer(const char *text, char **end, int64_t *out)
{
    errno = 0;
    *out = strtoll(text, end, 10);
    return !errno && *end != text;
}

static int read_spans(const char *text, const char *usage, frs_id_spans *out)
{
    for (char *end;; text = end + 1) {
        struct frs_id_span span;
        bool is_read = read_integer(text, &end, &span.first);
        span.last = span.first;
        if (is_read && *end == '-')
            is_read = read_integer(end + 1, &end, &span.last);
        if (!is_read || span.first < 0 || (*end && *end != ','))
            return frs_fail(-EINVAL, "%s", usage);
        if (frs_vec_push(out, span))
            return -ENOMEM;
        if (!*end)
            return 0;
    }
}

static int copy_text(const char *text, char **out)
{
    free(*out);
    return (*out = strdup(text)) ? 0 : frs_fail_memory();
}

/* Returns 1 if the text is no condition: a name may have an '@' in it. */
static int read_condition(const char *text, struct frs_change *change)
{
    if (strncmp(text, "range=", 6) == 0)
        return copy_text(text + 6, &change->range);
    if (strncmp(text, "site=", 5) == 0)
        return copy_text(text + 5, &change->site);
    if (strncmp(text, "after=", 6) == 0)
        return copy_text(text + 6, &change->after);
    if (strncmp(text, "before=", 7) == 0)
        return copy_text(text + 7, &change->before);
    if (strncmp(text, "call=", 5) == 0)
        return read_spans(text + 5, "@call takes ids of calls, such as 12,40-50",
                          &change->call_ids);
    if (strncmp(text, "rank=", 5) == 0)
        return read_spans(text + 5, "@rank takes a number, or several, such as 3,8-15",
                          &change->ranks);
    return 1;
}

/* Cuts them off the end of the text. */
static int read_conditions(char *text, struct frs_change *change)
{
    for (size_t at = strlen(text); at-- > 0;) {
        int result = text[at] == '@' ? read_condition(text + at + 1, change) : 1;
        if (result < 0)
            return result;
        if (!result)
            text[at] = '\0';
    }
    return 0;
}

/* A name may hold an equals sign; a number cannot. */
static int read_factor(char *text, bool needs_glob, struct frs_change *change)
{
    char *equals = strrchr(text, '=');
    char *number = equals ? equals + 1 : text;
    char *end;
    change->factor = strtod(number, &end);
    if (end == number || *end || equals == text || (needs_glob && !equals) ||
        !(change->factor >= 0 && change->factor <= MOST_FACTOR))
        return frs_fail(-EINVAL, "it takes %s, with a factor from 0 to %.0f",
                        needs_glob ? "GLOB=FACTOR, such as '*gemm*=0.5'" : "FACTOR or RANGE=FACTOR",
                        MOST_FACTOR);
    if (!equals)
        return 0;
    *equals = '\0';
    return copy_text(text, &change->glob);
}

static int read_value(char *text, struct frs_change *change)
{
    enum frs_value_form form = frs_change_types[change->kind].form;
    char *end = text;
    if (form == FRS_VALUE_STREAM_NUMBER)
        return read_integer(text, &end, &change->stream_id) && *end == '=' &&
                       read_integer(end + 1, &end, &change->number) && !*end &&
                       change->number == (int32_t)change->number
                   ? 0
                   : frs_fail(-EINVAL, "it takes STREAM=N, such as 7=-1");
    if (form == FRS_VALUE_DEPTH)
        return !*text || (read_integer(text, &end, &change->number) && !*end && change->number > 0)
                   ? 0
                   : frs_fail(-EINVAL, "it takes a number of launches, from 1 up");
    int err = read_conditions(text, change);
    if (err)
        return err;
    if (form == FRS_VALUE_NONE)
        return *text ? frs_fail(-EINVAL, "it takes only conditions, such as @rank=0") : 0;
    if (form == FRS_VALUE_OP_FACTOR || form == FRS_VALUE_RANGE_FACTOR)
        return read_factor(text, form == FRS_VALUE_OP_FACTOR, change);
    return copy_text(*text ? text : "*", &change->glob);
}

int frs_change_parse(enum frs_change_kind kind, const char *value, struct frs_change *out)
{
    *out = (struct frs_change){.kind = kind};
    char *text = strdup(value ? value : "");
    int err = !text ? frs_fail_memory() : value ? copy_text(value, &out->value) : 0;
    err = err ? err : read_value(text, out);
    if (err == -EINVAL)
        frs_error_prefix("--%s '%s'", frs_change_types[kind].option, value);
    free(text);
    return err;
}

void frs_change_free(struct frs_change *change)
{
    void *blocks[] = {change->value, change->glob,       change->range,          change->site,
                      change->after, change->before,     change->call_ids.items, change->calls,
                      change->ops,   change->ranks.items};
    for (size_t i = 0; i < FRS_COUNT(blocks); i++)
        free(blocks[i]);
}
