#include "kernel/facts.h"

#define NANOSECOND_CLOCKS "local global perf mono mono_raw boot tai tsc2nsec realtime"
#define COUNTING_CLOCKS "counter uptime x86-tsc ppc-tb s390-tod " LINE_CLOCK

struct view clock_in_use(struct view trace_clock)
{
	struct view name = trim(trace_clock), rest = name, before;

	if (take_until(&rest, '[', &before) && before.size < name.size)
		take_until(&rest, ']', &name);
	return name;
}

static bool load_clock(struct facts *facts, struct contents *contents, const char *given,
                       struct ftd_error *error)
{
	struct view name = clock_in_use(given ? view_of(given) : contents->sides[SIDE_CLOCK]);

	facts->clock = name.size ? contents_keep(contents, name).data : "local";
	bool is_known = matches_any(NANOSECOND_CLOCKS " " COUNTING_CLOCKS, facts->clock);

	if (given && !is_known)
		return error_set(
			error, FTD_ERR_USAGE,
			"no clock is called '%s'; use local, global, perf, mono, mono_raw, boot, tai, counter, uptime, x86-tsc or ppc-tb",
			given);
	facts->clock_is_ns =
		matches_any(NANOSECOND_CLOCKS, facts->clock) || contents->time_map.multiplier;
	facts->lacks_times = equal(facts->clock, LINE_CLOCK);
	facts->durations_are_ns = facts->clock_is_ns || facts->lacks_times;
	if (!is_known)
		contents_warn(
			contents,
			"the clock '%.40s' is not known, so times print as counts; use `.clock`",
			facts->clock);
	return true;
}

static uint32_t parse_version(struct view word)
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
static uint32_t with_patch_level(uint32_t version, struct view rest)
{
	struct view word;

	while (version % 1000 == 0 && take_until(&rest, ' ', &word)) {
		if (parse_version(word) / 1000 == version / 1000)
			version = parse_version(word);
	}
	return version;
}

/* As in 6.1.0-50-rt-amd64, 6.6.15-rt22 and 5.14.0-427.el9.x86_64; but not in 6.8.0-virt. */
static unsigned flavors_of(struct view release)
{
	unsigned flavors = 0;

	for (size_t i = 1; i < release.size; i++) {
		struct view rest = view_after(release, i);
		unsigned flavor = 0;

		if (take_prefix(&rest, "rt") || take_prefix(&rest, "realtime"))
			flavor = FLAVOR_REALTIME;
		else if (take_prefix(&rest, "el"))
			flavor = FLAVOR_RED_HAT;
		if (!is_letter(release.data[i - 1]) && !(rest.size && is_letter(rest.data[0])))
			flavors |= flavor;
	}
	return flavors;
}

/* Both /proc/version and uname put the release third. A file may also hold nothing else. */
static bool load_version(struct facts *facts, struct contents *contents, const char *given,
                         struct ftd_error *error)
{
	struct view rest = trim(given ? view_of(given) : contents->sides[SIDE_VERSION]), word;

	facts->release = "";
	for (unsigned i = 0; take_until(&rest, ' ', &word); i++) {
		uint32_t version = i == 1 ? 0 : parse_version(word);

		if (version) {
			facts->machine.version = with_patch_level(version, rest);
			facts->machine.flavors = flavors_of(word);
			facts->release = contents_keep(contents, trim(word)).data;
			return true;
		}
	}
	if (given)
		return error_set(error, FTD_ERR_USAGE,
		                 "'%s' is not a kernel version; write it like 6.1", given);
	return true;
}

static bool take_pid(struct view *line, uint64_t *pid)
{
	while (take_prefix(line, " "))
		;
	return take_number(line, 10, pid) && *pid <= INT32_MAX &&
	       (take_prefix(line, " ") || take_prefix(line, "\t"));
}

/* A name can end in a space, but if all of them do, an editor or a terminal has padded them. */
static bool is_padded(struct view text)
{
	struct view line;
	size_t count = 0;

	while (take_line(&text, &line)) {
		if (trim(line).size && !is_space(line.data[line.size - 1]))
			return false;
		count += trim(line).size != 0;
	}
	return count > 1;
}

/* `path` is for the warning; NULL if that has been given. */
static bool load_names(struct facts *facts, const char *path)
{
	struct view rest = facts->contents->sides[SIDE_CMDLINES], line;
	struct task *task = NULL;
	bool padded = is_padded(rest);
	int64_t balance = 0;
	uint64_t pid;

	while (take_line(&rest, &line)) {
		line = padded ? trim_end(line) : line;
		struct view name = line;
		bool has_pid = take_pid(&name, &pid);

		balance += has_pid ? 1 : -(trim(line).size != 0);
		if (!has_pid) {
			/* A name may hold a newline, which the kernel writes as it is. */
			size_t used = task ? strlen(task->comm) : 0;

			if (task && trim(line).size && used + 1 + line.size < COMM_SIZE)
				memcpy(task->comm + used, line.data - 1, 1 + line.size);
			task = NULL;
		} else if (view_is(name, "<...>")) {
			task = NULL;
		} else {
			task = map_add(&facts->tasks, pid, sizeof(*task));
			if (!task)
				return false;
			memset(task->comm, 0, COMM_SIZE);
			memcpy(task->comm, name.data,
			       strnlen(name.data, MIN(name.size, COMM_SIZE - 1)));
		}
	}
	if (balance < 0 && path)
		contents_warn(
			facts->contents,
			"%s: most lines of saved_cmdlines are not of the form 'PID NAME', so tasks may lack names; is it the right file?",
			path);
	return true;
}

static bool load_groups(struct facts *facts, const struct contents *contents)
{
	struct view rest = contents->sides[SIDE_TGIDS], line;
	uint64_t pid, tgid;

	while (take_line(&rest, &line)) {
		if (!take_pid(&line, &pid) || !take_number(&line, 10, &tgid))
			continue;
		struct task *task = map_add(&facts->tasks, pid, sizeof(*task));

		if (!task)
			return false;
		task->tgid = (int32_t)tgid;
	}
	return true;
}

static bool load_ties(struct facts *facts, const struct contents *contents)
{
	struct view rest =
		contents->time_map.to_real_time ? view_of("0 0") : contents->sides[SIDE_WALL_CLOCK];
	struct view line;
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

static bool load_boot_layout(struct facts *facts, const struct ftd_open_options *options)
{
	struct symbols *symbols = &facts->symbols;
	struct view text = facts->contents->sides[SIDE_LAST_BOOT];

	symbols->is_named = options->kallsyms;
	for (enum landmark landmark = 0; landmark < LANDMARK_COUNT; landmark++)
		facts_variable(facts, view_of(landmark_names[landmark]),
		               &symbols->stated[landmark]);
	if (!last_boot_parse(&symbols->last_boot, text))
		return false;
	facts->is_last_boot = symbols->last_boot.is_set;
	if (!facts->is_last_boot && text.data && (!trim(text).size || !last_boot_is_current(text)))
		contents_warn(
			facts->contents,
			"%s: last_boot_info is empty or in no known form, so the records are taken for those of the boot that saved them",
			facts->contents->path);
	return true;
}

bool facts_load(struct facts *facts, struct contents *contents,
                const struct ftd_open_options *options, struct ftd_error *error)
{
	struct view current = trim(contents->sides[SIDE_TRACER]);
	struct view tracer = current.size ? take_while(&current, is_word) : current;

	facts->contents = contents;
	facts->architecture = "";
	facts->chosen.names = options->cmdlines;
	facts->chosen.version = options->kernel_version;
	facts->chosen.formats = options->formats;
	if (!symbols_init(&facts->symbols, contents, &facts->machine, error) ||
	    !btf_set_init(&facts->btf, contents, options->btf, error))
		return false;
	facts->machine.hz = (uint32_t)number_after(contents->sides[SIDE_CONFIG], "CONFIG_HZ=");
	facts->tracer = tracer.size ? contents_keep(contents, tracer).data : NULL;
	if (!load_boot_layout(facts, options) ||
	    !strings_load(&facts->strings, contents, 0, ALL_ADDRESSES) ||
	    !load_names(facts, options->cmdlines ? options->cmdlines : contents->path) ||
	    !load_groups(facts, contents) || !load_ties(facts, contents))
		return error_no_memory(error);
	return load_clock(facts, contents, options->clock, error) &&
	       load_version(facts, contents, options->kernel_version, error);
}

/* Moves printk_formats to the last boot. Modules' strings are on the heap, and so are dropped. */
static bool move_strings(struct facts *facts)
{
	const struct last_boot *last_boot = &facts->symbols.last_boot;

	if (!facts->strings.listed.count)
		return true;
	const struct symbol_table *table = symbols_table(&facts->symbols);
	struct address_range image = { 0, last_boot->text ? 0 : UINT64_MAX };

	if (table)
		image = (struct address_range){ table->kernel.start,
			                        MAX(table->kernel.end,
			                            table->landmarks[LANDMARK_EINITTEXT]) };
	strings_free(&facts->strings);
	return strings_load(&facts->strings, facts->contents,
	                    last_boot->text ? facts->symbols.offset : -last_boot->data_delta,
	                    image);
}

bool facts_go_to_last_boot(struct facts *facts)
{
	facts->tracer = NULL;
	facts->ties.count = 0;
	map_free(&facts->tasks);
	return (!facts->chosen.names || load_names(facts, NULL)) && move_strings(facts);
}

void facts_free(struct facts *facts)
{
	map_free(&facts->tasks);
	strings_free(&facts->strings);
	free(facts->ties.items);
	symbols_free(&facts->symbols);
	btf_set_free(&facts->btf);
}

bool facts_late_side(struct facts *facts, enum side side, struct view *text,
                     struct ftd_error *error)
{
	const struct contents *contents = facts->contents;

	*text = facts->is_last_boot ? (struct view){ 0 } : contents->sides[side];
	if (facts->is_last_boot || text->data || !contents->write_late_side)
		return true;
	return contents->write_late_side(contents->late_context, side, facts, text, error);
}

bool facts_variable(const struct facts *facts, struct view name, uint64_t *value)
{
	struct view rest = facts->contents->sides[SIDE_VARIABLES], line, word;

	while (take_line(&rest, &line)) {
		line = trim(line);
		if (take_until(&line, ' ', &word) && view_equal(word, name)) {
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
	if (facts->is_last_boot && !equal(facts->clock, "tai"))
		return error_set(
			error, FTD_ERR_USAGE,
			"the records are of an earlier boot, and nothing ties its %s clock to real time; record with the tai clock",
			facts->clock);
	if (!facts->ties.count && !equal(facts->clock, "tai"))
		return error_set(
			error, FTD_ERR_USAGE,
			"nothing in the capture ties its %s clock to real time; save with 'ftdecode save', or record with the tai clock or 'trace-cmd record --date'",
			facts->clock);
	return true;
}

uint64_t facts_real_time(const struct facts *facts, uint64_t time)
{
	if (!facts->ties.count)
		return time;
	size_t above = FIRST_ABOVE(facts->ties.items, facts->ties.count, trace_time, time);
	const struct clock_tie *tie = &facts->ties.items[MAX(above, 1) - 1];

	return tie->real_time + (time - tie->trace_time);
}
