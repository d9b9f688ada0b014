/* What-ifs that make ops or the host faster or slower. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_scale_ops, frs_scale_host;
