/*
 * Where output goes: a path, a descriptor or the caller's callback. A file is written under another
 * name and renamed once it is whole. The sink belongs to one job, and borrows that job's options.
 */
#pragma once

#include "contents/contents.h"

struct sink {
	int fd; /* -1 for a callback */
	const struct ftd_write_options *options;
	bool owns_fd, exists;
	struct stat status;       /* of the file, if it existed before */
	const char *name;         /* for messages */
	char *target, *temporary; /* NULL when writing in place */
	uint64_t bytes;
};

/* On failure too, the caller calls sink_close. */
bool sink_open(struct sink *sink, const struct contents *inputs,
               const struct ftd_write_options *options, struct ftd_error *error);
bool sink_write(struct sink *sink, struct view bytes, struct ftd_error *error);

/* A new file can instead be given its size, and then be filled in any order, from any threads. */
static inline bool sink_can_seek(const struct sink *sink)
{
	return sink->temporary;
}

void sink_reserve(struct sink *sink, uint64_t size);
bool sink_write_at(const struct sink *sink, uint64_t offset, struct view bytes,
                   struct ftd_error *error);

bool sink_commit(struct sink *sink, struct ftd_error *error);
/* Removes what was not committed. */
void sink_close(struct sink *sink);

/* Fails if its file is a part of that capture. sink_open asks this of its own inputs. */
bool sink_guard(const struct sink *sink, const struct contents *contents, struct ftd_error *error);
/* A random hidden name beside `path`, which the caller frees. NULL if none can be made. */
char *temporary_name(const char *path);
