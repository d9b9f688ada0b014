#pragma once

/* Told now and then how far long work is, from 0 to 1. A negative errno from `step` ends it. */
struct frs_watcher {
    int (*step)(double fraction, void *context);
    void *context;
};
