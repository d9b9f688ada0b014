/*
 * Reads a Chrome trace file. In one that Freshet exported, each event that stands for a row names
 * its table under the key "freshet", and has the row's columns as its arguments.
 */
#pragma once

#include "schema/import/formats.h"

frs_input_test frs_is_chrome;
frs_input_reader frs_read_chrome;
