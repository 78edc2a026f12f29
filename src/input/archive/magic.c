/* Tells archives and compressed files by their first bytes, without loading libarchive. */
#include "input/archive/decoder.h"
#include "input/archive/unpack.h"

#define TAR_HEADER_SIZE 512
#define TAR_CHECKSUM_AT 148
#define TAR_CHECKSUM_SIZE 8

struct magic {
	size_t offset, size;
	const char *bytes;
};

/* Besides those that decoder.c knows. */
static const struct magic compressions[] = {
	{ 0, 6, "\xfd\x37zXZ\0" },    /* xz */
	{ 0, 3, "\x5d\0\0" },         /* lzma */
	{ 4, 6, "1AY&SY" },           /* bzip2 */
	{ 4, 6, "\x17rE8P\x90" },     /* bzip2, of nothing */
	{ 0, 4, "\x04\x22\x4d\x18" }, /* lz4 */
	{ 0, 4, "\x02\x21\x4c\x18" }, /* lz4 -l */
};

const char *const compressed_suffixes[] = { ".gz", ".xz", ".zst", ".bz2", ".lz4" };

static const struct magic archives[] = {
	{ 257, 5, "ustar" },    { 0, 4, "PK\x03\x04" }, /* zip */
	{ 4, 4, "PK\x03\x04" },                         /* zip -s */
	{ 0, 5, "07070" },                              /* cpio */
	{ 0, 2, "\xc7\x71" }, /* cpio's old binary form, which is still its default */
};

static bool has_magic(struct view bytes, const struct magic *magics, size_t count)
{
	for (const struct magic *magic = magics; magic < magics + count; magic++) {
		if (bytes.size >= magic->offset + magic->size &&
		    memcmp(bytes.data + magic->offset, magic->bytes, magic->size) == 0)
			return true;
	}
	return false;
}

/* An old or labelled tar has no magic. The sum takes its own place for spaces. */
static bool has_tar_checksum(struct view header)
{
	char digits[TAR_CHECKSUM_SIZE + 1] = "";
	unsigned long sum = 0;

	if (header.size < TAR_HEADER_SIZE)
		return false;
	memcpy(digits, header.data + TAR_CHECKSUM_AT, TAR_CHECKSUM_SIZE);
	for (size_t i = 0; i < TAR_HEADER_SIZE; i++)
		sum += i - TAR_CHECKSUM_AT < TAR_CHECKSUM_SIZE ? ' ' : (uint8_t)header.data[i];
	return sum == strtoul(digits, NULL, 8);
}

struct view without_compressed_suffix(const char *name)
{
	for (size_t i = 0; i < COMPRESSED_SUFFIXES; i++) {
		if (ends_with(name, compressed_suffixes[i]))
			return (struct view){ name, strlen(name) - strlen(compressed_suffixes[i]) };
	}
	return view_of(name);
}

bool is_compressed(struct view first_bytes)
{
	return decoder_recognises(first_bytes) ||
	       has_magic(first_bytes, compressions, ARRAY_SIZE(compressions));
}

bool archive_recognises(struct view first_bytes)
{
	return is_compressed(first_bytes) ||
	       has_magic(first_bytes, archives, ARRAY_SIZE(archives)) ||
	       has_tar_checksum(first_bytes);
}

bool read_first_bytes(const struct raw_file *file, char *buffer, struct view *first_bytes,
                      struct ftd_error *error)
{
	*first_bytes = (struct view){ buffer, (size_t)MIN(file->size, FIRST_BYTES) };
	return raw_read_once(file, 0, buffer, first_bytes->size, error);
}
