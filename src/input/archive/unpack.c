#include "input/archive/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>

#include "base/dynamic.h"
#include "base/lines.h"
#include "contents/files.h"
#include "contents/scratch.h"
#include "input/archive/decoder.h"

/* A read that fails gives nothing, so small ones keep most of a member that is cut short. */
#define READ_SIZE 4096
/*
 * A container must start at offset 0 of its descriptor, so a large member gets one to itself and
 * need not be copied again.
 */
#define LARGE_MEMBER (1U << 20)
#define MAX_MEMBERS 262144
#define MAX_NAME (PATH_MAX / 2)

/* clang-format off */
#define FUNCTIONS(each) \
	each(archive_read_new) each(archive_read_free) each(archive_read_open1) \
	each(archive_read_set_read_callback) each(archive_read_set_seek_callback) \
	each(archive_read_set_callback_data) each(archive_read_set_format_option) \
	each(archive_read_support_filter_by_code) \
	each(archive_read_support_format_tar) each(archive_read_support_format_zip) \
	each(archive_read_support_format_cpio) each(archive_read_header_position) \
	each(archive_read_support_format_raw) each(archive_read_support_format_empty) \
	each(archive_read_next_header) each(archive_read_data) each(archive_format) \
	each(archive_filter_bytes) each(archive_errno) each(archive_error_string) \
	each(archive_entry_pathname) each(archive_entry_hardlink) each(archive_entry_filetype) \
	each(archive_entry_size) each(archive_entry_is_encrypted)
/* clang-format on */

static const struct dynamic_library libarchive = { "libarchive.so.13",
	                                           "libarchive13",
	                                           "reading archives and compressed files",
	                                           { FUNCTIONS(DYNAMIC_NAME) } };

/* One pass of libarchive over a file. */
struct unpacker {
	struct contents *contents;
	struct raw_file packed;
	struct share share;
	struct ftd_error error; /* what ends the pass, which damage does not */
	char damage[128];       /* the first that was met, in a library's words; "" if none */
	struct raw_file single; /* what a file holds that is compressed, and no archive */

	struct {
		FUNCTIONS(DYNAMIC_POINTER)
	} lib;
	struct archive *archive;
	bool has_ended, has_decoder;
	struct decoder decoder;
	uint64_t at;        /* in the packed file */
	struct view unread; /* of what has been fetched from there */
	uint64_t claimed_before;
	struct buffers {
		char fetched[PIECE_SIZE], inflated[PIECE_SIZE], piece[PIECE_SIZE];
	} * buffers;
};

/* Keeps the first. `words` may be NULL, for input that ends too soon. */
static void note_damage(struct unpacker *pass, const char *words)
{
	if (!words || !*words)
		words = "it ends too soon";
	if (!pass->damage[0])
		snprintf(pass->damage, sizeof(pass->damage), "%.*s", (int)strcspn(words, "\n"),
		         words);
}

/* libarchive often reports a failed allocation as bad input, so errno is asked as well. */
static void note_failure(struct unpacker *pass, la_ssize_t status)
{
	bool no_memory = errno == ENOMEM || pass->lib.archive_errno(pass->archive) == ENOMEM;
	const char *words = pass->lib.archive_error_string(pass->archive);

	if (no_memory && !pass->error.code)
		error_no_memory(&pass->error);
	if (words && starts_with(words, "Unsupported ZIP compression") && !pass->error.code)
		error_set(&pass->error, FTD_ERR_INPUT, "%s: %s; unpack it, and name what it holds",
		          pass->packed.path, words);
	note_damage(pass, words);
	pass->has_ended |= status == ARCHIVE_FATAL;
}

static bool report_progress(struct unpacker *pass)
{
	double done = pass->share.size * (double)pass->at / (double)(pass->packed.size + 1);

	return pass->share.size <= 0 ||
	       contents_progress(pass->contents, pass->share.start + done, &pass->error);
}

/* Gets more of the packed file, unless some is still unread. */
static bool fetch(struct unpacker *pass)
{
	size_t size = (size_t)MIN(PIECE_SIZE, pass->packed.size - pass->at);

	if (pass->unread.size)
		return true;
	pass->unread = (struct view){ pass->buffers->fetched, size };
	pass->at += size;
	return raw_read_once(&pass->packed, pass->at - size, pass->buffers->fetched, size,
	                     &pass->error) &&
	       report_progress(pass);
}

/* Damage ends the bytes, and is noted here, so libarchive still gets all that came before it. */
static la_ssize_t read_decoded(struct unpacker *pass)
{
	struct decoder *decoder = &pass->decoder;
	size_t size;

	while (!(size = decoder_unpack(decoder, &pass->unread, pass->buffers->inflated,
	                               PIECE_SIZE)) &&
	       !decoder->damage && (pass->unread.size || pass->at < pass->packed.size)) {
		if (!fetch(pass))
			return ARCHIVE_FATAL;
	}
	if (decoder->out_of_memory)
		error_no_memory(&pass->error);
	else if (!size && !decoder->is_whole)
		note_damage(pass, decoder->damage);
	return pass->error.code || !report_progress(pass) ? ARCHIVE_FATAL : (la_ssize_t)size;
}

/* libarchive may skip any amount between two members, so it is fed in bits and checked at each. */
static la_ssize_t read_packed(struct archive *archive, void *context, const void **bytes)
{
	struct unpacker *pass = context;
	uint64_t passed = (uint64_t)MAX(pass->lib.archive_filter_bytes(archive, 0), 0);

	if (pass->error.code ||
	    !quota_check(pass->contents, pass->claimed_before + passed, &pass->error) ||
	    !fetch(pass))
		return ARCHIVE_FATAL;
	*bytes = pass->has_decoder ? pass->buffers->inflated : pass->unread.data;
	if (pass->has_decoder)
		return read_decoded(pass);
	size_t size = MIN(pass->unread.size, READ_SIZE);

	pass->unread = view_after(pass->unread, size);
	return (la_ssize_t)size;
}

static la_int64_t seek_packed(struct archive *archive UNUSED, void *context, la_int64_t offset,
                              int whence)
{
	struct unpacker *pass = context;
	const uint64_t from[] = {
		[SEEK_CUR] = pass->at - pass->unread.size, [SEEK_END] = pass->packed.size
	};

	pass->unread.size = 0;
	pass->at = MIN(from[whence] + (uint64_t)offset, pass->packed.size);
	return (la_int64_t)pass->at;
}

/* With `has_members`, it reads tar, zip and cpio too. */
static bool open_archive(struct unpacker *pass, bool has_members)
{
	static const int filters[] = { ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_LZMA, ARCHIVE_FILTER_BZIP2,
		                       ARCHIVE_FILTER_LZ4 };

	/* libarchive does not check all of its own allocations, but they set errno. */
	errno = 0;
	struct archive *archive = pass->archive = pass->lib.archive_read_new();

	if (!archive)
		return error_no_memory(&pass->error);
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		pass->lib.archive_read_support_filter_by_code(archive, filters[i]);
	pass->lib.archive_read_support_format_raw(archive);
	pass->lib.archive_read_support_format_empty(archive);
	if (has_members) {
		pass->lib.archive_read_support_format_tar(archive);
		pass->lib.archive_read_support_format_zip(archive);
		pass->lib.archive_read_support_format_cpio(archive);
	}
	/* A tar is read on past its end mark, to the checksum of its compression. */
	if (has_members && errno != ENOMEM)
		pass->lib.archive_read_set_format_option(archive, "tar",
		                                         "read_concatenated_archives", "1");
	pass->lib.archive_read_set_read_callback(archive, read_packed);
	pass->lib.archive_read_set_seek_callback(archive, pass->has_decoder ? NULL : seek_packed);
	pass->lib.archive_read_set_callback_data(archive, pass);
	if (errno == ENOMEM)
		return error_no_memory(&pass->error);
	if (pass->lib.archive_read_open1(archive) < ARCHIVE_WARN || errno == ENOMEM)
		note_failure(pass, ARCHIVE_FATAL);
	return true;
}

/* The member's next bytes: PIECE_SIZE of them, unless it ends or is cut short before that. */
static struct view read_piece(struct unpacker *pass, bool *is_cut)
{
	struct view piece = { pass->buffers->piece, 0 };
	la_ssize_t got = 1;

	errno = 0;
	for (; got > 0 && piece.size < PIECE_SIZE; piece.size += (size_t)MAX(got, 0))
		got = pass->lib.archive_read_data(pass->archive, pass->buffers->piece + piece.size,
		                                  MIN(READ_SIZE, PIECE_SIZE - piece.size));
	*is_cut = got < 0;
	if (got < 0)
		note_failure(pass, got);
	if (!pass->error.code)
		report_progress(pass);
	return piece;
}

/* Copies the current member, which declares `size` or else 0, into `file`, which has its path. */
static bool spill(struct unpacker *pass, uint64_t size, struct raw_file *file)
{
	struct contents *contents = pass->contents;
	struct raw_file *spool = &contents->tree.spool;
	struct ftd_error *error = &pass->error;
	bool is_cut;

	if (!quota_claim(contents, size, error))
		return false;
	struct view piece = read_piece(pass, &is_cut);
	bool alone = (size ? size >= LARGE_MEMBER : piece.size == PIECE_SIZE) &&
	             contents_can_keep_descriptor(contents);

	if (error->code || ((alone || !spool->path) &&
	                    !scratch_open(contents, file->path, alone ? file : spool, error)))
		return false;
	if (!alone)
		*file = (struct raw_file){ file->path, spool->fd, .offset = spool->size,
			                   .is_scratch = true };
	for (; piece.size && !error->code; piece = read_piece(pass, &is_cut)) {
		uint64_t claimed = MAX(size, file->size), end = file->size + piece.size;

		if (!quota_claim(contents, end - MIN(claimed, end), error) ||
		    !scratch_write(file, file->size, piece, error))
			return false;
		if (piece.size < PIECE_SIZE)
			break;
	}
	file->cut = is_cut;
	/* A sparse file may end in a hole. */
	if (!is_cut)
		file->size = MAX(file->size, size);
	if (!alone)
		spool->size += file->size;
	return !error->code && scratch_finish(file, error);
}

/* The member's path in the tree, without "." and "..". */
static const char *path_of(const struct unpacker *pass, const char *name, bool is_folder)
{
	char inner[MAX_NAME + 2] = "", *end = inner;
	struct view rest = { name, strnlen(name, MAX_NAME) }, part;

	while (take_until(&rest, '/', &part)) {
		if (part.size && !view_is(part, ".") && !view_is(part, ".."))
			end = mempcpy(stpcpy(end, "/"), part.data, part.size);
	}
	return contents_printf(pass->contents, "%s%s%s", pass->packed.path, inner,
	                       is_folder || end == inner ? "/" : "");
}

/* `hard_link` names an earlier member that has its bytes, or is NULL. */
static bool add_member(struct unpacker *pass, const char *name, const char *hard_link, mode_t type,
                       uint64_t size)
{
	struct contents *contents = pass->contents;
	bool is_file = S_ISREG(type) && !hard_link;

	if (contents->tree.members.count == MAX_MEMBERS || strlen(name) >= MAX_NAME)
		return error_set(
			&pass->error, FTD_ERR_LIMIT,
			"%s is past the limit of %d files, or of %d bytes in a name; unpack it yourself, and name the capture in it",
			contents->path, MAX_MEMBERS, MAX_NAME);
	struct tree_member member = {
		.file = { .path = path_of(pass, name, S_ISDIR(type)), .fd = -1 },
		.is_link = !is_file && !S_ISDIR(type),
		.hard_link = hard_link ? path_of(pass, hard_link, false) : NULL,
		.arrival = contents->tree.members.count
	};

	if (!contents_check_memory(contents, &pass->error) ||
	    (is_file && !spill(pass, size, &member.file)))
		return false;
	return LIST_PUSH(&contents->tree.members, &pass->error, member);
}

static bool read_entry(struct unpacker *pass, struct archive_entry *entry)
{
	const char *name = pass->lib.archive_entry_pathname(entry);
	const char *hard_link = pass->lib.archive_entry_hardlink(entry);
	uint64_t size = (uint64_t)MAX(pass->lib.archive_entry_size(entry), 0);

	if (errno == ENOMEM)
		return error_no_memory(&pass->error);
	if (pass->lib.archive_entry_is_encrypted(entry))
		return error_set(&pass->error, FTD_ERR_INPUT,
		                 "%s needs a password; unpack it, and name what it holds",
		                 pass->packed.path);
	if (pass->lib.archive_format(pass->archive) == ARCHIVE_FORMAT_RAW) {
		pass->single.path = pass->packed.path;
		return spill(pass, 0, &pass->single);
	}
	/* cpio stores the bytes of hard links with the last. Here they go to the first. */
	if (hard_link && size && !add_member(pass, hard_link, NULL, S_IFREG, size))
		return false;
	return add_member(pass, name ? name : "", hard_link,
	                  pass->lib.archive_entry_filetype(entry), size);
}

/* After a damaged header, tar goes on at the next that it can find. */
static void read_entries(struct unpacker *pass)
{
	struct archive *archive = pass->archive;
	struct archive_entry *entry;
	int status = ARCHIVE_OK;

	while (status != ARCHIVE_EOF && !pass->has_ended && !pass->error.code) {
		errno = 0;
		status = pass->lib.archive_read_next_header(archive, &entry);
		if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
			read_entry(pass, entry);
		else if (status != ARCHIVE_EOF)
			note_failure(pass, status);
	}
	/* libarchive takes a tar that is cut between two members for whole, though it has no end
	 * mark. */
	if (status == ARCHIVE_EOF &&
	    (pass->lib.archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
	    pass->lib.archive_filter_bytes(archive, 0) ==
	            pass->lib.archive_read_header_position(archive))
		note_damage(pass, NULL);
}

/* The pass has its contents, packed file and share. */
static bool unpack(struct unpacker *pass, bool has_members, struct ftd_error *error)
{
	AUTO_FREE struct buffers *buffers = pass->buffers = malloc(sizeof(*buffers));

	if (!buffers)
		return error_no_memory(error);
	/* What was itself unpacked is no new input, or archives within archives would escape the
	 * limit. */
	if (!pass->packed.is_scratch)
		pass->contents->quota.packed += pass->packed.size;
	pass->claimed_before = pass->contents->quota.unpacked;
	if (!dynamic_load(&libarchive, &pass->lib, &pass->error) || !fetch(pass))
		return error_copy(error, &pass->error);
	/* In the C locale, libarchive drops a zip's names that are not ASCII. */
	errno = 0;
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), callers = uselocale(utf8);

	pass->has_decoder = decoder_recognises(pass->unread);
	if ((!utf8 && errno == ENOMEM) ||
	    (pass->has_decoder && !decoder_open(&pass->decoder, pass->unread)))
		error_no_memory(&pass->error);
	else if (open_archive(pass, has_members))
		read_entries(pass);
	pass->lib.archive_read_free(pass->archive);
	decoder_close(&pass->decoder);
	uselocale(callers);
	if (utf8)
		freelocale(utf8);
	pass->single.cut |= pass->damage[0] != '\0';
	return error_check(&pass->error, error);
}

static void resolve_hard_links(struct contents *contents)
{
	FOR_EACH(struct tree_member, link, &contents->tree.members) {
		const struct tree_member *target =
			link->hard_link ? tree_member(contents, link->hard_link) : NULL;
		const char *path = link->file.path;

		if (target && !target->is_link) {
			*link = *target;
			link->file.path = path;
		}
	}
}

static void report_damage(const struct unpacker *pass)
{
	if (pass->damage[0])
		contents_warn(
			pass->contents,
			"%s is cut short or damaged (%s), so parts may be missing or wrong; copy it again",
			pass->packed.path, pass->damage);
}

bool archive_unpack(struct contents *contents, const struct raw_file *packed,
                    struct raw_file *single, struct ftd_error *error)
{
	struct unpacker pass = { contents, *packed, .share = { 0, 1 } };
	size_t before = contents->tree.members.count;

	if (!unpack(&pass, true, error))
		return false;
	bool is_empty = !pass.single.size && contents->tree.members.count == before;

	if (is_empty && pass.damage[0])
		return error_set(error, FTD_ERR_INPUT,
		                 "%s is cut short or damaged (%s); copy it again", packed->path,
		                 pass.damage);
	if (is_empty)
		return error_set(error, FTD_ERR_INPUT, "%s holds nothing", packed->path);
	*single = pass.single;
	report_damage(&pass);
	contents->damaged += pass.damage[0] != '\0';
	tree_sort_members(contents);
	resolve_hard_links(contents);
	return true;
}

bool unpack_if_compressed(struct contents *contents, struct raw_file *file, struct share share,
                          struct ftd_error *error)
{
	struct unpacker pass = { contents, *file, share, .single = { file->path, .fd = -1 } };
	char buffer[FIRST_BYTES];
	struct view first_bytes;

	if (!read_first_bytes(file, buffer, &first_bytes, error))
		return false;
	if (!is_compressed(first_bytes))
		return true;
	if (!unpack(&pass, false, error))
		return false;
	/* A page starts with a time, which can look like a magic number. */
	if (pass.damage[0] && !pass.single.size && file->size % MIN_PAGE_SIZE == 0)
		return true;
	report_damage(&pass);
	pass.single.cut |= file->cut;
	*file = pass.single;
	return true;
}
