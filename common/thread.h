#pragma once

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "common/error.h"

/* Starts a thread with every signal blocked, so that no handler ever runs on it. */
static inline int frs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? frs_fail(-cause, "cannot start a thread: %s", strerror(cause)) : 0;
}
