/*
 * What each handle was made in, which later calls do not say and a callback may not ask the driver.
 * Any thread. These take a lock, so they are not for routine calls.
 */
#pragma once

#include <stdint.h>

/* Replaces what was known of an earlier object with this handle. An owner of 0 only forgets. */
void frs_owner_set(uint64_t handle, uint64_t owner);

/* 0 if unknown. */
uint64_t frs_owner_of(uint64_t handle);
