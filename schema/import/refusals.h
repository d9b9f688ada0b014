/* Says what a file is that no importer reads. */
#pragma once

#include "schema/import/formats.h"

/* Always fails, with one of the codes of frs_import(). */
int frs_refuse(const struct frs_input *input, const char *name);

/* -ENOTSUP for a real recording by this tool, such as "nvprof". */
int frs_refuse_tool(const char *tool);
