#include "analysis/export/lanes.h"
#include "analysis/output/process_name.h"

#include <inttypes.h>

enum {
    MAX_LANES_OF_TRACK = 64,
    MAX_NAME_BYTES = 200,
};

static const char *text_or(const struct frs_chrome_lanes *lanes, int64_t number,
                           const char *fallback)
{
    const char *text = frs_trace_text(lanes->trace, number);
    return text ? text : fallback;
}

static void name_process(const struct frs_chrome_lanes *lanes, int64_t id, FILE *name)
{
    const struct frs_process_row *row = frs_trace_row(lanes->trace, FRS_TABLE_PROCESSES, id);
    if (row && (row->rank != FRS_NULL || row->pid != FRS_NULL))
        fprintf(name, "%s ", frs_process_name(lanes->trace, row).text);
}

static void name_group(const struct frs_chrome_lanes *lanes, struct frs_track track, FILE *name)
{
    if (track.kind <= FRS_TRACK_CRITICAL_PATH) {
        fputs("analysis", name);
    } else if (track.kind != FRS_TRACK_STREAM) {
        const struct frs_process_row *row =
            frs_trace_row(lanes->trace, FRS_TABLE_PROCESSES, track.owner_id);
        name_process(lanes, track.owner_id, name);
        fputs(text_or(lanes, row ? row->command : FRS_NULL, "host"), name);
    } else {
        const struct frs_device_row *row =
            frs_trace_row(lanes->trace, FRS_TABLE_DEVICES, track.owner_id);
        row = row ? row : &frs_null_device;
        name_process(lanes, row->process_id, name);
        fputs(text_or(lanes, row->type, "device"), name);
        if (row->ordinal != FRS_NULL)
            fprintf(name, ":%" PRId64, row->ordinal);
        if (row->name != FRS_NULL)
            fprintf(name, " (%s)", text_or(lanes, row->name, ""));
    }
}

static void name_track(const struct frs_chrome_lanes *lanes, struct frs_track track, FILE *name)
{
    static const char *const contents[] = {[FRS_TRACK_LEFT_OUT] = "left out",
                                           [FRS_TRACK_FINDINGS] = "findings",
                                           [FRS_TRACK_CRITICAL_PATH] = "critical path",
                                           [FRS_TRACK_RANGES] = "ranges",
                                           [FRS_TRACK_CALLS] = "calls",
                                           [FRS_TRACK_STALLS] = "stalls"};
    const struct frs_stream_row *stream = frs_trace_row(lanes->trace, FRS_TABLE_STREAMS, track.id);
    const struct frs_thread_row *thread = frs_trace_row(lanes->trace, FRS_TABLE_THREADS, track.id);
    if (track.kind == FRS_TRACK_STEPS) {
        if (frs_trace_count(lanes->trace, FRS_TABLE_PROCESSES) > 1)
            name_process(lanes, track.owner_id, name);
        fprintf(name, "steps (loop %" PRId64 ")", track.id);
    } else if (track.kind == FRS_TRACK_ADVICE) {
        fprintf(name, "advice (fix %" PRId64 ")", track.id);
    } else if (track.kind == FRS_TRACK_STREAM && !stream) {
        fputs("no stream", name);
    } else if (track.kind == FRS_TRACK_STREAM) {
        fprintf(name, "stream %" PRId64, frs_stream_number(stream));
        if (stream->name != FRS_NULL || stream->kind == FRS_STREAM_KIND_LEGACY)
            fprintf(name, " (%s)", text_or(lanes, stream->name, "legacy"));
    } else {
        if (thread && thread->name != FRS_NULL)
            fprintf(name, "%s: ", text_or(lanes, thread->name, ""));
        else if (thread && thread->tid != FRS_NULL)
            fprintf(name, "thread %" PRId64 ": ", thread->tid);
        fputs(contents[track.kind], name);
    }
}

void frs_chrome_begin_metadata(struct frs_json_writer *json, const char *name, int pid, int tid)
{
    frs_json_begin_object(json, NULL, false);
    frs_json_put_text(json, "ph", "M");
    frs_json_put_text(json, "name", name);
    frs_json_put_int(json, "pid", pid);
    frs_json_put_int(json, "tid", tid);
}

static int announce(const struct frs_chrome_lanes *lanes, struct frs_track track,
                    const struct frs_chrome_lane *lane, bool is_group, int64_t sort_index)
{
    char text[MAX_NAME_BYTES + 1] = "";
    FILE *name = fmemopen(text, MAX_NAME_BYTES, "w");
    if (!name)
        return frs_fail_memory();
    (is_group ? name_group : name_track)(lanes, track, name);
    fclose(name);
    static const char *const events[2][2] = {{"thread_sort_index", "thread_name"},
                                             {"process_sort_index", "process_name"}};
    for (int is_name = 0; is_name < 2; is_name++) {
        frs_chrome_begin_metadata(lanes->json, events[is_group][is_name], lane->pid, lane->tid);
        frs_json_begin_object(lanes->json, "args", false);
        if (is_name)
            frs_json_put_text(lanes->json, "name", text);
        else
            frs_json_put_int(lanes->json, "sort_index", sort_index);
        frs_json_end(lanes->json);
        frs_json_end(lanes->json);
    }
    return 0;
}

enum group_kind {
    GROUP_ANALYSIS,
    GROUP_HOST,
    GROUP_DEVICE
};

static uint64_t key_of_group(enum group_kind kind, int64_t owner_id)
{
    return frs_hash_mix(frs_hash_mix(1, kind), kind == GROUP_ANALYSIS ? 0 : owner_id);
}

int frs_lanes_pid_of_device(const struct frs_chrome_lanes *lanes, int64_t device_id)
{
    return (int)frs_map_get(&lanes->pids, key_of_group(GROUP_DEVICE, device_id), 0);
}

static int add_lane(struct frs_chrome_lanes *lanes, struct frs_track track, uint64_t key)
{
    enum group_kind group_kind = track.kind == FRS_TRACK_STREAM         ? GROUP_DEVICE
                                 : track.kind > FRS_TRACK_CRITICAL_PATH ? GROUP_HOST
                                                                        : GROUP_ANALYSIS;
    uint64_t group = key_of_group(group_kind, track.owner_id);
    int64_t place = group_kind == GROUP_ANALYSIS ? 0 : track.id & 0xffffff;
    /* Numbered from one counter, so that no thread is taken for a process's main one. */
    int number = 2 * (int)lanes->all.count + 1;
    struct frs_chrome_lane lane = {
        (int)frs_map_get(&lanes->pids, group, number), number + 1, FRS_NULL, {0}};
    int err = lane.pid == number ? announce(lanes, track, &lane, true, group_kind) : 0;
    if (!err)
        err = announce(lanes, track, &lane, false, place * (FRS_TRACK_STREAM + 1) + track.kind);
    if (!err)
        err = frs_map_put(&lanes->pids, group, lane.pid);
    if (!err)
        err = frs_map_put(&lanes->by_track, key, (int64_t)lanes->all.count);
    return err ? err : frs_vec_push(&lanes->all, lane);
}

static bool fits(struct frs_chrome_lane *lane, int64_t start_ns, int64_t end_ns)
{
    if (start_ns < lane->last_start_ns)
        return false;
    size_t open = lane->open_ends_ns.count;
    while (open && lane->open_ends_ns.items[open - 1] <= start_ns)
        open--;
    lane->open_ends_ns.count = open;
    lane->last_start_ns = start_ns;
    return !open || end_ns <= lane->open_ends_ns.items[open - 1];
}

int frs_lanes_assign(struct frs_chrome_lanes *lanes, struct frs_track track, int64_t start_ns,
                     int64_t end_ns, const struct frs_chrome_lane **lane)
{
    uint64_t key =
        frs_hash_mix(frs_hash_mix(frs_hash_mix(1, track.kind), track.owner_id), track.id);
    for (int tried = 1;; tried++, key++) {
        int err = frs_map_find(&lanes->by_track, key) ? 0 : add_lane(lanes, track, key);
        if (err)
            return err;
        struct frs_chrome_lane *candidate =
            &lanes->all.items[frs_map_get(&lanes->by_track, key, 0)];
        *lane = candidate;
        if (fits(candidate, start_ns, end_ns))
            return frs_vec_push(&candidate->open_ends_ns, end_ns);
        if (tried == MAX_LANES_OF_TRACK)
            return 0;
    }
}

void frs_lanes_free(struct frs_chrome_lanes *lanes)
{
    frs_vec_each(lane, &lanes->all)
        frs_vec_free(&lane->open_ends_ns);
    frs_vec_free(&lanes->all);
    frs_map_free(&lanes->by_track);
    frs_map_free(&lanes->pids);
}
