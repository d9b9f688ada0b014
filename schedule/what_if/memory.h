/* What-ifs about how data crosses the bus: from pinned memory, or by a prefetch. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_pin, frs_prefetch;
