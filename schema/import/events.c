#include "schema/import/events.h"

#include <string.h>

enum {
    /* Enough of the window for any key, and for mending a string. */
    LOOKAHEAD_BYTES = 32 << 10,
    RUNAWAY_BYTES = 1 << 20,
    NS_DECIMALS = 3, /* of the microseconds that events are timed in */
};

enum place {
    IN_HEADER,
    IN_EVENTS,
    LOST,
    AFTER_END,
};

struct walk {
    struct frs_source *source;
    const struct frs_event_reader *reader;
    struct frs_event_damage *damage;
    struct frs_json_object event;
    enum place place;
    bool is_bare_array;
    bool has_events;
    int64_t lost_offset;
};

/* Moves to the next token, if there is one. Commas between items tell nothing. */
static int advance(struct frs_source *source)
{
    for (;;) {
        source->at = frs_json_skip_space(source->at, source->end);
        if (source->end - source->at < LOOKAHEAD_BYTES && !source->is_finished) {
            int err = frs_source_refill(source);
            if (err)
                return err;
        } else if (source->at < source->end && *source->at == ',') {
            source->at++;
        } else {
            return 0;
        }
    }
}

/* A bracket that was never closed takes in all the events after it, and would fill the window. */
static bool is_runaway(const struct frs_source *source)
{
    return source->end - source->at > RUNAWAY_BYTES &&
           memmem(source->end - LOOKAHEAD_BYTES, LOOKAHEAD_BYTES, "\"ph\"", strlen("\"ph\""));
}

/* Scans the value `skip` bytes into the window, reading as much as that takes. */
static int scan(struct walk *walk, size_t skip, bool mends, struct frs_json *value,
                struct frs_json_object *object)
{
    struct frs_source *source = walk->source;
    for (;;) {
        struct frs_json rest = {source->at + skip, source->end - source->at - skip, mends};
        int status = frs_json_scan(rest, value, object);
        if (status != FRS_JSON_SHORT || source->is_finished || is_runaway(source))
            return status;
        int err = frs_source_refill(source);
        if (err)
            return err;
    }
}

static int lose_place(struct walk *walk)
{
    walk->lost_offset = frs_source_offset(walk->source);
    /* What is out of place may be whole, unless it is a key that was just tried. */
    walk->source->at += walk->place == IN_HEADER && *walk->source->at == '"';
    walk->place = LOST;
    return 0;
}

static void count_broken_place(struct walk *walk)
{
    if (walk->place == IN_HEADER && !walk->has_events && !walk->is_bare_array)
        walk->damage->is_header_broken = true;
    else if (walk->damage->broken_places++ == 0)
        walk->damage->first_broken_offset = walk->lost_offset;
}

static bool is_event(const struct walk *walk)
{
    return frs_json_get(&walk->event, "ph").at != NULL;
}

static int step_in_events(struct walk *walk)
{
    struct frs_source *source = walk->source;
    if (*source->at == ']') {
        source->at++;
        walk->place = walk->is_bare_array ? AFTER_END : IN_HEADER;
        return 0;
    }
    if (*source->at != '{')
        return lose_place(walk);
    struct frs_json value;
    int status = scan(walk, 0, false, &value, &walk->event);
    if (status > 0) {
        status = scan(walk, 0, true, &value, &walk->event);
        if (status > 0 || (!status && !is_event(walk)))
            return lose_place(walk);
        walk->damage->mended_events++;
    }
    if (status)
        return status;
    source->at = value.at + value.size;
    walk->has_events = walk->has_events || is_event(walk);
    return walk->reader->read_event(&walk->event, walk->reader->context);
}

static int step_in_header(struct walk *walk)
{
    struct frs_source *source = walk->source;
    if (*source->at == '}') {
        source->at++;
        walk->place = AFTER_END;
        return 0;
    }
    struct frs_json_member member;
    int status = *source->at == '"' ? scan(walk, 0, false, &member.key, NULL) : FRS_JSON_BROKEN;
    if (status)
        return status < 0 ? status : lose_place(walk);
    const char *colon = frs_json_skip_space(source->at + member.key.size, source->end);
    if (colon == source->end || *colon != ':')
        return lose_place(walk);
    const char *value = frs_json_skip_space(colon + 1, source->end);
    if (frs_json_equals(member.key, "traceEvents") && value < source->end && *value == '[') {
        source->at = value + 1;
        walk->place = IN_EVENTS;
        walk->has_events = true;
        return 0;
    }
    status = scan(walk, value - source->at, false, &member.value, NULL);
    if (status)
        return status < 0 ? status : lose_place(walk);
    member.key.at = source->at; /* the window may have moved */
    source->at = member.value.at + member.value.size;
    return walk->reader->read_header(member, walk->reader->context);
}

static bool is_at_header_key(const struct walk *walk)
{
    for (const char *const *key = walk->reader->header_keys; *key; key++) {
        if (frs_source_begins_with(walk->source, *key))
            return true;
    }
    return frs_source_begins_with(walk->source, "\"traceEvents\"");
}

static int step_when_lost(struct walk *walk)
{
    if (*walk->source->at == '"' && is_at_header_key(walk)) {
        walk->place = IN_HEADER;
    } else if (*walk->source->at == '{') {
        struct frs_json value;
        int status = scan(walk, 0, false, &value, &walk->event);
        if (status < 0)
            return status;
        if (!status && is_event(walk))
            walk->place = IN_EVENTS;
    }
    if (walk->place == LOST)
        walk->source->at++;
    else
        count_broken_place(walk);
    return 0;
}

static int step(struct walk *walk)
{
    switch (walk->place) {
    case IN_HEADER:
        return step_in_header(walk);
    case IN_EVENTS:
        return step_in_events(walk);
    case LOST:
        return step_when_lost(walk);
    default:
        return lose_place(walk);
    }
}

int frs_read_events(struct frs_source *source, const struct frs_event_reader *reader,
                    struct frs_event_damage *damage)
{
    *damage = (struct frs_event_damage){0};
    struct walk walk = {.source = source, .reader = reader, .damage = damage};
    walk.is_bare_array = *source->at++ == '[';
    walk.place = walk.is_bare_array ? IN_EVENTS : IN_HEADER;
    int err = advance(source);
    while (!err && source->at < source->end) {
        err = step(&walk);
        if (!err)
            err = advance(source);
    }
    frs_vec_free(&walk.event.members);
    damage->is_cut_off = walk.place != AFTER_END || source->fault;
    if (err || walk.has_events)
        return err;
    if (source->fault)
        return frs_fail(-EBADMSG, "%s before the first event", source->fault);
    if (damage->is_cut_off && !walk.is_bare_array)
        return frs_fail(-EBADMSG, "its JSON is cut off or broken before any trace event");
    return frs_fail(-EMEDIUMTYPE, "not a trace: it has no traceEvents");
}

void frs_event_span(const struct frs_json_object *event, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = frs_json_number(frs_json_get(event, "ts"), NS_DECIMALS);
    int64_t duration_ns = frs_json_number(frs_json_get(event, "dur"), NS_DECIMALS);
    if (*start_ns == FRS_NULL || duration_ns < 0 ||
        __builtin_add_overflow(*start_ns, duration_ns, end_ns))
        *end_ns = FRS_NULL;
}
