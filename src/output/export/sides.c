#include "output/export/sides.h"

#include "base/lines.h"
#include "contents/buffers.h"

const char *export_buffer(const struct exporter *export, size_t index)
{
	const struct contents *contents = &export->capture->contents;

	if (!index)
		return "";
	for (size_t i = 0; export_is_merged(export) && i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		if (buffer->is_wanted && *buffer->name && !--index)
			return buffer->name;
	}
	return NULL;
}

/* Of SIDE_TASK_NAMES or SIDE_GAPS, to which each CPU adds lines. */
static bool has_cpu_lines(const struct exporter *export, const char *instance, enum side side)
{
	for (size_t i = 0; i < cpu_count(export->capture); i++) {
		if (equal(export_instance(export, i), instance) &&
		    (side == SIDE_GAPS
		             ? export->cpus[i].notes.count != 0
		             : task_names_are_needed(&export->tasks, &export->cpus[i].namings)))
			return true;
	}
	return false;
}

static bool has_tgids(const struct exporter *export)
{
	const struct exported_task *used = export->tasks.items;

	for (size_t i = 0; i < export->tasks.count; i++) {
		if (facts_tgid(export->capture->facts, (int32_t)used[i].key))
			return true;
	}
	return false;
}

/* Of a side file that is not written from the facts. */
static struct view text_of(const struct exporter *export, enum side side)
{
	const struct draft *draft = side == SIDE_KMSG    ? &export->log
	                            : side == SIDE_TASKS ? &export->listed_tasks
	                            : side == SIDE_PANIC ? &export->panic
	                                                 : NULL;

	return draft ? (struct view){ draft->bytes, draft->size }
	             : export->capture->contents.sides[side];
}

bool export_has_side(const struct exporter *export, const char *instance, enum side side)
{
	const struct contents *contents = &export->capture->contents;
	struct facts *facts = export->capture->facts;

	if (*instance && !side_is_per_buffer(side))
		return false;
	switch (side) {
	case SIDE_HEADER_PAGE:
	case SIDE_CMDLINES:
	case SIDE_CLOCK:
	case SIDE_TRACER:
	case SIDE_CAPTURE_FORMAT:
		return true;
	case SIDE_SUBBUF_SIZE:
	case SIDE_LAST_BOOT:
		return false;
	case SIDE_TGIDS:
		return has_tgids(export);
	case SIDE_PRINTK_FORMATS:
		return contents->sides[side].data || export->usage.strings.count;
	case SIDE_KALLSYMS:
		return symbols_table(&facts->symbols);
	case SIDE_VERSION:
		return facts->machine.version || *facts->architecture;
	case SIDE_CONFIG:
		return facts->machine.hz;
	case SIDE_WALL_CLOCK:
		return facts->ties.count;
	case SIDE_TASK_NAMES:
	case SIDE_GAPS:
		return has_cpu_lines(export, instance, side);
	default:
		return text_of(export, side).size;
	}
}

/* Written anew, since the capture's own may be missing, wrong, or about another sub-buffer size. */
static void put_header_page(const struct machine *machine, FILE *out)
{
	fprintf(out,
	        "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	        "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
	        "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
	        "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
	        machine->long_size, page_header_size(machine),
	        machine->page_size - page_header_size(machine), machine->char_signed);
}

static void put_cmdlines(const struct exporter *export, bool whole, FILE *out)
{
	const struct facts *facts = export->capture->facts;
	const struct exported_task *used = export->tasks.items;
	const struct task *saved = facts->tasks.items;

	for (size_t i = 0; whole && i < facts->tasks.count; i++) {
		if (saved[i].comm[0] && !map_find(&export->tasks, saved[i].key, sizeof(*used)))
			fprintf(out, "%ju %s\n", (uintmax_t)saved[i].key, saved[i].comm);
	}
	for (size_t i = 0; i < export->tasks.count; i++) {
		const char *name = facts_task_name(facts, (int32_t)used[i].key);

		if (name || used[i].comm[0])
			fprintf(out, "%ju %s\n", (uintmax_t)used[i].key,
			        name ? name : used[i].comm);
	}
}

static void put_tgids(const struct exporter *export, FILE *out)
{
	const struct exported_task *used = export->tasks.items;

	for (size_t i = 0; i < export->tasks.count; i++) {
		int32_t tgid = facts_tgid(export->capture->facts, (int32_t)used[i].key);

		if (tgid)
			fprintf(out, "%ju %d\n", (uintmax_t)used[i].key, tgid);
	}
}

static void put_capture_format(const struct exporter *export, FILE *out)
{
	const struct catalog *catalog = export->capture->catalog;
	struct view earlier = export->capture->contents.sides[SIDE_CAPTURE_FORMAT], line;

	fprintf(out, VERSION_KEY " %d\n" MERGED_KEY " %d\n", CAPTURE_FORMAT_VERSION,
	        export_is_merged(export));
	/* What an earlier cut left out is still missing. */
	while (take_line(&earlier, &line)) {
		if (value_after(line, CUT_KEY).data)
			fprintf(out, "%.*s\n", (int)line.size, line.data);
	}
	for (size_t i = 0; i < catalog->count; i++) {
		if (export->cuts[i])
			fprintf(out, "%s %s:%s\n", cut_keys[export->cuts[i]],
			        catalog->events[i].system, catalog->events[i].name);
	}
}

static void put_notes(const note_list *notes, FILE *out)
{
	for (size_t i = 0; i < notes->count; i++) {
		const struct cpu_note *note = &notes->items[i];

		fprintf(out, "%ju %ju %s", (uintmax_t)note->cpu, (uintmax_t)note->offset,
		        note_names[note->kind]);
		if (note->kind == NOTE_EPOCH)
			fprintf(out, " %ju", (uintmax_t)note->epoch);
		fputc('\n', out);
	}
}

/* The stable version follows the release where that hides it. */
void export_release(const struct exporter *export, FILE *out)
{
	const struct facts *facts = export->capture->facts;
	uint32_t version = facts->machine.version;
	char number[16];

	snprintf(number, sizeof(number), "%u.%u.%u", version / 1000000, version / 1000 % 1000,
	         version % 1000);
	fputs(version ? facts->release : "unknown", out);
	if (version && !starts_with(facts->release, number))
		fprintf(out, " %s", number);
	if (*facts->architecture)
		fprintf(out, " %s", facts->architecture);
}

/* A cut may leave only one of the merged buffers with records, and must still print as they did. */
static struct view tracer_of(const struct exporter *export, const char *instance)
{
	const struct contents_buffer *buffer =
		export_is_merged(export) && !export->job->selection
			? contents_find_buffer(&export->capture->contents, view_of(instance))
			: NULL;
	struct view own = buffer ? trim(buffer->sides[SIDE_TRACER]) : view_of(""), line;

	return take_line(&own, &line) ? line : view_of(export->capture->facts->tracer);
}

void export_side(const struct exporter *export, const char *instance, enum side side, bool whole,
                 FILE *out)
{
	struct facts *facts = export->capture->facts;

	switch (side) {
	case SIDE_HEADER_PAGE:
		put_header_page(&facts->machine, out);
		break;
	case SIDE_CMDLINES:
		put_cmdlines(export, whole, out);
		break;
	case SIDE_TGIDS:
		put_tgids(export, out);
		break;
	case SIDE_PRINTK_FORMATS:
		strings_write(&facts->strings, whole ? NULL : &export->usage.strings, out);
		break;
	case SIDE_KALLSYMS:
		symbols_write(&facts->symbols, whole ? NULL : &export->usage.symbols, out);
		break;
	case SIDE_CLOCK:
		fprintf(out, "[%.40s]\n", export_clock(export->capture));
		break;
	case SIDE_TRACER:
		put_view(out, tracer_of(export, instance));
		fputc('\n', out);
		break;
	case SIDE_VERSION:
		fputs("Linux version ", out);
		export_release(export, out);
		fputc('\n', out);
		break;
	case SIDE_CONFIG:
		fprintf(out, "CONFIG_HZ=%u\n", facts->machine.hz);
		break;
	case SIDE_WALL_CLOCK:
		for (size_t i = 0; i < facts->ties.count; i++)
			fprintf(out, "%ju %ju\n", (uintmax_t)facts->ties.items[i].trace_time,
			        (uintmax_t)facts->ties.items[i].real_time);
		break;
	case SIDE_CAPTURE_FORMAT:
		put_capture_format(export, out);
		break;
	case SIDE_GAPS:
		for (size_t i = 0; i < cpu_count(export->capture); i++) {
			if (equal(export_instance(export, i), instance))
				put_notes(&export->cpus[i].notes, out);
		}
		break;
	case SIDE_TASK_NAMES:
		for (size_t i = 0; i < cpu_count(export->capture); i++) {
			if (equal(export_instance(export, i), instance))
				task_names_write(&export->tasks, &export->cpus[i].namings, out);
		}
		break;
	default:
		put_view(out, text_of(export, side));
	}
}

void export_stats(const struct exporter *export, size_t index, FILE *out)
{
	const struct contents_cpu *source = cpu_at(export->capture, index);
	const struct exported_cpu *cpu = &export->cpus[index];
	const bool is_cut = export->job->selection;
	const uint64_t overrun = !is_cut || cpu->overwritten_at || cpu->has_uncounted_loss
	                                 ? source->about.overrun
	                                 : cpu->lost;
	/* What was drained into the capture now counts among the entries. */
	const uint64_t read =
		cpu->was_read_before ? number_after(source->stats, "read events:") : 0;

	fprintf(out, "entries: %ju\noverrun: %ju\ncommit overrun: %ju\nbytes: %ju\n",
	        (uintmax_t)(cpu->records + cpu->unsaved), (uintmax_t)overrun,
	        (uintmax_t)(is_cut ? 0 : source->about.commit_overrun), (uintmax_t)cpu->size);
	for (struct view rest = source->stats, line; !is_cut && take_line(&rest, &line);) {
		if (value_after(line, "oldest event ts:").data || value_after(line, "now ts:").data)
			fprintf(out, "%.*s\n", (int)line.size, line.data);
	}
	fprintf(out, "dropped events: %ju\nread events: %ju\n",
	        (uintmax_t)(cpu->dropped_at ? source->about.dropped : 0), (uintmax_t)read);
	if (cpu->overwritten_at)
		fprintf(out, OVERWRITTEN_AT_KEY " %ju\n", (uintmax_t)cpu->overwritten_at);
	if (cpu->dropped_at)
		fprintf(out, DROPPED_AT_KEY " %ju\n", (uintmax_t)cpu->dropped_at);
}
