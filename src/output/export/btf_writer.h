/* BTF that has only the types that an export uses. It holds nothing afterwards. */
#pragma once

#include <stdio.h>

#include "event/printf/lookup.h"

/* Puts the usage's types in order. False if memory runs out. */
bool export_btf(struct usage *usage, bool big_endian, FILE *out);
