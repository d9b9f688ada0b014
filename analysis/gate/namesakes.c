#include "analysis/gate/namesakes.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/same_file.h"

struct span {
    int64_t start_ns; /* on the wall clock */
    int64_t end_ns;
};

/* The number in NAME.PID or NAME.PID.N, or 0. */
static int64_t pid_in(const char *file, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(file, name, length) != 0 || file[length] != '.')
        return 0;
    const char *suffix = file + length + 1;
    return suffix[strspn(suffix, "0123456789.")] ? 0 : strtoll(suffix, NULL, 10);
}

/* False unless it is a recording, and of this process if `pid` is not 0. */
static bool read_span(const char *path, int64_t pid, struct span *span)
{
    struct stat status;
    struct frs_trace *trace;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || frs_trace_open(path, &trace))
        return false;
    const struct frs_process_row *first = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    bool is_other = pid && frs_trace_count(trace, FRS_TABLE_PROCESSES) && first->pid != pid;
    span->start_ns = frs_trace_meta_int(trace, "origin_unix_ns");
    int64_t length_ns = FRS_MAX(frs_trace_meta_int(trace, "end_ns"), 0);
    frs_trace_close(trace);
    return !is_other && span->start_ns != FRS_NULL &&
           !__builtin_add_overflow(span->start_ns, length_ns, &span->end_ns);
}

static bool is_given(const char *const *given, const char *path)
{
    for (; *given; given++) {
        if (frs_is_same_file(*given, path))
            return true;
    }
    return false;
}

void frs_doubt_namesakes(struct frs_findings *findings, const char *path, const char *const *given)
{
    const char *name = basename(path);
    char other[PATH_MAX];
    snprintf(other, sizeof other, "%.*s.", (int)(name - path), path);
    DIR *folder = opendir(other);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int64_t pid = pid_in(entry->d_name, name);
        if (!pid)
            continue;
        snprintf(other, sizeof other, "%.*s%s", (int)(name - path), path, entry->d_name);
        struct span ours, theirs;
        if (is_given(given, other) || !read_span(other, pid, &theirs) || !read_span(path, 0, &ours))
            continue;
        /* One that starts at the same moment is a copy. */
        if (theirs.end_ns < ours.start_ns || theirs.start_ns == ours.start_ns)
            continue;
        frs_findings_doubt(
            findings,
            "%s may be stale or lack a worker: a later process found the name taken, "
            "and wrote %s; give the folder of a run's traces, or remove the one "
            "that is not meant",
            path, other);
        break;
    }
    closedir(folder);
}
