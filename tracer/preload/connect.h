#pragma once

/* Fills in all of frs_guest but its state. `command` is the freshet program, or "". */
int frs_connect(const char *command);
