#include "tracer/collector/output_path.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/error.h"
#include "common/outfile.h"
#include "schema/database.h"

enum {
    /* Room in a path for what is added to it here. */
    SUFFIX_BYTES = 64,
    MOST_NAME_TRIES = 1000,
};

static void append(char out[PATH_MAX], const char *stem, const char *suffix)
{
    snprintf(out, PATH_MAX, "%.*s%.*s", PATH_MAX - SUFFIX_BYTES, stem, SUFFIX_BYTES - 1, suffix);
}

int frs_path_name(struct frs_output_path *target, const char *pattern)
{
    char name[PATH_MAX];
    char folder[PATH_MAX] = "";
    int err = frs_outfile_expand(pattern, target->pid, name);
    if (err)
        return err;
    if (name[0] != '/' && !getcwd(folder, sizeof folder))
        return frs_fail_errno("cannot tell the current folder");
    const char *separator = strlen(folder) > 1 ? "/" : "";
    if (snprintf(target->path, PATH_MAX, "%s%s%s", folder, separator, name) >
        PATH_MAX - 2 * SUFFIX_BYTES)
        return frs_fail(-ENAMETOOLONG, "the output name is too long");
    return 0;
}

bool frs_path_is_on_network(const char *path)
{
    /* NFS, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, PanFS, WekaFS, AFS, and FUSE for the rest. */
    static const uint32_t types[] = {0x6969,     0xff534d42, 0xfe534d42, 0x0bd00bd0,
                                     0x47504653, 0x19830326, 0x00c36400, 0xaad7aaea,
                                     0x18031977, 0x5346414f, 0x65735546};
    struct statfs system;
    if (statfs(path, &system))
        return false;
    for (size_t i = 0; i < FRS_COUNT(types); i++) {
        if ((uint32_t)system.f_type == types[i])
            return true;
    }
    return false;
}

const char *frs_path_local_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

/* The stall copy may never be written, so its name is only checked. */
static int take_name(struct frs_output_path *target, const char *path, bool overwrite,
                     const struct frs_permissions *permissions)
{
    char stall_path[PATH_MAX];
    append(stall_path, path, FRS_STALL_SUFFIX);
    int err = target->keeps_stalls ? frs_claim_check(stall_path, overwrite) : 0;
    if (!err)
        err = frs_claim_take(&target->claim, path, overwrite, permissions);
    if (!err)
        append(target->path, target->claim.path, "");
    return err;
}

static int take_free_name(struct frs_output_path *target, const char *wanted,
                          const struct frs_permissions *permissions)
{
    int err = take_name(target, wanted, false, permissions);
    for (int try = 1; (err == -EEXIST || err == -EBUSY || err == -EINVAL) && try <= MOST_NAME_TRIES;
         try++) {
        char suffix[SUFFIX_BYTES];
        char path[PATH_MAX];
        if (try == 1)
            snprintf(suffix, sizeof suffix, ".%d", target->pid);
        else
            snprintf(suffix, sizeof suffix, ".%d.%d", target->pid, try);
        append(path, wanted, suffix);
        err = take_name(target, path, false, permissions);
    }
    return err;
}

static int take_first_name(struct frs_output_path *target)
{
    if (target->clash == FRS_CLASH_ADD_PID) {
        char wanted[PATH_MAX];
        append(wanted, target->path, "");
        int err = take_free_name(target, wanted, NULL);
        target->has_other_name = strcmp(basename(target->path), basename(wanted)) != 0;
        return err;
    }
    int err = take_name(target, target->path, target->clash == FRS_CLASH_OVERWRITE, NULL);
    if (!err && !target->claim.is_new)
        err = frs_claim_set_aside(&target->claim, target->displaced);
    return err;
}

static void name_in_folder(const struct frs_output_path *target, const char *folder,
                           char name[PATH_MAX])
{
    snprintf(name, PATH_MAX, "%s/%.*s", folder, NAME_MAX, basename(target->path));
}

static int make_spool(struct frs_output_path *target, const char *folder)
{
    char stem[PATH_MAX];
    name_in_folder(target, folder, stem);
    int err = frs_make_draft(stem, target->spool);
    if (err)
        target->spool[0] = '\0';
    return err;
}

int frs_path_claim(struct frs_output_path *target, const char *spool_folder)
{
    target->claim.fd = target->stall_claim.fd = -1;
    int err = take_first_name(target);
    if (err) {
        frs_claim_release(&target->claim);
        return err;
    }
    char resolved[PATH_MAX];
    if (realpath(target->path, resolved))
        append(target->path, resolved, "");
    append(target->claim.path, target->path, "");
    target->is_on_network = frs_path_is_on_network(target->path);
    if (!spool_folder && target->is_on_network)
        spool_folder = frs_path_local_folder();
    err = spool_folder ? make_spool(target, spool_folder) : 0;
    if (err)
        frs_path_give_up(target);
    return err;
}

void frs_path_keep(struct frs_output_path *target)
{
    target->has_program = true;
    if (!target->displaced[0])
        return;
    unlink(target->displaced);
    frs_remove_log(target->displaced);
    target->displaced[0] = '\0';
}

void frs_path_unwatch_live(struct frs_output_path *target)
{
    sqlite3_close(target->live);
    target->live = NULL;
}

void frs_path_give_up(struct frs_output_path *target)
{
    frs_path_unwatch_live(target);
    frs_claim_put_back(&target->claim, target->displaced);
    frs_path_finish(target, false);
    frs_path_release(target);
}

int frs_path_sync(struct frs_output_path *target)
{
    struct stat status;
    if (fstat(target->claim.fd, &status) || status.st_nlink == 0)
        return frs_fail(-ENOENT, "%s was deleted as it was being finished", target->path);
    return fdatasync(target->claim.fd) ? frs_fail_errno("cannot write %s", target->path) : 0;
}

void frs_path_finish(struct frs_output_path *target, bool keeps_spool)
{
    frs_path_unwatch_live(target);
    if (target->spool[0] && !keeps_spool) {
        unlink(target->spool);
        frs_remove_log(target->spool);
    }
    if (target->is_on_network)
        frs_claim_pause(&target->claim);
}

int frs_path_confirm(struct frs_output_path *target)
{
    struct frs_claim *claim = &target->claim;
    struct stat status;
    /* It may have been moved, which loses nothing. */
    if (claim->fd >= 0 && fstat(claim->fd, &status) == 0 && status.st_nlink > 0)
        return 0;
    claim->is_new = false;
    if (frs_claim_renew(claim) == 0 && !claim->is_new)
        return 0;
    return frs_fail(-ENOENT, "%s was finished, but has been deleted or replaced since",
                    target->path);
}

void frs_path_release(struct frs_output_path *target)
{
    frs_claim_release(&target->claim);
    frs_claim_release(&target->stall_claim);
}

const char *frs_path_live_path(const struct frs_output_path *target)
{
    return target->spool[0] ? target->spool : target->path;
}

/* A read-only file is replaced by one that is read-only too, but not before SQLite has it open. */
void frs_path_prepare_live(struct frs_output_path *target)
{
    fchmod(target->claim.fd, target->claim.permissions.mode | S_IRUSR | S_IWUSR);
}

static int open_live(struct frs_output_path *target)
{
    /* The read opens the log. A connection that may write removes that, if it is the last. */
    int err = frs_db_open(frs_path_live_path(target), SQLITE_OPEN_READWRITE, NULL, &target->live);
    if (!err)
        err = frs_db_run(target->live, "PRAGMA synchronous = OFF; PRAGMA page_count");
    if (err) {
        frs_error_prefix("cannot read %s", frs_path_live_path(target));
        frs_path_unwatch_live(target);
    }
    return err;
}

int frs_path_watch_live(struct frs_output_path *target)
{
    int err = open_live(target);
    fchmod(target->claim.fd, target->claim.permissions.mode);
    return err;
}

bool frs_path_live_has_moved(const struct frs_output_path *target)
{
    int has_moved = 0;
    if (target->live)
        sqlite3_file_control(target->live, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}

int frs_path_copy_live(struct frs_output_path *target, const char *draft)
{
    int err = target->live ? 0 : open_live(target);
    if (err)
        return err;
    /* Unlike a copy of the bytes, this is consistent, and needs no locks of its readers. */
    sqlite3_str *sql = sqlite3_str_new(target->live);
    sqlite3_str_appendf(sql, "VACUUM INTO '%s%q'", draft[0] == '/' ? "" : "./", draft);
    if ((err = frs_db_run_built(target->live, sql)))
        frs_error_prefix("cannot copy %s", frs_path_live_path(target));
    return err;
}

int frs_path_point_to_spool(const struct frs_output_path *target, const char *draft)
{
    char host[HOST_NAME_MAX + 1] = "";
    char spool[PATH_MAX];
    if (!target->spool[0] || !realpath(target->spool, spool))
        return 0;
    gethostname(host, sizeof host);
    sqlite3 *db;
    int err = frs_db_open(draft, SQLITE_OPEN_READWRITE, "unix-none", &db);
    if (!err) {
        sqlite3_str *sql = sqlite3_str_new(db);
        sqlite3_str_appendf(sql,
                            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                            "REPLACE INTO meta VALUES ('spool', '%q:%q')",
                            host, spool);
        err = frs_db_run_built(db, sql);
    }
    sqlite3_close(db);
    return err;
}

int frs_path_draft(const struct frs_output_path *target, char draft[PATH_MAX])
{
    /* The program may have deleted the spool's folder. */
    if (target->spool[0] && frs_make_draft(target->spool, draft) == 0)
        return 0;
    return frs_make_draft(target->path, draft);
}

static int copy_file(const char *from, const char *to)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return frs_fail_errno("cannot read %s", from);
    int out = open(to, O_WRONLY | O_CLOEXEC);
    ssize_t copied = out < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(out, in, NULL, INT32_MAX);
    int err = copied < 0 ? frs_fail_errno("cannot write %s", to) : 0;
    if (out >= 0)
        close(out);
    close(in);
    return err;
}

/* `from` may lie on any file system. */
static int fill(struct frs_claim *claim, const char *from, bool waits_for_disk)
{
    char draft[PATH_MAX];
    int err = frs_make_draft(claim->path, draft);
    if (err)
        return err;
    bool is_moved = rename(from, draft) == 0;
    err = is_moved ? 0 : copy_file(from, draft);
    if (!err)
        err = frs_claim_fill(claim, draft, waits_for_disk);
    if (!is_moved)
        unlink(err ? draft : from);
    else if (err)
        rename(draft, from);
    return err;
}

static int take_stall_name(struct frs_output_path *target)
{
    char path[PATH_MAX];
    append(path, target->path, FRS_STALL_SUFFIX);
    int err = frs_claim_take(&target->stall_claim, path, target->clash == FRS_CLASH_OVERWRITE,
                             &target->claim.permissions);
    target->has_stall_copy = !err;
    return err;
}

int frs_path_publish(struct frs_output_path *target, const char *from, bool as_stall_copy)
{
    struct frs_claim *claim = as_stall_copy ? &target->stall_claim : &target->claim;
    int err =
        as_stall_copy && !target->has_stall_copy ? take_stall_name(target) : frs_claim_renew(claim);
    /* The empty trace at the start is not worth holding the program up for. */
    if (!err)
        err = fill(claim, from, target->has_program);
    /* On NFS a folder with an open file in it cannot be deleted, which would harm the program. */
    if (target->is_on_network)
        frs_claim_pause(claim);
    return err;
}

/* Who could enter the old folders is not known, so the new ones are private. */
static void make_folders(const char *path)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
}

int frs_path_regain(struct frs_output_path *target)
{
    int err = frs_claim_renew(&target->claim);
    if (err == -ENOENT) {
        make_folders(target->path);
        err = frs_claim_renew(&target->claim);
    }
    if (!err)
        return 0;
    char cause[PATH_MAX];
    char wanted[PATH_MAX];
    char local[PATH_MAX];
    snprintf(cause, sizeof cause, "%s", frs_error_message());
    append(wanted, target->path, "");
    name_in_folder(target, frs_path_local_folder(), local);
    struct frs_permissions permissions = target->claim.permissions;
    if (take_free_name(target, wanted, &permissions)) {
        permissions.mode = S_IRUSR | S_IWUSR;
        permissions.acl_bytes = 0;
        take_free_name(target, local, &permissions);
    }
    return frs_fail(err, "%s", cause);
}
