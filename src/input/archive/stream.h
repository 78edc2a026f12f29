/*
 * One pass of libarchive over a file. The library is loaded on first use. The stream
 * belongs to its caller's stack, and what it says of a member lasts until the next one.
 */
#pragma once

#include "contents/contents.h"

#define PIECE_SIZE 65536

/* The part of the progress of opening that a step stands for. With a size of 0, it shows none. */
struct share {
	double start, size;
};

struct stream_member {
	const char *name;      /* NULL for the bytes of a file that is compressed, and no archive */
	const char *hard_link; /* the name of an earlier member that has its bytes, or NULL */
	mode_t type;           /* as in S_IFMT */
	uint64_t size;         /* 0 if the archive does not say */
};

struct archive_stream {
	struct contents *contents;
	struct raw_file packed;
	struct share share;
	struct ftd_error error; /* what ends the call, which damage does not */
	char damage[128];       /* the first that was met, in a library's words; "" if none */
	bool member_is_cut;

	struct stream_state *state;
};

/* With `has_members`, it reads tar, zip and cpio too. On failure too, call stream_close. */
bool stream_open(struct archive_stream *stream, bool has_members);
void stream_close(struct archive_stream *stream);
/* False at the end, and after a failure. */
bool stream_next(struct archive_stream *stream, struct stream_member *member);
/* The member's next bytes: PIECE_SIZE of them, but for its last. They last until the next call. */
struct view stream_read(struct archive_stream *stream);
