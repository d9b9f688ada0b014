#pragma once

#include <stdint.h>
#include <time.h>

#define FRS_NS_PER_US INT64_C(1000)
#define FRS_NS_PER_MS INT64_C(1000000)
#define FRS_NS_PER_S INT64_C(1000000000)

static inline int64_t frs_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * FRS_NS_PER_S + now.tv_nsec;
}

/* The clock of every host stamp. */
static inline int64_t frs_now_ns(void)
{
    return frs_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec frs_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / FRS_NS_PER_S, .tv_nsec = ns % FRS_NS_PER_S};
}

/* May return early, on a signal. */
static inline void frs_sleep_ns(int64_t ns)
{
    struct timespec span = frs_timespec(ns);
    nanosleep(&span, NULL);
}
