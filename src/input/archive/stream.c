#include "input/archive/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "base/dynamic.h"
#include "base/lines.h"
#include "contents/scratch.h"
#include "input/archive/decoder.h"

/* A read that fails gives nothing, so small ones keep most of a member that is cut short. */
#define READ_SIZE 4096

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

struct libarchive {
	FUNCTIONS(DYNAMIC_POINTER)
};

struct stream_state {
	struct libarchive lib;
	struct archive *archive;
	locale_t utf8, callers_locale;
	uint64_t at;        /* in the packed file */
	struct view unread; /* of what has been fetched from there */
	uint64_t claimed_before;
	bool has_decoder, has_ended, member_has_ended;
	struct decoder decoder;
	char packed[PIECE_SIZE], inflated[PIECE_SIZE], piece[PIECE_SIZE];
};

/* Keeps the first. `words` may be NULL, for input that ends too soon. */
static void note_damage(struct archive_stream *stream, const char *words)
{
	if (!words || !*words)
		words = "it ends too soon";
	if (!stream->damage[0])
		snprintf(stream->damage, sizeof(stream->damage), "%.*s", (int)strcspn(words, "\n"),
		         words);
}

static bool fetch(struct archive_stream *stream)
{
	struct stream_state *state = stream->state;
	size_t size = (size_t)MIN(PIECE_SIZE, stream->packed.size - state->at);

	state->unread = (struct view){ state->packed, size };
	state->at += size;
	return raw_read_once(&stream->packed, state->at - size, state->packed, size,
	                     &stream->error);
}

/* Damage ends the bytes, and is noted here, so libarchive still gets all that came before it. */
static la_ssize_t read_decoded(struct archive_stream *stream)
{
	struct stream_state *state = stream->state;
	struct decoder *decoder = &state->decoder;
	size_t size;

	while (!(size = decoder_unpack(decoder, &state->unread, state->inflated, PIECE_SIZE)) &&
	       !decoder->damage && (state->unread.size || state->at < stream->packed.size)) {
		if (!state->unread.size && !fetch(stream))
			return ARCHIVE_FATAL;
	}
	if (decoder->out_of_memory)
		error_no_memory(&stream->error);
	else if (!size && !decoder->is_whole)
		note_damage(stream, decoder->damage);
	return stream->error.code ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static bool report_progress(struct archive_stream *stream)
{
	double done = (double)stream->state->at / (double)(stream->packed.size + 1);

	return stream->share.size <= 0 ||
	       contents_progress(stream->contents, stream->share.start + stream->share.size * done,
	                         &stream->error);
}

/* libarchive may skip any amount between two members, so it is fed in bits and checked at each. */
static la_ssize_t read_packed(struct archive *archive, void *context, const void **bytes)
{
	struct archive_stream *stream = context;
	struct stream_state *state = stream->state;
	uint64_t passed = (uint64_t)MAX(state->lib.archive_filter_bytes(archive, 0), 0);

	if (stream->error.code ||
	    !quota_check(stream->contents, state->claimed_before + passed, &stream->error) ||
	    ((state->has_decoder || !state->unread.size) && !report_progress(stream)))
		return ARCHIVE_FATAL;
	*bytes = state->inflated;
	if (state->has_decoder)
		return read_decoded(stream);
	if (!state->unread.size && !fetch(stream))
		return ARCHIVE_FATAL;
	size_t size = MIN(state->unread.size, READ_SIZE);

	*bytes = state->unread.data;
	state->unread = view_after(state->unread, size);
	return (la_ssize_t)size;
}

static la_int64_t seek_packed(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct archive_stream *stream = context;
	uint64_t from = whence == SEEK_END   ? stream->packed.size
	                : whence == SEEK_CUR ? stream->state->at - stream->state->unread.size
	                                     : 0;

	(void)archive;
	stream->state->unread.size = 0;
	stream->state->at = MIN(from + (uint64_t)offset, stream->packed.size);
	return (la_int64_t)stream->state->at;
}

/* libarchive often reports a failed allocation as bad input, so errno is asked as well. */
static bool note_failure(struct archive_stream *stream)
{
	struct stream_state *state = stream->state;
	bool no_memory = errno == ENOMEM || state->lib.archive_errno(state->archive) == ENOMEM;
	const char *words = state->lib.archive_error_string(state->archive);

	if (no_memory && !stream->error.code)
		error_no_memory(&stream->error);
	if (words && starts_with(words, "Unsupported ZIP compression") && !stream->error.code)
		error_set(&stream->error, FTD_ERR_INPUT,
		          "%s: %s; unpack it, and name what it holds", stream->packed.path, words);
	note_damage(stream, words);
	return false;
}

static bool enable_kinds(const struct libarchive *lib, struct archive *archive, bool has_members)
{
	static const int filters[] = { ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_LZMA, ARCHIVE_FILTER_BZIP2,
		                       ARCHIVE_FILTER_LZ4 };

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (lib->archive_read_support_filter_by_code(archive, filters[i]) < ARCHIVE_WARN)
			return false;
	}
	/* A tar is read on past its end mark, to the checksum of its compression. */
	return !lib->archive_read_support_format_raw(archive) &&
	       !lib->archive_read_support_format_empty(archive) &&
	       (!has_members || (!lib->archive_read_support_format_tar(archive) &&
	                         !lib->archive_read_support_format_zip(archive) &&
	                         !lib->archive_read_support_format_cpio(archive) &&
	                         !lib->archive_read_set_format_option(
					 archive, "tar", "read_concatenated_archives", "1")));
}

bool stream_open(struct archive_stream *stream, bool has_members)
{
	static const struct dynamic_library library = { "libarchive.so.13",
		                                        "libarchive13",
		                                        "reading archives and compressed files",
		                                        { FUNCTIONS(DYNAMIC_NAME) } };
	struct stream_state *state = stream->state = calloc(1, sizeof(*state));

	if (!state)
		return error_no_memory(&stream->error);
	if (!dynamic_load(&library, &state->lib, &stream->error))
		return false;
	const struct libarchive *lib = &state->lib;

	/* In the C locale, libarchive drops a zip's names that are not ASCII. */
	errno = 0;
	state->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (state->utf8)
		state->callers_locale = uselocale(state->utf8);
	else if (errno == ENOMEM)
		return error_no_memory(&stream->error);
	if (!fetch(stream))
		return false;
	state->has_decoder = decoder_recognises(state->unread);
	if (state->has_decoder && !decoder_open(&state->decoder, state->unread))
		return error_no_memory(&stream->error);
	state->at = state->unread.size = 0;
	state->claimed_before = stream->contents->quota.unpacked;
	/* libarchive does not check all of its own allocations, but they set errno. */
	errno = 0;
	state->archive = lib->archive_read_new();
	if (!state->archive || !enable_kinds(lib, state->archive, has_members) ||
	    lib->archive_read_set_read_callback(state->archive, read_packed) ||
	    (!state->has_decoder &&
	     lib->archive_read_set_seek_callback(state->archive, seek_packed)) ||
	    lib->archive_read_set_callback_data(state->archive, stream) || errno == ENOMEM)
		return error_no_memory(&stream->error);
	if (lib->archive_read_open1(state->archive) < ARCHIVE_WARN || errno == ENOMEM)
		state->has_ended = !note_failure(stream);
	return !stream->error.code;
}

void stream_close(struct archive_stream *stream)
{
	struct stream_state *state = stream->state;

	if (state)
		decoder_close(&state->decoder);
	if (state && state->archive)
		state->lib.archive_read_free(state->archive);
	if (state && state->utf8) {
		uselocale(state->callers_locale);
		freelocale(state->utf8);
	}
	free(state);
}

/* libarchive takes a tar that is cut between two members for whole, though it has no end mark. */
static void check_end_mark(struct archive_stream *stream)
{
	const struct libarchive *lib = &stream->state->lib;
	struct archive *archive = stream->state->archive;

	if ((lib->archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
	    lib->archive_filter_bytes(archive, 0) == lib->archive_read_header_position(archive))
		note_damage(stream, NULL);
}

bool stream_next(struct archive_stream *stream, struct stream_member *member)
{
	struct stream_state *state = stream->state;
	const struct libarchive *lib = &state->lib;
	struct archive_entry *entry;
	int status = ARCHIVE_RETRY;

	/* After a damaged header, tar goes on at the next that it can find. */
	while (status == ARCHIVE_RETRY || status == ARCHIVE_FAILED) {
		if (state->has_ended || stream->error.code)
			return false;
		errno = 0;
		status = lib->archive_read_next_header(state->archive, &entry);
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)
			note_failure(stream);
	}
	if (status == ARCHIVE_EOF)
		check_end_mark(stream);
	if (status == ARCHIVE_EOF || status == ARCHIVE_FATAL)
		return false;
	if (lib->archive_entry_is_encrypted(entry))
		return error_set(&stream->error, FTD_ERR_INPUT,
		                 "%s needs a password; unpack it, and name what it holds",
		                 stream->packed.path);
	const char *name = lib->archive_entry_pathname(entry);

	*member =
		(struct stream_member){ .name = name ? name : "",
		                        .hard_link = lib->archive_entry_hardlink(entry),
		                        .type = lib->archive_entry_filetype(entry),
		                        .size = (uint64_t)MAX(lib->archive_entry_size(entry), 0) };
	if (lib->archive_format(state->archive) == ARCHIVE_FORMAT_RAW)
		member->name = NULL;
	stream->member_is_cut = state->member_has_ended = false;
	return errno != ENOMEM || note_failure(stream);
}

struct view stream_read(struct archive_stream *stream)
{
	struct stream_state *state = stream->state;
	size_t size = 0;

	errno = 0;
	while (size < PIECE_SIZE && !state->member_has_ended) {
		la_ssize_t got = state->lib.archive_read_data(state->archive, state->piece + size,
		                                              MIN(READ_SIZE, PIECE_SIZE - size));

		if (got < 0)
			stream->member_is_cut = !note_failure(stream);
		state->has_ended |= got == ARCHIVE_FATAL;
		state->member_has_ended = got <= 0;
		size += (size_t)MAX(got, 0);
	}
	if (!stream->error.code)
		report_progress(stream);
	return (struct view){ state->piece, stream->error.code ? 0 : size };
}
