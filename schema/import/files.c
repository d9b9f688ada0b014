#include "schema/import/files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Drafts, what SQLite keeps beside a database, and what macOS and Windows keep beside any file. */
bool frs_is_litter(const char *path)
{
    return fnmatch("@(.|..|._*|Thumbs.db|*.part|*-wal|*-shm|*-journal)", basename(path),
                   FNM_EXTMATCH) == 0;
}

static int is_candidate(const struct dirent *entry)
{
    return !frs_is_litter(entry->d_name);
}

static int add_path(struct frs_file_list *list, const char *path, size_t root_length);

static int add_folder(struct frs_file_list *list, const char *folder, size_t root_length)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_candidate, versionsort);
    if (count < 0)
        return frs_fail_errno("cannot read %s", folder);
    int err = 0;
    for (int i = 0; i < count; i++) {
        char *path = NULL;
        if (!err && asprintf(&path, "%s/%s", folder, entries[i]->d_name) < 0) {
            err = frs_fail_memory();
        } else if (!err) {
            err = add_path(list, path, root_length);
            free(path);
        }
        free(entries[i]);
    }
    free(entries);
    return err;
}

/* `root_length` is that of the folder that was named, with its slash; 0 for a named path. */
static int add_path(struct frs_file_list *list, const char *path, size_t root_length)
{
    struct stat status;
    /* A link to nothing is listed, and judged when it is read. */
    if (stat(path, &status) && (!root_length || lstat(path, &status)))
        return frs_fail_errno("cannot read %s", path);
    bool is_hidden = root_length && *basename(path) == '.';
    uint64_t identity = frs_hash_mix(frs_hash_mix(0, status.st_dev), status.st_ino);
    if (frs_map_find(&list->seen, identity))
        return 0;
    if (!is_hidden && frs_map_put(&list->seen, identity, true))
        return -ENOMEM;
    if (S_ISDIR(status.st_mode) && !is_hidden)
        return add_folder(list, path, root_length ? root_length : strlen(path) + 1);
    char *copy = strdup(path);
    if (copy && !frs_vec_push(&list->files, (struct frs_listed_file){copy, copy + root_length,
                                                                     root_length > 0, is_hidden}))
        return 0;
    free(copy);
    return frs_fail_memory();
}

int frs_list_files(struct frs_file_list *list, const char *input)
{
    size_t count = list->files.count;
    bool is_standard_input = strcmp(input, "-") == 0;
    int err = add_path(list, is_standard_input ? "/dev/stdin" : input, 0);
    if (is_standard_input && list->files.count > count)
        list->files.items[count].name = "standard input";
    return err;
}

void frs_file_list_free(struct frs_file_list *list)
{
    frs_vec_each(file, &list->files)
        free(file->path);
    frs_vec_free(&list->files);
    frs_map_free(&list->seen);
}
