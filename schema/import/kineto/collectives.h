/* What PyTorch tells of a collective, a send or a receive, in its kernel's arguments. */
#pragma once

#include "schema/import/kineto/kineto.h"

/* The row's peer is a global rank, until the recording is written. */
void frs_kineto_read_collective(struct frs_kineto *kineto, struct frs_op_row *row);
