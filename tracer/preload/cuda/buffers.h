/*
 * The buffers that CUPTI writes records into. Any thread. They are zeroed in case another profiler
 * promises CUPTI so. The tracer never does, since the promise would bind a later profiler too.
 */
#pragma once

#include "common/base.h"

/* Small, because one unfinished record holds back its whole buffer: about 1,200 kernels. */
enum {
    FRS_BUFFER_BYTES = 256 << 10
};

/* Makes the first few, so that the program's threads seldom have to. */
void frs_buffers_prepare(void);

/* NULL if memory ran out. */
uint8_t *frs_buffer_take(void);

/* Ignores a buffer that another of CUPTI's clients gave it. */
void frs_buffer_give_back(uint8_t *buffer);
