/* The kernel's clocks as they stood when it stopped, which ties each trace clock to real time. */
#include "input/dump/steps.h"

/* Before Linux 6.13 its holder's type has no name, but is known to start with a seqcount. */
static struct object find_timekeeper(struct walk *walk)
{
	const char *symbol = walk_symbol(walk, "tk_core") ? "tk_core" : "timekeeper_data";
	struct object keeper = object_member(object_named(walk, "tk_data", symbol), "timekeeper");

	if (keeper.type)
		return keeper;
	uint32_t before = object_size(object_at(walk, "seqcount_raw_spinlock", 0));

	if (!before)
		before = object_size(object_at(walk, "seqcount", 0));
	keeper = object_named(walk, "timekeeper", symbol);
	keeper.address += align_up(before, walk->memory->long_size);
	return keeper;
}

static uint64_t last_update(struct object keeper, const char *name)
{
	struct object base = object_member(keeper, name);

	return object_number(base, "base") +
	       (object_number(base, "xtime_nsec") >> (object_number(base, "shift") & 63));
}

/* The CPU's copy of a per-CPU struct in which a member is greatest. */
static struct object latest_of(struct walk *walk, const char *tag, const char *symbol,
                               const char *member)
{
	uint64_t greatest = 0;
	struct object first = object_named(walk, tag, symbol), latest = first;

	for (uint64_t cpu = 0; cpu < walk->cpu_count && walk_ok(walk); cpu++) {
		struct object copy = object_on_cpu(first, cpu);
		uint64_t value = object_number(copy, member);

		if (value >= greatest) {
			greatest = value;
			latest = copy;
		}
	}
	return latest;
}

/*
 * kernel/sched/clock.c. While sched_clock() is trusted, a constant lies between it and the
 * scheduler's clock. Once it is not, each tick reads it together with the monotonic clock.
 */
static uint64_t local_now(struct walk *walk, uint64_t scheduler, uint64_t monotonic)
{
	uint64_t misses = walk->misses, is_stable = walk_symbol(walk, "__sched_clock_stable"), now;

	if (!is_stable || !scheduler)
		return scheduler;
	if (walk_uint(walk, is_stable, 4)) {
		now = scheduler - walk_uint(walk, walk_symbol(walk, "__sched_clock_offset"), 8);
	} else {
		struct object tick =
			latest_of(walk, "sched_clock_data", "sched_clock_data", "tick_gtod");

		now = object_number(tick, "tick_raw") +
		      (monotonic - object_number(tick, "tick_gtod"));
	}
	return walk->misses == misses ? now : 0;
}

void clocks_read(struct walk *walk)
{
	uint64_t misses = walk->misses;
	struct object keeper = find_timekeeper(walk);
	uint64_t updated = last_update(keeper, "tkr_mono"), raw = last_update(keeper, "tkr_raw");
	uint64_t real = object_number(keeper, "offs_real"), tai = object_number(keeper, "offs_tai");
	uint64_t boot = object_number(keeper, "offs_boot");

	if (walk->misses != misses)
		return;
	/* The timekeeper counts in whole intervals, so the last tick may be later than it knows. */
	uint64_t now = MAX(updated, walk_uint(walk, walk_symbol(walk, "last_jiffies_update"), 8));
	/* Every tick and every switch notes the scheduler's clock in that CPU's run queue. */
	uint64_t scheduler = object_number(latest_of(walk, "rq", "runqueues", "clock"), "clock");
	const struct trace_clock clocks[ARRAY_SIZE(walk->clocks)] = {
		{ "local", local_now(walk, scheduler, now) },
		{ "global", scheduler },
		{ "perf", scheduler },
		{ "mono", now },
		{ "mono_raw", raw + (now - updated) },
		{ "boot", now + boot },
		{ "tai", now + tai },
	};

	memcpy(walk->clocks, clocks, sizeof(clocks));
	walk->real_now = now + real;
	walk->scheduler_now = scheduler;
}
