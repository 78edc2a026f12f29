/* How the machine ended: the time, and from printk's ring the panic's message. */
#pragma once

#include "input/dump/clocks.h"

/* Sets the contents' `crash`. */
void panic_describe(struct walk *walk, const struct clocks *clocks);
