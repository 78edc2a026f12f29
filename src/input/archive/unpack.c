#include "input/archive/unpack.h"

#include "base/bounds.h"
#include "base/lines.h"
#include "contents/scratch.h"
#include "contents/tree.h"
#include "input/archive/gzip.h"

/* More members than this that stand alone would use up the descriptors. */
#define MAX_ALONE 64

struct magic {
	size_t offset;
	struct view bytes;
};

#define MAGIC(offset, bytes)                                                                       \
	{                                                                                          \
		offset,                                                                            \
		{                                                                                  \
			bytes, sizeof(bytes) - 1                                                   \
		}                                                                                  \
	}

static const struct magic compressions[] = {
	MAGIC(0, GZIP_MAGIC),         MAGIC(0, "\xfd\x37zXZ\0"), /* xz */
	MAGIC(0, "\x28\xb5\x2f\xfd"),                            /* zstd */
	MAGIC(0, "\x50\x2a\x4d\x18"), /* a frame to skip, with which pzstd starts */
	MAGIC(4, "1AY&SY"),           /* bzip2 */
	MAGIC(4, "\x17rE8P\x90"),     /* bzip2, of nothing */
	MAGIC(0, "\x04\x22\x4d\x18"), /* lz4 */
};

const char *const compressed_suffixes[] = { ".gz", ".xz", ".zst", ".bz2", ".lz4" };

static const struct magic archives[] = { MAGIC(257, "ustar"), MAGIC(0, "PK\x03\x04") };

static bool has_magic(struct view bytes, const struct magic *magics, size_t count)
{
	for (const struct magic *magic = magics; magic < magics + count; magic++) {
		if (bytes.size >= magic->offset + magic->bytes.size &&
		    memcmp(bytes.data + magic->offset, magic->bytes.data, magic->bytes.size) == 0)
			return true;
	}
	return false;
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
	return has_magic(first_bytes, compressions, ARRAY_SIZE(compressions));
}

bool archive_recognises(struct view first_bytes)
{
	return is_compressed(first_bytes) || has_magic(first_bytes, archives, ARRAY_SIZE(archives));
}

bool read_first_bytes(const struct raw_file *file, char *buffer, struct view *first_bytes,
                      struct ftd_error *error)
{
	*first_bytes = (struct view){ buffer, (size_t)MIN(file->size, FIRST_BYTES) };
	return raw_read_once(file, 0, buffer, first_bytes->size, error);
}

/* Most files share the spool, one after another. */
static bool place(struct contents *contents, bool alone, struct raw_file *file,
                  struct ftd_error *error)
{
	struct raw_file *spool = &contents->spool;

	if (alone)
		return scratch_open(contents, file->path, file, error);
	if (!spool->path && !scratch_open(contents, contents->path, spool, error))
		return false;
	*file = (struct raw_file){
		.path = file->path, .fd = spool->fd, .offset = spool->size, .is_scratch = true
	};
	return true;
}

/* Copies the stream's current member, which declares `size`, into `file`, which has its path. */
static bool spill(struct archive_stream *stream, uint64_t size, bool (*stands_alone)(struct view),
                  struct raw_file *file)
{
	struct contents *contents = stream->contents;
	struct ftd_error *error = &stream->error;

	if (!unpack_claim(contents, size, error))
		return false;
	struct view piece = stream_read(stream);
	bool alone = stands_alone && contents->descriptors.count < MAX_ALONE &&
	             stands_alone((struct view){ piece.data, MIN(piece.size, FIRST_BYTES) });

	if (error->code || !place(contents, alone, file, error))
		return false;
	for (; piece.size; piece = stream_read(stream)) {
		uint64_t claimed = MAX(size, file->size), end = file->size + piece.size;

		if (!unpack_claim(contents, end - MIN(claimed, end), error) ||
		    !scratch_write(file, file->size, piece, error))
			return false;
	}
	file->cut = stream->member_is_cut;
	/* A sparse file may end in a hole. */
	if (!file->cut)
		file->size = MAX(file->size, size);
	if (!alone)
		contents->spool.size += file->size;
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

static bool add_member(struct archive_stream *stream, const struct stream_member *found,
                       bool (*stands_alone)(struct view))
{
	struct contents *contents = stream->contents;
	bool is_file = S_ISREG(found->type) && !found->hard_link;

	if (contents->members.count == MAX_MEMBERS || strlen(found->name) >= PATH_MAX / 2)
		return error_set(
			&stream->error, FTD_ERR_LIMIT,
			"%s is past the limit of %d files, or of %d bytes in a name; unpack it yourself, and name the capture in it",
			contents->path, MAX_MEMBERS, PATH_MAX / 2);
	struct tree_member member = {
		.file = { .path = path_of(stream, found->name, S_ISDIR(found->type)), .fd = -1 },
		.is_link = !is_file && !S_ISDIR(found->type),
		.hard_link = found->hard_link ? path_of(stream, found->hard_link, false) : NULL,
		.arrival = contents->members.count
	};
	struct tree_member *slot = member.file.path && !found->hard_link == !member.hard_link
	                                   ? LIST_ADD(&contents->members)
	                                   : NULL;

	if (!slot)
		return error_no_memory(&stream->error);
	*slot = member;
	return !is_file || spill(stream, found->size, stands_alone, &slot->file);
}

static void resolve_hard_links(struct contents *contents)
{
	for (size_t i = 0; i < contents->members.count; i++) {
		struct tree_member *link = &contents->members.items[i];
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
		contents->packed_bytes += packed->size;
	return (struct archive_stream){ .contents = contents, .packed = *packed, .share = share };
}

/* libarchive takes a tar that is cut between two members for whole. */
static void check_end_mark(struct archive_stream *stream)
{
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if (read_first_bytes(&stream->packed, buffer, &first_bytes, &stream->error) &&
	    has_magic(first_bytes, &archives[0], 1) &&
	    raw_read_once(&stream->packed, stream->packed.size - first_bytes.size, buffer,
	                  first_bytes.size, &stream->error) &&
	    !all_zero((const uint8_t *)buffer, first_bytes.size))
		stream_note_damage(stream, NULL);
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
                    bool (*stands_alone)(struct view first_bytes), struct raw_file *single,
                    struct ftd_error *error)
{
	CLEANUP(stream_close)
	struct archive_stream stream = stream_of(contents, packed, (struct share){ 0, 1 });
	size_t before = contents->members.count;
	struct stream_member member;

	*single = (struct raw_file){ 0 };
	for (bool ok = stream_open(&stream, true); ok && stream_next(&stream, &member);) {
		if (member.name) {
			ok = add_member(&stream, &member, stands_alone);
		} else {
			single->path = stream.packed.path;
			ok = spill(&stream, 0, stands_alone, single);
		}
	}
	if (!stream.error.code)
		check_end_mark(&stream);
	if (stream.error.code)
		return error_copy(error, &stream.error);
	single->cut |= stream.damage[0] != '\0';
	if (!single->size && contents->members.count == before)
		return stream.damage[0]
		               ? error_set(error, FTD_ERR_INPUT,
		                           "%s is cut short or damaged (%s); copy it again",
		                           stream.packed.path, stream.damage)
		               : error_set(error, FTD_ERR_INPUT, "%s holds nothing",
		                           stream.packed.path);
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
		spill(&stream, 0, NULL, &unpacked);
	if (stream.error.code)
		return error_copy(error, &stream.error);
	/* A page starts with a time, which can look like a magic number. */
	if (stream.damage[0] && !unpacked.size && file->size % MIN_PAGE_SIZE == 0)
		return true;
	report_damage(&stream);
	unpacked.cut = stream.damage[0] || file->cut;
	*file = unpacked;
	return true;
}
