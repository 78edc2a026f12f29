#include "input/exported.h"

#include "base/lines.h"
#include "contents/buffers.h"
#include "event/field.h"

struct named_origin {
	struct contents_cpu inner;
	const struct naming *namings; /* in order of pid and offset */
	size_t count;
	bool big_endian;
};

struct named_source {
	struct source source;
	const struct named_origin *origin;
	struct source *inner;
	char (*comms)[COMM_SIZE];
	size_t capacity;
};

bool exported_read_format(struct contents *contents, struct ftd_error *error)
{
	struct view text = contents->sides[SIDE_CAPTURE_FORMAT];
	uint64_t version = number_after(text, VERSION_KEY);

	contents->merges_all = number_after(text, MERGED_KEY);
	return version <= CAPTURE_FORMAT_VERSION ||
	       error_set(error, FTD_ERR_INPUT,
	                 "%s is in format version %ju, and ftdecode " FTD_VERSION
	                 " knows only up to %d; use a later ftdecode",
	                 contents->path, (uintmax_t)version, CAPTURE_FORMAT_VERSION);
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

static void name_record(const struct named_origin *origin, const struct batch *batch,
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

static bool named_next(struct source *source, struct batch *batch)
{
	struct named_source *named = (struct named_source *)source;

	if (!source_next(named->inner, batch))
		return false;
	if (batch->count > named->capacity) {
		free(named->comms);
		named->comms = calloc(batch->count, COMM_SIZE);
		named->capacity = named->comms ? batch->count : 0;
		if (!named->comms)
			return error_no_memory(&source->io->error);
	}
	for (uint32_t i = 0; i < batch->count; i++)
		name_record(named->origin, batch, &batch->entries[i], named->comms[i]);
	batch->comms = (const char(*)[COMM_SIZE])named->comms;
	return true;
}

static struct source *named_open(void *origin, struct raw_io *io, size_t read_ahead)
{
	struct named_source *named = calloc(1, sizeof(*named));

	if (!named)
		return NULL;
	named->origin = origin;
	named->inner = source_open(&named->origin->inner, io, read_ahead);
	if (named->inner)
		return &named->source;
	free(named);
	return NULL;
}

static void named_close(struct source *source)
{
	struct named_source *named = (struct named_source *)source;

	source_close(&named->inner);
	free(named->comms);
	free(named);
}

static struct source *inner_of(const struct source *source)
{
	return ((const struct named_source *)source)->inner;
}

static struct bookmark named_tell(const struct source *source)
{
	return source_tell(inner_of(source));
}

static void named_resume(struct source *source, const struct bookmark *bookmark)
{
	source_resume(inner_of(source), bookmark);
}

static void named_jump(struct source *source, uint64_t offset)
{
	inner_of(source)->kind->jump(inner_of(source), offset);
}

static bool named_glance(struct source *source, uint64_t offset, uint64_t *time)
{
	return inner_of(source)->kind->glance(inner_of(source), offset, time);
}

static const struct source_kind named_kind = {
	.open = named_open,
	.close = named_close,
	.next = named_next,
	.tell = named_tell,
	.resume = named_resume,
	.jump = named_jump,
	.glance = named_glance,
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

static bool parse_table(struct contents *contents, struct view text, naming_list *namings,
                        struct ftd_error *error)
{
	struct view line;

	while (take_line(&text, &line)) {
		struct naming naming = { 0 }, *slot;

		if (!parse_naming(trim(line), &naming)) {
			if (trim(line).size)
				contents_warn(
					contents,
					"%s: %s has a damaged line, so a task may have a wrong name",
					contents->path, side_names[SIDE_TASK_NAMES]);
			continue;
		}
		if (!(slot = LIST_ADD(namings)))
			return error_no_memory(error);
		*slot = naming;
	}
	LIST_SORT(namings, in_order);
	return true;
}

static bool wrap(struct contents *contents, struct contents_cpu *cpu, const naming_list *namings,
                 bool big_endian)
{
	struct naming key = { cpu->about.number, 0, 0, "" };
	size_t first = rank(namings->items, namings->count, &key);

	key.pid = UINT64_MAX;
	size_t count = rank(namings->items, namings->count, &key) - first;

	if (!count)
		return true;
	struct named_origin *origin = arena_alloc(&contents->arena, sizeof(*origin));

	if (!origin)
		return false;
	*origin = (struct named_origin){ *cpu, namings->items + first, count, big_endian };
	cpu->kind = &named_kind;
	cpu->origin = origin;
	return true;
}

bool exported_serve_names(struct contents *contents, bool big_endian, struct ftd_error *error)
{
	for (size_t i = 0; i < contents->buffers.count; i++) {
		const struct contents_buffer *buffer = &contents->buffers.items[i];
		naming_list namings = { 0 };
		bool ok = parse_table(contents, buffer->sides[SIDE_TASK_NAMES], &namings, error);

		if ((namings.items && !contents_keep(contents, free, namings.items, error)) || !ok)
			return false;
		for (size_t j = 0; namings.items && j < contents->cpus.count; j++) {
			struct contents_cpu *cpu = &contents->cpus.items[j];

			if (contents_buffer_of(contents, cpu) == buffer &&
			    !wrap(contents, cpu, &namings, big_endian))
				return error_no_memory(error);
		}
	}
	return true;
}
