#include "input/dump/page_map.h"

#include "base/bounds.h"
#include "base/search.h"
#include "kernel/elf.h"

#define MAX_SEGMENTS (1U << 20)
#define MAX_NOTES_END (64U << 20)
#define MAX_BITMAP_SIZE (2ULL << 30) /* 64 TiB, in pages of 4 KiB */
#define MAX_PHYSICAL (1ULL << 56)
#define RANK_STRETCH 512 /* bytes of the bitmap */
#define MAX_LOOK_BACK 16384
#define DESCRIPTOR_SIZE 24
#define KDUMP_INCOMPLETE 0x8

#define MEMBER(bytes, type, member) ELF_MEMBER(is_64, map->big_endian, bytes, type, member)

bool is_elf_core(struct view first_bytes)
{
	return first_bytes.size >= EI_NIDENT + 2 &&
	       memcmp(first_bytes.data, ELFMAG, SELFMAG) == 0 &&
	       load16(first_bytes.data + EI_NIDENT, first_bytes.data[EI_DATA] == ELFDATA2MSB) ==
	               ET_CORE;
}

static bool bad_header(const struct page_map *map, struct ftd_error *error)
{
	return error_set(error, FTD_ERR_INPUT,
	                 "%s: the dump's headers are cut short or corrupt; copy it again",
	                 map->file->raw->path);
}

static bool read_header(const struct page_map *map, uint64_t offset, void *buffer, uint64_t size,
                        struct ftd_error *error)
{
	enum presence found =
		dump_file_read(map->file, (struct extent){ offset, size }, buffer, error);

	return found == ABSENT ? bad_header(map, error) : found == PRESENT;
}

static bool add_segment(struct page_map *map, const uint8_t *header, bool is_64,
                        struct ftd_error *error)
{
	struct extent stored = { MEMBER(header, Phdr, p_offset), MEMBER(header, Phdr, p_filesz) };
	uint64_t type = MEMBER(header, Phdr, p_type), physical = MEMBER(header, Phdr, p_paddr);
	bool is_whole = dump_file_read(map->file, stored, NULL, NULL) == PRESENT;

	if (type == PT_NOTE) {
		map->header_size = MAX(map->header_size, stored.offset + stored.size);
		return (is_whole && stored.size <= MAX_NOTES_END) || bad_header(map, error);
	}
	if (type != PT_LOAD || !stored.size || (physical | stored.size) >= MAX_PHYSICAL)
		return true;
	struct segment *segment = LIST_ADD(&map->segments);

	if (!segment)
		return error_no_memory(error);
	*segment = (struct segment){ .physical = physical, .stored = stored };
	map->is_cut |= !is_whole;
	return true;
}

static int by_physical(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return a->physical != b->physical ? COMPARE(a->physical, b->physical)
	                                  : COMPARE(a->stored.offset, b->stored.offset);
}

/*
 * A dump needs sections only to count more segments than its header can. But libkdumpfile reads
 * them all, and crashes on a table or a name that is not there.
 */
static bool read_sections(struct page_map *map, const uint8_t *header, uint64_t *segments,
                          struct ftd_error *error)
{
	bool is_64 = header[EI_CLASS] == ELFCLASS64;
	uint64_t table = MEMBER(header, Ehdr, e_shoff), count = MEMBER(header, Ehdr, e_shnum);
	uint64_t size = is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint64_t names = MEMBER(header, Ehdr, e_shstrndx), last_name = 0, names_size = 0;
	uint8_t entry[sizeof(Elf64_Shdr)];

	if (!table && !count)
		return true;
	if (!table || names >= count || MEMBER(header, Ehdr, e_shentsize) != size)
		return bad_header(map, error);
	map->sections = (struct extent){ table, count * size };
	for (uint64_t i = 0; i < count; i++) {
		if (!read_header(map, table + i * size, entry, size, error))
			return false;
		if (!i && *segments == PN_XNUM)
			*segments = MEMBER(entry, Shdr, sh_info);
		if (i == names)
			names_size = MEMBER(entry, Shdr, sh_size);
		last_name = MAX(last_name, MEMBER(entry, Shdr, sh_name));
	}
	return ((!last_name || last_name < names_size) && names_size <= MAX_NOTES_END) ||
	       bad_header(map, error);
}

static bool read_elf(struct page_map *map, const uint8_t *header, struct ftd_error *error)
{
	bool is_64 = header[EI_CLASS] == ELFCLASS64;
	uint8_t entry[sizeof(Elf64_Phdr)];

	map->big_endian = header[EI_DATA] == ELFDATA2MSB;
	uint64_t count = MEMBER(header, Ehdr, e_phnum), table = MEMBER(header, Ehdr, e_phoff);
	uint64_t entry_size = is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	if (!read_sections(map, header, &count, error))
		return false;
	if (count > MAX_SEGMENTS || MEMBER(header, Ehdr, e_phentsize) != entry_size)
		return bad_header(map, error);
	map->header_size = table + count * entry_size;
	for (uint64_t i = 0; i < count; i++) {
		if (!read_header(map, table + i * entry_size, entry, entry_size, error) ||
		    !add_segment(map, entry, is_64, error))
			return false;
	}
	LIST_SORT(&map->segments, by_physical);
	for (size_t i = 0; i < map->segments.count; i++) {
		struct segment *segment = &map->segments.items[i];

		segment->reach =
			MAX(i ? segment[-1].reach : 0, segment->physical + segment->stored.size);
	}
	return map->segments.count ||
	       error_set(
		       error, FTD_ERR_INPUT,
		       "%s: the dump is unfinished: its program headers are empty, as makedumpfile "
		       "-E leaves them when the disk fills up; dump with -l or -c, which is smaller",
		       map->file->raw->path);
}

/* The first segment that holds any memory at or after an address; NULL if none does. */
static const struct segment *segment_from(const struct page_map *map, uint64_t physical)
{
	size_t first = FIRST_ABOVE(map->segments.items, map->segments.count, reach, physical);

	return first < map->segments.count ? &map->segments.items[first] : NULL;
}

/* The kernel's image has a segment of its own, so two may hold a page. The library reads the first.
 */
static enum presence find_in_elf(const struct page_map *map, uint64_t physical, uint32_t size,
                                 struct page_place *place)
{
	const struct segment *segment = segment_from(map, physical);

	if (!segment || segment->physical >= physical + size)
		return ABSENT;
	uint64_t from = MAX(physical, segment->physical) - segment->physical;

	place->data = (struct extent){ segment->stored.offset + from,
		                       MIN(size, segment->stored.size - from) };
	return dump_file_read(map->file, place->data, NULL, NULL);
}

static uint64_t count_bits(const uint8_t *bytes, uint64_t size)
{
	uint64_t count = 0, at = 0;

	for (; at + 8 <= size; at += 8)
		count += (uint64_t)__builtin_popcountll(load64(bytes + at, false));
	for (; at < size; at++)
		count += (uint64_t)__builtin_popcount(bytes[at]);
	return count;
}

static enum presence find_descriptor(const struct page_map *map, uint64_t rank,
                                     struct page_place *place, struct ftd_error *error)
{
	uint8_t bytes[DESCRIPTOR_SIZE];

	place->descriptor =
		(struct extent){ map->header_size + rank * sizeof(bytes), sizeof(bytes) };
	enum presence found = dump_file_read(map->file, place->descriptor, bytes, error);

	if (found != PRESENT)
		return found;
	place->data = (struct extent){ load64(bytes, map->big_endian),
		                       load32(bytes + 8, map->big_endian) };
	if (!place->data.size || place->data.size > map->page_size)
		return ABSENT;
	return dump_file_read(map->file, place->data, NULL, NULL);
}

/* Pages are stored in order, but all that hold only zeros share the first place. */
static bool check_end(struct page_map *map, uint64_t count, struct ftd_error *error)
{
	uint64_t first_place = map->header_size + count * DESCRIPTOR_SIZE;
	struct page_place last = { .data.offset = first_place };
	enum presence found = PRESENT;

	for (uint64_t i = 1;
	     i <= MIN(count, MAX_LOOK_BACK) && found == PRESENT && last.data.offset == first_place;
	     i++)
		found = find_descriptor(map, count - i, &last, error);
	map->is_cut |= found == ABSENT;
	return found != FAILED;
}

static bool read_bitmap(struct page_map *map, struct ftd_error *error)
{
	size_t stretches = (size_t)(map->bitmap_size / RANK_STRETCH);
	struct extent extent = { map->header_size - map->bitmap_size, map->bitmap_size };

	map->bitmap = malloc((size_t)map->bitmap_size);
	map->ranks = calloc(stretches + 1, sizeof(*map->ranks));
	if (!map->bitmap || !map->ranks)
		return error_no_memory(error);
	if (dump_file_read(map->file, extent, map->bitmap, error) == FAILED)
		return false;
	for (size_t i = 0; i < stretches; i++)
		map->ranks[i + 1] =
			map->ranks[i] + count_bits(map->bitmap + i * RANK_STRETCH, RANK_STRETCH);
	if (!map->ranks[stretches])
		return bad_header(map, error);
	return check_end(map, map->ranks[stretches], error);
}

/* The library allocates whatever sizes the sub-header gives for VMCOREINFO and the other notes. */
static bool check_note_sizes(const struct page_map *map, const uint8_t *header,
                             struct ftd_error *error)
{
	static const size_t size_offsets[] = { 40, 56, 72 }; /* in version 5, with 64-bit longs */
	uint8_t sub_header[80];

	if (load32(header + sizeof(KDUMP_MAGIC) - 1, map->big_endian) < 5)
		return true;
	if (!read_header(map, map->page_size, sub_header, sizeof(sub_header), error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(size_offsets); i++) {
		if (load64(sub_header + size_offsets[i], map->big_endian) > MAX_NOTES_END)
			return bad_header(map, error);
	}
	return true;
}

/* After a utsname and a timeval come: status, block size, sub-header blocks, bitmap blocks. */
static bool read_kdump(struct page_map *map, const uint8_t *header, struct ftd_error *error)
{
	static const size_t status_offsets[] = { 424, 412 }; /* with 64-bit longs, and with 32 */

	map->big_endian = load32(header + sizeof(KDUMP_MAGIC) - 1, false) > UINT16_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(status_offsets); i++) {
		const uint8_t *status = header + status_offsets[i];
		uint64_t block = load32(status + 4, map->big_endian);
		uint64_t sub_header = load32(status + 8, map->big_endian);
		uint64_t bitmaps = load32(status + 12, map->big_endian);

		if (block < MIN_PAGE_SIZE || block > MAX_PAGE_SIZE || !powerof2(block))
			continue;
		map->page_size = (uint32_t)block;
		map->header_size = (1 + sub_header + bitmaps) * block;
		/* The first bitmap has the pages that the machine had, and the second those kept.
		 */
		map->bitmap_size = bitmaps / 2 * block;
		map->is_cut |= (load32(status, map->big_endian) & KDUMP_INCOMPLETE) != 0;
		if (!map->bitmap_size || map->bitmap_size > MAX_BITMAP_SIZE ||
		    sub_header * block > MAX_NOTES_END || map->header_size > map->file->size)
			break;
		return (i || check_note_sizes(map, header, error)) && read_bitmap(map, error);
	}
	return bad_header(map, error);
}

static enum presence find_in_kdump(const struct page_map *map, uint64_t physical,
                                   struct page_place *place, struct ftd_error *error)
{
	uint64_t page = physical / map->page_size, byte = page / 8;
	uint64_t stretch = byte / RANK_STRETCH;
	unsigned bit = 1U << page % 8;

	if (byte >= map->bitmap_size || !(map->bitmap[byte] & bit))
		return ABSENT;
	uint64_t rank = map->ranks[stretch] +
	                count_bits(map->bitmap + stretch * RANK_STRETCH, byte % RANK_STRETCH) +
	                (uint64_t)__builtin_popcount(map->bitmap[byte] & (bit - 1));

	return find_descriptor(map, rank, place, error);
}

bool page_map_read(struct page_map *map, const struct dump_file *file, struct ftd_error *error)
{
	uint8_t header[512];

	*map = (struct page_map){ .file = file, .is_cut = file->is_cut };
	if (dump_file_read(file, (struct extent){ 0, sizeof(header) }, header, error) == FAILED)
		return false;
	if (is_elf_core((struct view){ (const char *)header, sizeof(header) }))
		return read_elf(map, header, error);
	if (memcmp(header, KDUMP_MAGIC, sizeof(KDUMP_MAGIC) - 1) == 0)
		return read_kdump(map, header, error);
	return bad_header(map, error);
}

void page_map_free(struct page_map *map)
{
	free(map->segments.items);
	free(map->bitmap);
	free(map->ranks);
}

enum presence page_map_find(const struct page_map *map, uint64_t physical, uint32_t size,
                            struct page_place *place, struct ftd_error *error)
{
	*place = (struct page_place){ 0 };
	return map->bitmap ? find_in_kdump(map, physical, place, error)
	                   : find_in_elf(map, physical, size, place);
}

bool page_map_next(const struct page_map *map, uint64_t *physical)
{
	const struct segment *segment = segment_from(map, *physical);

	if (segment) {
		*physical = MAX(*physical, align_up(segment->physical, MEMORY_BLOCK));
		return true;
	}
	for (; map->bitmap && *physical < page_map_end(map); *physical += map->page_size) {
		uint64_t page = *physical / map->page_size;

		if (map->bitmap[page / 8] >> page % 8 & 1)
			return true;
	}
	return false;
}

uint64_t page_map_end(const struct page_map *map)
{
	return map->bitmap ? 8 * map->bitmap_size * map->page_size
	                   : map->segments.items[map->segments.count - 1].reach;
}
