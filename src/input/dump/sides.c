#include <inttypes.h>

#include "base/lines.h"
#include "input/dump/steps.h"
#include "kernel/facts.h"

#define MAX_PID (1U << 22) /* the kernel's PID_MAX_LIMIT */
#define MAX_STRINGS (1U << 20)
#define STRING_SIZE 4096

static void write_version(struct walk *walk)
{
	struct view release = value_after(walk->memory->vmcoreinfo, "OSRELEASE=");

	walk_put_string(walk, walk_symbol(walk, "linux_banner"), STRING_SIZE);
	if (!walk->text.count)
		walk_put(walk, release);
}

/* The clock that counts jiffies knows how long one is. */
static void write_config(struct walk *walk)
{
	struct object clock = object_named(walk, "clocksource", "clocksource_jiffies");
	uint64_t tick = object_number(clock, "mult") >> (object_number(clock, "shift") & 31);

	if (tick)
		walk_print(walk, "CONFIG_HZ=%llu\n", (NS_PER_SECOND + tick / 2) / tick);
}

/* __trace_find_cmdline(): a name counts only while the two maps agree on it. */
static void write_cmdlines(struct walk *walk)
{
	uint64_t misses = walk->misses;
	struct object saved = object_behind(walk, "saved_cmdlines_buffer", "savedcmd");
	uint64_t count = MIN(object_number(saved, "cmdline_num"), MAX_PID);
	uint64_t pids = object_length(object_member(saved, "map_pid_to_cmdline"));
	uint64_t names = object_characters(saved, "saved_cmdlines");
	char name[COMM_SIZE];

	for (uint64_t i = 0; i < count && pids > 1 && walk_ok(walk); i++) {
		uint64_t pid = object_number(object_element(saved, "map_cmdline_to_pid", i), "");

		if (pid && pid <= INT32_MAX &&
		    object_number(object_element(saved, "map_pid_to_cmdline", pid % (pids - 1)),
		                  "") == i &&
		    walk_string(walk, names + i * COMM_SIZE, name, sizeof(name))[0])
			walk_print(walk, "%" PRIu64 " %s\n", pid, name);
	}
	walk_warn_if_missed(walk, misses, "some tasks' names");
}

/* The map is mostly zeros, and a dump may rightly leave those out. */
static void write_tgids(struct walk *walk)
{
	uint64_t map = walk_long(walk, walk_symbol(walk, "tgid_map"));
	uint64_t last = walk_symbol(walk, "tgid_map_max");
	uint64_t size = 4 * (MIN(last ? walk_long(walk, last) : 0x8000, MAX_PID) + 1);
	uint8_t block[MEMORY_BLOCK];

	for (uint64_t done = 0, part; map && map % 4 == 0 && done < size && walk_ok(walk);
	     done += part) {
		part = block_part(map + done, size - done);
		walk_read(walk, map + done, block, (size_t)part);
		if (all_zero(block, (size_t)part))
			continue;
		for (size_t at = 0; at < part; at += 4) {
			uint32_t tgid = load32(block + at, walk->memory->big_endian);

			if (tgid)
				walk_print(walk, "%" PRIu64 " %" PRIu32 "\n", (done + at) / 4,
				           tgid);
		}
	}
}

static void write_printk_format(struct walk *walk, uint64_t address, struct arena *spare)
{
	uint64_t misses = walk->misses;
	char text[STRING_SIZE];

	if (!address)
		return;
	walk_string(walk, address, text, sizeof(text));
	if (walk->misses != misses)
		return;
	struct view line = strings_make_line(spare, address, view_of(text));

	if (!line.data)
		walk_no_memory(walk);
	walk_put(walk, line);
	walk_put(walk, view_of("\n"));
}

static void write_printk_formats(struct walk *walk)
{
	static const char *const sections[][2] = {
		{ "__start___trace_bprintk_fmt", "__stop___trace_bprintk_fmt" },
		{ "__start___tracepoint_str", "__stop___tracepoint_str" },
	};
	uint64_t misses = walk->misses;
	CLEANUP(arena_free) struct arena spare = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		uint64_t at = walk_symbol(walk, sections[i][0]),
			 end = walk_symbol(walk, sections[i][1]);

		for (end = MIN(end, at + MAX_STRINGS); at && at < end && walk_ok(walk);
		     at += walk->memory->long_size)
			write_printk_format(walk, walk_long(walk, at), &spare);
	}
	FOR_EACH_ENTRY (format, linked_list_named(walk, "trace_bprintk_fmt_list",
	                                          "trace_bprintk_fmt", "list"))
		write_printk_format(walk, object_number(format, "fmt"), &spare);
	walk_warn_if_missed(walk, misses, "some trace_printk() formats");
}

void sides_write(struct walk *walk)
{
	static const struct {
		enum side side;
		void (*write)(struct walk *walk);
	} writers[] = {
		{ SIDE_VERSION, write_version },
		{ SIDE_CONFIG, write_config },
		{ SIDE_CMDLINES, write_cmdlines },
		{ SIDE_TGIDS, write_tgids },
		{ SIDE_PRINTK_FORMATS, write_printk_formats },
	};

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		writers[i].write(walk);
		walk->contents->sides[writers[i].side] = walk_take_text(walk);
	}
}
