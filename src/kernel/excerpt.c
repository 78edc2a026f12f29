#include "kernel/excerpt.h"

#include "base/lines.h"

#define PROBE_SIZE 1024
#define BLOCK_SIZE (4 * PROBE_SIZE)
/* A search costs about as much as parsing this many bytes. */
#define SEARCH_COST (64U << 10)

/* The whole lines in a part of the file; none after a failure. */
static struct view read_lines(struct raw_io *io, const struct raw_file *file, uint64_t start,
                              char *buffer, size_t size)
{
	size = (size_t)MIN(size, file->size - start);
	struct view rest = { buffer, raw_read(io, file, start, (uint8_t *)buffer, size, size) },
		    torn;

	take_line(&rest, &torn);
	const char *end = memrchr(rest.data, '\n', rest.size);

	return (struct view){ rest.data, end ? (size_t)(end + 1 - rest.data) : 0 };
}

static bool take_kernel_address(struct view *lines, uint64_t *address)
{
	struct symbol_entry entry;
	struct view line;

	if (!take_line(lines, &line) || !kallsyms_parse_line(line, &entry) || entry.module.size)
		return false;
	*address = entry.address;
	return true;
}

/* Where in the file the address belongs. The modules come last, and so count as higher. */
static uint64_t search(struct raw_io *io, const struct raw_file *file, uint64_t address)
{
	uint64_t low = 0, high = file->size, found;
	char buffer[PROBE_SIZE];

	while (high - low > PROBE_SIZE) {
		uint64_t middle = low + (high - low) / 2;
		struct view lines = read_lines(io, file, middle, buffer, sizeof(buffer));

		*(take_kernel_address(&lines, &found) && found <= address ? &low : &high) = middle;
	}
	return low;
}

/* Whether the lines hold every name of the address's symbol, and the symbol after it. */
static bool surrounds(struct view lines, uint64_t address)
{
	uint64_t first, before, next;

	if (!take_kernel_address(&lines, &first))
		return false;
	for (before = first; take_kernel_address(&lines, &next) && next >= before; before = next) {
		if (next > address)
			return first < before && before <= address;
	}
	return false;
}

static bool gather(struct excerpt *excerpt, const struct raw_file *file,
                   const struct witnesses *witnesses)
{
	CLEANUP(raw_io_free) struct raw_io io = { 0 };
	char buffer[BLOCK_SIZE], *end = excerpt->text;

	for (size_t i = 0; i < witnesses->by_address.count; i++) {
		uint64_t address = witness_address(witnesses, i), at = search(&io, file, address);
		struct view lines =
			read_lines(&io, file, at - MIN(at, PROBE_SIZE), buffer, sizeof(buffer));

		if (!surrounds(lines, address))
			return false;
		end = mempcpy(end, lines.data, lines.size);
	}
	excerpt->map.table.text = (struct view){ excerpt->text, (size_t)(end - excerpt->text) };
	return true;
}

/* Whatever goes wrong here, reading the whole file meets it again or gives the same answers. */
bool excerpt_load(struct excerpt *excerpt, const struct raw_file *file,
                  const struct witnesses *witnesses)
{
	size_t count = witnesses->by_address.count;

	if (!count || count > file->size / SEARCH_COST || file->chunks)
		return false;
	excerpt->text = malloc(count * (size_t)BLOCK_SIZE);
	if (!excerpt->text || !gather(excerpt, file, witnesses) ||
	    !kallsyms_parse(&excerpt->map.table))
		return false;
	return witnesses_judge(witnesses, &excerpt->map).is_vouched_for;
}

void excerpt_free(struct excerpt *excerpt)
{
	free(excerpt->map.table.sorted.items);
	free(excerpt->text);
}
