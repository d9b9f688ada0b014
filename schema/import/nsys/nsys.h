/*
 * Reads a Nsight Systems SQLite export. Such a file holds the environment and often secrets, so a
 * string is taken only for a row that is kept.
 */
#pragma once

#include "schema/import/formats.h"

frs_input_test frs_is_nsys;
frs_input_reader frs_read_nsys;
