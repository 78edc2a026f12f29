/*
 * Perfetto reads the bits of prev_state by the kernel's release, and knows three encodings. This
 * picks the release to tell it, and puts the states of other kernels into that release's encoding.
 * Nothing here keeps any state.
 */
#pragma once

#include "base/text.h"
#include "kernel/facts.h"

/* Appends nothing if Perfetto is best left to assume its default, which is 4.4. */
void put_release(const struct facts *facts, struct text *out);

/* `letters` are as the kernel prints them: "R+", "D|K". Not for QUIRK_REPORTED_TASK_STATES. */
uint64_t old_state_bits(const struct facts *facts, struct view letters);
