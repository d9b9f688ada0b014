/*
 * An allocator for SQLite, which makes thousands of small allocations for one small database. Under
 * AddressSanitizer those would take most of an input's time. A use after free is still seen.
 */
#pragma once

/* Call it before any other use of SQLite. Memory is used again only once all of it is free. */
void frs_fuzz_give_sqlite_an_arena(void);
