#pragma once

#include "tracer/preload/ring.h"

/* Before a call: tells the collector of the operators that it lies in, and whom it is made for. */
void frs_operators_send(struct frs_thread *thread);
