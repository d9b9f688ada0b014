/* The one thing that is read from compiled code: where each kernel's parameters lie. */
#pragma once

#include "common/dictionary.h"
#include "runtime/emulator/ptx/ptx.h"

typedef FRS_VEC(struct ptx_parameter) parameter_list;

/* All zero knows no kernel. */
struct binary_parameters {
    struct frs_dictionary names;
    FRS_VEC(parameter_list) lists; /* by the name's number */
};

/* A cubin, a fat binary or its wrapper. Compressed cubins are passed over. */
void binary_read_parameters(const char *image, struct binary_parameters *out);
