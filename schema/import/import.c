/* Lists the inputs, makes a trace of each that is not one yet, and merges those. */
#include "schema/import/import.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/import/formats.h"
#include "schema/import/freshet/merge.h"
#include "schema/trace.h"

/* The share of the work that is done before the merge. */
#define SHARE_OF_CONVERTING 0.85

struct file {
    char *path;
    bool is_from_folder;
};

struct job {
    FRS_VEC(struct file) files;
    FRS_VEC(struct frs_merge_input) traces;
    struct frs_map seen; /* device and inode */
    struct frs_import_options options;
    double share_done;
    double share_at_hand;
};

/* A file that is named twice is taken once. */
static int add_file(struct job *job, const char *path, const struct stat *status,
                    bool is_from_folder)
{
    uint64_t identity = frs_hash_mix(frs_hash_mix(0, status->st_dev), status->st_ino);
    if (frs_map_find(&job->seen, identity))
        return 0;
    struct file file = {strdup(path), is_from_folder};
    if (file.path && !frs_vec_push(&job->files, file))
        return frs_map_put(&job->seen, identity, true);
    free(file.path);
    return frs_fail_memory();
}

/* Not hidden files, drafts, or what SQLite keeps beside a database. */
static int is_candidate(const struct dirent *entry)
{
    return fnmatch("@(.*|*.part|*-wal|*-shm|*-journal)", entry->d_name, FNM_EXTMATCH) != 0;
}

static int add_folder(struct job *job, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_candidate, versionsort);
    if (count < 0)
        return frs_fail_errno("cannot read %s", folder);
    int err = 0;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        struct stat status;
        if (!err)
            err = stat(path, &status) ? frs_fail_errno("cannot read %s", path)
                                      : add_file(job, path, &status, true);
        free(entries[i]);
    }
    free(entries);
    return err;
}

static int list_files(struct job *job, const char *const *inputs, size_t count)
{
    struct stat status;
    int err = 0;
    for (size_t i = 0; !err && i < count; i++) {
        if (stat(inputs[i], &status))
            err = frs_fail_errno("cannot read %s", inputs[i]);
        else if (S_ISDIR(status.st_mode))
            err = add_folder(job, inputs[i]);
        else
            err = add_file(job, inputs[i], &status, false);
    }
    return err;
}

static void free_files(struct job *job)
{
    frs_vec_each(file, &job->files)
        free(file->path);
    frs_vec_free(&job->files);
    frs_map_free(&job->seen);
}

/* 0 for a Freshet trace, and -EMEDIUMTYPE for a file that may be converted. */
static int probe(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return -EMEDIUMTYPE;
    struct frs_trace *trace;
    int err = frs_trace_open(path, &trace);
    if (!err)
        frs_trace_close(trace);
    return err;
}

static int step_within(double fraction, void *context)
{
    struct job *job = context;
    return job->options.watcher.step(job->share_done + job->share_at_hand * fraction,
                                     job->options.watcher.context);
}

static struct frs_import_options options_within(struct job *job)
{
    struct frs_import_options options = job->options;
    options.watcher = (struct frs_watcher){step_within, job};
    return options;
}

static int add_trace(struct job *job, const struct file *file)
{
    struct stat status;
    if (file->is_from_folder && (stat(file->path, &status) || !S_ISREG(status.st_mode)))
        return frs_fail(-EMEDIUMTYPE, "%s is no regular file", file->path);
    int err = frs_vec_reserve(&job->traces, job->traces.count + 1);
    if (!err)
        err = probe(file->path);
    if (!err)
        return frs_vec_push(&job->traces, (struct frs_merge_input){file->path, file->path});
    char path[PATH_MAX];
    if (err != -EMEDIUMTYPE || (err = frs_scratch_file(path)))
        return err;
    struct frs_merge_input trace = {strdup(path), file->path};
    err = trace.path ? frs_convert(file->path, path, options_within(job)) : frs_fail_memory();
    if (!err) {
        job->traces.items[job->traces.count++] = trace;
        return 0;
    }
    unlink(path);
    free(trace.path);
    return err;
}

/* A folder may hold other things, but a rank that cannot be read leaves a hole. */
static void add_traces(struct job *job, struct frs_recording *recording)
{
    job->share_at_hand = SHARE_OF_CONVERTING / (double)FRS_MAX(job->files.count, 1);
    frs_vec_each(file, &job->files) {
        if (!frs_recording_step(recording, 0))
            return;
        int err = add_trace(job, file);
        job->share_done += job->share_at_hand;
        if (!file->is_from_folder || (err != -EMEDIUMTYPE && err != -ENODATA && err != -EBADMSG)) {
            if (!frs_recording_check(recording, err))
                return;
            continue;
        }
        const char *message = frs_error_message();
        size_t folder_length = basename(file->path) - file->path;
        message += strncmp(message, file->path, folder_length) == 0 ? folder_length : 0;
        bool is_hole = err == -EBADMSG && fnmatch("*.@(json|sqlite|db)*", basename(file->path),
                                                  FNM_EXTMATCH) != FNM_NOMATCH;
        frs_recording_note(recording, is_hole ? FRS_NOTE_PROBLEM : FRS_NOTE_SKIPPED, 1, "%s",
                           message);
    }
}

static int merge(struct job *job, const char *first_input, const char *draft)
{
    struct frs_recording recording;
    frs_recording_begin(&recording, draft, "freshet", options_within(job));
    add_traces(job, &recording);
    if (!recording.err && !job->traces.count) {
        if (!job->files.count)
            frs_error_set("it is empty");
        frs_error_prefix("there is no trace in the folder %s", first_input);
        recording.err = -EMEDIUMTYPE;
    }
    job->share_at_hand = 1 - job->share_done;
    if (!recording.err)
        frs_merge_traces(&recording, job->traces.items, job->traces.count,
                         job->options.estimate_clocks);
    return frs_recording_end(&recording);
}

int frs_import(const char *const *inputs, size_t input_count, const char *draft,
               struct frs_import_options options)
{
    struct job job = {.options = options};
    int err = list_files(&job, inputs, input_count);
    bool is_single = !err && job.files.count == 1 && !job.files.items->is_from_folder;
    if (is_single && probe(job.files.items->path) == -EMEDIUMTYPE)
        err = frs_convert(job.files.items->path, draft, options);
    else if (!err)
        err = merge(&job, inputs[0], draft);

    frs_vec_each(trace, &job.traces) {
        if (trace->path != trace->name) {
            unlink(trace->path);
            free(trace->path);
        }
    }
    frs_vec_free(&job.traces);
    free_files(&job);
    return err;
}

int frs_import_visit_files(const char *input, int (*visit)(const char *path, void *context),
                           void *context)
{
    struct job job = {0};
    int err = list_files(&job, &input, 1);
    for (size_t i = 0; !err && i < job.files.count; i++)
        err = visit(job.files.items[i].path, context);
    free_files(&job);
    return err;
}
