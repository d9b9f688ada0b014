#pragma once

/* Sends the command line, rank and settings. */
void frs_describe_process(void);
