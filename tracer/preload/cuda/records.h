/* Reads CUPTI's activity records. */
#pragma once

#include "common/base.h"

/* Reports each record in a buffer. Returns how many of them were ops. */
size_t frs_records_report(uint8_t *buffer, size_t size);
