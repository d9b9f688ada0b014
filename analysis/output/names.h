/* Kernel names for people. Both return a new string, or NULL if memory ran out. */
#pragma once

/* A C++ name in full. A name that is not mangled is copied. */
char *frs_demangle(const char *name);

/* Without return type, template arguments and parameters: "at::native::reduce_kernel". */
char *frs_short_name(const char *name);
