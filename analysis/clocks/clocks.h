/* How far hosts' clocks are apart, from collectives, which end at one moment on every rank. */
#pragma once

#include "schema/import/import.h"

frs_clock_estimator frs_estimate_clocks;
