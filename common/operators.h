/*
 * Tells the NVTX ranges that PyTorch and NCCL push for their own functions, which are operators,
 * from a program's annotations.
 */
#pragma once

#include "common/base.h"

enum {
    FRS_OPERATOR_NAME_BYTES = 1024
};

/*
 * False unless `name` is one of emit_nvtx()'s, such as "aten::relu, seq = 4, op_id = 17, sizes =
 * [[2]], input_op_ids = [(15,0)]". Gives it without the numbers that change from call to call, and
 * cut short if need be: "aten::relu, sizes = [[2]]". `name` may be NULL.
 */
bool frs_read_emitted_name(const char *name, char out[FRS_OPERATOR_NAME_BYTES]);

/* NCCL pushes a range for each of its functions, in this domain. `domain` may be NULL. */
bool frs_is_nccl_domain(const char *domain);
/* So do CUB and Thrust. None of these are the program's own annotations. */
bool frs_is_library_domain(const char *domain);
