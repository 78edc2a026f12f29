/*
 * The blk tracer's records (blktrace_api.h). The kernel has no format for them, so
 * input/fit/blktrace.c writes one. A record's action has what happened in its low half, and
 * categories above that.
 */
#pragma once

#include <stdint.h>

#define BLK_ACTION(action) ((action)&0xffff & ~BLK_HAS_CGROUP)
#define BLK_HAS_CGROUP 0x100U /* the data starts with its ID */
#define BLK_SECTOR_BITS 9

enum blk_action {
	BLK_REQUEUE = 6,
	BLK_ISSUE,
	BLK_COMPLETE,
	BLK_PLUG,
	BLK_UNPLUG,
	BLK_UNPLUG_TIMER,
	BLK_INSERT,
	BLK_SPLIT,
	BLK_BOUNCE,
	BLK_REMAP,
};

#define BLK_CATEGORY(bit) (0x10000ULL << (bit))
#define BLK_WRITE BLK_CATEGORY(1)
#define BLK_FLUSH BLK_CATEGORY(2)
#define BLK_SYNC BLK_CATEGORY(3)
#define BLK_PASSTHROUGH BLK_CATEGORY(9)
#define BLK_NOTIFY BLK_CATEGORY(10)
#define BLK_AHEAD BLK_CATEGORY(11)
#define BLK_META BLK_CATEGORY(12)
#define BLK_DISCARD BLK_CATEGORY(13)
#define BLK_FUA BLK_CATEGORY(15)
#define BLK_ZONE_APPEND BLK_CATEGORY(16)
#define BLK_ZONE_COMMANDS (BLK_CATEGORY(22) - BLK_CATEGORY(17))
#define BLK_WRITE_ZEROES BLK_CATEGORY(22)
