#include "base/digits.h"

/* Each macro appends every digit to the digits so far, in the next byte up. */
#define FOURTH(d)                                                                                  \
	(d) | 0x0, (d) | 0x1000000, (d) | 0x2000000, (d) | 0x3000000, (d) | 0x4000000,             \
		(d) | 0x5000000, (d) | 0x6000000, (d) | 0x7000000, (d) | 0x8000000,                \
		(d) | 0x9000000
#define THIRD(d)                                                                                   \
	FOURTH((d) | 0x0), FOURTH((d) | 0x10000), FOURTH((d) | 0x20000), FOURTH((d) | 0x30000),    \
		FOURTH((d) | 0x40000), FOURTH((d) | 0x50000), FOURTH((d) | 0x60000),               \
		FOURTH((d) | 0x70000), FOURTH((d) | 0x80000), FOURTH((d) | 0x90000)
#define SECOND(d)                                                                                  \
	THIRD((d) | 0x0), THIRD((d) | 0x100), THIRD((d) | 0x200), THIRD((d) | 0x300),              \
		THIRD((d) | 0x400), THIRD((d) | 0x500), THIRD((d) | 0x600), THIRD((d) | 0x700),    \
		THIRD((d) | 0x800), THIRD((d) | 0x900)

const uint32_t four_digits[10000] = { SECOND(0), SECOND(1), SECOND(2), SECOND(3), SECOND(4),
	                              SECOND(5), SECOND(6), SECOND(7), SECOND(8), SECOND(9) };
