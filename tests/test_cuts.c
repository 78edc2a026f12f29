/*
 * The law of gaps: a cut, an export or a damaged copy measures no span that the whole does not.
 * It is tried on every fixture, or on the captures that the arguments name, for every kind of span.
 */
#include "base/bytes.h"
#include "base/list.h"
#include "support/test.h"

#define MAX_CPUS 64
#define ROUNDS 12 /* for each capture */

struct measure {
	uint64_t kind, start, duration, pid;
};

struct sample {
	uint64_t time;
	uint32_t cpu;
	int32_t pid;
	const struct ftd_event *event;
};

struct whole {
	const char *path;
	struct ftd_capture *capture;
	LIST(struct measure) spans; /* sorted */
	LIST(struct sample) records;
	struct ftd_span_options options;
	int64_t running[MAX_CPUS]; /* as the last switch says, plus 1; 0 if unknown */
	bool lacks_switches;
	uint32_t unjudged_kinds;
	char story[1024]; /* how the part in hand was made */
};

static char **paths;
static size_t path_count;
static uint32_t kinds_in_wholes, kinds_in_parts;

static int compare_measures(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct measure));
}

static struct measure measure_of(const struct ftd_span *span)
{
	return (struct measure){ span->kind, span->start, span->duration, (uint64_t)span->pid };
}

static bool keep_span(const struct ftd_span *span, void *context)
{
	struct whole *whole = context;
	struct measure *slot = LIST_ADD(&whole->spans);

	assert_non_null(slot);
	*slot = measure_of(span);
	kinds_in_wholes |= FTD_SPAN_BIT(span->kind);
	return true;
}

static void follow_switches(struct whole *whole, const struct ftd_record *record)
{
	const struct ftd_event *event = ftd_record_event(record);
	int64_t *running = &whole->running[ftd_record_cpu(record) % MAX_CPUS];

	if (!event) {
		*running = 0;
	} else if (strcmp(ftd_event_name(event), "sched_switch") == 0) {
		whole->lacks_switches |=
			*running &&
			*running != ftd_field_int(ftd_field_find(event, "prev_pid"), record) + 1;
		*running = ftd_field_int(ftd_field_find(event, "next_pid"), record) + 1;
	}
}

static bool keep_record(const struct ftd_record *record, void *context)
{
	struct whole *whole = context;

	follow_switches(whole, record);
	if (ftd_record_kind_of(record) != FTD_RECORD_EVENT)
		return true;
	struct sample *slot = LIST_ADD(&whole->records);

	assert_non_null(slot);
	*slot = (struct sample){ ftd_record_time(record), ftd_record_cpu(record),
		                 ftd_record_pid(record), ftd_record_event(record) };
	return true;
}

static bool check_span(const struct ftd_span *span, void *context)
{
	const struct whole *whole = context;
	struct measure measure = measure_of(span);

	if (whole->unjudged_kinds & FTD_SPAN_BIT(span->kind))
		return true;
	if (!whole->spans.count || !bsearch(&measure, whole->spans.items, whole->spans.count,
	                                    sizeof(measure), compare_measures))
		FAIL("%s,%s: a span of kind %d in task %d from %ju to %ju is not in the whole",
		     whole->path, whole->story, span->kind, span->pid, (uintmax_t)span->start,
		     (uintmax_t)span->end);
	kinds_in_parts |= FTD_SPAN_BIT(span->kind);
	return true;
}

static void check_part(struct whole *whole, const struct ftd_capture *part)
{
	struct ftd_span_options options = whole->options;
	struct ftd_error error;

	if (options.begin &&
	    !(ftd_event_find(part, options.begin) && ftd_event_find(part, options.end)))
		options.begin = options.end = options.key = NULL;
	if (!ftd_for_each_span(part, NULL, &options, check_span, whole, &error))
		FAIL("%s,%s: %s", whole->path, whole->story, error.message);
}

/* Returns the text, which lasts until the story starts again. */
PRINTF_LIKE(3) static const char *tell(struct whole *whole, char text[128], const char *format, ...)
{
	size_t used = strlen(whole->story);
	va_list args;

	va_start(args, format);
	vsnprintf(text, 128, format, args);
	va_end(args);
	snprintf(whole->story + used, sizeof(whole->story) - used, " %s", text);
	return strchr(text, ' ') + 1;
}

static const struct sample *random_record(const struct whole *whole)
{
	return &whole->records.items[random_below(whole->records.count)];
}

/* NULL if it names an event that an earlier cut left out. */
static struct ftd_selection *random_cut(struct whole *whole, const struct ftd_capture *capture)
{
	const struct sample *a = random_record(whole), *b = random_record(whole);
	struct ftd_selection_options cut = { .size = sizeof(cut) };
	char text[128], times[128];

	if (one_in(2)) {
		cut.first_time = MIN(a->time, b->time) + random_below(2);
		cut.last_time = MAX(a->time, b->time) + 1;
		tell(whole, times, "--since %juns --until %juns", (uintmax_t)cut.first_time,
		     (uintmax_t)cut.last_time);
	}
	switch (random_below(10)) {
	case 0:
		cut.cpus = tell(whole, text, "--cpu %u,%u", a->cpu, b->cpu);
		break;
	case 1:
		cut.pids = tell(whole, text, "--pid %d,%d,%d", a->pid, b->pid,
		                random_record(whole)->pid);
		break;
	case 2:
		cut.events = tell(whole, text, "-e !%s:%s", ftd_event_system(a->event),
		                  ftd_event_name(a->event));
		break;
	case 3:
		cut.events = tell(whole, text, "-e %s:*,%s:*", ftd_event_system(a->event),
		                  ftd_event_system(b->event));
		break;
	case 4:
		cut.where = tell(whole, text, "--where common_flags & %u", 1 + random_below(63));
		break;
	case 5:
		cut.last = tell(whole, text, "--last %u", 1 + random_below(whole->records.count));
		break;
	case 6:
		cut.before = cut.after = 20;
		cut.events = tell(whole, text, "-C20,-e %s:%s", ftd_event_system(a->event),
		                  ftd_event_name(a->event));
		break;
	default:
		break;
	}
	return ftd_selection_new(capture, &cut, NULL);
}

/* NULL if nothing readable is left to export. */
static struct ftd_capture *export(const struct ftd_capture *capture,
                                  const struct ftd_selection *selection, enum ftd_output output,
                                  const char *path)
{
	struct ftd_write_options options = { .size = sizeof(options),
		                             .output = output,
		                             .path = path };

	remove_tree(path);
	return ftd_write(capture, selection, &options, NULL, NULL) ? open_capture(path) : NULL;
}

/* Exports a cut, and at times a cut of that. */
static void check_cuts(struct whole *whole, const struct ftd_capture *capture, unsigned depth)
{
	struct ftd_selection *selection = random_cut(whole, capture);
	enum ftd_output output = one_in(2) ? FTD_OUTPUT_DAT : FTD_OUTPUT_CAPTURE;
	struct ftd_capture *part =
		export(capture, selection, output, scratch(depth ? "second" : "first").text);
	char text[128];

	tell(whole, text, "--to %s;", output == FTD_OUTPUT_DAT ? "dat" : "capture");
	if (part)
		check_part(whole, part);
	if (part && !depth && one_in(3))
		check_cuts(whole, part, 1);
	ftd_close(part);
	ftd_selection_free(selection);
}

/* Only the CPU's counters show that a page is missing. */
static void write_counters(const struct whole *whole, const char *folder, uint32_t cpu)
{
	struct path path = path_of("%s/per_cpu/cpu%u/stats", folder, cpu);
	size_t entries = 0;

	for (size_t i = 0; i < whole->records.count; i++)
		entries += whole->records.items[i].cpu == cpu;
	if (access(path.text, F_OK) != 0)
		write_string(path.text, path_of("entries: %zu\n", entries).text);
}

/* Zeroes a page, fills it with ones, spoils a record's ID, takes it out, or ends the file there. */
static void damage_a_page(struct whole *whole, const char *folder)
{
	uint32_t cpu = random_record(whole)->cpu;
	struct path path = path_of("%s/per_cpu/cpu%u/trace_pipe_raw", folder, cpu);
	const struct ftd_machine *machine = ftd_machine_of(whole->capture);
	size_t size, page = machine->page_size;
	AUTO_FREE char *bytes = read_file(path.text, &size);
	size_t at = random_below(size / page) * page;
	uint32_t kind = random_below(5);
	bool last_has_room = all_zero((uint8_t *)bytes + size - page / 4, page / 4);
	char text[128];

	if (kind < 2) {
		memset(bytes + at, kind ? 0xff : 0, page);
	} else if (kind == 2) {
		memset(bytes + at + 8 + machine->long_size + 4, 0x7c, 2);
	} else if (kind == 3 && last_has_room) {
		write_counters(whole, folder, cpu);
		size -= page;
		memmove(bytes + at, bytes + at + page, size - at);
	} else {
		size = at + 1;
	}
	write_file(path.text, bytes, size);
	tell(whole, text, "damage %u at %zu of CPU %u;", kind, at, cpu);
}

static void check_damaged_copy(struct whole *whole)
{
	struct path folder = scratch("damaged");

	ftd_close(export(whole->capture, NULL, FTD_OUTPUT_CAPTURE, folder.text));
	damage_a_page(whole, folder.text);
	struct ftd_capture *copy = ftd_open(folder.text, NULL, NULL);

	if (!copy)
		return;
	check_part(whole, copy);
	check_cuts(whole, copy, 0);
	ftd_close(copy);
}

static bool count_span(const struct ftd_span *span, void *context)
{
	(void)span;
	++*(size_t *)context;
	return true;
}

static void check_whole_export(const struct whole *whole)
{
	struct ftd_capture *copy =
		export(whole->capture, NULL, FTD_OUTPUT_DAT, scratch("first").text);
	size_t count = 0;

	assert_true(ftd_for_each_span(copy, NULL, &whole->options, count_span, &count, NULL));
	if (count != whole->spans.count)
		FAIL("%s has %zu spans, and its export %zu", whole->path, whole->spans.count,
		     count);
	ftd_close(copy);
}

static void check_capture(const char *path)
{
	struct whole whole = { path, open_capture(path), .options.size = sizeof(whole.options) };

	if (ftd_event_find(whole.capture, "softirq_raise") &&
	    ftd_event_find(whole.capture, "softirq_entry")) {
		whole.options.begin = "softirq_raise";
		whole.options.end = "softirq_entry";
		whole.options.key = "vec";
	}
	assert_true(
		ftd_for_each_span(whole.capture, NULL, &whole.options, keep_span, &whole, NULL));
	assert_true(ftd_for_each(whole.capture, NULL, keep_record, &whole, NULL));
	LIST_SORT(&whole.spans, compare_measures);
	if (whole.spans.count)
		check_whole_export(&whole);
	/* Where switches are missing with no mark, a cut may hide that, and believe a wait. */
	if (whole.lacks_switches)
		whole.unjudged_kinds =
			(FTD_SPAN_BIT(FTD_SPAN_WAKEUP) | FTD_SPAN_BIT(FTD_SPAN_PREEMPTED) |
		         FTD_SPAN_BIT(FTD_SPAN_BLOCKED) | FTD_SPAN_BIT(FTD_SPAN_SLEEP));
	for (unsigned round = 0; whole.spans.count && round < ROUNDS; round++) {
		*whole.story = '\0';
		if (round % 3)
			check_cuts(&whole, whole.capture, 0);
		else
			check_damaged_copy(&whole);
	}
	free(whole.spans.items);
	free(whole.records.items);
	ftd_close(whole.capture);
}

TEST(less_input_gives_fewer_spans_and_never_others)
{
	glob_t fixtures = find_fixtures();
	const char *seed = getenv("SEED");

	random_seed(seed ? strtoull(seed, NULL, 10) : 1);
	for (size_t i = 0; i < path_count; i++)
		check_capture(paths[i]);
	for (size_t i = 0; !path_count && i < fixtures.gl_pathc; i++) {
		*strrchr(fixtures.gl_pathv[i], '/') = '\0';
		check_capture(fixtures.gl_pathv[i]);
	}
	globfree(&fixtures);
	/* Measuring nothing would keep the law too. */
	assert_int_not_equal(kinds_in_wholes, 0);
	assert_int_equal(kinds_in_parts, kinds_in_wholes);
	if (!path_count)
		assert_int_equal(kinds_in_wholes, 2 * FTD_SPAN_BIT(FTD_SPAN_HWLAT) - 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(less_input_gives_fewer_spans_and_never_others),
	};

	paths = argv + 1;
	path_count = (size_t)argc - 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
