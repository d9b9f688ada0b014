/*
 * A signal does not say whether it was sent to the whole group, and a second SIGTERM makes many
 * programs skip their clean-up. So an idle process in the group tells whether it got one too.
 */
#pragma once

#include <stdbool.h>

/*
 * Block the signals first. The sentinel is a grandchild, so that the program stays our only child.
 * Returns the connection to it, or -1; it ends when that is closed.
 */
int frs_sentinel_start(void);

bool frs_sentinel_got(int sentinel, int signal_number);
