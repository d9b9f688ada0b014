/* CUPTI's driver-domain callbacks, each pair of which becomes a call. */
#pragma once

#include "tracer/preload/cuda/library.h"

/* Enables the callback of every traced function that this CUPTI knows. */
int frs_calls_enable(void);

/* Keeps errno. */
void frs_calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

/* A module is about to be unloaded, perhaps by no call that is traced. */
void frs_calls_on_unload(void);
