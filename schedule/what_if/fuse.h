/* The what-if that fuses runs of small kernels. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_fuse_kernels;
