#include "input/exported.h"

#include "base/lines.h"
#include "base/search.h"
#include "contents/buffers.h"
#include "event/field.h"

const char *const cut_keys[CUT_COUNT] = {
	[CUT_BY_PLACE] = CUT_KEY "place:",
	[CUT_BY_TASK] = CUT_KEY "task:",
	[CUT_BY_FIELDS] = CUT_KEY "fields:",
};

const char *const note_names[NOTE_COUNT] = {
	[NOTE_GAP] = "gap",
	[NOTE_EPOCH] = "epoch",
	[NOTE_WILD] = "wild",
};

/* A CPU's source, with what the side files add to its batches. */
struct export_origin {
	struct contents_cpu inner;
	const struct naming *namings; /* in order of pid and offset */
	size_t count;
	bool big_endian;
	bool has_epochs; /* some CPU has, so restarts and wild pages are listed and not guessed */
	const struct cpu_note *notes[NOTE_COUNT]; /* each kind in order of offset */
	size_t note_counts[NOTE_COUNT];
};

struct export_source {
	struct source source;
	const struct export_origin *origin;
	struct source *inner;
	char (*comms)[COMM_SIZE];
	size_t capacity;
};

bool exported_read_format(struct contents *contents, struct ftd_error *error)
{
	struct view text = contents->sides[SIDE_CAPTURE_FORMAT];
	uint64_t version = number_after(text, VERSION_KEY);

	contents->merges_all = number_after(text, MERGED_KEY);
	if (version > CAPTURE_FORMAT_VERSION)
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is in format version %ju, and ftdecode " FTD_VERSION
		                 " knows only up to %d; use a later ftdecode",
		                 contents->path, (uintmax_t)version, CAPTURE_FORMAT_VERSION);
	return true;
}

bool exported_read_panic(struct contents *contents, struct ftd_error *error)
{
	struct view text = contents->sides[SIDE_PANIC];
	struct view message = value_after(text, PANIC_MESSAGE_KEY);
	struct view cpu = value_after(text, PANIC_CPU_KEY);
	uint64_t number;

	if (!message.data)
		return true;
	struct ftd_crash *crash = arena_alloc(&contents->arena, sizeof(*crash));

	if (!crash)
		return error_no_memory(error);
	message = trim(view_after(text, (size_t)(message.data - text.data)));
	*crash = (struct ftd_crash){
		.real_time = number_after(text, PANIC_TIME_KEY),
		.message = contents_copy(contents, message),
		.cpu = take_number(&cpu, 10, &number) && number <= INT32_MAX ? (int32_t)number : -1,
	};
	contents->crash = crash;
	return contents_check_memory(contents, error);
}

enum event_cut exported_cut(const struct contents *contents, const char *system, const char *name)
{
	enum event_cut most = CUT_NONE;

	for (struct view rest = contents->sides[SIDE_CAPTURE_FORMAT], line;
	     take_line(&rest, &line);) {
		for (enum event_cut cut = most + 1; cut < CUT_COUNT; cut++) {
			struct view event = value_after(line, cut_keys[cut]);

			if (take_prefix(&event, system) && take_prefix(&event, ":") &&
			    (!name || view_is(event, name)))
				most = cut;
		}
	}
	return most;
}

static int in_order(const void *left, const void *right)
{
	const struct naming *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->offset, b->offset);
}

/* How many of the namings are not after `key`. */
static size_t rank(const struct naming *namings, size_t count, const struct naming *key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (in_order(&namings[middle], key) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static void name_record(const struct export_origin *origin, const struct batch *batch,
                        const struct entry *entry, char *comm)
{
	const struct naming key = { origin->inner.about.number,
		                    load32(batch->bytes + entry->offset + COMMON_PID_OFFSET,
		                           origin->big_endian),
		                    batch->offset + entry->offset, "" };
	size_t before = rank(origin->namings, origin->count, &key);

	if (before && origin->namings[before - 1].pid == key.pid)
		memcpy(comm, origin->namings[before - 1].comm, COMM_SIZE);
	else
		memset(comm, 0, COMM_SIZE);
}

/* The last note of that kind at or before the offset, or NULL. */
static const struct cpu_note *find_note(const struct export_origin *origin, enum note_kind kind,
                                        uint64_t offset)
{
	size_t above = FIRST_ABOVE(origin->notes[kind], origin->note_counts[kind], offset, offset);

	return above ? &origin->notes[kind][above - 1] : NULL;
}

static void place_in_epoch(const struct export_origin *origin, struct batch *batch)
{
	const struct cpu_note *epoch = find_note(origin, NOTE_EPOCH, batch->offset);
	const struct cpu_note *wild = find_note(origin, NOTE_WILD, batch->offset);

	batch->has_epoch = true;
	batch->epoch = epoch ? epoch->epoch : 0;
	batch->wild &= wild && wild->offset == batch->offset;
}

static bool exported_next(struct source *source, struct batch *batch)
{
	struct export_source *exported = (struct export_source *)source;

	if (!source_next(exported->inner, batch))
		return false;
	if (exported->origin->has_epochs)
		place_in_epoch(exported->origin, batch);
	if (!exported->origin->count)
		return true;
	if (batch->count > exported->capacity) {
		free(exported->comms);
		exported->comms = calloc(batch->count, COMM_SIZE);
		exported->capacity = exported->comms ? batch->count : 0;
		if (!exported->comms)
			return error_no_memory(&source->io->error);
	}
	for (uint32_t i = 0; i < batch->count; i++)
		name_record(exported->origin, batch, &batch->entries[i], exported->comms[i]);
	batch->comms = (const char(*)[COMM_SIZE])exported->comms;
	return true;
}

static bool exported_open(struct source *source, size_t read_ahead)
{
	struct export_source *exported = (struct export_source *)source;

	exported->origin = source->cpu->origin;
	exported->inner = source_open(&exported->origin->inner, source->io, read_ahead);
	return exported->inner;
}

static void exported_close(struct source *source)
{
	struct export_source *exported = (struct export_source *)source;

	source_close(&exported->inner);
	free(exported->comms);
}

static struct source *inner_of(const struct source *source)
{
	return ((const struct export_source *)source)->inner;
}

static struct bookmark exported_tell(const struct source *source)
{
	return source_tell(inner_of(source));
}

static void exported_resume(struct source *source, const struct bookmark *bookmark)
{
	source_resume(inner_of(source), bookmark);
}

static void exported_jump(struct source *source, uint64_t offset)
{
	inner_of(source)->kind->jump(inner_of(source), offset);
}

static bool exported_sample_time(struct source *source, uint64_t offset, uint64_t *time)
{
	return !((const struct export_source *)source)->origin->has_epochs &&
	       inner_of(source)->kind->sample_time(inner_of(source), offset, time);
}

static const struct source_kind exported_kind = {
	.size = sizeof(struct export_source),
	.open = exported_open,
	.close = exported_close,
	.next = exported_next,
	.tell = exported_tell,
	.resume = exported_resume,
	.jump = exported_jump,
	.sample_time = exported_sample_time,
};

/* "CPU OFFSET PID NAME", where the name has %XX for spaces and other awkward bytes. */
static bool parse_naming(struct view line, struct naming *naming)
{
	if (!take_number(&line, 10, &naming->cpu) || !take_prefix(&line, " ") ||
	    !take_number(&line, 10, &naming->offset) || !take_prefix(&line, " ") ||
	    !take_number(&line, 10, &naming->pid) || !take_prefix(&line, " "))
		return false;
	for (size_t size = 0; line.size && size < COMM_SIZE - 1; size++) {
		bool is_escaped = line.size >= 3 && take_prefix(&line, "%");
		struct view digits = { line.data, 2 };
		uint64_t byte = (uint8_t)line.data[0];

		if (is_escaped && !take_number(&digits, 16, &byte))
			return false;
		naming->comm[size] = (char)byte;
		line = view_after(line, is_escaped ? 2 : 1);
	}
	return !line.size;
}

/* "CPU OFFSET KIND", and after "epoch" its number. */
static bool parse_note(struct view line, struct cpu_note *note)
{
	if (!take_number(&line, 10, &note->cpu) || !take_prefix(&line, " ") ||
	    !take_number(&line, 10, &note->offset) || !take_prefix(&line, " "))
		return false;
	while (note->kind < NOTE_COUNT && !take_prefix(&line, note_names[note->kind]))
		note->kind++;
	if (note->kind == NOTE_EPOCH && take_prefix(&line, " "))
		take_number(&line, 10, &note->epoch);
	return note->kind < NOTE_COUNT && !line.size;
}

static int by_cpu_kind_and_offset(const void *left, const void *right)
{
	const struct cpu_note *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->offset, b->offset);
}

/* What a buffer's task_names and gaps hold, sorted. The contents own it. */
struct tables {
	naming_list namings;
	note_list notes;
	bool has_epochs;
};

static void free_tables(void *object)
{
	struct tables *tables = object;

	free(tables->namings.items);
	free(tables->notes.items);
}

/* False if memory runs out. */
static bool parse_tables(struct contents *contents, const struct contents_buffer *buffer,
                         struct tables *tables)
{
	for (struct view rest = buffer->sides[SIDE_TASK_NAMES], line; take_line(&rest, &line);) {
		struct naming naming = { 0 };

		if (parse_naming(trim(line), &naming)) {
			if (!LIST_PUSH(&tables->namings, NULL, naming))
				return false;
		} else if (trim(line).size) {
			contents_warn(contents,
			              "%s: %s has a damaged line, so a task may have a wrong name",
			              contents->path, side_names[SIDE_TASK_NAMES]);
		}
	}
	for (struct view rest = buffer->sides[SIDE_GAPS], line; take_line(&rest, &line);) {
		struct cpu_note note = { 0 };

		if (parse_note(trim(line), &note)) {
			if (!LIST_PUSH(&tables->notes, NULL, note))
				return false;
			tables->has_epochs |= note.kind == NOTE_EPOCH;
		} else if (trim(line).size) {
			contents_warn(contents,
			              "%s: %s has a damaged line, so a span may cross a gap",
			              contents->path, side_names[SIDE_GAPS]);
		}
	}
	LIST_SORT(&tables->namings, in_order);
	LIST_SORT(&tables->notes, by_cpu_kind_and_offset);
	return true;
}

static void find_own_lines(struct export_origin *origin, const struct tables *tables)
{
	const naming_list *namings = &tables->namings;
	const note_list *notes = &tables->notes;
	struct naming key = { origin->inner.about.number, 0, 0, "" };
	size_t first = rank(namings->items, namings->count, &key);

	key.pid = UINT64_MAX;
	origin->count = rank(namings->items, namings->count, &key) - first;
	origin->namings = origin->count ? namings->items + first : NULL;
	for (size_t i = FIRST_ABOVE(notes->items, notes->count, cpu, key.cpu);
	     i-- && notes->items[i].cpu == key.cpu;) {
		origin->notes[notes->items[i].kind] = &notes->items[i];
		origin->note_counts[notes->items[i].kind]++;
	}
}

/* False if memory runs out. */
static bool attach_cpu(struct contents *contents, struct contents_cpu *cpu,
                       const struct tables *tables, bool big_endian)
{
	struct export_origin *origin = arena_alloc(&contents->arena, sizeof(*origin));

	if (!origin)
		return false;
	*origin = (struct export_origin){ .inner = *cpu,
		                          .big_endian = big_endian,
		                          .has_epochs = tables->has_epochs };
	find_own_lines(origin, tables);
	if (origin->count || origin->has_epochs) {
		cpu->kind = &exported_kind;
		cpu->origin = origin;
	}
	size_t count = origin->note_counts[NOTE_GAP];
	uint64_t *gaps = arena_alloc(&contents->arena, (count + 1) * sizeof(*gaps));

	for (cpu->gaps = gaps; gaps && cpu->gap_count < count; cpu->gap_count++)
		gaps[cpu->gap_count] = origin->notes[NOTE_GAP][cpu->gap_count].offset;
	return gaps;
}

bool exported_attach(struct contents *contents, bool big_endian, struct ftd_error *error)
{
	for (size_t i = 0; i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];

		if (!buffer->sides[SIDE_TASK_NAMES].size && !buffer->sides[SIDE_GAPS].size)
			continue;
		struct tables *tables = contents_new(contents, sizeof(*tables), free_tables, error);

		if (!tables || !parse_tables(contents, buffer, tables))
			return error_no_memory(error);
		for (size_t j = 0; j < contents->cpus.count; j++) {
			struct contents_cpu *cpu = &contents->cpus.items[j];

			if (contents_buffer_of(contents, cpu) == buffer &&
			    !attach_cpu(contents, cpu, tables, big_endian))
				return error_no_memory(error);
		}
	}
	return true;
}
