/* Proposes fixes for a host that does not keep up: with its launches or with its input. */
#pragma once

#include "analysis/advise/fix.h"

void frs_propose_graph(struct frs_advice *advice);
void frs_propose_hidden_input(struct frs_advice *advice);
