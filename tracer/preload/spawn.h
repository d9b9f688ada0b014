#pragma once

/* Starts `freshet collect` on this listening socket. */
int frs_spawn_collector(const char *command, int listener);
