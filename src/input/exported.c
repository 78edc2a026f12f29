#include "input/exported.h"

#include "event/field.h"

const char *const cut_keys[CUT_COUNT] = {
	[CUT_BY_PLACE] = CUT_KEY "place:",
	[CUT_BY_TASK] = CUT_KEY "task:",
	[CUT_BY_FIELDS] = CUT_KEY "fields:",
};

const char *const note_names[NOTE_NAME] = {
	[NOTE_GAP] = "gap",
	[NOTE_EPOCH] = "epoch",
	[NOTE_WILD] = "wild",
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
		.message = contents_keep(contents, message).data,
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

/* ---- Sources ---- */

/* A CPU's own kind of source, but for the functions that apply the notes. */
struct noted_kind {
	struct source_kind kind;
	const struct source_kind *plain;
	const struct cpu_note *notes; /* the CPU's, in_order() */
	size_t count;
	bool big_endian, has_names;
	bool has_epochs; /* some CPU has, so restarts and wild pages are listed and not guessed */
};

typedef char comm_name[COMM_SIZE];
/* Room for those of a batch's records. It follows the plain kind's struct. */
typedef LIST(comm_name) batch_names;

static const struct noted_kind *kind_of(const struct source *source)
{
	return (const struct noted_kind *)source->kind;
}

static batch_names *names_of(struct source *source)
{
	return (batch_names *)((char *)source + kind_of(source)->plain->size);
}

static int in_order(const void *left, const void *right)
{
	const struct cpu_note *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->offset, b->offset);
}

/* The last note of that kind and pid at or before the offset; a blank one if there is none. */
static const struct cpu_note *find_note(const struct source *source, enum note_kind kind,
                                        uint32_t pid, uint64_t offset)
{
	static const struct cpu_note blank;
	const struct cpu_note key = { source->cpu->about.number, offset, kind, .pid = pid };
	const struct cpu_note *notes = kind_of(source)->notes;
	size_t low = 0;

	for (size_t high = kind_of(source)->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (in_order(&notes[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || notes[low - 1].kind != kind || notes[low - 1].pid != pid)
		return &blank;
	return &notes[low - 1];
}

static bool name_records(struct source *source, struct batch *batch)
{
	batch_names *names = names_of(source);

	if (!LIST_RESERVE(names, &source->io->error, batch->count))
		return false;
	for (uint32_t i = 0; i < batch->count; i++) {
		uint32_t at = batch->entries[i].offset;
		uint32_t pid =
			load32(batch->bytes + at + COMMON_PID_OFFSET, kind_of(source)->big_endian);

		memcpy(names->items[i], find_note(source, NOTE_NAME, pid, batch->offset + at)->comm,
		       COMM_SIZE);
	}
	batch->comms = (const comm_name *)names->items;
	return true;
}

static bool noted_next(struct source *source, struct batch *batch)
{
	if (!kind_of(source)->plain->next(source, batch))
		return false;
	if (kind_of(source)->has_epochs) {
		const struct cpu_note *wild = find_note(source, NOTE_WILD, 0, batch->offset);

		batch->has_epoch = true;
		batch->epoch = find_note(source, NOTE_EPOCH, 0, batch->offset)->epoch;
		batch->wild &= wild->kind == NOTE_WILD && wild->offset == batch->offset;
	}
	return !kind_of(source)->has_names || name_records(source, batch);
}

static void noted_close(struct source *source)
{
	free(names_of(source)->items);
	if (kind_of(source)->plain->close)
		kind_of(source)->plain->close(source);
}

/* ---- The files task_names and gaps ---- */

/* "PID NAME", where the name has %XX for spaces and other awkward bytes. */
static bool parse_name(struct view line, struct cpu_note *note)
{
	note->kind = NOTE_NAME;
	if (!take_number(&line, 10, &note->pid) || !take_prefix(&line, " "))
		return false;
	for (size_t size = 0; line.size && size < COMM_SIZE - 1; size++) {
		bool is_escaped = line.size >= 3 && take_prefix(&line, "%");
		struct view digits = { line.data, 2 };
		uint64_t byte = (uint8_t)line.data[0];

		if (is_escaped && !take_number(&digits, 16, &byte))
			return false;
		note->comm[size] = (char)byte;
		line = view_after(line, is_escaped ? 2 : 1);
	}
	return !line.size;
}

/* "KIND", and after "epoch" its number. */
static bool parse_gap(struct view line, struct cpu_note *note)
{
	while (note->kind < NOTE_NAME && !take_prefix(&line, note_names[note->kind]))
		note->kind++;
	if (note->kind == NOTE_EPOCH && take_prefix(&line, " "))
		take_number(&line, 10, &note->epoch);
	return note->kind < NOTE_NAME && !line.size;
}

/* The lines of both files start with "CPU OFFSET ". False if memory runs out. */
static bool read_notes(struct contents *contents, const struct contents_buffer *buffer,
                       enum side side, note_list *notes)
{
	for (struct view rest = buffer->sides[side], line; take_line(&rest, &line);) {
		struct cpu_note note = { 0 };

		line = trim(line);
		if (!line.size)
			continue;
		if (!take_number(&line, 10, &note.cpu) || !take_prefix(&line, " ") ||
		    !take_number(&line, 10, &note.offset) || !take_prefix(&line, " ") ||
		    !(side == SIDE_GAPS ? parse_gap : parse_name)(line, &note))
			contents_warn(contents, "%s: %s has a damaged line, so %s", contents->path,
			              side_names[side],
			              side == SIDE_GAPS ? "a span may cross a gap"
			                                : "a task may have a wrong name");
		else if (!LIST_PUSH(notes, NULL, note))
			return false;
	}
	return true;
}

/* `all` has the notes of every CPU in its buffer. False if memory runs out. */
static bool attach_cpu(struct contents *contents, struct contents_cpu *cpu, struct noted_kind all)
{
	uint32_t number = cpu->about.number;
	size_t first = number ? FIRST_ABOVE(all.notes, all.count, cpu, number - 1) : 0;
	size_t count = FIRST_ABOVE(all.notes, all.count, cpu, number) - first;
	struct noted_kind *own = arena_alloc(&contents->arena, sizeof(*own));
	uint64_t *gaps = arena_alloc(&contents->arena, (count + 1) * sizeof(*gaps));

	if (!own || !gaps)
		return false;
	*own = all;
	own->notes += first;
	own->count = count;
	own->has_names = count && own->notes[count - 1].kind == NOTE_NAME;
	cpu->gaps = gaps;
	for (size_t i = 0; i < count && own->notes[i].kind == NOTE_GAP; i++)
		gaps[cpu->gap_count++] = own->notes[i].offset;
	own->plain = cpu->kind;
	own->kind = *cpu->kind;
	own->kind.size += sizeof(batch_names);
	own->kind.next = noted_next;
	own->kind.close = noted_close;
	if (own->has_epochs)
		own->kind.sample_time = NULL;
	cpu->kind = &own->kind;
	return true;
}

bool exported_attach(struct contents *contents, bool big_endian, struct ftd_error *error)
{
	FOR_EACH(const struct contents_buffer, buffer, &contents->buffers) {
		note_list *notes = contents_new(contents, sizeof(*notes), free_pointer, error);

		if (!notes || !read_notes(contents, buffer, SIDE_TASK_NAMES, notes) ||
		    !read_notes(contents, buffer, SIDE_GAPS, notes))
			return error_no_memory(error);
		LIST_SORT(notes, in_order);
		struct noted_kind all = { .notes = notes->items,
			                  .count = notes->count,
			                  .big_endian = big_endian };

		FOR_EACH(const struct cpu_note, note, notes)
			all.has_epochs |= note->kind == NOTE_EPOCH;
		FOR_EACH(struct contents_cpu, cpu, &contents->cpus) {
			if (all.count && contents_buffer_of(contents, cpu) == buffer &&
			    !attach_cpu(contents, cpu, all))
				return error_no_memory(error);
		}
	}
	return true;
}
