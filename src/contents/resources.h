/* What the contents keep besides their description of the trace. Zeroed, each is empty. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/list.h"
#include "contents/raw.h"

/* A file of an archive, unpacked into scratch space. */
struct tree_member {
	/* Its path is the archive's, and then its own. A folder's ends in '/'. */
	struct raw_file file;
	bool is_link;          /* or anything else that has no bytes, but for a folder */
	const char *hard_link; /* the path of the member that has them, until that is found */
	size_t arrival;
};

/* The files that are open or unpacked (contents/files.h). */
struct file_tree {
	LIST(struct tree_member) members; /* in order of path */
	struct raw_file spool;            /* scratch space that small members share */
	LIST(int) descriptors;
};

/* Bytes so far, for the limits on unpacking (contents/scratch.h). */
struct quota {
	uint64_t packed, unpacked;
};

/* What was read, so that no output replaces a part of the capture (output/sink_guard.c). */
struct input_files {
	LIST(struct stat) files;
	LIST(const char *) folders; /* absolute */
	const char *formats_folder; /* likewise */
	LIST(size_t) format_sizes;  /* of its files, which are too many to note among the others */
};

struct warnings {
	pthread_mutex_t lock;
	LIST(const char *) messages;
	struct arena texts;
};

/* Frees something that a container's reader needs for as long as the capture is open. */
struct cleanup {
	void (*release)(void *object);
	void *object;
};
