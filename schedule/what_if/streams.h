/* What-ifs about which stream work goes to, and how streams behave. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_move_to_side_stream, frs_move_to_one_stream, frs_leave_legacy_rule,
    frs_set_priority, frs_set_queue_depth;
