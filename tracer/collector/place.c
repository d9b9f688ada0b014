#include "tracer/collector/place.h"

#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/error.h"
#include "common/outfile.h"

enum {
    /* Room in a path for what is added to it here. */
    SUFFIX_BYTES = 64,
    MOST_NAME_TRIES = 1000,
};

static int create(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return frs_fail_errno("cannot write %s", path);
    close(fd);
    return 0;
}

static void append(char out[PATH_MAX], const char *stem, const char *suffix)
{
    snprintf(out, PATH_MAX, "%.*s%.*s", PATH_MAX - SUFFIX_BYTES, stem, SUFFIX_BYTES - 1, suffix);
}

int frs_place_name(struct frs_place *place, const char *pattern, pid_t pid)
{
    *place = (struct frs_place){0};
    char name[PATH_MAX];
    char folder[PATH_MAX] = "";
    int err = frs_outfile_expand(pattern, pid, name);
    if (err)
        return err;
    if (name[0] != '/' && !getcwd(folder, sizeof folder))
        return frs_fail_errno("cannot tell the current folder");
    const char *separator = strlen(folder) > 1 ? "/" : "";
    if (snprintf(place->path, PATH_MAX, "%s%s%s", folder, separator, name) >
        PATH_MAX - 2 * SUFFIX_BYTES)
        return frs_fail(-ENAMETOOLONG, "the output name is too long");
    return 0;
}

static int claim_free_name(struct frs_place *place, pid_t pid)
{
    char stem[PATH_MAX];
    append(stem, place->path, "");
    int err = create(place->path);
    for (int try = 1; err == -EEXIST && try <= MOST_NAME_TRIES; try++) {
        char suffix[SUFFIX_BYTES];
        if (try == 1)
            snprintf(suffix, sizeof suffix, ".%d", pid);
        else
            snprintf(suffix, sizeof suffix, ".%d.%d", pid, try);
        append(place->path, stem, suffix);
        err = create(place->path);
    }
    return err;
}

static int claim_name(struct frs_place *place, bool overwrite)
{
    struct stat status;
    if (lstat(place->path, &status))
        return create(place->path);
    char aside[PATH_MAX];
    int err = frs_outfile_check(place->path, overwrite);
    if (!err)
        err = frs_outfile_draft(place->path, aside);
    if (err)
        return err;
    if (rename(place->path, aside)) {
        err = frs_fail_errno("cannot overwrite %s", place->path);
        unlink(aside);
        return err;
    }
    err = create(place->path);
    if (err)
        rename(aside, place->path);
    else
        append(place->displaced, aside, "");
    return err;
}

bool frs_place_is_on_network(const char *path)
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

const char *frs_place_local_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

static int make_spool(struct frs_place *place, const char *folder)
{
    char path[PATH_MAX];
    char stem[PATH_MAX];
    append(path, place->path, "");
    snprintf(stem, sizeof stem, "%s/%s", folder, basename(path));
    int err = frs_outfile_draft(stem, place->spool);
    if (err)
        place->spool[0] = '\0';
    return err;
}

int frs_place_claim(struct frs_place *place, enum frs_name_clash clash, pid_t pid,
                    const char *spool_folder)
{
    int err = clash == FRS_CLASH_ADD_PID ? claim_free_name(place, pid)
                                         : claim_name(place, clash == FRS_CLASH_OVERWRITE);
    if (err)
        return err;
    char resolved[PATH_MAX];
    if (realpath(place->path, resolved))
        append(place->path, resolved, "");
    frs_outfile_remove_log(place->path);
    if (!spool_folder && frs_place_is_on_network(place->path))
        spool_folder = frs_place_local_folder();
    err = spool_folder ? make_spool(place, spool_folder) : 0;
    if (err)
        frs_place_give_up(place);
    return err;
}

void frs_place_keep(struct frs_place *place)
{
    if (place->displaced[0])
        unlink(place->displaced);
    place->displaced[0] = '\0';
}

void frs_place_give_up(struct frs_place *place)
{
    if (place->spool[0]) {
        unlink(place->spool);
        frs_outfile_remove_log(place->spool);
    }
    frs_outfile_remove_log(place->path);
    if (!place->displaced[0] || rename(place->displaced, place->path))
        unlink(place->path);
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
    int err = copied < 0 || fsync(out) ? frs_fail_errno("cannot write %s", to) : 0;
    if (out >= 0)
        close(out);
    close(in);
    return err;
}

int frs_place_publish(const char *from, const char *to)
{
    if (rename(from, to) == 0)
        return 0;
    if (errno != EXDEV)
        return frs_fail_errno("cannot write %s", to);
    char draft[PATH_MAX];
    int err = frs_outfile_draft(to, draft);
    if (err)
        return err;
    err = copy_file(from, draft);
    if (!err && rename(draft, to))
        err = frs_fail_errno("cannot write %s", to);
    unlink(err ? draft : from);
    return err;
}

int frs_place_copy_live(const char *from, const char *to)
{
    /* Unlike a copy of the bytes, this is consistent, and needs no locks of its readers. */
    sqlite3 *db;
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", to);
    int err = 0;
    if (sqlite3_open_v2(from, &db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK || !sql ||
        sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        err = frs_fail(-EIO, "cannot copy %s: %s", from, sqlite3_errmsg(db));
    sqlite3_free(sql);
    sqlite3_close(db);
    return err;
}
