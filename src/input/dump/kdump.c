/*
 * makedumpfile's own form. After a header and a sub-header come two bitmaps: of the pages that the
 * machine had, and of those that were kept. Each kept page then has a descriptor, which says where
 * it is stored and how it is compressed.
 */
#include <lzo/lzo1x.h>
#include <snappy-c.h>

#include "base/bounds.h"
#include "base/dynamic.h"
#include "input/dump/physical.h"

#define MAX_BITMAP_SIZE (2ULL << 30) /* 64 TiB, in pages of 4 KiB */
#define RANK_STEP 512                /* bytes of the bitmap */
#define MAX_LOOK_BACK 16384
#define DESCRIPTOR_SIZE 24
#define CACHED_PAGES 64
#define VERSION_AT 8
#define MACHINE_AT 272 /* in the utsname that follows the version */

/* In the header's status, and in a descriptor's flags. */
enum {
	PAGE_ZLIB = 0x1,
	PAGE_LZO = 0x2,
	PAGE_SNAPPY = 0x4,
	INCOMPLETE = 0x8,
	PAGE_ZSTD = 0x20
};

struct kdump {
	uint32_t page_size;
	uint64_t descriptors_at;
	uint8_t *bitmap; /* of the kept pages */
	uint64_t *ranks; /* how many bits are set before each RANK_STEP of it */

	uint8_t *pages;                   /* the cache, and then one for packed bytes */
	uint64_t stored_at[CACHED_PAGES]; /* which page each holds; 0 for none */
	__typeof__(lzo1x_decompress_safe) *lzo;
	__typeof__(snappy_uncompress) *snappy;
};

struct page_descriptor {
	struct file_part stored;
	uint32_t flags;
};

static const struct dynamic_library lzo_library = {
	"liblzo2.so.2",
	"liblzo2-2",
	"reading a dump that is compressed with LZO",
	{ "lzo1x_decompress_safe" },
};

static const struct dynamic_library snappy_library = {
	"libsnappy.so.1",
	"libsnappy1v5",
	"reading a dump that is compressed with snappy",
	{ "snappy_uncompress" },
};

static uint64_t count_bits(const uint8_t *bytes, uint64_t size)
{
	uint64_t count = 0, at = 0;

	for (; at + 8 <= size; at += 8)
		count += (uint64_t)__builtin_popcountll(load64(bytes + at, false));
	for (; at < size; at++)
		count += (uint64_t)__builtin_popcount(bytes[at]);
	return count;
}

static bool is_kept(const struct physical *physical, uint64_t address)
{
	uint64_t page = address / physical->kdump->page_size;

	return address < physical->end && physical->kdump->bitmap[page / 8] >> page % 8 & 1;
}

/* How many kept pages come before the one at this address. */
static uint64_t rank_of(const struct kdump *kdump, uint64_t address)
{
	uint64_t page = address / kdump->page_size, byte = page / 8, rest = byte % RANK_STEP;

	return kdump->ranks[byte / RANK_STEP] + count_bits(kdump->bitmap + byte - rest, rest) +
	       (uint64_t)__builtin_popcount(kdump->bitmap[byte] & ((1U << page % 8) - 1));
}

/* False if the file lacks the descriptor or its page. */
static bool read_descriptor(struct physical *physical, uint64_t rank, struct page_descriptor *page)
{
	uint64_t at = physical->kdump->descriptors_at + rank * DESCRIPTOR_SIZE;
	uint8_t bytes[DESCRIPTOR_SIZE];

	if (!dump_file_read(&physical->file, (struct file_part){ at, sizeof(bytes) }, bytes))
		return false;
	page->stored.offset = load64(bytes, physical->big_endian);
	page->stored.size = load32(bytes + 8, physical->big_endian);
	page->flags = load32(bytes + 12, physical->big_endian);
	return page->stored.offset > at && page->stored.size &&
	       page->stored.size <= physical->kdump->page_size &&
	       dump_file_read(&physical->file, page->stored, NULL);
}

static bool unpack(struct physical *physical, const struct page_descriptor *page, uint8_t *bytes)
{
	struct kdump *kdump = physical->kdump;
	uint8_t *input =
		page->flags ? kdump->pages + (size_t)CACHED_PAGES * kdump->page_size : bytes;
	struct view packed = { (const char *)input, (size_t)page->stored.size };
	struct ftd_error *error = &physical->io.error;
	lzo_uint lzo_size = kdump->page_size;
	size_t size = kdump->page_size;

	if (!dump_file_read(&physical->file, page->stored, input))
		return false;
	switch (page->flags) {
	case PAGE_ZLIB:
		return raw_unpack(&physical->io, CODEC_ZLIB, packed, bytes, size);
	case PAGE_ZSTD:
		return raw_unpack(&physical->io, CODEC_ZSTD, packed, bytes, size);
	case PAGE_LZO:
		if (!kdump->lzo && !dynamic_load(&lzo_library, &kdump->lzo, error))
			return false;
		return !kdump->lzo(input, packed.size, bytes, &lzo_size, NULL) &&
		       lzo_size == kdump->page_size;
	case PAGE_SNAPPY:
		if (!kdump->snappy && !dynamic_load(&snappy_library, &kdump->snappy, error))
			return false;
		return !kdump->snappy(packed.data, packed.size, (char *)bytes, &size) &&
		       size == kdump->page_size;
	default:
		return !page->flags && packed.size == kdump->page_size;
	}
}

static bool read_pages(struct physical *physical, uint64_t address, void *buffer, size_t size)
{
	struct kdump *kdump = physical->kdump;
	struct page_descriptor page;

	if (!is_kept(physical, address) ||
	    !read_descriptor(physical, rank_of(kdump, address), &page))
		return false;
	if (!buffer)
		return true;
	size_t slot = (scatter(page.stored.offset) >> 32) % CACHED_PAGES;
	uint8_t *bytes = kdump->pages + slot * kdump->page_size;

	if (kdump->stored_at[slot] != page.stored.offset)
		kdump->stored_at[slot] = unpack(physical, &page, bytes) ? page.stored.offset : 0;
	if (kdump->stored_at[slot])
		memcpy(buffer, bytes + address % kdump->page_size, size);
	return kdump->stored_at[slot];
}

static bool skip_hole(const struct physical *physical, uint64_t *address)
{
	while (*address < physical->end && !is_kept(physical, *address))
		*address += physical->kdump->page_size;
	return *address < physical->end;
}

/* Pages are stored in order, but all that hold only zeros share the first place. */
static bool has_last_page(struct physical *physical, uint64_t count)
{
	uint64_t first_place = physical->kdump->descriptors_at + count * DESCRIPTOR_SIZE;
	struct page_descriptor page = { .stored.offset = first_place };

	for (uint64_t i = 1; i <= MIN(count, MAX_LOOK_BACK) && page.stored.offset == first_place;
	     i++) {
		if (!read_descriptor(physical, count - i, &page))
			return false;
	}
	return true;
}

static bool read_bitmap(struct physical *physical, uint32_t page_size, struct file_part bitmap)
{
	size_t steps = (size_t)(bitmap.size / RANK_STEP);
	struct kdump *kdump = physical->kdump = calloc(1, sizeof(*kdump));

	if (!kdump)
		return error_no_memory(&physical->io.error);
	kdump->page_size = page_size;
	kdump->descriptors_at = bitmap.offset + bitmap.size;
	kdump->bitmap = malloc((size_t)bitmap.size);
	kdump->ranks = calloc(steps + 1, sizeof(*kdump->ranks));
	kdump->pages = malloc((size_t)(CACHED_PAGES + 1) * page_size);
	if (!kdump->bitmap || !kdump->ranks || !kdump->pages)
		return error_no_memory(&physical->io.error);
	dump_file_read(&physical->file, bitmap, kdump->bitmap);
	for (size_t i = 0; i < steps; i++)
		kdump->ranks[i + 1] =
			kdump->ranks[i] + count_bits(kdump->bitmap + i * RANK_STEP, RANK_STEP);
	if (!kdump->ranks[steps])
		return physical_bad_header(physical);
	physical->end = 8 * bitmap.size * page_size;
	physical->is_cut |= !has_last_page(physical, kdump->ranks[steps]);
	physical->read = read_pages;
	physical->skip_hole = skip_hole;
	return physical_ok(physical);
}

/* It has phys_base, the dump's level, whether it is split, and two longs. Then come offsets and
 * sizes. */
static bool read_sub_header(struct physical *physical, uint64_t at, uint32_t long_size,
                            uint32_t version)
{
	bool big_endian = physical->big_endian;
	uint8_t bytes[64];
	const uint8_t *first = bytes + 8 + 3 * (size_t)long_size, *second = first + 8 + long_size;

	dump_file_read(&physical->file, (struct file_part){ at, sizeof(bytes) }, bytes);
	struct file_part vmcoreinfo = { load64(first, big_endian),
		                        MIN(load_uint(first + 8, long_size, big_endian),
		                            VMCOREINFO_SIZE) };
	struct file_part notes = { load64(second, big_endian),
		                   load_uint(second + 8, long_size, big_endian) };

	physical->phys_base = load_uint(bytes, long_size, big_endian);
	if (version >= 2 && load32(bytes + long_size + 4, big_endian) == 1)
		return physical_fail(physical, "it is one piece of a split dump; join the pieces "
		                               "with 'makedumpfile --reassemble'");
	if (version >= 3)
		dump_file_read(&physical->file, vmcoreinfo, physical->vmcoreinfo);
	if (version >= 4)
		physical_read_notes(physical, notes);
	return true;
}

/* After a utsname and a timeval come: status, page size, pages of sub-header, pages of bitmaps. */
bool kdump_read_header(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE])
{
	bool big_endian = physical->big_endian = load32(header + VERSION_AT, false) > UINT16_MAX;

	memcpy(physical->uts_machine, header + MACHINE_AT, sizeof(physical->uts_machine) - 1);
	for (size_t long_size = 8; long_size >= 4; long_size /= 2) {
		const uint8_t *status =
			header + align_up(MACHINE_AT + 130, long_size) + 2 * long_size;
		uint64_t page_size = load32(status + 4, big_endian);

		if (page_size < MIN_PAGE_SIZE || page_size > MAX_PAGE_SIZE || !powerof2(page_size))
			continue;
		uint64_t sub_header = load32(status + 8, big_endian);
		uint64_t bitmaps = load32(status + 12, big_endian), size = bitmaps / 2 * page_size;
		uint64_t end = (1 + sub_header + bitmaps) * page_size;

		if (!size || size > MIN(MAX_BITMAP_SIZE, physical->file.stored_size) ||
		    end > physical->file.size)
			break;
		physical->is_cut |= (load32(status, big_endian) & INCOMPLETE) != 0;
		return read_sub_header(physical, page_size, (uint32_t)long_size,
		                       load32(header + VERSION_AT, big_endian)) &&
		       read_bitmap(physical, (uint32_t)page_size,
		                   (struct file_part){ end - size, size });
	}
	return physical_bad_header(physical);
}

void kdump_free(struct kdump *kdump)
{
	if (!kdump)
		return;
	free(kdump->bitmap);
	free(kdump->ranks);
	free(kdump->pages);
	free(kdump);
}
