#include "input/dump/walk.h"

#include "base/escape.h"

void walk_fail(struct walk *walk, enum ftd_code code, const char *format, ...)
{
	char cause[sizeof(walk->error.message)];

	PRINT_ARGUMENTS(cause, sizeof(cause), format);
	if (walk_ok(walk))
		error_set(&walk->error, code, "%s: %s", walk->contents->path, cause);
}

const char *walk_why_missing(const struct walk *walk)
{
	if (walk->memory->is_bare)
		return "a bank is missing, or is not at the address given for it";
	if (walk->memory->is_cut)
		return "it is cut short";
	return "it is corrupt or was filtered too hard, as by a makedumpfile that is older than the kernel";
}

void walk_warn_of_lack(struct walk *walk, const char *what)
{
	if (walk_ok(walk))
		contents_warn(walk->contents, "%s: the dump lacks %s: %s", walk->contents->path,
		              what, walk_why_missing(walk));
}

static bool read_memory(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	/* Members of a NULL pointer are asked for often, and cost the library dearly. */
	return address >= MEMORY_BLOCK &&
	       walk->memory->read(walk->memory, address, buffer, size, &walk->error);
}

/* Within one block. Each read counts against the limit, which ends a walk round corrupt lists. */
static bool read_part(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	uint64_t number = address / MEMORY_BLOCK + 1, offset = address % MEMORY_BLOCK;
	struct cached_block *block = &walk->cache[(scatter(number) >> 32) % CACHED_BLOCKS];

	if (!walk->reads_left)
		walk_fail(walk, FTD_ERR_LIMIT,
		          "the dump is corrupt: its lists hold more than its size allows");
	if (!walk_ok(walk))
		return false;
	walk->reads_left--;
	if (!buffer || size == MEMORY_BLOCK)
		return read_memory(walk, address, buffer, size);
	if (block->number != number) {
		block->number = number;
		block->is_present = read_memory(walk, address - offset, block->bytes, MEMORY_BLOCK);
	}
	if (block->is_present)
		memcpy(buffer, block->bytes + offset, size);
	return block->is_present;
}

bool walk_read(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = block_part(address + done, size - done);
		if (read_part(walk, address + done, buffer ? (char *)buffer + done : NULL, part))
			continue;
		if (buffer)
			memset(buffer, 0, size);
		walk->misses++;
		return false;
	}
	return true;
}

uint64_t walk_uint(struct walk *walk, uint64_t address, uint32_t size)
{
	uint8_t bytes[8] = { 0 };

	walk_read(walk, address, bytes, size);
	return load_uint(bytes, size, walk->memory->big_endian);
}

uint64_t walk_long(struct walk *walk, uint64_t address)
{
	return walk_uint(walk, address, walk->memory->long_size);
}

uint64_t walk_pointer(struct walk *walk, uint64_t address)
{
	return memory_untag(walk->memory, walk_long(walk, address));
}

/* It reads a little at a time, since most strings are short. */
char *walk_string(struct walk *walk, uint64_t address, char *buffer, size_t size)
{
	buffer[size - 1] = '\0';
	for (size_t done = 0, part; done < size - 1; done += part) {
		part = block_part(address + done, MIN(size - 1 - done, NAME_SIZE));
		if (!walk_read(walk, address + done, buffer + done, part))
			buffer[0] = '\0';
		if (memchr(buffer + done, '\0', part))
			break;
	}
	return buffer;
}

struct view walk_copy(struct walk *walk, uint64_t address, uint64_t size)
{
	walk->misses += size > MAX_SECTION_SIZE;
	/* A size that is wrong must not cost memory. */
	if (size > MAX_SECTION_SIZE || !walk_read(walk, address, NULL, (size_t)size))
		return (struct view){ 0 };
	char *copy = contents_new(walk->contents, (size_t)size + 1, NULL, &walk->error);

	if (!copy || !walk_read(walk, address, copy, (size_t)size))
		return (struct view){ 0 };
	return (struct view){ copy, (size_t)size };
}

void walk_put(struct walk *walk, struct view bytes)
{
	if (walk->text.count + bytes.size > MAX_SECTION_SIZE)
		walk_fail(walk, FTD_ERR_LIMIT, "the dump is corrupt: a table is larger than %u MiB",
		          MAX_SECTION_SIZE >> 20);
	if (walk_ok(walk))
		bytes_append(&walk->text, bytes.data, bytes.size, &walk->error);
}

void walk_print(struct walk *walk, const char *format, ...)
{
	char printed[5 * NAME_SIZE];

	PRINT_ARGUMENTS(printed, sizeof(printed), format);
	walk_put(walk, view_of(printed));
}

void walk_put_escaped(struct walk *walk, struct view bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		walk_put(walk, view_of(escape_byte(bytes.data[i]).text));
}

struct view walk_take_text(struct walk *walk)
{
	struct view text = { (const char *)walk->text.items, walk->text.count };

	text.data = allocated(arena_copy(&walk->texts, text), &walk->error);
	free(walk->text.items);
	walk->text = (byte_list){ 0 };
	return text.data ? text : view_of("");
}

bool draft_keep(struct walk *walk, struct draft draft)
{
	if (walk->misses != draft.misses)
		walk->text.count = draft.start;
	return walk->misses == draft.misses;
}
