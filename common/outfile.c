#include "common/outfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/error.h"

int64_t frs_launcher_rank(void)
{
    /* Innermost launcher first: torchrun under Slurm sets RANK, and SLURM_PROCID is its node. */
    static const char *const variables[] = {"RANK",        "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PMI_RANK",    "MV2_COMM_WORLD_RANK",  "PALS_RANKID",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < FRS_COUNT(variables); i++) {
        const char *text = getenv(variables[i]);
        if (!text)
            continue;
        char *end;
        int64_t rank = strtoll(text, &end, 10);
        if (end != text && !*end && rank >= 0)
            return rank;
    }
    return FRS_NULL;
}

static int expand_variable(const char **cursor, char text[PATH_MAX])
{
    const char *open = *cursor + 1;
    const char *close = strchr(open, '}');
    if (*open != '{' || !close)
        return frs_fail(-EINVAL, "%%q needs a variable in braces, as in %%q{JOB_ID}");
    snprintf(text, PATH_MAX, "%.*s", (int)(close - open - 1), open + 1);
    const char *value = getenv(text);
    if (!value)
        return frs_fail(-EINVAL, "the variable %s is not set", text);
    snprintf(text, PATH_MAX, "%s", value);
    *cursor = close;
    return 0;
}

/* *cursor is at the letter after a '%', and is left at the field's last character. */
static int expand_field(const char **cursor, int64_t pid, char text[PATH_MAX])
{
    switch (**cursor) {
    case 'p':
        snprintf(text, PATH_MAX, "%" PRId64, pid);
        return 0;
    case 'r':
        snprintf(text, PATH_MAX, "%" PRId64, FRS_MAX(frs_launcher_rank(), 0));
        return 0;
    case 'h':
        return gethostname(text, PATH_MAX) ? frs_fail_errno("no host name") : 0;
    case 'q':
        return expand_variable(cursor, text);
    case '%':
        snprintf(text, PATH_MAX, "%%");
        return 0;
    default:
        return frs_fail(-EINVAL, "'%%' must be followed by p, h, r, q{VARIABLE} or %%");
    }
}

int frs_outfile_expand(const char *pattern, int64_t pid, char path[PATH_MAX])
{
    if (strcmp(pattern, "-") == 0)
        return frs_fail(-EINVAL, "the output must be a file, not standard output");
    size_t used = 0;
    for (const char *cursor = pattern; *cursor; cursor++) {
        char text[PATH_MAX];
        text[0] = *cursor;
        text[1] = '\0';
        if (*cursor == '%') {
            cursor++;
            int err = expand_field(&cursor, pid, text);
            if (err) {
                frs_error_prefix("output name %s", pattern);
                return err;
            }
        }
        used += snprintf(path + used, PATH_MAX - used, "%s", text);
        if (used >= PATH_MAX)
            return frs_fail(-ENAMETOOLONG, "the output name is too long");
    }
    return used ? 0 : frs_fail(-EINVAL, "the output name is empty");
}

/* SQLite locks this file for as long as it has the log open, which a finished trace lacks. */
static bool is_being_recorded(const char *path)
{
    char index_path[PATH_MAX + 8];
    snprintf(index_path, sizeof index_path, "%s-shm", path);
    int fd = open(index_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    bool is_locked = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return is_locked;
}

int frs_outfile_check(const char *path, bool overwrite)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return frs_fail(-EINVAL, "%s is not a regular file", path);
    if (!overwrite && lstat(path, &status) == 0)
        return frs_fail(-EEXIST, "%s exists; use -f to overwrite it", path);
    if (is_being_recorded(path))
        return frs_fail(-EBUSY, "%s is still being recorded, or is unfinished and open elsewhere",
                        path);
    return 0;
}

int frs_outfile_draft(const char *stem, char draft[PATH_MAX])
{
    if (snprintf(draft, PATH_MAX, "%s.%x%" PRIx32 ".part", stem, getpid(),
                 (uint32_t)frs_now_ns()) >= PATH_MAX)
        return frs_fail(-ENAMETOOLONG, "the output name is too long");
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return frs_fail_errno("cannot write %s", stem);
    close(fd);
    return 0;
}

void frs_outfile_remove_log(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm"};
    for (size_t i = 0; i < FRS_COUNT(suffixes); i++) {
        char log_path[PATH_MAX + 8];
        snprintf(log_path, sizeof log_path, "%s%s", path, suffixes[i]);
        unlink(log_path);
    }
}

int frs_outfile_begin(struct frs_outfile *file, const char *pattern, bool overwrite)
{
    int err = frs_outfile_expand(pattern, getpid(), file->path);
    if (!err)
        err = frs_outfile_check(file->path, overwrite);
    return err ? err : frs_outfile_draft(file->path, file->draft);
}

int frs_outfile_end(struct frs_outfile *file, int err)
{
    if (!err)
        frs_outfile_remove_log(file->path);
    if (!err && rename(file->draft, file->path))
        err = frs_fail_errno("cannot write %s", file->path);
    if (err)
        unlink(file->draft);
    return err;
}
