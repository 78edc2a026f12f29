/*
 * What perf notes about the traced machine and the events: the "features" at the end of a file
 * (tools/perf/Documentation/perf.data-file-format.txt), and the records that say as much in a pipe.
 */
#include "input/perf/recording.h"
#include "input/tracedat/tracedat.h"
#include "kernel/machine.h"

#define MAX_NAME_SIZE 4096
#define ID_INDEX_ENTRY_SIZE 32
#define FORMAT_START "name: "

static bool is_whole_format(struct view text)
{
	return !memchr(text.data, '\0', text.size) && take_prefix(&text, FORMAT_START);
}

/* A system's name and the number of its formats come before the first. NULL before any other. */
static const char *system_before(const char *start, const char *size_at)
{
	if (size_at - start < 6 || size_at[-5] || !is_word(size_at[-6]))
		return NULL;
	const char *name = size_at - 5;

	while (name > start && (is_word(name[-1]) || name[-1] == '-'))
		name--;
	return name;
}

/* Each format follows its size, and starts in the same way. */
static void salvage_formats(struct contents *contents, struct cursor section)
{
	struct ftd_error failure = { 0 };

	section.error = &failure;
	struct view all = cursor_bytes(&section, MIN(section.end - section.at, MAX_SECTION_SIZE),
	                               MAX_SECTION_SIZE);
	const char *system = "ftrace", *end = all.data + all.size;

	contents->formats.count = 0;
	for (const char *at = all.data, *found;
	     !failure.code && end - at > 8 &&
	     (found = memmem(at + 8, (size_t)(end - at - 8), FORMAT_START,
	                     strlen(FORMAT_START)));) {
		uint64_t size = load64(found - 8, section.big_endian);
		const char *named = size <= MAX_FORMAT_SIZE ? system_before(at, found - 8) : NULL;
		struct view text = { found, (size_t)size };

		system = named ? named : system;
		at = found - 7;
		if (size > MAX_FORMAT_SIZE || size > (size_t)(end - found) ||
		    !is_whole_format(text))
			continue;
		contents_add_format(
			contents, (struct contents_format){ system, contents_keep(contents, text) },
			&failure);
		at = found + size;
	}
	if (failure.code == FTD_ERR_MEMORY)
		contents_out_of_memory(contents);
}

/*
 * The formats and printk_formats, laid out as at the start of a trace.dat. If they are damaged the
 * cursor fails, but each whole format has still been read.
 */
static void read_tracing_data(struct contents *contents, struct cursor *section)
{
	const struct cursor start = *section;
	const struct view symbols = contents->sides[SIDE_KALLSYMS];

	if (!view_is(cursor_bytes(section, TRACEDAT_LABEL_SIZE, TRACEDAT_LABEL_SIZE),
	             TRACEDAT_MAGIC))
		cursor_fail(section, FTD_ERR_INPUT, "no formats are here");
	cursor_string(section);          /* a version of perf's own */
	cursor_skip(section, 1 + 1 + 4); /* byte order, and perf's word size and page size */
	/* Its task names, which come last, are left over from whatever ftrace did before. */
	for (enum tracedat_option part = OPTION_HEADER_INFO; part < OPTION_CMDLINES; part++)
		tracedat_read_part(contents, section, part);
	/* Its kallsyms has long been left empty. */
	if (!contents->sides[SIDE_KALLSYMS].size)
		contents->sides[SIDE_KALLSYMS] = symbols;
	if (!contents->kallsyms.size)
		contents->kallsyms = (struct raw_file){ 0 };
	for (size_t i = 0; i < contents->formats.count; i++) {
		if (!is_whole_format(contents->formats.items[i].text))
			cursor_fail(section, FTD_ERR_INPUT, "a format is damaged");
	}
	if (!cursor_ok(section))
		salvage_formats(contents, start);
}

static const char *const feature_names[] = {
	[FEATURE_TRACING_DATA] = "formats",   [FEATURE_OSRELEASE] = "kernel release",
	[FEATURE_ARCH] = "architecture",      [FEATURE_NRCPUS] = "number of CPUs",
	[FEATURE_CLOCK_DATA] = "time of day",
};

void perf_read_feature(struct recording *recording, uint64_t feature, struct cursor section)
{
	struct contents *contents = recording->contents;
	struct ftd_error failure = { 0 };

	section.big_endian = recording->events.big_endian;
	section.error = &failure;
	section.arena = &contents->arena;
	/* The first formats to come, or those that the caller gave, are kept. */
	if (feature == FEATURE_TRACING_DATA && !contents->formats.count) {
		read_tracing_data(contents, &section);
	} else if (feature == FEATURE_OSRELEASE || feature == FEATURE_ARCH) {
		const char *name =
			cursor_bytes(&section, cursor_uint(&section, 4), MAX_NAME_SIZE).data;

		if (!failure.code && feature == FEATURE_ARCH)
			contents->architecture = name;
		else if (!failure.code)
			contents->sides[SIDE_VERSION] = view_of(name);
	} else if (feature == FEATURE_NRCPUS) {
		uint64_t count = cursor_uint(&section, 4);

		if (count <= MAX_CPUS)
			contents->possible_cpus = MAX(contents->possible_cpus, (uint32_t)count);
	} else if (feature == FEATURE_CLOCK_DATA) {
		cursor_skip(&section, 4 + 4); /* a version, and the clock */
		uintmax_t real_time = cursor_uint(&section, 8), time = cursor_uint(&section, 8);

		if (!failure.code)
			contents->sides[SIDE_WALL_CLOCK] =
				view_of(contents_printf(contents, "%ju %ju\n", time, real_time));
	}
	if (failure.code == FTD_ERR_MEMORY)
		error_no_memory(&recording->error);
	else if (failure.code)
		contents_warn(
			contents,
			"%s: the section with its %s is cut short or damaged; copy the file again",
			contents->path, feature_names[feature]);
}

/* The contents may point into the bytes, so those are copied out of the stream's buffer. */
static void read_inline_feature(struct recording *recording, uint64_t feature, struct view bytes)
{
	const struct raw_file named = { .path = recording->contents->path };

	bytes = contents_keep(recording->contents, bytes);
	perf_read_feature(
		recording, feature,
		(struct cursor){ .file = &named, .memory = bytes.data, .end = bytes.size });
}

static struct view sized_text(const struct perf_events *events, struct perf_record record)
{
	struct view text = perf_bytes_from(record, SIZED_TEXT_AT);

	text.size = (size_t)MIN(text.size, perf_field(events, record, 8, 4));
	return text;
}

/* The name is "[kernel.kallsyms]_text", and the mapping's offset is that symbol's address. */
static void read_mapping(struct recording *recording, struct perf_record record)
{
	struct view *variables = &recording->contents->sides[SIDE_VARIABLES];
	struct view symbol = perf_bytes_from(record, record.type == PERF_RECORD_MMAP ? 40 : 72);
	uintmax_t address = perf_field(&recording->events, record, 32, 8);

	symbol.size = strnlen(symbol.data, symbol.size);
	if (!variables->data && address && take_prefix(&symbol, "[kernel.kallsyms]") &&
	    (view_is(symbol, "_text") || view_is(symbol, "_stext")))
		*variables = view_of(contents_printf(recording->contents, "%.*s 0x%jx\n",
		                                     (int)symbol.size, symbol.data, address));
}

/* Entries of ID, index, CPU and thread. If every ring is a CPU's, there are no other CPUs. */
static void read_id_index(struct contents *contents, struct perf_events *events,
                          struct perf_record record)
{
	uint64_t count = MIN(perf_field(events, record, 8, 8), record.size / ID_INDEX_ENTRY_SIZE);
	uint64_t highest = 0;

	for (uint64_t at = 16; count--; at += ID_INDEX_ENTRY_SIZE) {
		struct perf_id *id =
			map_find(&events->ids, perf_field(events, record, at, 8), sizeof(*id));
		uint64_t cpu = perf_field(events, record, at + 16, 8);

		if (id && cpu < MAX_CPUS)
			id->cpu = (uint32_t)cpu;
		if (id && events->all.items[id->event].is_tracepoint &&
		    (int64_t)perf_field(events, record, at + 24, 8) > 0)
			events->follows_tasks = true;
		highest = MAX(highest, cpu);
	}
	if (highest < MAX_CPUS)
		contents->possible_cpus = MAX(contents->possible_cpus, (uint32_t)highest + 1);
}

void perf_read_description(struct recording *recording, struct perf_record record)
{
	struct perf_events *events = &recording->events;

	if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) {
		read_mapping(recording, record);
	} else if (record.type == PERF_RECORD_HEADER_TRACING_DATA ||
	           record.type == SIMPLEPERF_TRACING_DATA) {
		read_inline_feature(recording, FEATURE_TRACING_DATA, sized_text(events, record));
	} else if (record.type == SIMPLEPERF_KERNEL_SYMBOL) {
		recording->contents->sides[SIDE_KALLSYMS] =
			contents_keep(recording->contents, sized_text(events, record));
	} else if (record.type == SIMPLEPERF_EVENT_ID) {
		/* Pairs of an event's index and an ID, which simpleperf writes as it opens events.
		 */
		for (uint64_t at = 16; at + 16 <= record.size; at += 16) {
			uint64_t index = perf_field(events, record, at, 8),
				 key = perf_field(events, record, at + 8, 8);

			if (index < events->all.count)
				perf_events_add_id(events, (size_t)index, key, &recording->error);
		}
	} else if (recording->largest) {
		return; /* the rest would change how the samples so far are read */
	} else if (record.type == PERF_RECORD_HEADER_ATTR) {
		struct view attributes = perf_bytes_from(record, PERF_HEADER_SIZE);

		attributes.size = (size_t)MIN(attributes.size, perf_field(events, record, 12, 4));
		perf_events_add(events, attributes,
		                perf_bytes_from(record, PERF_HEADER_SIZE + attributes.size),
		                &recording->error);
	} else if (record.type == PERF_RECORD_ID_INDEX) {
		read_id_index(recording->contents, events, record);
	} else if (record.type == PERF_RECORD_HEADER_FEATURE) {
		read_inline_feature(recording, perf_field(events, record, 8, 8),
		                    perf_bytes_from(record, 16));
	}
}

/* The kernel's, which a 32-bit perf need not share. */
static uint32_t find_long_size(const struct contents *contents)
{
	uint32_t size = declared_long_size(contents->sides[SIDE_HEADER_PAGE]);

	for (size_t i = 0; size != 4 && size != 8 && i < contents->formats.count; i++)
		size = declared_number(contents->formats.items[i].text, "field:void * ", "size:");
	return size == 4 ? 4 : 8;
}

static struct contents_format stack_format(struct contents *contents)
{
	const char *text = contents_printf(
		contents,
		"name: kernel_stack\nID: %d\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:int size;\toffset:8;\tsize:4;\tsigned:1;\n"
		"\tfield:unsigned long caller[8];\toffset:%u;\tsize:%u;\tsigned:0;\n\n"
		"print fmt: \"\\t=> %%ps\\n\", (void *)REC->caller[0]\n",
		STACK_ID, STACK_CALLERS_AT(contents->long_size), 8 * contents->long_size);

	return (struct contents_format){ "ftrace", view_of(text) };
}

/*
 * A tracepoint turns preemption off around its probes. ftrace takes that off the depth that it
 * records (tracing_gen_ctx_dec), and perf does not. The tracers' own events are no tracepoints, and
 * ftrace left it on for system calls until their probes could be preempted.
 */
static bool overstates_depth(const char *version, const char *system)
{
	const char *release = version ? strpbrk(version, "0123456789") : NULL;

	return equal(system, "syscalls") ? !release || strverscmp(release, "6.19") >= 0
	                                 : !equal(system, "ftrace");
}

void perf_finish_features(struct recording *recording)
{
	struct contents *contents = recording->contents;
	CLEANUP(map_free) struct map by_id = { 0 };
	const char *given = contents->options->kernel_version;
	const char *version = given ? given : contents->sides[SIDE_VERSION].data;
	bool has_stacks = false;

	FOR_EACH(struct contents_format, format, &contents->formats) {
		if (!map_set_pointer(&by_id, number_after(format->text, "ID:"), format))
			error_no_memory(&recording->error);
	}
	FOR_EACH(struct perf_event, event, &recording->events.all) {
		const struct contents_format *format = map_find_pointer(&by_id, event->config);

		if (!event->is_usable)
			continue;
		contents->sides[SIDE_CLOCK] = view_of(event->clock);
		contents->time_map.to_real_time = equal(event->clock, "realtime");
		has_stacks |= (event->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		event->overstates_depth = format && overstates_depth(version, format->system);
		/* perf moves to each CPU to start or stop it, with an ioctl. */
		if (format && (view_is(value_after(format->text, "name:"), "sched_switch") ||
		               equal(format->system, "raw_syscalls")))
			recording->shows_perf = true;
		if (event->is_thinned)
			contents_warn(
				contents,
				"%s was recorded with -c or -F, so it has only some of its tracepoints' records",
				contents->path);
	}
	contents->long_size = find_long_size(contents);
	if (has_stacks && !map_find_pointer(&by_id, STACK_ID))
		contents_add_format(contents, stack_format(contents), &recording->error);
}
