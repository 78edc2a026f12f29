#include "input/archive/unpack.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/decoder.h"

/*
 * A container must start at offset 0 of its descriptor, so a large member gets one to itself and
 * need not be copied again.
 */
#define LARGE_MEMBER (1U << 20)
#define MAX_MEMBERS 262144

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

/* A tar in the old format, or with a label, has no magic. The sum takes its own place for spaces.
 */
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

static bool is_compressed(struct view first_bytes)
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

/* Copies the stream's current member, which declares `size`, into `file`, which has its path. */
static bool spill(struct archive_stream *stream, uint64_t size, struct raw_file *file)
{
	struct contents *contents = stream->contents;
	struct raw_file *spool = &contents->tree.spool;
	struct ftd_error *error = &stream->error;

	if (!quota_claim(contents, size, error))
		return false;
	struct view piece = stream_read(stream);
	bool alone = (size ? size >= LARGE_MEMBER : piece.size == PIECE_SIZE) &&
	             contents_can_keep_descriptor(contents);

	if (error->code || ((alone || !spool->path) &&
	                    !scratch_open(contents, file->path, alone ? file : spool, error)))
		return false;
	if (!alone)
		*file = (struct raw_file){ file->path, spool->fd, .offset = spool->size,
			                   .is_scratch = true };
	for (; piece.size; piece = stream_read(stream)) {
		uint64_t claimed = MAX(size, file->size), end = file->size + piece.size;

		if (!quota_claim(contents, end - MIN(claimed, end), error) ||
		    !scratch_write(file, file->size, piece, error))
			return false;
	}
	file->cut = stream->member_is_cut;
	/* A sparse file may end in a hole. */
	if (!file->cut)
		file->size = MAX(file->size, size);
	if (!alone)
		spool->size += file->size;
	return !error->code && scratch_finish(file, error);
}

/* The member's path in the tree, without "." and ".."; NULL if memory runs out. */
static const char *path_of(const struct archive_stream *stream, const char *name, bool is_folder)
{
	char *path = arena_alloc(&stream->contents->arena,
	                         strlen(stream->packed.path) + strlen(name) + 3);
	struct view rest = view_of(name), part;

	if (!path)
		return NULL;
	char *end = stpcpy(path, stream->packed.path);

	while (take_until(&rest, '/', &part)) {
		if (part.size && !view_is(part, ".") && !view_is(part, ".."))
			end = mempcpy(stpcpy(end, "/"), part.data, part.size);
	}
	if (is_folder || end == path + strlen(stream->packed.path))
		*end = '/';
	return path;
}

static bool add_member(struct archive_stream *stream, const struct stream_member *found)
{
	struct contents *contents = stream->contents;
	bool is_file = S_ISREG(found->type) && !found->hard_link;

	if (contents->tree.members.count == MAX_MEMBERS || strlen(found->name) >= PATH_MAX / 2)
		return error_set(
			&stream->error, FTD_ERR_LIMIT,
			"%s is past the limit of %d files, or of %d bytes in a name; unpack it yourself, and name the capture in it",
			contents->path, MAX_MEMBERS, PATH_MAX / 2);
	struct tree_member member = {
		.file = { .path = path_of(stream, found->name, S_ISDIR(found->type)), .fd = -1 },
		.is_link = !is_file && !S_ISDIR(found->type),
		.hard_link = found->hard_link ? path_of(stream, found->hard_link, false) : NULL,
		.arrival = contents->tree.members.count
	};

	if (!member.file.path || (found->hard_link && !member.hard_link))
		return error_no_memory(&stream->error);
	if (is_file && !spill(stream, found->size, &member.file))
		return false;
	return LIST_PUSH(&contents->tree.members, &stream->error, member);
}

static void resolve_hard_links(struct contents *contents)
{
	for (size_t i = 0; i < contents->tree.members.count; i++) {
		struct tree_member *link = &contents->tree.members.items[i];
		const struct tree_member *target =
			link->hard_link ? tree_member(contents, link->hard_link) : NULL;
		const char *path = link->file.path;

		if (target && !target->is_link) {
			*link = *target;
			link->file.path = path;
		}
	}
}

/* What was itself unpacked is no new input, or archives within archives would escape the limit. */
static struct archive_stream stream_of(struct contents *contents, const struct raw_file *packed,
                                       struct share share)
{
	if (!packed->is_scratch)
		contents->quota.packed += packed->size;
	return (struct archive_stream){ .contents = contents, .packed = *packed, .share = share };
}

static void report_damage(const struct archive_stream *stream)
{
	if (stream->damage[0])
		contents_warn(
			stream->contents,
			"%s is cut short or damaged (%s), so parts may be missing or wrong; copy it again",
			stream->packed.path, stream->damage);
}

bool archive_unpack(struct contents *contents, const struct raw_file *packed,
                    struct raw_file *single, struct ftd_error *error)
{
	CLEANUP(stream_close)
	struct archive_stream stream = stream_of(contents, packed, (struct share){ 0, 1 });
	size_t before = contents->tree.members.count;
	struct stream_member member;

	*single = (struct raw_file){ 0 };
	for (bool ok = stream_open(&stream, true); ok && stream_next(&stream, &member);) {
		/* cpio stores the bytes of hard links with the last. Here they go to the first. */
		const struct stream_member first = { member.hard_link, .type = S_IFREG,
			                             .size = member.size };

		if (!member.name) {
			single->path = stream.packed.path;
			ok = spill(&stream, 0, single);
		} else if (first.name && first.size) {
			ok = add_member(&stream, &first) && add_member(&stream, &member);
		} else {
			ok = add_member(&stream, &member);
		}
	}
	if (!error_check(&stream.error, error))
		return false;
	single->cut |= stream.damage[0] != '\0';
	bool is_empty = !single->size && contents->tree.members.count == before;

	if (is_empty && stream.damage[0])
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is cut short or damaged (%s); copy it again", packed->path,
		                 stream.damage);
	if (is_empty)
		return error_set(error, FTD_ERR_INPUT, "%s holds nothing", packed->path);
	report_damage(&stream);
	contents->damaged += stream.damage[0] != '\0';
	tree_sort_members(contents);
	resolve_hard_links(contents);
	return true;
}

bool unpack_if_compressed(struct contents *contents, struct raw_file *file, struct share share,
                          struct ftd_error *error)
{
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if (!read_first_bytes(file, buffer, &first_bytes, error))
		return false;
	if (!is_compressed(first_bytes))
		return true;
	CLEANUP(stream_close) struct archive_stream stream = stream_of(contents, file, share);
	struct raw_file unpacked = { .path = file->path, .fd = -1 };
	struct stream_member member;

	if (stream_open(&stream, false) && stream_next(&stream, &member))
		spill(&stream, 0, &unpacked);
	if (!error_check(&stream.error, error))
		return false;
	/* A page starts with a time, which can look like a magic number. */
	if (stream.damage[0] && !unpacked.size && file->size % MIN_PAGE_SIZE == 0)
		return true;
	report_damage(&stream);
	unpacked.cut = stream.damage[0] || file->cut;
	*file = unpacked;
	return true;
}
