#pragma once

#include "analysis/output/table.h"
#include "replay/session/result.h"

int frs_replay_result_print(const struct frs_replay_result *result, enum frs_format format);
