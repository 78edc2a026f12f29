#include "input/dump/walk.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/lines.h"
#include "input/dump/vmcoreinfo.h"

#define CACHED_BLOCKS 512
#define READS_PER_BYTE 4 /* of the file; a real dump needs less than a tenth of this */
#define MAX_PRINTED 2048

struct cached_block {
	uint64_t number; /* its address in blocks, plus 1 */
	bool is_present;
	uint8_t bytes[MEMORY_BLOCK];
};

struct variable_symbol {
	uint64_t key; /* the name's hash */
	uint64_t address;
	bool is_global;
};

void walk_resume(struct walk *walk, struct btf_set *types)
{
	walk->error.code = FTD_OK;
	walk->types = types;
	walk->reads_left = READS_PER_BYTE * walk->memory->file_size;
	walk->cache = calloc(CACHED_BLOCKS, sizeof(*walk->cache));
	if (!walk->cache)
		walk_no_memory(walk);
}

void walk_pause(struct walk *walk)
{
	free(walk->cache);
	free(walk->text.items);
	walk->text = (__typeof__(walk->text)){ 0 };
}

bool walk_fail(struct walk *walk, enum ftd_code code, const char *format, ...)
{
	char cause[sizeof(walk->error.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (walk_ok(walk))
		error_set(&walk->error, code, "%s: %s", walk->contents->path, cause);
	return false;
}

bool walk_no_memory(struct walk *walk)
{
	return walk_ok(walk) ? error_no_memory(&walk->error) : false;
}

const char *walk_why_missing(const struct walk *walk)
{
	if (walk->memory->is_bare)
		return "a bank is missing, or is not at the address given for it";
	return walk->memory->is_cut
	               ? "it is cut short"
	               : "it is corrupt or was filtered too hard, as by a makedumpfile that is older than the kernel";
}

void walk_warn_of_lack(struct walk *walk, const char *what)
{
	if (walk_ok(walk))
		contents_warn(walk->contents, "%s: the dump lacks %s: %s", walk->contents->path,
		              what, walk_why_missing(walk));
}

void walk_warn_if_missed(struct walk *walk, uint64_t before, const char *what)
{
	if (walk->misses != before)
		walk_warn_of_lack(walk, what);
}

bool walk_progress(struct walk *walk, double done)
{
	return walk_ok(walk) && contents_progress(walk->contents, done, &walk->error);
}

/* Counts a read against the limit, which ends a walk round corrupt lists. */
static bool count_read(struct walk *walk)
{
	if (!walk->reads_left)
		return walk_fail(walk, FTD_ERR_LIMIT,
		                 "the dump is corrupt: its lists hold more than its size allows");
	walk->reads_left--;
	return walk_ok(walk);
}

void walk_miss(struct walk *walk)
{
	count_read(walk);
	walk->misses++;
}

static bool read_memory(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	/* Members of a NULL pointer are asked for often, and cost the library dearly. */
	return address >= MEMORY_BLOCK && walk->memory->read(walk->memory->context, address, buffer,
	                                                     size, &walk->error) == PRESENT;
}

/* The bytes from an address to the end of its block; NULL if they are missing. */
static const uint8_t *cached(struct walk *walk, uint64_t address)
{
	uint64_t number = address / MEMORY_BLOCK + 1;

	if (!count_read(walk))
		return NULL;
	struct cached_block *block = &walk->cache[(scatter(number) >> 32) % CACHED_BLOCKS];

	if (block->number != number) {
		block->number = number;
		block->is_present = read_memory(walk, address - address % MEMORY_BLOCK,
		                                block->bytes, MEMORY_BLOCK);
	}
	return block->is_present ? block->bytes + address % MEMORY_BLOCK : NULL;
}

static bool read_part(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	if (!buffer || size == MEMORY_BLOCK)
		return count_read(walk) && read_memory(walk, address, buffer, size);
	const uint8_t *bytes = cached(walk, address);

	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes;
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

/* How much of a string lies in the block where `address` is. False at its end, or after a miss. */
static bool string_part(struct walk *walk, uint64_t address, size_t limit, struct view *part)
{
	const char *bytes = (const char *)cached(walk, address);
	size_t room = block_part(address, limit);

	walk->misses += !bytes;
	*part = bytes ? (struct view){ bytes, strnlen(bytes, room) } : view_of("");
	return part->size == room && room < limit;
}

char *walk_string(struct walk *walk, uint64_t address, char *buffer, size_t size)
{
	uint64_t misses = walk->misses;
	struct view part;
	size_t done = 0;

	for (bool more = true; more; done += part.size) {
		more = string_part(walk, address + done, size - 1 - done, &part);
		memcpy(buffer + done, part.data, part.size);
	}
	buffer[walk->misses == misses ? done : 0] = '\0';
	return buffer;
}

void walk_put_string(struct walk *walk, uint64_t address, size_t limit)
{
	struct view part;
	size_t done = 0;

	for (bool more = true; more; done += part.size) {
		more = string_part(walk, address + done, limit - done, &part);
		walk_put(walk, part);
	}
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

uint64_t walk_symbol(const struct walk *walk, const char *name)
{
	const struct variable_symbol *symbol =
		map_find(&walk->symbols, view_hash(view_of(name)), sizeof(*symbol));

	return symbol ? symbol->address : 0;
}

void walk_add_symbol(struct walk *walk, struct view name, uint64_t address, bool is_global)
{
	struct variable_symbol *symbol = map_add(&walk->symbols, view_hash(name), sizeof(*symbol));

	if (!symbol)
		walk_no_memory(walk);
	else if (!symbol->address || (is_global && !symbol->is_global))
		*symbol = (struct variable_symbol){ symbol->key, address, is_global };
}

uint64_t walk_noted_symbol(const struct walk *walk, const char *name)
{
	return vmcoreinfo_value(walk->memory->vmcoreinfo, "SYMBOL", name);
}

void walk_put(struct walk *walk, struct view bytes)
{
	size_t size = walk->text.count + bytes.size;

	if (size > MAX_SECTION_SIZE)
		walk_fail(walk, FTD_ERR_LIMIT, "the dump is corrupt: a table is larger than %u MiB",
		          MAX_SECTION_SIZE >> 20);
	if (!bytes.size || !walk_ok(walk))
		return;
	if (size > walk->text.capacity) {
		char *grown = realloc(walk->text.items, 2 * size);

		if (!grown) {
			walk_no_memory(walk);
			return;
		}
		walk->text.items = grown;
		walk->text.capacity = 2 * size;
	}
	memcpy(walk->text.items + walk->text.count, bytes.data, bytes.size);
	walk->text.count = size;
}

void walk_print(struct walk *walk, const char *format, ...)
{
	char printed[MAX_PRINTED];
	va_list args;

	va_start(args, format);
	vsnprintf(printed, sizeof(printed), format, args);
	va_end(args);
	walk_put(walk, view_of(printed));
}

void walk_put_escaped(struct walk *walk, struct view bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (is_printable(bytes.data[i]) && bytes.data[i] != '\\')
			walk_put(walk, (struct view){ bytes.data + i, 1 });
		else
			walk_print(walk, "\\x%02x", (uint8_t)bytes.data[i]);
	}
}

struct view walk_take_text(struct walk *walk)
{
	struct view text = { walk->text.count ? walk->text.items : "", walk->text.count };

	text.data = arena_copy(&walk->contents->arena, text);
	walk_drop_text(walk, 0);
	if (text.data)
		return text;
	walk_no_memory(walk);
	return view_of("");
}
