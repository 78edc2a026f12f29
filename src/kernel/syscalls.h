/*
 * Names for the numbers in raw system call records. They come from tables in the library, and not
 * from the machine that decodes. The names are constants.
 */
#pragma once

#include <stdint.h>

/*
 * `architecture` is as uname -m or Debian spells it. NULL if it or the number is not known.
 * This searches a few hundred rows, so ask once for each number.
 */
const char *syscall_name(const char *architecture, uint32_t long_size, int64_t number);

/* "ENOENT" for 2; NULL if there is no such error. An unknown architecture, "", counts as most do.
 */
const char *errno_name(const char *architecture, int number);
