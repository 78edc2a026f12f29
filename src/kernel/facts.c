#include "kernel/facts.h"

#include "base/lines.h"

static const struct clock {
	const char *name;
	bool is_ns;
} clocks[] = {
	{ "local", true },    { "global", true },   { "counter", false }, { "uptime", false },
	{ "perf", true },     { "mono", true },     { "mono_raw", true }, { "boot", true },
	{ "tai", true },      { "x86-tsc", false }, { "ppc-tb", false },  { "s390-tod", false },
	{ "tsc2nsec", true },
};

static const struct clock *find_clock(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (span_is(name, clocks[i].name))
			return &clocks[i];
	}
	return NULL;
}

/* trace_clock lists every clock, with the one in use in brackets. */
static bool load_clock(struct facts *facts, struct contents *contents, const char *given,
                       struct ftd_error *error)
{
	struct span name = given ? span_of(given) : trim(contents->sides[SIDE_CLOCK]), before;

	if (name.size && memchr(name.data, '[', name.size)) {
		struct span rest = name;

		take_until(&rest, '[', &before);
		take_until(&rest, ']', &name);
	}
	const struct clock *clock = name.size ? find_clock(name) : &clocks[0];

	if (given && !clock)
		return error_set(
			error, FTD_ERR_USAGE,
			"no clock is called '%s'; use local, global, perf, mono, mono_raw, boot, tai, counter, uptime, x86-tsc or ppc-tb",
			given);
	facts->clock = clock ? clock->name : arena_copy(&contents->arena, name);
	facts->clock_is_ns = (clock && clock->is_ns) || contents->time_map.multiplier;
	if (!clock && facts->clock)
		contents_warn(
			contents,
			"the clock '%.40s' is not known, so times print as counts; use " OPTION(
				clock),
			facts->clock);
	return facts->clock || error_no_memory(error);
}

static uint32_t parse_version(struct span word)
{
	uint64_t major, minor, patch = 0;

	if (!take_number(&word, 10, &major) || !take_prefix(&word, ".") ||
	    !take_number(&word, 10, &minor) || major > 999 || minor > 999)
		return 0;
	if (take_prefix(&word, "."))
		take_number(&word, 10, &patch);
	return (uint32_t)LINUX(major, minor, MIN(patch, 999));
}

/* Debian calls 6.1.176 "6.1.0-50", and gives the real number further on. */
static uint32_t with_patch_level(uint32_t version, struct span rest)
{
	struct span word;

	while (version % 1000 == 0 && take_until(&rest, ' ', &word)) {
		if (parse_version(word) / 1000 == version / 1000)
			version = parse_version(word);
	}
	return version;
}

/* As in 6.1.0-50-rt-amd64, 6.6.15-rt22 and 5.14.0-427.el9.x86_64; but not in 6.8.0-virt. */
static unsigned flavors_of(struct span release)
{
	unsigned flavors = 0;

	for (size_t i = 1; i < release.size; i++) {
		struct span rest = span_after(release, i);
		unsigned flavor = take_prefix(&rest, "rt") || take_prefix(&rest, "realtime")
		                          ? FLAVOR_REALTIME
		                  : take_prefix(&rest, "el") ? FLAVOR_RED_HAT
		                                             : 0;

		if (!is_letter(release.data[i - 1]) && !(rest.size && is_letter(rest.data[0])))
			flavors |= flavor;
	}
	return flavors;
}

/* Both /proc/version and uname put the release third. A file may also hold nothing else. */
static bool load_version(struct facts *facts, struct contents *contents, const char *given,
                         struct ftd_error *error)
{
	struct span rest = trim(given ? span_of(given) : contents->sides[SIDE_VERSION]), word;

	facts->release = "";
	for (unsigned i = 0; take_until(&rest, ' ', &word); i++) {
		uint32_t version = i == 1 ? 0 : parse_version(word);

		if (version) {
			facts->machine.version = with_patch_level(version, rest);
			facts->machine.flavors = flavors_of(word);
			facts->release = arena_copy(&contents->arena, trim(word));
			return facts->release || error_no_memory(error);
		}
	}
	return !given || error_set(error, FTD_ERR_USAGE,
	                           "'%s' is not a kernel version; write it like 6.1", given);
}

static bool take_pid(struct span *line, uint64_t *pid)
{
	while (take_prefix(line, " "))
		;
	return take_number(line, 10, pid) && *pid <= INT32_MAX &&
	       (take_prefix(line, " ") || take_prefix(line, "\t"));
}

static bool load_tasks(struct facts *facts, const struct contents *contents)
{
	struct span rest = contents->sides[SIDE_CMDLINES], line;
	struct task *task = NULL;
	uint64_t pid, tgid;

	while (take_line(&rest, &line)) {
		struct span name = line;

		if (!take_pid(&name, &pid)) {
			/* A name may hold a newline, which the kernel writes as it is. */
			size_t used = task ? strlen(task->comm) : 0;

			if (task && trim(line).size && used + 1 + line.size < COMM_SIZE)
				memcpy(task->comm + used, line.data - 1, 1 + line.size);
			task = NULL;
		} else if (!span_is(name, "<...>")) {
			task = map_add(&facts->tasks, pid, sizeof(*task));
			if (!task)
				return false;
			memset(task->comm, 0, COMM_SIZE);
			memcpy(task->comm, name.data,
			       strnlen(name.data, MIN(name.size, COMM_SIZE - 1)));
		}
	}
	for (rest = contents->sides[SIDE_TGIDS]; take_line(&rest, &line);) {
		if (!take_pid(&line, &pid) || !take_number(&line, 10, &tgid))
			continue;
		task = map_add(&facts->tasks, pid, sizeof(*task));
		if (!task)
			return false;
		task->tgid = (int32_t)tgid;
	}
	return true;
}

static bool load_ties(struct facts *facts, const struct contents *contents)
{
	struct span rest =
		contents->time_map.to_real_time ? span_of("0 0") : contents->sides[SIDE_WALL_CLOCK];
	struct span line;
	struct clock_tie tie, *slot = NULL;

	while (take_line(&rest, &line)) {
		line = trim(line);
		if (!take_number(&line, 10, &tie.trace_time) || !take_prefix(&line, " ") ||
		    !take_number(&line, 10, &tie.real_time) ||
		    (slot && tie.trace_time <= slot->trace_time))
			continue;
		slot = LIST_ADD(&facts->ties);
		if (!slot)
			return false;
		*slot = tie;
	}
	return true;
}

bool facts_load(struct facts *facts, struct contents *contents,
                const struct ftd_open_options *options, struct ftd_error *error)
{
	struct span tracer = trim(contents->sides[SIDE_TRACER]);

	facts->contents = contents;
	symbols_init(&facts->symbols, contents, &facts->machine);
	facts->architecture = "";
	if (!btf_set_init(&facts->btf, contents, options->btf, error))
		return false;
	facts->machine.hz = (uint32_t)number_after(contents->sides[SIDE_CONFIG], "CONFIG_HZ=");
	for (size_t i = 0; i < tracer.size; i++) {
		if (!is_word(tracer.data[i]))
			tracer.size = i;
	}
	facts->tracer = tracer.size ? arena_copy(&contents->arena, tracer) : NULL;
	if (!load_tasks(facts, contents) || !strings_load(&facts->strings, contents) ||
	    !load_ties(facts, contents))
		return error_no_memory(error);
	return load_clock(facts, contents, options->clock, error) &&
	       load_version(facts, contents, options->kernel_version, error);
}

void facts_free(struct facts *facts)
{
	map_free(&facts->tasks);
	strings_free(&facts->strings);
	free(facts->ties.items);
	symbols_free(&facts->symbols);
	btf_set_free(&facts->btf);
}

bool facts_variable(const struct facts *facts, struct span name, uint64_t *value)
{
	struct span rest = facts->contents->sides[SIDE_VARIABLES], line, word;

	while (take_line(&rest, &line)) {
		line = trim(line);
		if (take_until(&line, ' ', &word) && span_equal(word, name)) {
			line = trim(line);
			return take_c_number(&line, value);
		}
	}
	return false;
}

bool facts_check_real_time(const struct facts *facts, struct ftd_error *error)
{
	if (!facts->clock_is_ns)
		return error_set(
			error, FTD_ERR_USAGE,
			"the %s clock does not count nanoseconds, so it cannot be tied to real time; record with another trace_clock",
			facts->clock);
	return facts->ties.count || equal(facts->clock, "tai") ||
	       error_set(
		       error, FTD_ERR_USAGE,
		       "nothing in the capture ties its %s clock to real time; save with 'ftdecode save', or record with the tai clock or 'trace-cmd record --date'",
		       facts->clock);
}

uint64_t facts_real_time(const struct facts *facts, uint64_t time)
{
	size_t low = 0, high = facts->ties.count;

	if (!high)
		return time;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (facts->ties.items[middle].trace_time <= time)
			low = middle;
		else
			high = middle;
	}
	return facts->ties.items[low].real_time + (time - facts->ties.items[low].trace_time);
}
