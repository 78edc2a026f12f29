/* Where output goes. A file is written under another name and renamed once it is whole. */
#pragma once

#include <zstd.h>

#include "base/text.h"
#include "capture/source.h"

struct sink {
	int fd;
	bool owns_fd, keep_existing;
	const char *name;         /* for messages */
	char *target, *temporary; /* NULL when writing in place */
	uint64_t bytes;
};

/* On failure too, the caller calls sink_close. */
bool sink_open(struct sink *sink, const struct source *inputs,
               const struct ftd_write_options *options, struct ftd_error *error);
bool sink_write(struct sink *sink, struct span bytes, struct ftd_error *error);
bool sink_commit(struct sink *sink, struct ftd_error *error);
/* Removes what was not committed. */
void sink_close(struct sink *sink);

/* A hidden name beside `path`, for mkstemp() or mkdtemp() or our like of them. NULL without memory.
 */
char *temporary_name(const char *path);

/* Makes checksummed zstd frames, one for each piece of text. A zeroed one passes text through. */
struct packer {
	ZSTD_CCtx *zstd;
	char *frame;
	size_t capacity;
};

bool packer_init(struct packer *packer, const struct ftd_write_options *options,
                 struct ftd_error *error);
void packer_free(struct packer *packer);
/* `*bytes` is valid until the text changes or the packer is used again. */
bool packer_pack(struct packer *packer, const struct text *text, struct span *bytes,
                 struct ftd_error *error);
