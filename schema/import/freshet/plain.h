/* Reads back a plain SQLite export. Columns and views that Freshet works out itself are ignored. */
#pragma once

#include "schema/import/formats.h"

frs_input_test frs_is_plain;
frs_input_reader frs_read_plain;
