/*
 * Walks a Chrome trace file: an array of events, or an object with one under "traceEvents". Where
 * the text is broken it goes on from the next whole event or known key.
 */
#pragma once

#include "schema/import/chrome/json.h"
#include "schema/import/source.h"

/*
 * What the callbacks get lasts until they return. They return 0 or a negative errno. An event's
 * `inner` has its "args".
 */
struct frs_event_reader {
    int (*read_event)(const struct frs_json_object *event, void *context);
    int (*read_header)(struct frs_json_member member, void *context);
    const char *const *header_keys; /* in quotes; ends with NULL */
    void *context;
};

struct frs_event_damage {
    bool is_header_broken; /* before or after the events, so that none of them was touched */
    int64_t broken_places; /* elsewhere */
    int64_t first_broken_offset;
    int64_t mended_events;
    int64_t harmed_events; /* those of them that lost a field that is read */
    bool is_cut_off;
};

/* -EMEDIUMTYPE if the text is whole and has no events array. */
int frs_read_events(struct frs_source *source, const struct frs_event_reader *reader,
                    struct frs_event_damage *damage);

/* The start and end of an event; FRS_NULL where they make no sense. */
void frs_event_span(const struct frs_json_object *event, int64_t *start_ns, int64_t *end_ns);
