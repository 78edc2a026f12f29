/* `ftdecode info`: takes the census, and writes it as JSON or has it printed. */
#include "output/info/info.h"

#define BUSIEST_TASKS 100

const struct unknown_cause unknown_causes[] = {
	{ "symbol", "a symbol", "--kallsyms, from the same boot" },
	{ "string", "a kernel string", "--printk-formats" },
	{ "type", "an enumerator or a type", "--btf, with the modules' files" },
	{ "config", "the kernel's settings", "a side file: config, or dynamic_events" },
	{ "function", "a helper function", "--plugin; --events names the helper" },
	{ "variable", "a kernel variable", "a crash dump, or a variables file" },
	{ "other", "what no record holds", "nothing" },
};

size_t list_missing(const struct ftd_capture *capture, struct missing *list)
{
	const struct view *sides = capture->contents.sides;
	const struct facts *facts = capture->facts;
	bool has_stats = false;
	size_t count = 0;

	/* Only ring buffer pages have such counters. */
	for (size_t i = 0; i < cpu_count(capture); i++)
		has_stats |= cpu_at(capture, i)->about.has_stats || cpu_at(capture, i)->kind;
	const struct {
		bool present;
		const char *name, *cost;
	} files[] = {
		{ sides[SIDE_CMDLINES].size, "saved_cmdlines",
		  "tasks are named only by nearby sched_switch records" },
		{ facts->symbols.usable, "kallsyms", "functions print as <?address>" },
		{ sides[SIDE_PRINTK_FORMATS].data, "printk_formats",
		  "trace_printk() and kernel strings print as <?address>" },
		{ facts->btf.path, "btf",
		  "enumerators that formats leave as names print as <?value>" },
		{ facts->machine.hz, "config",
		  "times in jiffies print as <?jiffies_to_msecs(value)>" },
		{ facts->machine.version, "version",
		  "the columns' layout is inferred from the formats" },
		{ sides[SIDE_CLOCK].size, "trace_clock", "times are taken for nanoseconds" },
		{ sides[SIDE_TRACER].size, "current_tracer",
		  "the tracer is inferred from the first pages" },
		{ has_stats, "stats", "records that the kernel dropped are not counted" },
		{ sides[SIDE_TGIDS].size, "saved_tgids", "thread groups are not known" },
		{ facts_check_real_time(facts, NULL), "wall_clock",
		  "times cannot be turned into dates" },
	};

	FOR_EACH_ROW(row, files) {
		/* For text, the kernel has used its side files already. */
		if (capture->is_text ? equal(row->name, "stats") : !row->present)
			list[count++] = (struct missing){ row->name, row->cost };
	}
	return count;
}

/* ---- JSON ---- */

static void put_machine(struct document *doc, const struct ftd_machine *machine)
{
	bool is_text = doc->printout->capture->is_text;

	doc_object(doc, "machine");
	doc_string(if_known(doc, *machine->release), "release", machine->release);
	doc_number(if_known(doc, !is_text), "long_size", machine->long_size);
	doc_string(if_known(doc, !is_text), "endian", machine->big_endian ? "big" : "little");
	doc_number(if_known(doc, !is_text), "page_size", machine->page_size);
	doc_end(doc);
	doc_string(if_known(on_new_line(doc), *machine->architecture), "architecture",
	           machine->architecture);
	doc_string(doc, "tracer", machine->tracer);
	doc_string(doc, "clock", machine->clock);
	doc_bool(doc, "clock_is_ns", machine->clock_is_ns);
}

static void put_totals(struct document *doc, const struct ftd_summary *summary)
{
	doc_number(doc, "records", summary->records);
	doc_time(if_known(doc, summary->records), "first_time", summary->first_time);
	doc_time(if_known(doc, summary->records), "last_time", summary->last_time);
	doc_number(doc, "lost", summary->lost);
	doc_number(doc, "uncounted_losses", summary->uncounted_losses);
	doc_number(doc, "damaged", summary->damaged);
}

static void put_contents(struct document *doc, const struct contents *contents)
{
	const struct ftd_crash *crash = contents->crash;

	if (doc_object(if_known(on_new_line(doc), crash), "crash")) {
		doc_string(if_known(doc, *crash->message), "message", crash->message);
		doc_number(if_known(doc, crash->real_time), "real_time", crash->real_time);
		doc_signed(if_known(doc, crash->cpu >= 0), "cpu", crash->cpu);
		doc_end(doc);
	}
	doc_rows(on_new_line(doc), "buffers", NULL);
	for (size_t i = 0; doc_row(doc, i < contents->buffers.count); i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		doc_string(doc, "instance", buffer->name);
		doc_bool(doc, "snapshot", buffer->is_snapshot);
		doc_number(if_known(doc, buffer->records != UINT64_MAX), "records",
		           buffer->records);
	}
}

static void put_cpu(struct document *doc, const struct cpu_census *cpu)
{
	const struct ftd_cpu *about = cpu->about;

	doc_object(doc, NULL);
	doc_number(doc, "cpu", about->number);
	if (about->instance)
		doc_string(doc, "instance", about->instance);
	put_totals(doc, &cpu->summary);
	doc_number(doc, "losses", cpu->losses);
	doc_number(if_known(doc, about->has_stats), "overrun", about->overrun);
	doc_number(if_known(doc, about->has_stats), "commit_overrun", about->commit_overrun);
	doc_number(if_known(doc, about->has_stats), "dropped", about->dropped);
	doc_number(if_known(doc, about->has_stats), "unsaved", cpu->summary.unsaved);
	doc_object(doc, "damage");
	for (size_t kind = 1; kind < DAMAGE_KINDS; kind++) {
		if (cpu->damage[kind])
			doc_number(doc, damage_name((enum ftd_damage)kind), cpu->damage[kind]);
	}
	doc_end(doc);
	doc_array(doc, "activity");
	for (size_t step = 0; step < ACTIVITY_STEPS; step++)
		doc_number(doc, NULL, cpu->steps[step]);
	doc_end(doc);
	doc_rows(doc, "last_records", NULL);
	for (size_t age = (size_t)MIN(LAST_RECORDS, cpu->summary.records); age--;)
		doc_record(doc, last_record(cpu, age));
	doc_end(doc);
	doc_end(doc);
}

static void put_busiest(struct document *doc, const struct census *census)
{
	const struct census_entry *events = census->events.items, *tasks = census->tasks.items;

	doc_rows(on_new_line(doc), "events", NULL);
	for (size_t i = 0; doc_row(doc, i < census->events.count); i++) {
		doc_string(doc, "system", census->capture->catalog->events[events[i].key].system);
		doc_string(doc, "event", census->capture->catalog->events[events[i].key].name);
		doc_number(doc, "records", events[i].records);
	}
	doc_rows(on_new_line(doc), "tasks", NULL);
	for (size_t i = 0; doc_row(doc, i < MIN(census->tasks.count, BUSIEST_TASKS)); i++) {
		doc_task(doc, (int32_t)tasks[i].key, tasks[i].comm);
		doc_number(doc, "records", tasks[i].records);
	}
}

static void put_census(struct document *doc, const struct census *census)
{
	struct missing missing[MAX_MISSING];
	size_t missing_count = list_missing(census->capture, missing);

	doc_object(doc, NULL);
	put_machine(doc, &census->capture->machine);
	put_totals(doc, &census->total);
	doc_number(doc, "overwritten", census->total.overwritten);
	doc_number(doc, "dropped", census->total.dropped);
	doc_number(doc, "unsaved", census->total.unsaved);
	doc_number(doc, "other_samples", census->total.other_samples);
	if (doc_object(if_known(on_new_line(doc), !period_is_empty(census->common)),
	               "common_window")) {
		doc_time(doc, "first_time", census->common.first);
		doc_time(doc, "last_time", census->common.last);
		doc_end(doc);
	}
	put_contents(doc, &census->capture->contents);
	doc_rows(on_new_line(doc), "cpus", NULL);
	for (const struct cpu_census *cpu = census->cpus; cpu < census->cpus_end; cpu++) {
		if (cpu->is_selected)
			put_cpu(doc, cpu);
	}
	doc_end(doc);
	put_busiest(doc, census);
	doc_object(on_new_line(doc), "unknown");
	doc_number(doc, "records", census->total.unknown);
	for (unsigned i = 0; i < UNKNOWN_CAUSES; i++)
		doc_number(doc, unknown_causes[i].key, unknown_count(&census->unknown, 1U << i));
	doc_end(doc);
	doc_rows(on_new_line(doc), "missing", NULL);
	for (size_t i = 0; doc_row(doc, i < missing_count); i++) {
		doc_string(doc, "file", missing[i].name);
		doc_string(doc, "cost", missing[i].cost);
	}
	doc_end(doc);
}

/* ---- The job ---- */

static bool describe(struct document *doc, const struct ftd_info_options *options)
{
	struct write_job *job = doc->printout->job;
	CLEANUP(census_free)
	struct census census = { job->capture, job->selection, options->progress,
		                 .context = options->context };

	if (!census_take(&census, &job->error))
		return false;
	if (job->selection)
		selection_warn_of_filter(job->selection);
	job->summary = census.total; /* the caller finishes its own */
	summary_finish(&census.total, job->capture, job->selection);
	if (options->json)
		put_census(doc, &census);
	else
		print_census(doc->printout, &census);
	return true;
}

bool write_info(const struct ftd_capture *capture, const struct ftd_info_options *options,
                struct ftd_summary *summary, struct ftd_error *error)
{
	unsigned flags = (unsigned)options->text_flags;
	struct write_job job = {
		.capture = capture,
		.selection = options->selection,
		.options = { .output = options->json ? FTD_OUTPUT_JSON : FTD_OUTPUT_TEXT,
		             .fd = options->fd,
		             .write = options->write,
		             .context = options->context,
		             /* JSON has escapes of its own. */
		             .text_flags = options->json ? flags & ~(unsigned)FTD_TEXT_ESCAPE
		                                         : flags | FTD_TEXT_ESCAPE },
	};
	CLEANUP(printout_free) struct printout printout = { 0 };
	struct document doc = { .printout = &printout };
	bool ok =
		sink_open(&job.sink, &capture->contents, &job.options, &job.error) &&
		printout_open(&printout, &job) &&
		(options->events ? list_events(&doc, options->events) : describe(&doc, options)) &&
		contents_check_memory(&capture->contents, &job.error) && printout_finish(&printout);

	*summary = job.summary;
	sink_close(&job.sink);
	return error_check(&job.error, error) && ok;
}
