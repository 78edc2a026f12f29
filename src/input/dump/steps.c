/* The order of the walk's steps, and those that are too small for a file. */
#include "input/dump/steps.h"
#include "kernel/facts.h"

#define READS_PER_BYTE 4   /* of the file; a real dump needs less than a tenth of this */
#define MAX_PID (1U << 22) /* the kernel's PID_MAX_LIMIT */
#define MAX_STRINGS (1U << 20)
#define STRING_SIZE 4096
#define NO_SIDE SIDE_COUNT
#define GIVE_TYPES "name the kernel's BTF, or a vmlinux that has it, with `.btf`"

static void add_kernel_types(struct walk *walk)
{
	uint64_t start = walk_symbol(walk, "__start_BTF"), stop = walk_symbol(walk, "__stop_BTF");

	if (!start || stop <= start)
		walk_fail(walk, FTD_ERR_INPUT, "the kernel was built without BTF; " GIVE_TYPES);
	struct view own = walk_copy(walk, start, stop - start);

	if (own.size)
		LIST_PUSH(&walk->contents->btf, &walk->error,
		          (struct contents_btf){ "vmlinux", own });
	else
		walk_fail(walk, FTD_ERR_INPUT, "the dump lacks the kernel's types: %s; " GIVE_TYPES,
		          walk_why_missing(walk));
}

/* From the dump, unless the user named others. */
static void load_types(struct walk *walk)
{
	if (!walk->contents->options->btf)
		add_kernel_types(walk);
	if (btf_set_init(&walk->types, walk->contents, true, &walk->error) &&
	    !btf_set_load(&walk->types))
		walk_fail(walk, FTD_ERR_INPUT, "the kernel's types are damaged; " GIVE_TYPES);
}

/* The name becomes a file's when the capture is exported. */
static bool is_module_name(const char *name)
{
	size_t size = 0;

	while (is_word(name[size]) || name[size] == '-')
		size++;
	return size && !name[size] && !equal(name, "vmlinux");
}

static void add_module_types(struct walk *walk)
{
	struct contents *contents = walk->contents;

	if (contents->options->btf)
		return;
	FOR_EACH_ENTRY(entry, list_named(walk, "btf_modules", "btf_module", "list")) {
		const char *name = OBJECT_STRING(entry, "module.name");

		if (!is_module_name(name))
			continue;
		struct view bytes = walk_copy(walk, object_number(entry, "btf.data"),
		                              object_number(entry, "btf.data_size"));

		if (bytes.size)
			LIST_PUSH(&contents->btf, &walk->error,
			          (struct contents_btf){ contents_printf(contents, "%s", name),
			                                 bytes });
	}
}

static void write_version(struct walk *walk)
{
	char banner[STRING_SIZE];

	if (walk_string(walk, walk_symbol(walk, "linux_banner"), banner, sizeof(banner))[0])
		walk_put(walk, view_of(banner));
	else
		walk_put(walk, value_after(walk->memory->vmcoreinfo, "OSRELEASE="));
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
	struct object saved = object_behind(walk, "saved_cmdlines_buffer", "savedcmd");
	struct object by_pid = object_member(saved, "map_pid_to_cmdline");
	uint64_t count = MIN(object_number(saved, "cmdline_num"), MAX_PID);
	uint64_t pids = object_length(by_pid), names = object_characters(saved, "saved_cmdlines");
	char name[COMM_SIZE];

	for (uint64_t i = 0; i < count && pids > 1 && walk_ok(walk); i++) {
		uint64_t pid = object_number(object_element(saved, "map_cmdline_to_pid", i), "");

		if (pid && pid <= INT32_MAX &&
		    object_number(object_element(by_pid, "", pid % (pids - 1)), "") == i &&
		    walk_string(walk, names + i * COMM_SIZE, name, sizeof(name))[0])
			walk_print(walk, "%ju %s\n", pid, name);
	}
}

/* The map is mostly zeros, and a dump may rightly leave those out. */
static void write_tgids(struct walk *walk)
{
	uint64_t map = walk_long(walk, walk_symbol(walk, "tgid_map"));
	uint64_t last = walk_symbol(walk, "tgid_map_max");
	uint64_t size = 4 * (MIN(last ? walk_long(walk, last) : 0x8000, MAX_PID) + 1);
	uint8_t block[MEMORY_BLOCK];

	for (size_t done = 0, part; map && map % 4 == 0 && done < size; done += part) {
		part = block_part(map + done, size - done);
		if (!walk_read(walk, map + done, block, part) || all_zero(block, part))
			continue;
		for (size_t at = 0; at < part; at += 4) {
			uint32_t tgid = load32(block + at, walk->memory->big_endian);

			if (tgid)
				walk_print(walk, "%zu %u\n", (done + at) / 4, tgid);
		}
	}
}

static void write_printk_format(struct walk *walk, uint64_t address)
{
	if (!address)
		return;
	struct draft draft = draft_start(walk);
	char text[STRING_SIZE];

	walk_print(walk, "0x%jx : \"", (uintmax_t)address);
	for (const char *at = walk_string(walk, address, text, sizeof(text)); *at; at++)
		walk_put(walk, view_of(strings_escape(*at).text));
	walk_put(walk, view_of("\"\n"));
	draft_keep(walk, draft);
}

static void write_printk_formats(struct walk *walk)
{
	static const char *const sections[][2] = {
		{ "__start___trace_bprintk_fmt", "__stop___trace_bprintk_fmt" },
		{ "__start___tracepoint_str", "__stop___tracepoint_str" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		uint64_t at = walk_symbol(walk, sections[i][0]);
		uint64_t end = MIN(walk_symbol(walk, sections[i][1]), at + MAX_STRINGS);

		for (; at && at < end && walk_ok(walk); at += walk->memory->long_size)
			write_printk_format(walk, walk_long(walk, at));
	}
	FOR_EACH_ENTRY(format,
	               list_named(walk, "trace_bprintk_fmt_list", "trace_bprintk_fmt", "list"))
		write_printk_format(walk, object_number(format, "fmt"));
}

static const struct step {
	void (*take)(struct walk *walk);
	enum side side;      /* that the text so far then becomes */
	const char *lacking; /* what the dump lacks if a read misses; NULL if that is no news */
} steps[] = {
	{ symbols_write_kernel, NO_SIDE, NULL },
	{ load_types, NO_SIDE, NULL },
	{ instances_count_cpus, NO_SIDE, NULL },
	{ symbols_write_modules, SIDE_KALLSYMS, "some modules' symbols" },
	{ constants_write_variables, SIDE_VARIABLES, NULL },
	{ constants_find, SIDE_MODULES, NULL },
	{ add_module_types, NO_SIDE, "some modules' types" },
	{ formats_add, NO_SIDE, "some events' formats" },
	{ write_version, SIDE_VERSION, NULL },
	{ write_config, SIDE_CONFIG, NULL },
	{ write_cmdlines, SIDE_CMDLINES, "some tasks' names" },
	{ write_tgids, SIDE_TGIDS, NULL },
	{ write_printk_formats, SIDE_PRINTK_FORMATS, "some trace_printk() formats" },
	{ clocks_read, NO_SIDE, NULL },
	{ log_describe_panic, NO_SIDE, NULL },
	{ instances_add, NO_SIDE, NULL },
};

/* Both side files open with each trace clock's distance from the scheduler's. */
static struct view walk_late(struct walk *walk, enum side side, struct facts *facts)
{
	walk->reads_left = READS_PER_BYTE * walk->memory->file_size;
	for (size_t i = 0; walk->scheduler_now && i < ARRAY_SIZE(walk->clocks); i++) {
		if (walk->clocks[i].now)
			walk_print(walk, "clock %s %jd\n", walk->clocks[i].name,
			           (intmax_t)(walk->clocks[i].now - walk->scheduler_now));
	}
	if (side == SIDE_TASKS)
		tasks_write(walk, &facts->symbols);
	else
		log_write(walk);
	/* What corrupt lists spoil is left out: the records are still good. */
	if (walk->error.code == FTD_ERR_LIMIT) {
		contents_warn(walk->contents, "%s", walk->error.message);
		walk->error.code = FTD_OK;
		walk->text.count = 0;
	}
	contents_check_memory(walk->contents, &walk->error);
	return walk_take_text(walk);
}

static bool write_late_side(void *context, enum side side, struct facts *facts, struct view *text,
                            struct ftd_error *error)
{
	struct walk *walk = context;

	pthread_mutex_lock(&walk->lock);
	if (!walk->late_sides[side].data)
		walk->late_sides[side] = walk_late(walk, side, facts);
	*text = walk->late_sides[side];
	bool ok = error_check(&walk->error, error);

	pthread_mutex_unlock(&walk->lock);
	return ok;
}

static void walk_free(void *object)
{
	struct walk *walk = object;

	free(walk->text.items);
	free(walk->constants.items);
	arena_free(&walk->texts);
	map_free(&walk->symbols);
	btf_set_free(&walk->types);
}

bool dump_read_memory(struct contents *contents, struct memory *memory, struct ftd_error *error)
{
	struct walk *walk = contents_new(contents, sizeof(*walk), walk_free, error);

	if (!walk)
		return false;
	walk->contents = contents;
	walk->memory = memory;
	walk->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	walk->reads_left = READS_PER_BYTE * memory->file_size;
	contents->write_late_side = write_late_side;
	contents->late_context = walk;
	contents->endian = memory->big_endian ? FTD_ENDIAN_BIG : FTD_ENDIAN_LITTLE;
	contents->long_size = memory->long_size;
	contents->architecture = memory->architecture;
	if (memory->is_cut)
		contents_warn(
			contents,
			"%s: the dump is cut short; what it lacks of the buffers is marked in place",
			contents->path);
	/* The last step reports the second half of the progress itself. */
	for (size_t i = 0; i < ARRAY_SIZE(steps) && walk_ok(walk); i++) {
		uint64_t misses = walk->misses;

		if (contents_progress(contents, OPENING_SHARE + 0.025 * (double)i, &walk->error))
			steps[i].take(walk);
		if (steps[i].side != NO_SIDE)
			contents->sides[steps[i].side] = walk_take_text(walk);
		if (steps[i].lacking && walk->misses != misses)
			walk_warn_of_lack(walk, steps[i].lacking);
	}
	return error_check(&walk->error, error) && contents_progress(contents, 1, error);
}
