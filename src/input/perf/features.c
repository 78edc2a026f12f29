#include "input/perf/features.h"

#include <time.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "kernel/declared.h"

#define MAX_NAME_SIZE 4096
#define KERNEL_MAPPING "[kernel.kallsyms]"

/* NULL if it is damaged. */
static const char *read_name(struct cursor *section)
{
	const char *name = cursor_bytes(section, cursor_uint(section, 4), MAX_NAME_SIZE).data;

	return cursor_ok(section) ? name : NULL;
}

static void read_release(struct contents *contents, struct cursor *section)
{
	const char *release = read_name(section);

	if (release)
		contents->sides[SIDE_VERSION] = view_of(release);
}

static void read_architecture(struct contents *contents, struct cursor *section)
{
	contents->architecture = read_name(section);
}

static void read_cpu_count(struct contents *contents, struct cursor *section)
{
	uint64_t count = cursor_uint(section, 4);

	if (count <= MAX_CPUS)
		contents->possible_cpus = MAX(contents->possible_cpus, (uint32_t)count);
}

static bool set_side(struct contents *contents, enum side side, const char *text,
                     struct ftd_error *error)
{
	if (!text)
		return error_no_memory(error);
	contents->sides[side] = view_of(text);
	return true;
}

static void read_clock_tie(struct contents *contents, struct cursor *section)
{
	cursor_skip(section, 4 + 4); /* a version, and the clock */
	uintmax_t real_time = cursor_uint(section, 8), time = cursor_uint(section, 8);

	if (cursor_ok(section))
		set_side(contents, SIDE_WALL_CLOCK,
		         arena_printf(&contents->arena, "%ju %ju\n", time, real_time),
		         section->error);
}

static const struct {
	const char *name;
	void (*read)(struct contents *contents, struct cursor *section);
} features[] = {
	[FEATURE_TRACING_DATA] = { "formats", perf_read_tracing_data },
	[FEATURE_OSRELEASE] = { "kernel release", read_release },
	[FEATURE_ARCH] = { "architecture", read_architecture },
	[FEATURE_NRCPUS] = { "number of CPUs", read_cpu_count },
	[FEATURE_CLOCK_DATA] = { "time of day", read_clock_tie },
};

bool perf_read_feature(struct contents *contents, uint64_t feature, struct cursor section)
{
	struct ftd_error failure = { 0 }, *error = section.error;

	if (feature >= ARRAY_SIZE(features) || !features[feature].read)
		return true;
	section.error = &failure;
	section.arena = &contents->arena;
	features[feature].read(contents, &section);
	if (failure.code == FTD_ERR_MEMORY)
		return error_no_memory(error);
	if (failure.code)
		contents_warn(
			contents,
			"%s: the section with its %s is cut short or damaged; copy the file again",
			contents->path, features[feature].name);
	return true;
}

/* The name is "[kernel.kallsyms]_text", and the mapping's offset is that symbol's address. */
bool perf_read_mapping(struct contents *contents, const struct perf_events *events,
                       struct perf_record record, struct ftd_error *error)
{
	uint32_t name_at = MIN(record.type == PERF_RECORD_MMAP ? 40U : 72U, record.size);
	const char *name = (const char *)record.bytes + name_at;
	struct view symbol = { name, strnlen(name, record.size - name_at) };
	uint64_t address = perf_field(events, record, 32, 8);

	if (contents->sides[SIDE_VARIABLES].data || !address ||
	    !take_prefix(&symbol, KERNEL_MAPPING) ||
	    !(view_is(symbol, "_text") || view_is(symbol, "_stext")))
		return true;
	return set_side(contents, SIDE_VARIABLES,
	                arena_printf(&contents->arena, "%.*s 0x%jx\n", (int)symbol.size,
	                             symbol.data, (uintmax_t)address),
	                error);
}

static void set_clock(struct contents *contents, const struct perf_event *event)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "mono",
		[CLOCK_MONOTONIC_RAW] = "mono_raw",
		[CLOCK_BOOTTIME] = "boot",
		[CLOCK_TAI] = "tai",
	};
	bool is_named = event->has_clock && (uint32_t)event->clock < ARRAY_SIZE(names) &&
	                names[event->clock];

	contents->sides[SIDE_CLOCK] = view_of(is_named ? names[event->clock] : "perf");
	contents->time_map.to_real_time = is_named && event->clock == CLOCK_REALTIME;
}

/* The kernel's, which a 32-bit perf need not share. */
static uint32_t find_long_size(const struct contents *contents)
{
	uint32_t size = declared_long_size(contents->sides[SIDE_HEADER_PAGE]);

	for (size_t i = 0; size != 4 && size != 8 && i < contents->formats.count; i++)
		size = declared_number(contents->formats.items[i].text, "field:void * ", "size:");
	return size == 4 ? 4 : 8;
}

static bool add_stack_format(struct contents *contents, struct ftd_error *error)
{
	const char *text = arena_printf(
		&contents->arena,
		"name: kernel_stack\nID: %d\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:int size;\toffset:8;\tsize:4;\tsigned:1;\n"
		"\tfield:unsigned long caller[8];\toffset:%u;\tsize:%u;\tsigned:0;\n\n"
		"print fmt: \"\\t=> %%ps\\n\", (void *)REC->caller[0]\n",
		STACK_ID, STACK_CALLERS_AT(contents->long_size), 8 * contents->long_size);

	return text ? contents_add_format(
			      contents, (struct contents_format){ "ftrace", view_of(text) }, error)
	            : error_no_memory(error);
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

/* perf moves to each CPU to start or stop it, with an ioctl. */
static bool shows_perf(const struct contents_format *format)
{
	return view_is(value_after(format->text, "name:"), "sched_switch") ||
	       equal(format->system, "raw_syscalls");
}

struct known_format {
	uint64_t key; /* its ID */
	const struct contents_format *format;
};

static bool index_formats(const struct contents *contents, struct map *by_id)
{
	for (size_t i = 0; i < contents->formats.count; i++) {
		const struct contents_format *format = &contents->formats.items[i];
		struct known_format *known =
			map_add(by_id, number_after(format->text, "ID:"), sizeof(*known));

		if (!known)
			return false;
		known->format = format;
	}
	return true;
}

bool perf_finish_features(struct contents *contents, struct perf_events *events,
                          const char *given_version, struct ftd_error *error)
{
	CLEANUP(map_free) struct map by_id = { 0 };
	const char *version = given_version ? given_version : contents->sides[SIDE_VERSION].data;
	bool has_stacks = false;

	if (!index_formats(contents, &by_id))
		return error_no_memory(error);
	for (size_t i = 0; i < events->all.count; i++) {
		struct perf_event *event = &events->all.items[i];
		const struct known_format *known = map_find(&by_id, event->config, sizeof(*known));

		if (!event->is_usable)
			continue;
		set_clock(contents, event);
		has_stacks |= (event->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		event->overstates_depth = known && overstates_depth(version, known->format->system);
		event->shows_perf = known && shows_perf(known->format);
		if (event->is_thinned)
			contents_warn(
				contents,
				"%s was recorded with -c or -F, so it has only some of its tracepoints' records",
				contents->path);
	}
	contents->long_size = find_long_size(contents);
	return !has_stacks || map_find(&by_id, STACK_ID, sizeof(struct known_format)) ||
	       add_stack_format(contents, error);
}
