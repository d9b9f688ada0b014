/*
 * Two functions of PyTorch's that the preload stands in front of, to learn what no callback tells.
 * Their names hold their signatures, so a release with other ones is left alone. Until they are
 * started, and after a stop, they only pass calls on.
 */
#pragma once

void frs_torch_hooks_start(void);
/* In a forked child. */
void frs_torch_hooks_stop(void);
