#pragma once

#include <limits.h>

/*
 * Finds one of Freshet's own files ("freshet", "libfreshet-trace.so") from where the calling
 * program or library lies, in a build folder or an installed tree, which may have been moved.
 */
int frs_locate(const char *name, char path[PATH_MAX]);
