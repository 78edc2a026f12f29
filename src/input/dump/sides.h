/*
 * The side files that all buffers share, written into the contents: version, config,
 * saved_cmdlines, saved_tgids and printk_formats.
 */
#pragma once

#include "input/dump/walk.h"

void sides_write(struct walk *walk);
