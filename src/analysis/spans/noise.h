/* The tracers timerlat, osnoise and hwlat, where one record holds a span's length. */
#pragma once

#include "analysis/spans/model.h"

void act_whole(const struct hit *hit);
/* These two also keep the CPU's `noise`, which the `end` hook may read. */
void act_timerlat(const struct hit *hit);
void act_noise(const struct hit *hit);
