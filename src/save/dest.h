/*
 * The destination of a save: a folder that was new or empty, private to its owner.
 *
 * A side file appears whole or not at all, so a kill or a full disk never leaves half of one, and
 * never spoils the older version that it was to replace. Names are relative to the folder.
 * The job owns it. It borrows its path, and the folder stays unless it is discarded.
 */
#pragma once

#include "base/error.h"

struct dest {
	const char *path;
	int fd;
	bool created; /* else it was there, and empty */
	bool claimed; /* all that is in it is ours */

	/* Work that cannot wait for a long copy to end, and so is called during it; may be NULL. */
	void (*urgent_work)(void *context);
	void *urgent_context;
};

#define DEST_CLOSED ((struct dest){ .fd = -1 })

/* Makes the folder and an empty per_cpu/ in it. */
bool dest_create(struct dest *dest, const char *path, struct ftd_error *error);
/* Takes back what dest_create and later calls made. */
void dest_discard(struct dest *dest);
void dest_close(struct dest *dest);

bool dest_is_private(const struct dest *dest);
/* UINT64_MAX if the file system does not tell. */
uint64_t dest_free_bytes(const struct dest *dest);

/* Reports errno as the reason why `name` could not be written. */
bool dest_failed(const struct dest *dest, const char *name, struct ftd_error *error);

void dest_allow_urgent_work(const struct dest *dest);

/* These leave the cause of a failure in errno. */
bool dest_has(const struct dest *dest, const char *name);
bool dest_make_folder(const struct dest *dest, const char *name);
int dest_open(const struct dest *dest, const char *name, int flags);
bool dest_put(const struct dest *dest, const char *name, const char *bytes, size_t length);

enum copy_result {
	COPY_DONE,
	COPY_CANNOT_READ,
	COPY_CANNOT_WRITE,
};

enum copy_result dest_copy(const struct dest *dest, const char *name, int from_folder,
                           const char *from_name);
