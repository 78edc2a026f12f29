/*
 * Ring buffer pages as a source of records. Each page is a batch, and so is each range of bytes
 * that is no page, and each flaw that the container knows of.
 */
#pragma once

#include "ring/window.h"

/* Makes it the CPU's kind of source. `ring` and `arena` must last as long as the CPU. */
bool pages_attach(struct contents_cpu *cpu, const struct ring *ring, struct arena *arena,
                  struct ftd_error *error);
