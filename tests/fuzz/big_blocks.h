/*
 * The library reserves buffers of megabytes and touches little of them, while AddressSanitizer pays
 * for every byte. So the linker sends its allocations here, and big blocks are used again.
 * They keep their red zones. For one thread only.
 */
#pragma once

#include <stdbool.h>

/* False if one has leaked, which LeakSanitizer cannot see. */
bool big_blocks_are_free(void);
