#include "schema/import/kineto/processes.h"

#include <ctype.h>
#include <string.h>

#include "schema/import/recording/objects.h"

enum {
    /* Each pid of a GPU's is weighed against each process, by this many of its ops. */
    MAX_PIDS = 1 << 14,
    SAMPLED_OPS = 256,
    MAX_LABEL_NUMBER = 1 << 20,
};

/* Takes the number off the end of a pid, and leaves its label, which may be empty. */
static int64_t split_pid(struct frs_json *pid)
{
    int64_t number = frs_json_number(*pid, 0);
    if (number != FRS_NULL || pid->size < 2 || *pid->at != '"') {
        *pid = (struct frs_json){.at = ""};
        return number;
    }
    const char *start = pid->at + 1, *end = pid->at + pid->size - 1, *digits = end;
    while (digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits < end && digits - start > 1 && digits[-1] == '-' &&
        !isalnum((unsigned char)digits[-2]))
        digits--;
    *pid = (struct frs_json){start, digits - start, false};
    return frs_json_number((struct frs_json){digits, end - digits, false}, 0);
}

uint64_t frs_kineto_pid_key(struct frs_json pid)
{
    int64_t number = split_pid(&pid);
    return frs_hash_mix(pid.size ? frs_hash_bytes(pid.at, pid.size) : 0, number);
}

int32_t frs_kineto_pid(struct frs_recording *recording, struct frs_kineto_pids *pids,
                       struct frs_json pid, bool is_host)
{
    struct frs_kineto_pid entry = {
        .key = frs_kineto_pid_key(pid), .rank = FRS_NULL, .is_host = is_host};
    bool is_placed = !is_host && !pids->is_interleaved;
    uint64_t key = frs_hash_mix(entry.key, is_placed ? pids->host_count + 2 : is_host);
    int64_t known = frs_map_get(&pids->indices, key, 0);
    if (known || recording->err)
        return (int32_t)known;
    entry.number = split_pid(&pid);
    entry.label = frs_dictionary_add(&pids->labels, pid.at, pid.size);
    entry.block = pids->host_count += is_host;
    if (pids->list.count == MAX_PIDS)
        recording->err = frs_fail(-E2BIG, "it has more than %d pids", MAX_PIDS);
    else if (entry.label < 0 || frs_vec_push(&pids->list, entry) ||
             frs_map_put(&pids->indices, key, (int64_t)pids->list.count))
        recording->err = -ENOMEM;
    return recording->err ? 0 : (int32_t)pids->list.count;
}

void frs_kineto_see_call(struct frs_kineto_pids *pids, int32_t entry, int64_t rank)
{
    if (!entry)
        return;
    struct frs_kineto_pid *pid = &pids->list.items[entry - 1];
    pids->is_interleaved |=
        pid->block < pids->latest_caller || (pid->has_calls && pid->block != pids->latest_caller);
    pids->latest_caller = pid->block;
    pid->has_calls = true;
    pid->rank = rank >= 0 ? rank : pid->rank;
}

struct finder {
    struct frs_recording *recording;
    struct frs_kineto_pids *pids;
    FRS_VEC(struct frs_kineto_pid) processes; /* by id - 1 */
    struct frs_map launches;                  /* an entry and a correlation id, to a start */
};

/* The number after a word of a label, as in "[TP01-PP02]" or "rank 3:"; or FRS_NULL. */
static int64_t number_after(const char *label, const char *word)
{
    const char *at = strcasestr(label, word);
    at = at ? at + strlen(word) + strspn(at + strlen(word), " _-=") : "";
    return isdigit((unsigned char)*at) ? FRS_MIN(strtoll(at, NULL, 10), MAX_LABEL_NUMBER)
                                       : FRS_NULL;
}

/* SGLang numbers a pipeline stage's ranks together. Its replicas repeat ranks, so then none is
 * known. */
static void read_labels(struct finder *finder)
{
    const struct frs_dictionary_word *labels = finder->pids->labels.words.items;
    int64_t stage_size = 1;
    frs_vec_each(process, &finder->processes)
        stage_size = FRS_MAX(stage_size, number_after(labels[process->label].bytes, "[TP") + 1);
    struct frs_map seen = {0};
    frs_vec_each(process, &finder->processes) {
        const char *label = labels[process->label].bytes;
        int64_t within = number_after(label, "[TP"), stage = number_after(label, "-PP");
        if (process->rank == FRS_NULL)
            process->rank = within == FRS_NULL ? number_after(label, "rank")
                                               : FRS_MAX(stage, 0) * stage_size + within;
        frs_recording_check(finder->recording, frs_map_put(&seen, process->rank, true));
    }
    bool repeats = seen.count < finder->processes.count;
    frs_vec_each(process, &finder->processes)
        process->rank = repeats ? FRS_NULL : process->rank;
    frs_map_free(&seen);
}

static int compare_processes(const void *left, const void *right)
{
    const struct frs_kineto_pid *a = left, *b = right;
    FRS_ORDER_BY((uint64_t)a->rank, (uint64_t)b->rank);
    return FRS_COMPARE(a->block, b->block);
}

/* A pid that made calls is a process. So is a label's first pid, if no pid at all made any. */
static void make_processes(struct finder *finder)
{
    struct frs_recording *recording = finder->recording;
    struct frs_map labels = {0};
    frs_vec_each(pid, &finder->pids->list) {
        if (finder->pids->latest_caller ? !pid->has_calls
                                        : !pid->is_host || frs_map_find(&labels, pid->label))
            continue;
        /* Until the processes are in order, this leads back to the entry. */
        pid->process = (int32_t)(pid - finder->pids->list.items) + 1;
        frs_recording_check(recording, frs_map_put(&labels, pid->label, true));
        frs_recording_check(recording, frs_vec_push(&finder->processes, *pid));
        pid->process = 0;
    }
    frs_map_free(&labels);
    read_labels(finder);
    frs_vec_sort(&finder->processes, compare_processes);
    frs_vec_each(process, &finder->processes) {
        int32_t id = frs_recording_process(recording, process->process, process->number);
        finder->pids->list.items[process->process - 1].process = id;
        if (id)
            recording->processes.items[id - 1].rank = process->rank;
    }
    if (!finder->processes.count)
        frs_recording_process(recording, 0, FRS_NULL);
}

static void index_launches(struct finder *finder)
{
    struct frs_recording *recording = finder->recording;
    frs_vec_each(call, &recording->calls) {
        uint64_t key =
            frs_hash_mix(frs_hash_mix(0, recording->threads.items[call->thread - 1].process_id),
                         call->correlation);
        if (frs_action_kind(recording->apis.items[call->api].api.action) == FRS_CALL_ENQUEUE)
            frs_recording_check(recording, frs_map_put(&finder->launches, key, call->start_ns));
    }
}

struct sample {
    struct frs_recorded_op ops[SAMPLED_OPS];
    size_t count;
};

static void take_sample(const struct finder *finder, uint64_t key, struct sample *sample)
{
    const struct frs_recording *recording = finder->recording;
    for (size_t i = recording->ops.count; i-- > 0 && sample->count < SAMPLED_OPS;) {
        const struct frs_recorded_op *op = &recording->ops.items[i];
        int64_t entry = recording->locations.items[op->location].ids.process;
        if (finder->pids->list.items[entry - 1].key == key)
            sample->ops[sample->count++] = *op;
    }
}

/* Above all the ops that follow a launch of the process's with their id, and then how closely. */
static double fit(const struct finder *finder, const struct sample *sample, int32_t entry)
{
    double matches = 0, delay_ns = 0;
    for (const struct frs_recorded_op *op = sample->ops; op < sample->ops + sample->count; op++) {
        const int64_t *launch_ns =
            frs_map_find(&finder->launches, frs_hash_mix(frs_hash_mix(0, entry), op->correlation));
        if (launch_ns && *launch_ns <= op->start_ns) {
            matches++;
            delay_ns += (double)op->start_ns - (double)*launch_ns;
        }
    }
    return matches + 1 / (2 + delay_ns / SAMPLED_OPS);
}

static int32_t choose_process(struct finder *finder, const struct frs_kineto_pid *pid)
{
    size_t labelled = 0;
    frs_vec_each(process, &finder->processes)
        labelled += process->label == pid->label;
    bool goes_by_fit = finder->pids->is_interleaved && !pid->is_host && labelled != 1;
    struct sample sample = {.count = 0};
    if (goes_by_fit && !finder->launches.count)
        index_launches(finder);
    if (goes_by_fit)
        take_sample(finder, pid->key, &sample);
    int32_t best = 1;
    double best_score = -2.0 * MAX_PIDS;
    frs_vec_each(process, &finder->processes) {
        double block = (double)process->block;
        double score = goes_by_fit                    ? fit(finder, &sample, process->process)
                       : process->block <= pid->block ? block
                                                      : -block;
        if ((!labelled || process->label == pid->label) && score > best_score) {
            best = (int32_t)(process - finder->processes.items) + 1;
            best_score = score;
        }
    }
    return best;
}

void frs_kineto_find_processes(struct frs_recording *recording, struct frs_kineto_pids *pids)
{
    struct finder finder = {.recording = recording, .pids = pids};
    if (!recording->err)
        make_processes(&finder);
    frs_vec_each(pid, &pids->list) {
        if (!pid->process && !recording->err)
            pid->process = choose_process(&finder, pid);
    }
    frs_recording_note(recording, FRS_NOTE_UNKNOWN, finder.launches.count > 0,
                       "file that mixes the events of several processes; each GPU was given to the "
                       "one whose launches fit its ops best");
    frs_vec_free(&finder.processes);
    frs_map_free(&finder.launches);
    if (recording->err)
        return;
    frs_vec_each(thread, &recording->threads)
        thread->process_id = pids->list.items[thread->process_id - 1].process;
    frs_vec_each(stall, &recording->stalls)
        stall->process_id = pids->list.items[stall->process_id - 1].process;
    frs_vec_each(location, &recording->locations)
        location->ids.process = pids->list.items[location->ids.process - 1].process;
}

void frs_kineto_pids_free(struct frs_kineto_pids *pids)
{
    frs_vec_free(&pids->list);
    frs_map_free(&pids->indices);
    frs_dictionary_free(&pids->labels);
}
