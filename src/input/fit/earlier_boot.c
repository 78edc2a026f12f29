/* What the boot that saved a persistent buffer cannot say of the boot that wrote it. */
#include "input/fit/fit.h"

/*
 * Linux 6.12 shows deltas of 0 once the running boot has traced, and also after a boot that lay at
 * the same address. Only in the first case has it noted the names of the records' tasks.
 */
static bool is_running_boot(const struct facts *facts, const struct sample *sample)
{
	const struct last_boot *last_boot = &facts->symbols.last_boot;
	size_t named = 0;

	if (last_boot->text || last_boot->text_delta || last_boot->data_delta)
		return false;
	FOR_EACH(const uint64_t, pid, &sample->pids)
		named += facts_task_name(facts, (int32_t)*pid) != NULL;
	return 4 * named > 3 * sample->pids.count;
}

static bool is_dynamic(const struct contents *contents, const struct ftd_event *event)
{
	struct view rest = contents->sides[SIDE_DYNAMIC_EVENTS], line, word;

	/* "p:GROUP/NAME ..." */
	while (take_line(&rest, &line)) {
		if (take_until(&line, ':', &word) && take_until(&line, '/', &word) &&
		    view_is(word, event->system))
			return true;
	}
	return false;
}

/* The kernel's own events are numbered first, and alike in each boot. */
static uint32_t first_unsure_id(const struct ftd_capture *capture)
{
	const struct catalog *catalog = capture->catalog;
	struct symbols *symbols = &capture->facts->symbols;
	const struct symbol_table *table = symbols_table(symbols);
	struct view rest = table ? table->text : view_of(""), line;
	uint32_t first = UINT32_MAX;
	struct symbol_entry entry;
	char name[128];

	FOR_EACH_EVENT(event, catalog) {
		struct view system = view_of(event->system);

		if (modules_find(&symbols->table.modules, system) ||
		    modules_find(&symbols->last_boot.modules, system) ||
		    is_dynamic(&capture->contents, event))
			first = MIN(first, event->id);
	}
	/* A module's system of events may have any name, but its tracepoints have symbols. */
	while (take_line(&rest, &line)) {
		if (!memchr(line.data, '[', line.size) || !kallsyms_parse_line(line, &entry) ||
		    !take_prefix(&entry.name, "__traceiter_"))
			continue;
		snprintf(name, sizeof(name), "%.*s", (int)entry.name.size, entry.name.data);
		const struct ftd_event *event = catalog_find(catalog, NULL, name);

		if (event && event->id < first)
			first = event->id;
	}
	return first;
}

/* Modules take their IDs in the order in which they load. If one kind is off, any may be. */
static bool check_modules_formats(struct sample *sample)
{
	struct contents *contents = &sample->capture->contents;
	uint64_t lowest = UINT64_MAX;
	size_t kept = 0;

	FOR_EACH(const struct tally, tally, &sample->tallies) {
		if (tally_misfits(tally, 2))
			lowest = MIN(lowest, tally->key);
	}
	if (lowest == UINT64_MAX)
		return true;
	uint32_t first = first_unsure_id(sample->capture);

	if (lowest < first)
		return true;
	contents_warn(
		contents,
		"%s: the traced boot numbered its modules' events in another way, so their records show as bytes; load the modules in the same order and save the formats again",
		contents->formats_path);
	for (size_t i = 0; i < contents->formats.count; i++) {
		if (number_after(contents->formats.items[i].text, "ID:") < first)
			contents->formats.items[kept++] = contents->formats.items[i];
	}
	contents->formats.count = kept;
	return sample_retake(sample);
}

bool fit_earlier_boot(struct sample *sample)
{
	struct facts *facts = sample->capture->facts;

	if (facts->is_last_boot && is_running_boot(facts, sample))
		facts->is_last_boot = false;
	if (!facts->is_last_boot)
		return true;
	if (!facts_go_to_last_boot(facts))
		return error_no_memory(sample->error);
	return check_modules_formats(sample);
}
