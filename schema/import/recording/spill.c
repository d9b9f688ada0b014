#include "schema/import/recording/spill.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/error.h"
#include "schema/import/import.h"

int frs_scratch_file(char path[PATH_MAX])
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    snprintf(path, PATH_MAX, "%s/freshet-XXXXXX", folder);
    int fd = mkstemp(path);
    if (fd < 0)
        return frs_fail_errno("cannot write a temporary file in %s", folder);
    close(fd);
    return 0;
}

int frs_spill_add(FILE **spill, const void *item, size_t size)
{
    if (!*spill) {
        char path[PATH_MAX];
        int err = frs_scratch_file(path);
        if (err)
            return err;
        *spill = fopen(path, "w+e");
        unlink(path);
    }
    if (!*spill || fwrite(item, size, 1, *spill) != 1)
        return frs_fail_errno("cannot write a temporary file");
    return 0;
}

int frs_spill_each(FILE *spill, void *item, size_t size, int (*visit)(void *item, void *context),
                   void *context)
{
    if (!spill)
        return 0;
    if (fseek(spill, 0, SEEK_SET))
        return frs_fail_errno("cannot write a temporary file");
    int err = 0;
    while (!err && fread(item, size, 1, spill) == 1)
        err = visit(item, context);
    return ferror(spill) ? frs_fail_errno("cannot read a temporary file") : err;
}
