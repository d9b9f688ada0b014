#pragma once

/* Finds the functions that it stands in front of. */
void frs_children_prepare(void);
