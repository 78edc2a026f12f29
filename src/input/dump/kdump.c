/*
 * makedumpfile's own form. After a header and a sub-header come two bitmaps: of the pages that the
 * machine had, and of those that were kept. Each kept page then has a descriptor, which says where
 * it is stored and how it is compressed.
 */
#include <lzo/lzo1x.h>
#include <snappy-c.h>

#include "base/dynamic.h"
#include "input/dump/physical.h"

#define MAX_BITMAP_SIZE (2ULL << 30) /* 64 TiB, in pages of 4 KiB */
#define RANK_STEP 64                 /* words of the bitmap */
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
	uint64_t *bitmap; /* of the kept pages; little-endian */
	uint64_t *ranks;  /* how many bits are set before each RANK_STEP of it */
	__typeof__(lzo1x_decompress_safe) *lzo;
	__typeof__(snappy_uncompress) *snappy;
	uint64_t stored_at[CACHED_PAGES]; /* which page each holds; 0 for none */
	uint8_t pages[];                  /* the cache, and then one for packed bytes */
};

struct page_descriptor {
	uint64_t offset;
	uint32_t size, flags;
};

static const struct dynamic_library lzo_library = { "liblzo2.so.2",
	                                            "liblzo2-2",
	                                            "reading a dump that is compressed with LZO",
	                                            { "lzo1x_decompress_safe" } };

static const struct dynamic_library snappy_library = {
	"libsnappy.so.1",
	"libsnappy1v5",
	"reading a dump that is compressed with snappy",
	{ "snappy_uncompress" }
};

bool kdump_has_page(const struct physical *physical, uint64_t address)
{
	uint64_t page = address / physical->kdump->page_size;

	return address < physical->end &&
	       le64toh(physical->kdump->bitmap[page / 64]) >> page % 64 & 1;
}

/* How many kept pages come before this one. */
static uint64_t rank_of(const struct kdump *kdump, uint64_t page)
{
	uint64_t word = page / 64, rank = kdump->ranks[word / RANK_STEP];

	for (uint64_t i = word - word % RANK_STEP; i < word; i++)
		rank += (uint64_t)__builtin_popcountll(kdump->bitmap[i]);
	return rank + (uint64_t)__builtin_popcountll(le64toh(kdump->bitmap[word]) &
	                                             ((1ULL << page % 64) - 1));
}

/* False if the file lacks the descriptor or its page. */
static bool read_descriptor(struct physical *physical, uint64_t rank, struct page_descriptor *page)
{
	uint64_t at = physical->kdump->descriptors_at + rank * DESCRIPTOR_SIZE;
	bool big_endian = physical->memory.big_endian;
	uint8_t bytes[DESCRIPTOR_SIZE];

	if (!dump_file_read(physical, at, bytes, sizeof(bytes)))
		return false;
	*page = (struct page_descriptor){ load64(bytes, big_endian), load32(bytes + 8, big_endian),
		                          load32(bytes + 12, big_endian) };
	return page->offset > at && page->size && page->size <= physical->kdump->page_size &&
	       dump_file_read(physical, page->offset, NULL, page->size);
}

static bool unpack(struct physical *physical, const struct page_descriptor *page, uint8_t *bytes)
{
	struct kdump *kdump = physical->kdump;
	size_t size = kdump->page_size;
	uint8_t *input = page->flags ? kdump->pages + CACHED_PAGES * size : bytes;
	struct view packed = { (const char *)input, page->size };
	struct ftd_error *error = &physical->io.error;
	lzo_uint lzo_size = size;

	if (!dump_file_read(physical, page->offset, input, page->size))
		return false;
	switch (page->flags) {
	case PAGE_ZLIB:
		return raw_unpack(&physical->io, CODEC_ZLIB, packed, bytes, size);
	case PAGE_ZSTD:
		return raw_unpack(&physical->io, CODEC_ZSTD, packed, bytes, size);
	case PAGE_LZO:
		if (!kdump->lzo && !dynamic_load(&lzo_library, &kdump->lzo, error))
			return false;
		return !kdump->lzo(input, packed.size, bytes, &lzo_size, NULL) && lzo_size == size;
	case PAGE_SNAPPY:
		if (!kdump->snappy && !dynamic_load(&snappy_library, &kdump->snappy, error))
			return false;
		return !kdump->snappy(packed.data, packed.size, (char *)bytes, &size) &&
		       size == kdump->page_size;
	default:
		return !page->flags && packed.size == size;
	}
}

bool kdump_read(struct physical *physical, uint64_t address, void *buffer, size_t size)
{
	struct kdump *kdump = physical->kdump;
	struct page_descriptor page;

	if (!kdump_has_page(physical, address) ||
	    !read_descriptor(physical, rank_of(kdump, address / kdump->page_size), &page))
		return false;
	if (!buffer)
		return true;
	size_t slot = (scatter(page.offset) >> 32) % CACHED_PAGES;
	uint8_t *bytes = kdump->pages + slot * kdump->page_size;

	if (kdump->stored_at[slot] != page.offset)
		kdump->stored_at[slot] = unpack(physical, &page, bytes) ? page.offset : 0;
	if (kdump->stored_at[slot])
		memcpy(buffer, bytes + address % kdump->page_size, size);
	return kdump->stored_at[slot];
}

/* Pages are stored in order, but all that hold only zeros share the first place. */
static bool has_last_page(struct physical *physical, uint64_t count)
{
	uint64_t first_place = physical->kdump->descriptors_at + count * DESCRIPTOR_SIZE;
	struct page_descriptor page = { .offset = first_place };

	for (uint64_t i = 1; i <= MIN(count, MAX_LOOK_BACK) && page.offset == first_place; i++) {
		if (!read_descriptor(physical, count - i, &page))
			return false;
	}
	return true;
}

/* The bitmap of kept pages ends where the descriptors start. */
static bool read_bitmap(struct physical *physical, size_t page_size, uint64_t end, size_t size)
{
	struct contents *contents = physical->contents;
	struct ftd_error *error = &physical->io.error;
	struct kdump *kdump = contents_new(
		contents, sizeof(*kdump) + (CACHED_PAGES + 1) * page_size, NULL, error);
	uint64_t *bitmap = contents_new(contents, size, NULL, error), kept = 0;
	uint64_t *ranks = contents_new(contents, size / RANK_STEP, NULL, error);

	if (!kdump || !bitmap || !ranks)
		return false;
	*kdump = (struct kdump){ (uint32_t)page_size, end, bitmap, .ranks = ranks };
	dump_file_read(physical, end - size, bitmap, size);
	for (size_t i = 0; i < size / sizeof(*bitmap); i++) {
		if (i % RANK_STEP == 0)
			ranks[i / RANK_STEP] = kept;
		kept += (uint64_t)__builtin_popcountll(bitmap[i]);
	}
	if (!kept)
		return physical_fail(physical, BAD_HEADERS);
	physical->kdump = kdump;
	physical->end = 8ULL * size * page_size;
	physical->memory.is_cut |= !has_last_page(physical, kept);
	return physical_ok(physical);
}

/* It has phys_base, the dump's level, whether it is split, and two longs. Then offsets and sizes.
 */
static bool read_sub_header(struct physical *physical, uint64_t at, uint32_t long_size)
{
	uint64_t version = dump_file_uint(physical, VERSION_AT, 4);
	uint64_t info = at + 8 + 3ULL * long_size, notes = info + 8 + long_size;

	physical->phys_base = dump_file_uint(physical, at, long_size);
	if (version >= 2 && dump_file_uint(physical, at + long_size + 4, 4) == 1)
		return physical_fail(physical, "it is one piece of a split dump; join the pieces "
		                               "with 'makedumpfile --reassemble'");
	if (version >= 3)
		dump_file_read(physical, dump_file_uint(physical, info, 8), physical->vmcoreinfo,
		               MIN(dump_file_uint(physical, info + 8, long_size), VMCOREINFO_SIZE));
	if (version >= 4)
		dump_file_read_notes(physical, dump_file_uint(physical, notes, 8),
		                     dump_file_uint(physical, notes + 8, long_size));
	return true;
}

/* After a utsname and a timeval come: status, page size, pages of sub-header, pages of bitmaps. */
bool kdump_open(struct physical *physical, const uint8_t header[DUMP_HEADER_SIZE])
{
	physical->memory.big_endian = load32(header + VERSION_AT, false) > UINT16_MAX;
	memcpy(physical->uts_machine, header + MACHINE_AT, sizeof(physical->uts_machine) - 1);
	for (uint32_t long_size = 8; long_size >= 4; long_size /= 2) {
		uint64_t status = align_up(MACHINE_AT + 130, long_size) + 2ULL * long_size;
		uint64_t page_size = dump_file_uint(physical, status + 4, 4);
		uint64_t bitmaps = dump_file_uint(physical, status + 12, 4);

		if (page_size < MIN_PAGE_SIZE || page_size > MAX_PAGE_SIZE || !powerof2(page_size))
			continue;
		uint64_t end = (1 + dump_file_uint(physical, status + 8, 4) + bitmaps) * page_size;
		uint64_t size = bitmaps / 2 * page_size;

		if (!size || size > MIN(MAX_BITMAP_SIZE, physical->file.stored_size) ||
		    end > physical->file.end)
			break;
		physical->memory.is_cut |= (dump_file_uint(physical, status, 4) & INCOMPLETE) != 0;
		return read_sub_header(physical, page_size, long_size) &&
		       read_bitmap(physical, (size_t)page_size, end, (size_t)size);
	}
	return physical_fail(physical, BAD_HEADERS);
}
