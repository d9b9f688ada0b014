#include "common/locate.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/error.h"
#include "config.h"

static int own_folder(char folder[PATH_MAX])
{
    static const char anchor;
    Dl_info info;
    struct link_map *module = NULL;
    dladdr1(&anchor, &info, (void **)&module, RTLD_DL_LINKMAP);
    /* The main program has no name in the link map. */
    const char *file = module && module->l_name[0] ? module->l_name : "/proc/self/exe";
    if (!realpath(file, folder))
        return frs_fail_errno("cannot resolve %s", file);
    *strrchr(folder, '/') = '\0';
    return 0;
}

int frs_locate(const char *name, char path[PATH_MAX])
{
    /* The library folder may be two deep, as lib/x86_64-linux-gnu is. */
    static const char *const places[] = {".", ("../" FRS_LIBDIR), ("../" FRS_BINDIR),
                                         ("../../" FRS_BINDIR)};
    char folder[PATH_MAX];
    int err = own_folder(folder);
    if (err)
        return err;
    for (size_t i = 0; i < FRS_COUNT(places); i++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/%s", folder, places[i], name);
        struct stat status;
        if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) && realpath(candidate, path))
            return 0;
    }
    return frs_fail(-ENOENT, "cannot find %s in or beside %s", name, folder);
}
