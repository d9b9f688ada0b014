/* Reads the events and header of a PyTorch profiler (Kineto) file, which is one process. */
#pragma once

#include "schema/import/chrome/events.h"
#include "schema/import/recording/objects.h"

struct frs_kineto_device {
    struct frs_device_row row;
    int64_t name; /* a number in `texts` */
};

/* All zero but `recording` to begin with. */
struct frs_kineto {
    struct frs_recording *recording;
    const struct frs_json_object *event;
    int kind; /* of the op or range that the event stands for */
    struct frs_json_object args;
    struct frs_json_buffer name;
    struct frs_json_buffer text;

    int64_t base_unix_ns;
    bool is_hip;
    int64_t foreign_calls;
    /* Which of these the rows use is known only at the end. */
    struct frs_dictionary texts;
    struct frs_map thread_names;  /* a thread's key, to a number in `texts` */
    struct frs_map process_names; /* a pid, likewise */
    FRS_VEC(struct frs_kineto_device) devices;
    struct frs_map device_indices; /* an ordinal, to an index of `devices` */
    FRS_VEC(int64_t) thread_keys;  /* by id - 1 */
    struct frs_map skipped;        /* a category's number in `texts`, to a count */
};

extern const char *const frs_kineto_header_keys[];

void frs_kineto_read_event(struct frs_kineto *kineto, const struct frs_json_object *event);
void frs_kineto_read_header(struct frs_kineto *kineto, struct frs_json_member member);
/* Links and writes the recording. */
void frs_kineto_finish(struct frs_kineto *kineto);
void frs_kineto_free(struct frs_kineto *kineto);

/* For the two files of this reader. -1 if the value is no string. */
int64_t frs_kineto_remember(struct frs_kineto *kineto, struct frs_json value);
struct frs_process_row *frs_kineto_process(struct frs_kineto *kineto);
