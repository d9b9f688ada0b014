#include "common/claim.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/same_file.h"

/* Beyond any data, and apart from the bytes that SQLite locks. */
#define LOCKED_BYTE ((off_t)1 << 50)

const char *const frs_log_suffixes[] = {"-wal", "-shm", "-journal", NULL};

struct name {
    char text[PATH_MAX + 8];
};

static struct name beside(const char *path, const char *suffix)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%s", path, suffix);
    return name;
}

void frs_remove_log(const char *path)
{
    for (const char *const *suffix = frs_log_suffixes; *suffix; suffix++)
        unlink(beside(path, *suffix).text);
}

static int move_with_log(const char *from, const char *to)
{
    if (rename(from, to))
        return frs_fail_errno("cannot overwrite %s", from);
    for (const char *const *suffix = frs_log_suffixes; *suffix; suffix++)
        rename(beside(from, *suffix).text, beside(to, *suffix).text);
    return 0;
}

/* Returns 0 or a negative errno, and leaves no message. */
static int create(const char *path, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return fd < 0 || close(fd) ? -errno : 0;
}

int frs_make_draft(const char *stem, char draft[PATH_MAX])
{
    if (snprintf(draft, PATH_MAX, "%s.%x%" PRIx32 ".part", stem, getpid(),
                 (uint32_t)frs_now_ns()) >= PATH_MAX)
        return frs_fail(-ENAMETOOLONG, "the output name is too long");
    return create(draft, S_IRUSR | S_IWUSR) ? frs_fail_errno("cannot write %s", stem) : 0;
}

static int fail_existing(const char *path)
{
    return frs_fail(-EEXIST, "%s exists; use -f to overwrite it", path);
}

static int fail_busy(const char *path)
{
    return frs_fail(-EBUSY, "%s is still being recorded, or is unfinished and open elsewhere",
                    path);
}

/* Whether any byte is locked, from `start` on. */
static bool is_locked(const char *path, off_t start)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK, .l_start = start};
    bool found = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return found;
}

int frs_claim_check(const char *path, bool overwrite)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return frs_fail(-EINVAL, "%s is not a regular file", path);
    if (!overwrite && lstat(path, &status) == 0)
        return fail_existing(path);
    /* A database that was killed and then moved away may need its log. */
    const struct name logs[] = {beside(path, "-wal"), beside(path, "-journal")};
    for (size_t i = 0; !overwrite && i < FRS_COUNT(logs); i++) {
        if (lstat(logs[i].text, &status) == 0 && status.st_size > 0)
            return fail_existing(logs[i].text);
    }
    /* SQLite locks the log's index for as long as it has the log open. */
    if (is_locked(path, LOCKED_BYTE) || is_locked(beside(path, "-shm").text, 0))
        return fail_busy(path);
    return 0;
}

/* Returns a descriptor. On a file system with no locks, the file is only opened. */
static int open_locked(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = LOCKED_BYTE, .l_len = 1};
    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        /* A read-only file can be replaced too. */
        lock.l_type = F_RDLCK;
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (fd < 0)
        return frs_fail_errno("cannot write %s", path);
    if (fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES))
        return fd;
    close(fd);
    return fail_busy(path);
}

bool frs_claim_is_held(const struct frs_claim *claim)
{
    struct stat held;
    return claim->fd >= 0 && fstat(claim->fd, &held) == 0 && frs_path_is_file(claim->path, &held);
}

/* The user may have changed the permissions since the file was opened. */
static void close_file(struct frs_claim *claim)
{
    if (claim->fd < 0)
        return;
    frs_permissions_read(claim->fd, &claim->permissions);
    close(claim->fd);
    claim->fd = -1;
}

/* Opens the file that has the name. `status` is its. */
static int hold(struct frs_claim *claim, struct stat *status)
{
    int fd = open_locked(claim->path);
    if (fd < 0)
        return fd;
    claim->fd = fd;
    if (frs_claim_is_held(claim) && fstat(fd, status) == 0)
        return 0;
    close(fd);
    claim->fd = -1;
    return fail_busy(claim->path);
}

static int hold_new(struct frs_claim *claim, const struct frs_permissions *permissions)
{
    int err = create(claim->path, permissions ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (err)
        return err == -EEXIST ? fail_existing(claim->path)
                              : frs_fail_errno("cannot write %s", claim->path);
    struct stat status;
    if ((err = hold(claim, &status)))
        return err;
    /* Another command may have been quick enough to replace it. */
    claim->is_new = status.st_size == 0;
    if (!claim->is_new) {
        close_file(claim);
        return fail_existing(claim->path);
    }
    if (permissions)
        frs_permissions_give(claim->fd, permissions);
    frs_remove_log(claim->path);
    return 0;
}

int frs_claim_take(struct frs_claim *claim, const char *path, bool overwrite,
                   const struct frs_permissions *permissions)
{
    *claim = (struct frs_claim){.fd = -1};
    snprintf(claim->path, sizeof claim->path, "%s", path);
    int err = frs_claim_check(path, overwrite);
    if (err)
        return err;
    struct stat status;
    /* A link to nowhere has nothing to lock. */
    if (overwrite && lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && access(path, F_OK))
        unlink(path);
    err = hold_new(claim, permissions);
    if (err == -EEXIST && overwrite)
        err = hold(claim, &status);
    if (!err)
        frs_permissions_read(claim->fd, &claim->permissions);
    return err;
}

static int replace(const char *path, const char *draft)
{
    /* SQLite would apply the old file's log to the new one. */
    frs_remove_log(path);
    return rename(draft, path);
}

int frs_claim_fill(struct frs_claim *claim, const char *draft, bool waits_for_disk)
{
    int fd = open_locked(draft);
    if (fd < 0)
        return fd;
    if ((waits_for_disk && fdatasync(fd)) || replace(claim->path, draft)) {
        int err = frs_fail_errno("cannot write %s", claim->path);
        close(fd);
        return err;
    }
    close_file(claim);
    claim->fd = fd;
    claim->is_new = false;
    frs_permissions_give(fd, &claim->permissions);
    return 0;
}

int frs_claim_set_aside(struct frs_claim *claim, char aside[PATH_MAX])
{
    int err = frs_make_draft(claim->path, aside);
    if (err)
        return err;
    if ((err = move_with_log(claim->path, aside))) {
        unlink(aside);
        return err;
    }
    close_file(claim);
    err = hold_new(claim, &claim->permissions);
    if (err == -EEXIST || err == -EBUSY) {
        /* Another recording took the name in that moment, and so it has replaced the file. */
        unlink(aside);
        frs_remove_log(aside);
        return fail_busy(claim->path);
    }
    if (err)
        move_with_log(aside, claim->path);
    return err;
}

void frs_claim_put_back(struct frs_claim *claim, const char *aside)
{
    if (frs_claim_renew(claim) == 0) {
        frs_remove_log(claim->path);
        if (!aside[0] || move_with_log(aside, claim->path))
            unlink(claim->path);
    }
    close_file(claim);
}

void frs_claim_pause(struct frs_claim *claim)
{
    if (claim->fd < 0)
        return;
    claim->is_paused = fstat(claim->fd, &claim->paused_at) == 0;
    close_file(claim);
}

/* Not by its inode, whose number a FUSE file system may forget once the file is closed. */
static bool is_unchanged(const struct stat *then, const struct stat *now)
{
    return then->st_size == now->st_size && then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

int frs_claim_renew(struct frs_claim *claim)
{
    if (frs_claim_is_held(claim))
        return 0;
    close_file(claim);
    int err = hold_new(claim, &claim->permissions);
    struct stat status;
    if (err == -EEXIST && claim->is_paused && hold(claim, &status) == 0) {
        if (is_unchanged(&claim->paused_at, &status))
            err = 0;
        else
            close_file(claim);
    }
    if (err == -EEXIST || err == -EBUSY)
        return frs_fail(-EEXIST, "%s has been replaced by another file", claim->path);
    claim->is_paused &= err != 0;
    return err;
}

void frs_claim_release(struct frs_claim *claim)
{
    struct stat status;
    if (claim->is_new && frs_claim_is_held(claim) && fstat(claim->fd, &status) == 0 &&
        status.st_size == 0)
        unlink(claim->path);
    close_file(claim);
}
